# SPDX-License-Identifier: GPL-2.0
"""ib_mthca as a PCI driver: taking the card, its parameters and files, and letting go."""
import re

import pytest

from cards import LINUX_MODULE
from labs import INFINIHOST, INFINIHOST_DEBUG, alone

DEVICE = "/sys/class/infiniband/mthca0"

CARDS = ["infinihost", "infinihost3-ex-mem", "infinihost3-ex", "infinihost3-lx"]
each_card = pytest.mark.parametrize("card", list(map(alone, CARDS)))
each_behaviour = pytest.mark.parametrize("card", list(map(alone, ["infinihost", "infinihost3-ex"])))


def limits(node):
    return dict(re.findall(r"(\w+):\s+(\w+)", node.out("ibv_devinfo -v")))


@INFINIHOST
def test_ours_has_the_cards_and_all_nodes_reach_each_other(lab):
    for name, kind in ("a", "MT23108"), ("c", "MT25208"):
        node = lab[name]
        assert node.out("ls /sys/module/ib_mlx_common/holders") == "ib_mthca"
        assert node.out(f"cat {DEVICE}/hca_type") == kind
        assert len(re.findall(r"MSIX.*ib_mthca-\d", node.out("cat /proc/interrupts"))) == 3
        for peer in lab.nodes:
            node.until(f"ping -c1 -W1 -s 9000 {peer.ip}")


@INFINIHOST
@pytest.mark.parametrize("name", "ac")
def test_agents_answer_the_fabric(lab, name):
    lid = lab.fabric.ports()[f"{name}:2"][1]
    saved = lab[name].out(f"cat {DEVICE}/node_desc")
    lab[name].run(f"printf 'a new name' >{DEVICE}/node_desc")
    assert lab["b"].out(f"smpquery nodedesc {lid}").endswith(".a new name")
    lab[name].run(f"cat >{DEVICE}/node_desc", stdin=saved.encode())
    assert re.search(r"PortRcvPkts:\.+[1-9]", lab["b"].out(f"perfquery {lid} 2"))


@INFINIHOST
def test_has_the_parameters_and_pci_ids_of_linux(lab):
    def described(module):
        text = lab["a"].out(f"modinfo {module}")
        return [set(re.findall(rf"^{field}: +({value})", text, re.M))
                for field, value in (("parm", r"\w+"), ("alias", r"pci:\S+"))]

    ours, theirs = described("ib_mthca"), described(LINUX_MODULE)
    assert ours[0] >= theirs[0] > {"num_qp"}
    assert ours[1] == theirs[1] != set()


@each_card
def test_describes_the_card_as_linux_does(lab, card):
    def description(load):
        return lab["a"].out(f"""set -e
            modprobe -a ib_umad ib_uverbs && {load}
            cd {DEVICE}
            ls; ibstat; grep . board_id hca_type hw_rev fw_ver node_desc ports/*/rate
            ls ports/*/pkeys ports/*/gids ports/*/counters
            cd / && rmmod ib_mthca""")

    assert description("modprobe ib_mthca") == description(f"insmod {LINUX_MODULE}")


@each_behaviour
def test_parameters_size_the_card(lab, card):
    a = lab["a"]
    log = a.mark_log()
    a.run("modprobe ib_uverbs && modprobe ib_mthca num_qp=3000 rdb_per_qp=8 num_cq=1024 "
          "num_mcg=-1 num_mpt=4096 msi_x=0 tune_pci=1 num_udav=5")
    found = limits(a)
    assert "num_qp cannot be 3000; using 4096" in log()
    assert "num_mcg cannot be -1; using 8192" in log()
    assert 2048 < int(found["max_qp"]) < 4096 and 512 < int(found["max_cq"]) < 1024
    assert 2048 < int(found["max_mr"]) < 4096
    assert (found["max_qp_rd_atom"], found["max_mcast_grp"]) == ("8", "8192")
    assert re.search(r" [1-9]\d* .*IO-APIC.*ib_mthca", a.out("cat /proc/interrupts"))

    a.run(f"rmmod ib_mthca && modprobe ib_mthca num_qp=2 && ! test -e {DEVICE}")
    assert "raise num_qp" in log()
    a.run("rmmod ib_mthca")


@INFINIHOST_DEBUG
@pytest.mark.slow
@pytest.mark.parametrize("name", "ac")
def test_card_goes_under_traffic_and_all_modules_unload(lab, lun, name):
    node, b = lab[name], lab["b"]
    node.run(f"modprobe ib_srp && echo {lun} >/sys/class/infiniband_srp/srp-mthca0-1/add_target")
    node.until("lsscsi | grep 'LIO.*/dev/sd'")
    disk = node.out("lsscsi | awk '/LIO/ { print $NF }'")
    before = lab.fabric.stats(name)["cqes"]
    with b.start(f"ping -i 0.01 -s 4000 {node.ip}"), \
            node.start(f"while dd if={disk} of=/dev/null iflag=direct bs=64k; do :; done") as job:
        lab.wait_for("traffic", lambda: lab.fabric.stats(name)["cqes"] > before + 500)
        node.run("rmmod ib_mthca")
        job.wait()
    node.run("unload-linof")
    assert "(O" not in node.out("cat /proc/modules")

    node.run("modprobe -a ib_mthca rdma_ucm")
    lab.wait_active()
    node.run(f"start-ib0 {node.ip}")
    b.run("ip neighbour flush dev ib0")
    node.until(f"ping -c1 -W1 {b.ip}")


@INFINIHOST_DEBUG
@pytest.mark.slow
def test_nothing_leaked(lab):
    assert [lab[name].leaks() for name in "ac"] == ["", ""]
