# SPDX-License-Identifier: GPL-2.0
"""A machine with Debian's initramfs, udev and systemd, from its install of LinOF to the purge.

Nothing is loaded or mounted by hand on that machine, a. Its peer b runs Linux's own stack.
"""
import contextlib
import dataclasses
import re

import pytest

from lab import root, system
from lab.lab import Lab
from lab.report import step
from lab.spec import ETHERNET_CARD, Options

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_lab")]

SLOT = "0000:00:10.0"
NAME = "ibp0s16"
PATIENCE = 400
ULPS = {"ib_cm", "ib_ipoib", "ib_srp"}


@contextlib.contextmanager
def booted(machine, card="connectx"):
    options = Options(bare=True, machines={"a": machine})
    with Lab.up([f"a={card}:linof", "b=connectx:intree"], options) as lab:
        a, b = lab["a"], lab["b"]
        # A label must name one disk, so there is one path.
        for end in {"a:2", "b:2"} & set(lab.fabric.ports()):
            lab.fabric.link(end, "down")
        b.run("modprobe -a mlx4_ib ib_umad")
        a.until(f"test -e /sys/class/infiniband/{NAME}/ports/1/gids/0", PATIENCE)
        # With no subnet manager yet, a cannot see the LUN before it has its label.
        lab.serve_lun("b", "64M")
        b.run(f"mkfs.ext4 -q -L lun /run/luns/0 && start-opensm && start-ib0 {b.ip}")
        a.run("systemctl is-system-running --wait", check=False, timeout=PATIENCE)
        assert a.out("systemctl --failed --no-legend") == ""
        check_service(a, b)
        yield a
        check_shutdown(lab)
        assert lab.new_problems() == []


def check_service(a, b):
    a.until(f"ping -c1 -W1 -I {NAME} {b.ip}")
    disk = a.out("findmnt -no SOURCE /srv/lun || { journalctl -b | grep -i lun; exit 1; }")
    host = a.out(f"lsblk -dno HCTL {disk}").partition(":")[0]
    assert a.out(f"cat /sys/class/scsi_host/host{host}/proc_name") == "ib_srp"
    assert {"ib_umad", "ib_ipoib", "ib_srp"} <= set(a.out("ls /sys/module").split())


def check_shutdown(lab):
    """What is still in a's page cache must reach the LUN, and leave its journal closed."""
    a, b = lab["a"], lab["b"]
    written = a.out("head -c 4M /dev/urandom | tee /srv/lun/data | sha256sum")
    assert "needs_recovery" in b.out("dumpe2fs -h /run/luns/0")
    a.run("systemd-run --on-active=1 --timer-property=AccuracySec=1ms systemctl halt")
    lab.wait_for("a to halt", lambda: "reboot: System halted" in a.console(), PATIENCE)
    assert "needs_recovery" not in b.out("dumpe2fs -h /run/luns/0")
    b.run("e2fsck -fn /run/luns/0")
    assert b.out("debugfs -R 'cat data' /run/luns/0 | sha256sum") == written
    assert "I/O error" not in a.console()


def driver(node):
    return node.out(f"basename $(readlink /sys/bus/pci/devices/{SLOT}/driver)")


def ours(node):
    return set(re.findall(r"^(\w+) .*\(OE?\)$", node.out("cat /proc/modules"), re.M))


def test_installed():
    with booted(system.installed().machine) as a:
        assert driver(a) == "ib_mlx4"
        assert ULPS <= ours(a)
        assert a.out("ls /sys/class/net").split() == ["eth0", NAME, f"{NAME}d1", "lo"]
        assert a.out("modinfo -F signer ib_cm") == "DKMS module signing key"
        assert "driver_origin=LinOF" in a.out("/usr/bin/vstat")


def test_infinihost():
    with booted(system.installed().machine, "infinihost3-lx") as a:
        assert driver(a) == "ib_mthca"
        assert ULPS | {"ib_mthca"} <= ours(a)


def test_a_card_with_an_ethernet_port_is_left_to_mlx4_core():
    with booted(system.installed().machine, ETHERNET_CARD) as a:
        assert "port 2 is Ethernet, so the card is left to mlx4_core" in a.out("dmesg")
        assert driver(a) == "mlx4_core"
        assert a.out(f"cat /sys/bus/pci/devices/{SLOT}/mlx4_port[12]").split() == ["ib", "eth"]
        assert ULPS <= ours(a)


def test_handing_a_card_over_without_a_reboot():
    """The initramfs from before the install gives the card to mlx4_core."""
    machine = dataclasses.replace(system.installed().machine,
                                  initramfs=system.in_service().machine.initramfs)
    with booted(machine) as a:
        assert driver(a) == "mlx4_core"
        a.run(f"""set -e
            umount /srv/lun
            modprobe ib_mlx4
            echo {SLOT} >/sys/bus/pci/drivers/mlx4_core/unbind
            echo {SLOT} >/sys/bus/pci/drivers/ib_mlx4/bind""")
        assert driver(a) == "ib_mlx4"
        a.until(f"ping -c1 -W1 -I {NAME} 192.0.2.2", PATIENCE)
        a.until("mount /srv/lun", PATIENCE)


def test_a_second_kernel():
    stage = system.upgraded()
    with booted(stage.machine) as a:
        assert a.out("uname -r") == stage.release != system.installed().release
        assert driver(a) == "ib_mlx4"
        assert ULPS <= ours(a)
        for release in stage.release, system.installed().release:
            a.run(f"grep -q linof_ /var/lib/dkms/linof/kernel-{release}-*/module/Module.symvers")


def test_purged():
    with booted(system.purged().machine) as a:
        assert driver(a) == "mlx4_core"
        assert ours(a) == set()
        assert a.out("ls /sys/class/net").split() == ["eth0", NAME, f"{NAME}d1", "lo"]


def in_stage(stage, script):
    return step("looking at the machine", root.inside(["sh", "-ec", script], stage.below), True)


def test_a_purge_leaves_nothing_and_restores_everything():
    before, after = system.in_service(), system.purged()
    modules = f"""cd /usr/lib/modules/{before.release}
        find . -name '*.ko*' | sort | xargs md5sum
        sort modules.dep | cut -d: -f1
        lsinitramfs /boot/initrd.img-{before.release} | sort"""
    assert in_stage(after, modules) == in_stage(before, modules)

    second = system.upgraded().release
    assert in_stage(after, f"""
        find /etc /usr /var/lib/dkms -name '*linof*' -o -name 'libsdp*' -o -name 'ib_al.ko*'
        lsinitramfs /boot/initrd.img-{second} | sed -n '/updates.dkms/p'
        modinfo -k {second} -F intree ib_cm ib_ipoib ib_mthca ib_srp""").split() == ["Y"] * 4
