# SPDX-License-Identifier: GPL-2.0
"""Connections between subnets. Node a has our stack and node b has Linux's.

The subnets use the same LIDs for different ports, so a LID from the other side leads astray.
"""
import contextlib
import ipaddress
import re
import struct

import pytest

from fabric_rig import decoded
from labs import ROUTED, TWO_ROUTERS
from sa_rig import Probe
from srp_rig import ADD_TARGET, keep_copying, log_in, log_out, stop_copying

SLOW = pytest.mark.slow
ON_BOTH_FABRICS = pytest.mark.parametrize("fabric", [
    pytest.param("one-router", marks=ROUTED),
    pytest.param("two-routers", marks=[TWO_ROUTERS, SLOW])])
BOTH_ROLES = pytest.mark.parametrize("server, client", ["ab", "ba"],
                                     ids=["we-listen", "we-connect"])

QUALITY = {"sl": 3, "traffic_class": 0xa4, "flow_label": 0x12345, "hop_limit": 64}
PACKET_SL = 5  # as if a router had changed it: the SL inside a REQ is its sender's subnet's
USUAL_LIFETIME = 18
NO_RETRY_LIFETIME = 26  # a lost REQ is not repeated for nine minutes
NO_ROUTE = "no route to that subnet"

REQ_HEADER = re.compile(rb"\x01\x07\x02\x03.{12}\x00\x10.{238}", re.S)
# Byte offsets in a REQ, and in each of its paths.
PRIMARY, ALTERNATE, PATH_SIZE = 76, 120, 44
SL_AND_SUBNET_LOCAL, SUBNET_LOCAL = 42, 0x08


class Side:
    """A node and its way out of its subnet."""

    def __init__(self, lab, name):
        ports = lab.fabric.ports()
        router_ports = sorted(port for port in ports if port.startswith("R-"))
        self.node = lab[name]
        self.routers = len(router_ports) // 2
        self.router = router_ports[0 if name == "a" else -1]
        self.lid, self.router_lid = int(ports[f"{name}:1"][1]), int(ports[self.router][1])
        self.gid = str(ipaddress.IPv6Address(
            self.node.out("cat /sys/class/infiniband/*/ports/1/gids/0")))

    @contextlib.contextmanager
    def serving(self, words):
        with self.node.start(f"cmgid {words} {self.gid} >/run/cmgid") as job:
            self.node.until("grep listening /run/cmgid")
            yield job
        self.node.run("rm /run/cmgid")

    def connect(self, server, transport="rc", lifetime=USUAL_LIFETIME):
        numbers = " ".join(map(str, [*QUALITY.values(), lifetime]))
        return self.node.start(f"cmgid connect {transport} {self.gid} {server.gid} {numbers}")

    def served(self):
        return self.node.out("cat /run/cmgid")

    def aim(self, **differences):
        return {"dlid": self.router_lid, **QUALITY, **differences}


@pytest.fixture
def sides(lab):
    a, b = Side(lab, "a"), Side(lab, "b")
    assert a.router_lid == b.lid != b.router_lid != a.lid, "the LIDs must clash"
    yield {"a": a, "b": b}
    lab.fabric.ask("fault clear")
    lab.fabric.ask("capture stop")


def aim_in(output, path="primary"):
    line = re.search(rf"^{path} .*", output, re.M)[0]
    return {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", line)}


def listener_aim(side):
    """Linux's CM sets the hop limit aside."""
    return side.aim() if side.node.name == "a" else side.aim(hop_limit=255)


def converse(server, client):
    with server.serving("serve rc") as job:
        output = client.connect(server).wait().stdout
        job.wait()
        assert aim_in(output) == client.aim()
        assert aim_in(server.served()) == listener_aim(server)
        assert "received" in output and "received" in server.served()


@ON_BOTH_FABRICS
def test_rc_in_both_roles_and_each_side_sees_its_own_lids(lab, sides, tmp_path, fabric):
    a, b = sides["a"], sides["b"]
    for name in sides:
        lab.fabric.start_capture(tmp_path / name, f"{name}:1")
    converse(a, b)
    converse(b, a)
    lab.fabric.ask("capture stop")

    fields = [f"infiniband.{name}" for name in """lrh.slid lrh.dlid grh.sgid grh.tclass
              grh.flowlabel grh.hoplmt bth.opcode mad.attributeid""".split()]
    for name, side in sides.items():
        rows = decoded(tmp_path / name, "infiniband.grh && infiniband.lrh.dlid < 0xc000", *fields)
        out, back = (side.lid, side.router_lid), (side.router_lid, side.lid)
        messages = set()
        for slid, dlid, sgid, traffic_class, flow_label, hops, opcode, attribute in rows:
            outbound = sgid == side.gid
            assert (int(slid, 0), int(dlid, 0)) == (out if outbound else back)
            assert (int(traffic_class, 0), int(flow_label, 0)) == (0xa4, 0x12345)
            assert int(hops, 0) + (0 if outbound else side.routers) in (64, 255)
            messages.add((outbound, int(attribute, 0) if attribute else f"opcode {opcode}"))
        # REQ, REP, RTU, DREQ and DREP, the middle of a Send, and an ACK.
        assert messages >= {(outbound, kind) for outbound in (True, False) for kind in (
            0x10, 0x13, 0x14, 0x15, 0x16, "opcode 1", "opcode 17")}


@ROUTED
@BOTH_ROLES
def test_sidr_and_rejections(sides, server, client):
    server, client = sides[server], sides[client]
    with server.serving("serve ud") as job:
        output = client.connect(server, "ud").wait().stdout
        job.wait()
    assert aim_in(output) == client.aim() and "received" in output

    assert "REJECTED with status 8" in client.connect(server).wait(check=False).stderr
    with server.serving("refuse rc"):
        assert "REJECTED with status 28" in client.connect(server).wait(check=False).stderr


@contextlib.contextmanager
def connecting_with_own_lids(lab, server, client, capture, subnet_local):
    """Neither CM writes such a REQ. So the real one is lost, and a changed copy takes its place."""
    lab.fabric.ask("fault drop 100 cm")
    with lab.fabric.capture(capture), client.connect(server, lifetime=NO_RETRY_LIFETIME) as job:
        lab.wait_for("the REQ", lambda: REQ_HEADER.search(capture.read_bytes()))
        lab.fabric.ask("fault clear")
        req = bytearray(REQ_HEADER.search(capture.read_bytes())[0])
        assert req[PRIMARY:PRIMARY + 4] == b"\xff" * 4
        assert not req[PRIMARY + SL_AND_SUBNET_LOCAL] & SUBNET_LOCAL

        struct.pack_into(">HH", req, PRIMARY, client.lid, client.router_lid)
        req[PRIMARY + SL_AND_SUBNET_LOCAL] |= subnet_local
        req[ALTERNATE:ALTERNATE + PATH_SIZE] = req[PRIMARY:ALTERNATE]
        client.node.run(f"madsend 1 {client.router_lid} {server.gid} {PACKET_SL}", bytes(req))
        yield job


@ROUTED
@pytest.mark.parametrize("subnet_local", [0, SUBNET_LOCAL], ids=["called-routed", "called-local"])
def test_sender_that_writes_its_own_lids(lab, sides, tmp_path, subnet_local):
    a, b = sides["a"], sides["b"]
    with a.serving("serve rc") as server:
        with connecting_with_own_lids(lab, a, b, tmp_path / "req", subnet_local) as client:
            assert "received" in client.wait().stdout
        server.wait()
        assert aim_in(a.served()) == aim_in(a.served(), "alternate") == a.aim(sl=PACKET_SL)


@SLOW
@ROUTED
def test_linux_connects_such_a_sender_to_the_wrong_place(lab, sides, tmp_path):
    a, b = sides["a"], sides["b"]
    with b.serving("serve rc"), connecting_with_own_lids(lab, b, a, tmp_path / "req", 0):
        b.node.until("grep primary /run/cmgid")
        assert aim_in(b.served())["dlid"] == a.lid != b.router_lid


@contextlib.contextmanager
def cable_pulled(lab, port):
    lab.fabric.link(port, "down")
    try:
        yield
    finally:
        lab.fabric.link(port, "up")
        lab.wait_active()


@contextlib.contextmanager
def routes_emptied(lab):
    subnet = lab.subnets[0]
    manager, routes = lab[subnet.manager], subnet.routes_file
    reread = f"kill -HUP $(cat {subnet.pid_file})"
    manager.run(f"cp {routes} /run/routes; : >{routes}; {reread}")
    try:
        yield
    finally:
        manager.run(f"cp /run/routes {routes}; {reread}")


@pytest.fixture
def sa(lab, sides):
    lab["a"].run("modprobe sa_probe")
    probe = Probe(lab)
    probe.peer = sides["b"].gid
    probe.ask("forget")
    yield probe
    lab.wait_for("the route", lambda: "dlid" in probe.ask("forget", "get"))
    lab["a"].run("rmmod sa_probe")


@ROUTED
def test_path_leads_to_the_router_until_the_router_goes(lab, sides, sa):
    a = sides["a"]
    path = sa.path()
    assert (path["dgid"], path["hop_limit"]) == (sa.peer, "255")
    assert (int(path["slid"]), int(path["dlid"])) == (a.lid, a.router_lid)
    assert NO_ROUTE in sa.ask("get", dgid="fec0:0:0:99::1")

    sa.until("subscriptions", 1)
    with cable_pulled(lab, a.router):
        # The notice names the router, and nobody has said that the path failed.
        lab.wait_for("the notice", lambda: NO_ROUTE in sa.ask("get"))


@SLOW
@ROUTED
def test_path_is_dropped_when_a_new_manager_takes_over(lab, sa):
    subnet = lab.subnets[0]
    sa.path()
    dropped = sa.counters()["paths_dropped"]
    lab[subnet.manager].run(f"""pid=$(cat {subnet.pid_file}); kill $pid
        while [ -e /proc/$pid/exe ]; do sleep 0.1; done; {subnet.start_command}""")
    sa.until("paths_dropped", dropped + 1)


@pytest.fixture
def initiator(lab):
    lab["a"].run("modprobe -a sd_mod ib_srp")
    yield lab["a"]
    log_out(lab["a"])


@ON_BOTH_FABRICS
def test_lun_is_mounted_by_dgid(lab, sides, initiator, lun, fabric):
    host = log_in(initiator, lun)
    assert [str(ipaddress.IPv6Address(gid)) for gid in host.files("sgid", "dgid")] == [
        sides["a"].gid, sides["b"].gid]
    disk = host.disk()
    digest = initiator.out(f"""set -e; mkdir -p /run/far
        mkfs.ext4 -qF {disk} 16M >/dev/null; mount {disk} /run/far
        head -c 2M /dev/urandom | tee /run/far/file | md5sum; umount /run/far""")
    assert lab["b"].out("debugfs -R 'cat file' /run/luns/0 | md5sum") == digest
    assert initiator.out(f"mount {disk} /run/far && md5sum </run/far/file") == digest
    initiator.run("umount /run/far")


@ROUTED
def test_login_without_a_route_is_refused_in_words(initiator, lun):
    logged = initiator.mark_log()
    elsewhere = re.sub(r"dgid=.{16}", "dgid=fec0000000000099", lun)
    refusal = initiator.run(f"cat >{ADD_TARGET}", elsewhere.encode(), check=False).stderr
    assert "Network is unreachable" in refusal and NO_ROUTE in logged()


@SLOW
@ON_BOTH_FABRICS
@pytest.mark.parametrize("side", ["a", "b"], ids=["near-cable", "far-cable"])
def test_route_is_taken_away_under_load_and_given_back(lab, sides, initiator, lun, fabric, side):
    host = log_in(initiator, lun + ",tl_retry_count=2")
    host.set(fast_io_fail_tmo="off", dev_loss_tmo=300, reconnect_delay=1)
    logged = initiator.mark_log()
    disk = host.disk()
    # If the target had acknowledged the command, only its timeout shows the loss.
    initiator.run(f"echo 5 >{host.lun}/timeout")
    with keep_copying(initiator, disk) as copying:
        host.until_busy()
        with cable_pulled(lab, sides[side].router):
            host.until_state("blocked")
            if side == "a":
                lab.wait_for("the reason", lambda: NO_ROUTE in logged())
        host.until_state("running")
        stop_copying(initiator, copying)


@SLOW
@ROUTED
def test_route_is_struck_from_the_managers_file_under_load(lab, sides, sa, initiator, lun):
    """The router forwards as before, so only new connections are refused."""
    host = log_in(initiator, lun)
    with keep_copying(initiator, host.disk()) as copying:
        host.until_busy()
        with routes_emptied(lab):
            lab.wait_for("the route to go", lambda: NO_ROUTE in sa.ask("forget", "get"))
            stop_copying(initiator, copying)
    assert initiator.out(f"cat {host.port}/state") == "running"
