# SPDX-License-Identifier: GPL-2.0
"""What a ConnectX-3 adds, on ib_mlx4 (node a) and on Linux's driver (node b)."""
import json
import re

import pytest

from labs import CONNECTX3

pytestmark = [CONNECTX3, pytest.mark.slow]

PARTITIONS = b"Default=0x7fff, ipoib : ALL=full;\nblue=0x0123 : ALL=full;\n"


def restart_opensm(lab, options="", stdin=b""):
    lab["b"].run(f"""set -e
        cat >/tmp/partitions
        kill $(cat /run/opensm.pid)
        while pgrep -x opensm; do sleep 0.1; done
        start-opensm {options}""", stdin=stdin)


def ping_both_ways(lab):
    for node, peer in lab.nodes, lab.nodes[::-1]:
        node.until(f"ip neighbour flush dev ib0; ping -c1 -W1 -s 9000 {peer.ip}")


def test_both_drivers_take_the_card(lab):
    for node, driver in zip(lab.nodes, ["ib_mlx4", "mlx4_core"]):
        assert f"driver in use: {driver}" in node.out("lspci -k -d 15b3:1003")
        assert re.search(r"CA type: MT4099\n.*\n.*version: 2\.42\.5000", node.out("ibstat"))
        # The later ABI is the one that tells of large completions.
        assert node.out("cat /sys/class/infiniband_verbs/uverbs0/abi_version") == "4"
    ping_both_ways(lab)


@pytest.mark.parametrize("name", "ab")
def test_programs_read_large_completions(lab, name):
    lab[name].run("for case in resize_cq reuse_qp srq_events vectors multicast; do "
                  "verbs_features $case || exit; done")


def test_the_card_reports_what_the_subnet_manager_sets(lab):
    def seen(event):
        for node in lab.nodes:
            node.until(f"grep 'IBV_EVENT_{event} .*port 1' /tmp/events")

    watch = "ibv_asyncwatch >/tmp/events"
    with lab["a"].start(watch), lab["b"].start(watch):
        for node in lab.nodes:
            node.until("grep 'async event FD' /tmp/events")
        restart_opensm(lab, "--Pconfig /tmp/partitions", PARTITIONS)
        seen("CLIENT_REREGISTER")
        seen("PKEY_CHANGE")
        for node in lab.nodes:
            node.until("grep 0x8123 /sys/class/infiniband/mlx4_0/ports/1/pkeys/1")

        lab["b"].run("ibportstate -D 0 1 lid 78 && ibportstate -D 0,1,1 1 lid 77")
        seen("LID_CHANGE")
    restart_opensm(lab)
    lab["a"].until("grep 0x0000 /sys/class/infiniband/mlx4_0/ports/1/pkeys/1")
    ping_both_ways(lab)


def test_linux_steers_by_rules_and_with_small_entries(lab, tmp_path):
    b = lab["b"]

    def reload(options):
        # IPoIB goes first: without a subnet manager, leaving its groups takes a minute.
        b.run(f"""set -e
            rmmod ib_ipoib
            kill $(cat /run/opensm.pid)
            while pgrep -x opensm; do sleep 0.1; done
            rmmod mlx4_ib mlx4_core
            modprobe mlx4_core {options} && modprobe mlx4_ib && start-opensm""")
        lab.wait_active()
        b.run(f"start-ib0 {b.ip} && verbs_features multicast")
        ping_both_ways(lab)

    with lab.fabric.trace("b", tmp_path / "trace"):
        reload("log_num_mgm_entry_size=-1 enable_64b_cqe_eqe=0")
    reload("")
    trace = [json.loads(line) for line in (tmp_path / "trace").read_text().splitlines()]
    names = [command["name"] for command in trace]
    assert {"ATTACH_RULE", "DETACH_RULE"} <= set(names[names.index("INIT_HCA"):])
    assert "WRITE_MCG" not in names[names.index("INIT_HCA"):]
