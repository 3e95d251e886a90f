# SPDX-License-Identifier: GPL-2.0
"""What the tests of SRP share: logging in, loads that check their data, and a scripted target."""
import contextlib
import json
import re

import pytest

from labs import DEBUG, MIXED

ADD_TARGET = "$(echo /sys/class/infiniband_srp/srp-m*0-1)/add_target"
SCRIPT_LOG = "/run/srp-script.log"
# The scripts of programs/srp_script_target.c.
(FILL, ASK, GARBAGE, SHORT, HANG, HANG_ON, HANG_FOR_GOOD, LOG_OUT, STALE_KEY, OVERRUN,
 WRONG_WAY, UNDERRUN, STARVE, ONE_CHANNEL, ALL_CHANNELS) = range(1, 16)
ON_BOTH_KERNELS = pytest.mark.parametrize("kernel", [
    pytest.param("usual", marks=MIXED), pytest.param("debug", marks=[DEBUG, pytest.mark.slow])])


class Host:
    """An SRP host of a node; by default, its only one."""

    def __init__(self, node, port=None):
        self.node = node
        self.port = port or node.out("echo /sys/class/srp_remote_ports/port-*")
        self.number = re.fullmatch(r".*/port-(\d+):1", self.port)[1]
        self.folder = f"/sys/class/scsi_host/host{self.number}"
        self.lun = f"/sys/class/scsi_device/{self.number}:0:0:0/device"

    @classmethod
    def last(cls, node):
        return cls(node, node.out("ls -dv /sys/class/srp_remote_ports/port-* | tail -n 1"))

    def files(self, *names):
        return self.node.out(f"cd {self.folder} && cat {' '.join(names)}").split()

    def disk(self):
        return "/dev/" + self.node.out(f"""
            until [ -b /dev/$(ls {self.lun}/block 2>/dev/null) ]; do sleep 0.1; done
            ls {self.lun}/block""")

    def generic(self):
        """Unlike a disk or bsg, this never repeats a command."""
        return "/dev/" + self.node.out(f"ls {self.lun}/scsi_generic")

    def set(self, **timeouts):
        self.node.run("; ".join(f"echo {value} >{self.port}/{name}"
                                for name, value in timeouts.items()))

    def until_state(self, state):
        self.node.until(f"grep -x {state} {self.port}/state")

    def until_busy(self):
        self.node.until(f"[ $(($(cat {self.lun}/iodone_cnt))) -gt 60 ]")


def log_out(node):
    node.run("""for port in /sys/class/srp_remote_ports/port-*; do
                    [ ! -e $port ] || echo 1 >$port/delete
                done""")
    node.until("! rdma resource show pd | grep ib_srp")


@pytest.fixture
def a(lab):
    node = lab["a"]
    node.run("modprobe -a sd_mod sg ib_srp && [ -e /sys/module/ib_srp/parameters/batch_depth ]")
    yield node
    log_out(node)


@contextlib.contextmanager
def kernel_says(node, *phrases):
    logged = node.mark_log()
    yield
    said = logged()
    for phrase in phrases:
        assert phrase in said


def log_in(node, text, add_target=ADD_TARGET):
    node.run(f"cat >{add_target}", text.encode())
    return Host(node)


def fio_command(disk, options):
    return (f"fio --name=srp --filename={disk} --direct=1 --ioengine=libaio --group_reporting "
            f"--verify_state_save=0 --output-format=json {options}")


def verify(node, disk, *jobs):
    """Runs the jobs in turn; each writes, reads back and compares."""
    options = " ".join(f"--name=job --stonewall {job}" for job in jobs)
    command = fio_command(disk, f"--verify=crc32c --verify_fatal=1 --rw=randwrite {options}")
    reports = json.loads(node.out(command.replace("--name=srp", "--name=global")))["jobs"]
    assert len(reports) == len(jobs)
    for report in reports:
        assert report["error"] == 0
        assert report["read"]["io_bytes"] == report["write"]["io_bytes"] > 0


def keep_copying(node, disk):
    """Writes and compares until /run/srp-stop exists."""
    return node.start(f"""set -e; rm -f /run/srp-stop
        until [ -e /run/srp-stop ]; do
            head -c 1M /dev/urandom >/run/srp-data
            dd if=/run/srp-data of={disk} bs=16k oflag=direct status=none
            dd if={disk} bs=16k count=64 iflag=direct status=none | cmp - /run/srp-data
        done""")


def stop_copying(node, job):
    node.run("touch /run/srp-stop")
    job.wait()


def until_active(lab):
    for node in "ab":
        lab[node].until("[ $(cat /sys/class/infiniband/*/ports/*/state | grep -c ACTIVE) = 2 ]")
    lab["a"].until(f"ping -c1 -W1 {lab['b'].ip}")


class Scripted:
    def __init__(self, a, b, options=""):
        self.a, self.b = a, b
        self.host = log_in(a, f"id_ext=1,ioc_guid=1,ch_count=1,dest={b.ip}:5556{options}")
        self.host.set(reconnect_delay=1)
        self.device = self.host.generic()

    def run(self, script, length=512, timeout=20):
        return self.a.run(f"""rm -f /run/srp-data; sg_raw -vv --cmdset=1 -t {timeout} -r {length} \
            -o /run/srp-data {self.device} c0 {script:x} 0 0 0 0""", check=False)

    def works(self):
        self.host.until_state("running")
        return self.run(FILL).status == 0

    def saw(self):
        """The lines that the target has printed since the last call."""
        return self.b.out(f"cat {SCRIPT_LOG} && : >{SCRIPT_LOG}").splitlines()


@contextlib.contextmanager
def scripted_target(lab):
    lab["b"].until("! pidof srp_script_target")
    with lab["b"].start(f"exec srp_script_target 5556 >>{SCRIPT_LOG}"):
        lab["b"].until(f"grep listening {SCRIPT_LOG} && : >{SCRIPT_LOG}")
        yield
        log_out(lab["a"])


@pytest.fixture
def scripted(a, lab):
    with scripted_target(lab):
        target = Scripted(a, lab["b"])
        assert target.saw() == ["login"]
        yield target


def set_keys(node, prefer_fmr, lifetime_ms=0, watermark=0):
    node.run(f"""set -e; modprobe -a sd_mod sg ib_srp; cd /sys/module
        echo {prefer_fmr:d} >ib_fmr_pool/parameters/prefer_fmr
        echo {lifetime_ms} >ib_srp/parameters/key_lifetime_ms
        echo {watermark} >ib_srp/parameters/dirty_watermark""")
