# SPDX-License-Identifier: GPL-2.0
"""Node b's LUN on node a under dm-multipath, by each pair of ports, and a load that checks it."""
import base64
import contextlib
import json
import re

from srp_rig import Host, fio_command

MAP = "srp"
DMSETUP = "DM_DISABLE_UDEV=1 dmsetup"
# disk-ledger has the first MiB.
FIO = ("--offset=1M --size=1M --rw=randwrite --bsrange=4k-32k --iodepth=8 --loops=1000000 "
       "--verify=crc32c --verify_fatal=1 --thinktime=100ms --thinktime_blocks=8")
USED_MIB = 2


def stop_opensm(node):
    node.run("""pid=$(cat /run/opensm.pid); kill $pid
                while kill -0 $pid 2>/dev/null; do sleep 0.1; done""")


class Paths:
    def __init__(self, lab, lun, options=""):
        self.lab, self.a, self.b = lab, lab["a"], lab["b"]
        self.hosts = [self._log_in(lun + options, port) for port in (1, 2)]
        self.disks = [host.disk() for host in self.hosts]
        self.set_command_timeout(10)

    def _log_in(self, lun, port):
        gid = self.b.out(f"cat /sys/class/infiniband/*/ports/{port}/gids/0")
        line = re.sub(r"dgid=\w+", f"dgid={gid}", lun) + ",queue_size=16,tl_retry_count=2"
        self.a.run(f"cat >$(echo /sys/class/infiniband_srp/srp-m*0-{port})/add_target",
                   line.encode())
        host = Host.last(self.a)
        host.set(reconnect_delay=1, fast_io_fail_tmo=1, dev_loss_tmo="off")
        return host

    def set_command_timeout(self, seconds):
        self.a.run("; ".join(f"echo {seconds} >{host.lun}/timeout" for host in self.hosts))

    def create_map(self):
        """One group that uses the paths in turn, and queues when it has none."""
        table = (f"0 {USED_MIB * 2048} multipath 1 queue_if_no_path 0 1 1 round-robin 0 2 1 " +
                 " ".join(f"{disk} 1" for disk in self.disks))
        self.a.run(f"""modprobe -a dm_multipath dm_round_robin
                       {DMSETUP} create {MAP} --table '{table}'""")

    def start_load(self):
        device = "/dev/dm-" + self.a.out(f"{DMSETUP} info -c --noheadings -o minor")
        self._stat = f"/sys/block/{device[5:]}/stat"
        # An earlier ledger's records would pass for later ones.
        self.b.run("dd if=/dev/zero of=/run/luns/0 bs=1M count=1 conv=notrunc")
        self.a.run("rm -f /run/srp-stop; echo 0 >/run/ledger")
        self._ledger = self.a.start(
            f"disk-ledger write {device} || {{ touch /run/srp-stop; false; }}")
        self._fio = self.a.start(f"exec {fio_command(device, FIO)}")
        self.a.until(f"ls -l /proc/$(pgrep -nx fio)/fd | grep {device}")
        self.until_whole()

    def stop_load(self):
        self.a.run("touch /run/srp-stop")
        self._ledger.wait()
        # fio reads back what it has written once per pass; see one such pass out.
        self.a.run(f"""sectors() {{ awk '{{ print $3 }}' {self._stat}; }}; start=$(sectors)
            while pgrep -x fio && [ $(sectors) -lt $((start + 2048)) ]; do sleep 0.1; done
            kill -INT $(pgrep -ox fio)""", check=False)
        result = self._fio.wait(check=False)
        assert "terminating on signal 2" in result.stdout and result.stderr == "", result
        report, = json.loads(result.stdout[result.stdout.index("{"):])["jobs"]
        assert report["error"] == 0 and report["read"]["io_bytes"] > 0
        count = self.acknowledged()
        self.check_target(count)
        print(f"{count} records kept; fio verified {report['read']['io_bytes'] >> 20} MiB")

    def drop_load(self):
        self._ledger.kill()
        self._fio.kill()

    @contextlib.contextmanager
    def loaded(self):
        """No I/O may fail or be lost inside, and both paths must be back in use at the end."""
        self.create_map()
        with self.a.start(f"DM_DISABLE_UDEV=1 exec watch-paths {MAP}"):
            self.start_load()
            yield
            self.until_whole()
            self.until_verified()
            self.stop_load()
        self.a.until(f"{DMSETUP} remove {MAP}")

    def acknowledged(self):
        return int(self.a.out("cat /run/ledger"))

    def check_target(self, count):
        self.b.run(f"disk-ledger check /run/luns/0 {count}")

    def _until_written(self, records, condition="true"):
        """The ledger's end cuts it short, so that its complaint is what the test reports."""
        ended = "[ ! -e /run/srp-stop ] || exit 1"
        result = self.a.run(f"""until {condition}; do {ended}; sleep 0.1; done
            read -r start </run/ledger; now=0
            until [ ${{now:-0}} -ge $((start + {records})) ]; do
                {ended}; sleep 0.05; read -r now </run/ledger
            done""", check=False)
        if result.status:
            self._ledger.wait()
        assert result.status == 0

    def until_io_flows(self):
        self._until_written(4)

    def until_verified(self):
        """Long enough for the ledger to read back all that it has written so far."""
        self._until_written(64)

    def _map_has(self, states):
        return f"{DMSETUP} status | grep -q '" + ".*".join(f":[0-9]* {s} " for s in states) + "'"

    def until_map_has(self, states):
        """A for an active path and F for a failed one, as in "AF"."""
        self.a.until(self._map_has(states))

    def until_whole(self):
        running = " && ".join(f"grep -qx running {host.port}/state" for host in self.hosts)
        self._until_written(4, f"{running} && {self._map_has('AA')}")

    def until_lost(self, *ports):
        for port in ports:
            self.a.until(f"! grep -x running {self.hosts[port - 1].port}/state")

    def reboot_target(self):
        """The LUN is in b's memory, so the host stands in for its disk."""
        lab, b = self.lab, self.b
        lab.fabric.link("b", "down")
        saved = base64.b64decode(b.out(f"head -c {USED_MIB}M /run/luns/0 | base64"))
        lab.fault("power-cut b")
        lab.fabric.link("b", "up")
        self.until_map_has("FF")
        lab.fault("power-on b")
        # serve-lun does not count a link as a LUN, and so serves this file as the first.
        b.run("mkdir /run/luns && cat >/run/saved && ln -s /run/saved /run/luns/0", saved)
        lab.serve_lun("b", "64M")
        b.run("mv /run/saved /run/luns/0")
