# SPDX-License-Identifier: GPL-2.0
"""SRP under dm-multipath through each kind of fault. Paths.loaded() holds what all must show."""
import random
import time

import pytest

import srp_rig
from cards import restarted
from lab import gcov
from labs import MIXED, SLOW_ON_BOTH_KERNELS
from multipath import Paths, stop_opensm
from srp_rig import kernel_says, until_active

a = srp_rig.a  # a fixture


@pytest.fixture
def paths(a, lab, lun):
    yield Paths(lab, lun)
    until_active(lab)


@SLOW_ON_BOTH_KERNELS
def test_one_cable_pulled_and_then_both(paths, lab, kernel):
    with paths.loaded():
        lab.fabric.link("a:1", "down")
        paths.until_map_has("FA")
        paths.until_io_flows()
        lab.fabric.link("a:2", "down")
        paths.until_map_has("FF")
        lab.fabric.link("a", "up")


@SLOW_ON_BOTH_KERNELS
def test_a_cable_of_the_target_pulled(paths, lab, kernel):
    """No event tells the initiator."""
    paths.set_command_timeout(2)
    with paths.loaded():
        lab.fabric.link("b:2", "down")
        paths.until_map_has("AF")
        paths.until_io_flows()
        lab.fabric.link("b:2", "up")


@SLOW_ON_BOTH_KERNELS
def test_the_target_frozen(a, paths, lab, kernel):
    """Its card takes commands for as long as it has buffers, and the target finds them later."""
    paths.set_command_timeout(2)
    with paths.loaded(), kernel_says(a, "the target has fallen silent"):
        lab.fault("freeze b")
        paths.until_map_has("FF")
        lab.fault("thaw b")


@SLOW_ON_BOTH_KERNELS
def test_the_target_rebooted(paths, kernel):
    paths.set_command_timeout(2)
    with paths.loaded():
        paths.reboot_target()


@SLOW_ON_BOTH_KERNELS
def test_a_fatal_card_error(a, paths, lab, kernel):
    with paths.loaded(), restarted(lab, a):
        lab.fault("fatal a")
        paths.until_lost(1, 2)


def move_subnet_manager(old, new):
    stop_opensm(old)
    new.run("start-opensm --reassign_lids")


@SLOW_ON_BOTH_KERNELS
def test_the_subnet_manager_replaced(a, paths, lab, kernel):
    """Each one numbers the ports anew, starting with its own."""
    with paths.loaded():
        for old, new in (lab["b"], a), (a, lab["b"]):
            before = lab.fabric.ports()["a:1"]
            logged = a.mark_log()
            move_subnet_manager(old, new)
            lab.wait_for("a new LID", lambda: lab.fabric.ports()["a:1"][1] != before[1])
            lab.wait_for("a new login", lambda: "reconnected" in logged())
            paths.until_whole()


@SLOW_ON_BOTH_KERNELS
def test_the_initiator_power_cut(a, lab, lun, kernel):
    paths = Paths(lab, lun)
    if kernel == "debug":  # what earlier tests leaked would go with the power
        assert a.leaks() == ""
        gcov.gather([a])
    paths.create_map()
    paths.start_load()
    paths.until_verified()
    count = paths.acknowledged()
    lab.fault("power-cut a")
    paths.drop_load()
    paths.check_target(count)

    lab.fault("power-on a")
    lab.wait_active()
    a.run("modprobe -a sg ib_srp")
    paths = Paths(lab, lun)
    for disk in paths.disks:
        a.run(f"disk-ledger check {disk} {count}")
    with paths.loaded():
        pass


MULTIPATH_CONF = b"""defaults {
    find_multipaths no
    polling_interval 1
    max_polling_interval 1
    no_path_retry queue
}
"""


@MIXED
@pytest.mark.slow
def test_multipathd_makes_the_map_and_restores_its_paths(a, paths, lab):
    a.run("cat >/etc/multipath.conf; modprobe -a dm_multipath dm_service_time", MULTIPATH_CONF)
    with a.start("exec /usr/lib/systemd/systemd-udevd"):
        a.until("udevadm control --ping")
        a.run(f"udevadm trigger --action=add --settle {' '.join(paths.disks)}")
        with a.start("exec multipathd -d"):
            paths.until_map_has("AA")
            paths.start_load()
            lab.fabric.link("a", "down")
            paths.until_map_has("FF")
            lab.fabric.link("a", "up")
            paths.until_whole()
            paths.until_verified()
            paths.stop_load()
        a.until("multipath -F && dmsetup ls | grep 'No devices'")
    a.run("rm -rf /etc/multipath.conf /etc/multipath /run/udev")


# A lost packet is sent again after a quarter of a second, and not after two. OpenSM ignores the
# traps of a switch that sends many, so it must sweep often.
BRISK_SUBNET = "subnet_timeout 15\nsweep_interval 1\n"


def restart_opensm(node, settings=""):
    stop_opensm(node)
    node.run("cat >/run/opensm.conf && start-opensm --config /run/opensm.conf", settings.encode())


class Faults:
    """Each returns when its fault has struck and has been lifted."""

    def __init__(self, paths, seed):
        self.paths, self.lab, self.random = paths, paths.lab, random.Random(seed)

    def _pull(self, *ports):
        for port in ports:
            self.lab.fabric.link(f"a:{port}", "down")
        self.paths.until_lost(*ports)

    def _packets(self, counter, fault):
        def struck():
            return sum(self.lab.fabric.stats(node).get(counter, 0) for node in "ab")

        before = struck()
        self.lab.fault(f"{fault} data {self.random.randrange(1 << 30)}")
        self.lab.wait_for(counter, lambda: struck() > before)
        self.lab.fault("clear")

    def short_pull(self):
        self._pull(self.random.choice((1, 2)))
        self.lab.fabric.link("a", "up")

    def failover(self):
        port = self.random.choice((1, 2))
        self._pull(port)
        self.paths.until_map_has("FA" if port == 1 else "AF")
        self.lab.fabric.link("a", "up")

    def both_pulled(self):
        self._pull(1, 2)
        self.paths.until_map_has("FF")
        self.lab.fabric.link("a", "up")

    def _reset(self, what):
        """The SCSI layer refuses while its own error handler is at work."""
        self.paths.a.until(f"sg_reset --no-esc --{what} {self.random.choice(self.paths.disks)}")

    def lun_reset(self):
        self._reset("device")

    def host_reset(self):
        self._reset("host")

    def target_port_closed(self):
        port = self.random.choice((1, 2))
        switch = (f"/sys/kernel/config/target/srpt/{self.paths.b.port_guids()[port - 1]}"
                  "/tpgt_1/enable")
        self.paths.b.run(f"echo 0 >{switch}")
        self.paths.until_lost(port)
        self.paths.b.run(f"echo 1 >{switch}")

    def short_freeze(self):
        self.lab.fault("freeze b")
        self.paths.a.until("grep -v '^ *0  *0$' /sys/block/dm-0/inflight")
        self.lab.fault("thaw b")

    def drops(self):
        self._packets("fault_drops", "drop 2")

    def corruption(self):
        self._packets("fault_corruptions", "corrupt 2")

    def duplicates(self):
        self._packets("fault_duplicates", "duplicate 30")

    def delays(self):
        self._packets("fault_delays", "delay 10 20")

    def subnet_manager_restarted(self):
        restart_opensm(self.paths.b, BRISK_SUBNET)
        self.paths.a.until("sminfo | grep MASTER")

    def fatal_error(self):
        self.lab.fault("fatal a")
        self.paths.until_lost(1, 2)

    WEIGHTS = {short_pull: 5, failover: 2, both_pulled: 1, lun_reset: 5, host_reset: 6,
               target_port_closed: 2, short_freeze: 3, drops: 3, corruption: 3, duplicates: 4,
               delays: 4, subnet_manager_restarted: 1, fatal_error: 1}


@MIXED
@pytest.mark.slow
def test_two_hundred_faults_in_a_row(a, lab, lun):
    restart_opensm(lab["b"], BRISK_SUBNET)
    a.until("sminfo | grep MASTER")
    paths = Paths(lab, lun, ",ch_count=1")
    faults = Faults(paths, seed=1)
    series = faults.random.choices(list(Faults.WEIGHTS), list(Faults.WEIGHTS.values()), k=200)
    assert set(series) == set(Faults.WEIGHTS)
    with paths.loaded():
        for number, fault in enumerate(series, 1):
            print(number, fault.__name__, end=" ")
            start = time.monotonic()
            fault(faults)
            paths.until_whole()
            print(f"{time.monotonic() - start:.1f} s")
    restart_opensm(lab["b"])
    until_active(lab)
