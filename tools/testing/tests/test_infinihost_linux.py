# SPDX-License-Identifier: GPL-2.0
"""The four InfiniHost models under Linux's own ib_mthca, with rdma-core's provider."""
import re

import pytest

from labs import INFINIHOST_INTREE
from srp_rig import log_in, verify
from verbs_rig import rping, run_pair

pytestmark = [INFINIHOST_INTREE, pytest.mark.slow]

EACH_NODE = pytest.mark.parametrize("name", "abcd")
# Each card takes each role, against a card of the other behaviour.
EACH_ROLE = pytest.mark.parametrize("server, client", ["ab", "bc", "cd", "da"])


def restart_opensm(lab, node):
    for other in lab.nodes:
        other.run("! pgrep -x opensm || kill $(cat /run/opensm.pid)")
        other.until("! pgrep -x opensm")
    node.run("start-opensm")
    node.until(f"[ $(saquery --smkey 1 -m 0xc000 | grep -c PortGid) = {len(lab.nodes)} ]")


def ping_all(lab, node, size=3000):
    for peer in lab.nodes:
        node.until(f"ip neighbour flush dev ib0; ping -c 1 -W 1 -s {size} {peer.ip}")


@pytest.mark.harmless
@pytest.mark.parametrize("name, identity", [
    ("a", "3.5.0 MT23108 IBEMU_TAVOR 1 2"), ("b", "5.3.0 MT25208 IBEMU_ARBEL 1 2"),
    ("c", "4.8.200 MT25208 (MT23108 compat mode) IBEMU_ARBEL_MEM 1 2"),
    ("d", "1.2.0 MT25204 IBEMU_SINAI 1")])
def test_identity(lab, name, identity):
    found = lab[name].out("cd /sys/class/infiniband/mthca0; cat fw_ver hca_type board_id; ls ports")
    assert found.split() == identity.split()


@pytest.mark.harmless
@EACH_ROLE
@pytest.mark.parametrize("kind", ["rc", "uc", "ud", "srq"])
def test_pingpong(lab, kind, server, client):
    size = 2048 if kind == "ud" else 9000
    output = run_pair(lab, server, client, f"ibv_{kind}_pingpong -e -c -n 100 -r 40 -s {size}")
    assert "100 iters in" in output
    assert "invalid data" not in output


@pytest.mark.harmless
@EACH_ROLE
def test_rping(lab, server, client):
    rping(lab, server, client)


@pytest.mark.harmless
@EACH_ROLE
@pytest.mark.parametrize("program", [
    "ib_send_lat -e", "ib_write_bw -s 200 -I 200 -l 4", "ib_read_bw -e -s 16384",
    "ib_atomic_bw -e"])
def test_perftest(lab, program, server, client):
    output = run_pair(lab, server, client, f"{program} -F -n 200")
    assert re.search(r"^ *\d+ +200 +\d", output, re.M), output


@pytest.mark.harmless
@EACH_NODE
@pytest.mark.parametrize("case", ["reuse_qp", "drain_sq", "qp_events", "srq_events", "resize_cq",
                                  "multicast"])
def test_feature(lab, case, name):
    lab[name].run(f"verbs_features {case}")


@EACH_ROLE
@pytest.mark.parametrize("mode", ["datagram", "connected"])
def test_ipoib_carries_tcp(lab, mode, server, client):
    ends = lab[server], lab[client]
    for node in ends:
        node.run(f"echo {mode} >/sys/class/net/ib0/mode")
    with ends[0].start("socat -u TCP-LISTEN:18516,reuseaddr - | cksum") as listener:
        ends[0].until("ss -Hltn 'sport = :18516' | grep -q .")
        ends[1].run(f"socat -b 65536 -u /usr/bin/bash TCP:{ends[0].ip}:18516")
        assert listener.wait().stdout.strip() == ends[1].out("cksum </usr/bin/bash")
    for node in ends:
        node.run("echo datagram >/sys/class/net/ib0/mode")
        offloads = node.spec.card in ("infinihost3-ex", "infinihost3-lx")
        stats = lab.fabric.stats(node.name)
        assert bool(stats["checksums_inserted"]) == bool(stats["checksums_verified"]) == offloads


@EACH_ROLE
def srp_rig(lab, server, client):
    target = lab.serve_lun(server, "8M")
    lab[client].run("modprobe ib_srp")
    host = log_in(lab[client], target, "/sys/class/infiniband_srp/srp-mthca0-1/add_target")
    verify(lab[client], host.disk(), "--bsrange=4k-256k --iodepth=8 --size=2M")
    lab[client].run(f"echo 1 >{host.port}/delete")
    lab[client].until(f"[ ! -e {host.folder} ] && ! rdma resource show qp | grep -w ib_srp")


@EACH_NODE
def test_opensm_runs_on_the_card(lab, name):
    restart_opensm(lab, lab[name])
    ping_all(lab, lab[name])


@EACH_NODE
def test_driver_falls_back_to_intx_and_reloads(lab, name):
    node = lab[name]
    restart_opensm(lab, lab["d" if name != "d" else "a"])
    for fault, interrupt in (f"msix {name}", "IO-APIC.*ib_mthca"), ("clear", "ib_mthca"):
        node.run("modprobe -r ib_mthca")
        lab.fabric.ask(f"fault {fault}")
        node.run(f"modprobe ib_mthca && start-ib0 {node.ip} && grep '{interrupt}' /proc/interrupts")
        ping_all(lab, node)
    lab.wait_active()


@pytest.mark.parametrize("name", "ab")
def test_rdma_cores_own_tests(lab, name):
    lines = lab[name].out("rdma-core-tests", timeout=1800).splitlines()
    # A CQ that is too full to shrink should give EINVAL, and Linux's driver gives ENOMEM.
    assert [line for line in lines if not line.startswith(("pass ", "skip "))] == [
        "fail test_cq.CQTest.test_resize_cq AssertionError: 12 != 22"]
    assert sum(line.startswith("pass ") for line in lines) >= 60
