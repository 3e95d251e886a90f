# SPDX-License-Identifier: GPL-2.0
"""--topology, --place and status. The file's grammar is tested in the emulator's own tests."""
import html
import re

import pytest

from bench import fabric as scale
from iblab_rig import iblab
from lab import placement, subnets, topology
from lab.lab import Lab
from lab.report import LabError
from lab.spec import Options, parse_nodes
from labs import CLUSTER, CLUSTER_FILE, ROUTED
from srp_rig import log_in, log_out

TWO = ["a=connectx:linof", "b=connectx:intree"]


def load(source):
    return topology.parse(topology.read(source), source)


def placed(fabric, nodes, *wishes):
    return placement.place(fabric, parse_nodes(nodes.split(), Options()), wishes)


@pytest.mark.parametrize("options, complaint", [
    (Options(topology="none"), "cannot read the topology none: No such file"),
    (Options(topology="/dev/zero"), "/dev/zero: a topology has at most 32 MiB"),
    (Options(topology="/dev/null"), "/dev/null: there is no Switch, Ca or Rt line"),
    (Options(topology="fat-tree:5000"), "a fat tree has 1 to 2048 end nodes"),
    (Options(topology="fat-tree:1"), "has no Ca left that b can stand in for"),
    (Options(topology="routed", places=("a=left",)), "has no free Ca called 'left'"),
    (Options(topology="routed", places=("z=c",)), "cannot read --place 'z=c'"),
    (Options(topology="routed", places=("b=c",)), '"right" has no guest to run its OpenSM'),
    (Options(places=("a=c",)), "--place needs --topology"),
    (Options(share="none"), "cannot share none"),
    (Options(packages=("-o",)), "'-o' is no Debian package"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_request_is_explained(options, complaint):
    with pytest.raises(LabError, match=complaint), Lab.up(TWO, options, wait=False):
        pass


def test_bad_file_is_refused_with_its_line_and_cause(tmp_path):
    lines = topology.read("routed").splitlines()
    number = next(number for number, line in enumerate(lines, 1) if line.startswith(b"[2]"))
    lines[number - 1] = lines[number - 1].replace(b"[2]", b"[9]")
    (tmp_path / "my cluster").write_bytes(b"\r\n".join(lines))
    result = iblab("up", *TWO, "--topology", "my cluster", cwd=tmp_path)
    assert (result.returncode, result.stderr.decode()) == (
        1, f"iblab: my cluster:{number}: S-0200000000000100 has no port 9: line {number - 2} "
           "gives it 8\n")


def test_a_file_can_be_checked_from_a_pipe():
    result = iblab("topology", "/dev/stdin", stdin=topology.read("fat-tree"))
    assert result.stdout == b"subnet 1: 5 switches, 6 adapters, 12 links\n"


@pytest.mark.parametrize("size, switches", [(1, 2), (33, 3), (100, 6), (1000, 48), (2048, 96)])
def test_fat_trees_are_one_subnet(size, switches):
    fabric = load(f"fat-tree:{size}")
    assert len(fabric.subnets) == 1
    assert len(fabric.devices) == size + switches


@pytest.mark.parametrize("source", [*topology.examples(), "fat-tree:2"])
def test_any_adapter_of_an_example_can_serve_a_lun(source):
    """ib_srpt listens on the node's GUID, and no service ID may begin with 0x02."""
    assert 2 not in {device.guid >> 56 for device in load(source).devices.values()
                     if device.kind == "adapter"}


def test_guests_find_their_places():
    fabric = load(CLUSTER_FILE)

    def descriptions(nodes, *wishes):
        return [fabric.devices[name].description
                for name in placed(fabric, nodes, *wishes).values()]

    assert descriptions("x=connectx:linof y=connectx:linof") == ["node-01 HCA-1", "c"]
    assert descriptions("x=connectx:linof slow=connectx:linof") == ["node-01 HCA-1", "slow"]
    for where in "node-02", "node-02 mlx4_0", "0x0002C90300002000", "0002:c903:0000:2002":
        assert descriptions("c=connectx:linof", f"c={where}") == ["node-02 mlx4_0"]
    with pytest.raises(LabError, match=r"cluster.topo:\d+: .* port 2, which the infinihost3-lx"):
        descriptions("c=infinihost3-lx:linof")


def test_each_subnet_gets_a_guest_a_prefix_and_routes():
    fabric = load("two-routers")
    left, right, middle = found = subnets.find(fabric, placed(fabric, "x=connectx:linof "
                                                                      "y=connectx:linof"))
    assert [(subnet.manager, subnet.manager_port, subnet.prefix_text) for subnet in found] == [
        ("y", 1, "fec0:0:0:1"), ("x", 1, "fec0:0:0:2"), ("x", 2, "fec0:0:0:3")]
    assert right.pid_file != middle.pid_file
    first, second = 0x0200000000000a00, 0x0200000000000b00
    assert subnets.routes(fabric, found, left) == {middle.prefix: first + 1,
                                                   right.prefix: first + 1}
    assert subnets.routes(fabric, found, middle) == {left.prefix: first + 2,
                                                     right.prefix: second + 1}


@ROUTED
def test_each_subnet_has_its_own_opensm_and_prefix(lab):
    for name, subnet, guid in ("a", 1, 0x1101), ("b", 2, 0x1201):
        gid, manager = lab[name].out("cat /sys/class/infiniband/*/ports/1/gids/0; "
                                     "sminfo").splitlines()
        assert gid == f"fec0:0000:0000:000{subnet}:0002:c903:0000:{guid:x}"
        assert re.search(f"sm guid 0x2c9030000{guid:x},.*SMINFO_MASTER", manager)


@ROUTED
def test_status_shows_the_fabric_and_what_is_down(lab):
    assert iblab("link", "right:2", "down").returncode == 0
    try:
        text, drawing = iblab("status").stdout.decode(), iblab("status", "--dot").stdout.decode()
    finally:
        iblab("link", "d HCA-1", "up")
        lab.wait_active()
    assert text.partition("subnet 2")[2].splitlines()[:5] == [
        ": prefix fec0:0:0:2, OpenSM started on b:1",
        "  1 switch, 1 router, 2 adapters, 3 links: 2 4xQDR, 1 Down",
        '  switch S-0200000000000200 "right": LID 1',
        '  router R-0200000000000a00 "router": LID 4',
        '  Down: H-0002c90300001400 "d HCA-1" port 1 to S-0200000000000200 "right" port 2']
    assert (drawing.count(" -- "), drawing.count("color=red")) == (6, 1)


@ROUTED
@pytest.mark.slow
def test_commands_know_nodes_by_description(lab, tmp_path):
    assert iblab("capture", tmp_path / "left", "--subnet", "c HCA-1").returncode == 0
    for name in "ab":
        lab[name].run("smpquery nodedesc 1")
    assert iblab("capture", "stop").returncode == 0
    packets = (tmp_path / "left").read_bytes()
    assert b"left\0" in packets and b"right\0" not in packets
    assert re.search(rb"^packets_received [1-9]", iblab("stats", "router").stdout, re.M)


@CLUSTER
@pytest.mark.slow
def test_graphviz_shows_descriptions_as_they_are(lab):
    picture = iblab("tool", "dot", "-Tsvg", stdin=iblab("status", "--dot").stdout)
    assert (picture.returncode, picture.stderr) == (0, b"")
    texts = set(map(html.unescape, re.findall(r">([^<]*)</text>", picture.stdout.decode())))
    assert {device.description for device in lab.topology.devices.values()} <= texts


@CLUSTER
@pytest.mark.slow
def test_guests_have_the_rate_of_their_cable_and_reach_each_other(lab):
    assert lab["a"].out("cat /sys/class/infiniband/*/ports/1/rate") == "56 Gb/sec (4X FDR)"
    assert lab["b"].out("cat /sys/class/infiniband/*/ports/2/rate") == "20 Gb/sec (4X DDR)"
    lab["a"].until(f"ping -c1 {lab['b'].ip}")


@CLUSTER
@pytest.mark.slow
def test_a_lun_is_offered_on_the_port_that_has_a_cable(lab, lun):
    assert ",dgid=fe800000000000000002c90300002002," in lun
    lab["a"].run("modprobe ib_srp")
    assert lab["a"].out(f"blockdev --getsize64 {log_in(lab['a'], lun).disk()}") == str(64 << 20)
    log_out(lab["a"])


@pytest.mark.slow
def test_the_emulator_grows_no_faster_than_the_forwarding_tables(no_lab):
    small, large = scale.measure(100), scale.measure(1000)
    print(scale.as_text([small, large]))
    tables = large.table_entries / small.table_entries
    assert large.heap_mib / small.heap_mib <= tables
    assert large.packet_hops / small.packet_hops <= tables
