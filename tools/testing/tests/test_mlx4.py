# SPDX-License-Identifier: GPL-2.0
"""ib_mlx4 as a PCI driver: finding the card, serving a subnet manager, and letting go."""
import re

import pytest

from labs import ALONE, DEBUG, MIXED

CARD = "/sys/bus/pci/devices/0000:01:00.0"
DEVICE = "/sys/class/infiniband/mlx4_0"

UNLOAD = "modprobe -r ib_ipoib ib_mlx4 ib_al"


def driver(node):
    return node.out(f"basename \"$(readlink {CARD}/driver)\"")


def start_subnet(lab):
    lab["a"].run("modprobe -a ib_umad ib_uverbs && start-opensm")
    lab.wait_active()


def stop_subnet(lab):
    lab["a"].run("kill $(cat /run/opensm.pid)")
    lab["a"].until("! pgrep -x opensm")


@MIXED
def test_describes_the_card_as_linux_does(lab):
    def description(node):
        text = node.out(f"ibstat; cd {DEVICE}; grep . board_id hca_type hw_rev; ls hw_counters; "
                        "cat ports/*/pkeys/0 ports/*/pkeys/127 ports/*/gids/31 ports/*/rate")
        return re.sub(r"(GUID|lid|mask): .*", "", text)

    assert driver(lab["a"]) == "ib_mlx4"
    assert description(lab["a"]) == description(lab["b"])
    assert lab["a"].out(f"cat {DEVICE}/hw_counters/num_cqovf").isdigit()


@MIXED
def test_has_a_completion_vector_for_each_processor(lab):
    assert re.search(r"num_comp_vectors:\s+2\n", lab["a"].out("ibv_devinfo -v"))
    assert len(re.findall(r"MSIX.*ib_mlx4-\d", lab["a"].out("cat /proc/interrupts"))) == 3


@MIXED
def test_agents_answer_the_fabric(lab):
    lid = lab.fabric.ports()["a:1"][1]
    saved = lab["a"].out(f"cat {DEVICE}/node_desc")
    lab["a"].run(f"printf 'a new name' >{DEVICE}/node_desc")
    assert lab["b"].out(f"smpquery nodedesc {lid}").endswith(".a new name")
    lab["a"].run(f"cat >{DEVICE}/node_desc", stdin=saved.encode())
    assert re.search(r"PortRcvPkts:\.+[1-9]", lab["b"].out(f"perfquery {lid} 1"))


@ALONE
def test_comes_ahead_of_mlx4_core_and_carries_opensm(lab):
    a = lab["a"]
    a.run("modprobe mlx4_core")
    assert driver(a) == "ib_mlx4"
    start_subnet(lab)
    assert "SMINFO_MASTER" in a.out("sminfo")
    assert len(re.findall(r"^(Switch|Ca)\t", a.out("ibnetdiscover"), re.M)) == 2
    stop_subnet(lab)

    a.run(f"echo 1 >{CARD}/remove && ! test -e {DEVICE} && echo 1 >/sys/bus/pci/rescan")
    a.until(f"test -e {DEVICE}")
    a.run(f"modprobe -r mlx4_core; {UNLOAD}; ! grep -E 'ib_al|mlx' /proc/modules")


@ALONE
def test_can_be_told_to_leave_the_card(lab):
    a = lab["a"]
    a.run("modprobe ib_mlx4 enable=0 && modprobe mlx4_core")
    assert driver(a) == "mlx4_core"
    a.run(f"""set -e
        echo 1 >/sys/module/ib_mlx4/parameters/enable
        basename {CARD} >/sys/bus/pci/drivers/mlx4_core/unbind
        basename {CARD} >/sys/bus/pci/drivers/ib_mlx4/bind""")
    assert driver(a) == "ib_mlx4"
    a.run(f"modprobe -r mlx4_ib mlx4_core; {UNLOAD}")


# The 9p folders on a guest's PATH do not survive a suspend, so this has a lab of its own.
@pytest.mark.lab("a=connectx:linof", bare=True, append="no_console_suspend")
def test_comes_back_after_a_suspend(lab):
    log = lab["a"].out(f"""set -e
        PATH=/usr/sbin:/usr/bin
        modprobe -a ib_mlx4 ib_umad
        echo devices >/sys/power/pm_test
        echo freeze >/sys/power/state
        opensm --daemon
        until grep -q ACTIVE {DEVICE}/ports/1/state; do sleep 0.1; done
        dmesg | sed -n '/suspend entry/,$p'""")
    assert log.count("mlx4_0: ConnectX with") == 1


@ALONE
def test_works_without_msi_x(lab):
    a = lab["a"]
    a.run(f"echo 0 >{CARD}/msi_bus && modprobe ib_mlx4")
    start_subnet(lab)
    assert re.search(r" [1-9]\d* .*IO-APIC.*ib_mlx4", a.out("cat /proc/interrupts"))
    stop_subnet(lab)
    a.run(f"{UNLOAD} && echo 1 >{CARD}/msi_bus")


@DEBUG
def test_card_goes_under_traffic_and_all_modules_unload(lab, lun):
    a, b = lab["a"], lab["b"]
    a.run(f"modprobe ib_srp && echo {lun} >/sys/class/infiniband_srp/srp-mlx4_0-1/add_target")
    a.until("lsscsi | grep 'LIO.*/dev/sd'")
    disk = a.out("lsscsi | awk '/LIO/ { print $NF }'")
    before = lab.fabric.stats("a")
    with b.start(f"ping -i 0.01 -s 4000 {a.ip}"), \
            a.start(f"while dd if={disk} of=/dev/null iflag=direct bs=64k; do :; done") as reader, \
            a.start("ibv_asyncwatch >/tmp/events"):
        a.until("ls -l /proc/$(pgrep -x ibv_asyncwatch)/fd | grep uverbs")
        lab.wait_for("traffic", lambda: lab.fabric.stats("a")["fast_registrations"] >
                     before["fast_registrations"] + 20)
        a.run("rmmod ib_mlx4")
        reader.wait()
        a.until("grep IBV_EVENT_DEVICE_FATAL /tmp/events")
    a.run("unload-linof")
    assert "(O" not in a.out("cat /proc/modules")

    a.run("modprobe -a ib_mlx4 rdma_ucm")
    lab.wait_active()
    a.run(f"start-ib0 {a.ip}")
    b.run("ip neighbour flush dev ib0")
    a.until(f"ping -c1 -W1 {b.ip}")


@DEBUG
def test_nothing_leaked(lab):
    assert lab["a"].leaks() == ""


@pytest.mark.slow
@pytest.mark.lab("a=connectx:linof", memory_mib=6144)
def test_registers_nearly_all_of_ram(lab):
    # Pages of 4 KiB: this needs more translation entries than the fewest that a card gets.
    lab["a"].run("echo never >/sys/kernel/mm/transparent_hugepage/enabled")
    lab["a"].run("""python3 -c '
from pyverbs.device import Context
from pyverbs.mr import MR
from pyverbs.pd import PD
MR(PD(Context(name="mlx4_0")), 5 << 30, 1)'""", timeout=900)
