# SPDX-License-Identifier: GPL-2.0
"""Many connections on a bad fabric, and floods of handshakes that are never finished.

Node a has our stack. The floods come from node b, and those of REQs from its second port.
"""
import contextlib
import ipaddress
import random
import socket
import struct
from collections import Counter

import pytest

from ipoib_rig import counters, growth, ping, reach
from labs import DEBUG, MIXED
from sa_rig import Probe, gid_of
from sdp_nodes import counters as sdp_counters
from sdp_peer import hello

ON_BOTH_KERNELS = pytest.mark.parametrize("kernel", [
    pytest.param("usual", marks=MIXED), pytest.param("debug", marks=DEBUG)])
CROWD_PORT, SDP_PORT = 5103, 5104
TCP_PORT_SPACE, SDP_SERVICE = 0x0106 << 16, 1 << 16
STRANGER = "192.0.2.99"
MIB = 1024


def connections(node):
    """IDs that are not listeners, and RC QPs."""
    return [int(count) for count in node.out("""
        rdma resource show cm_id | grep -vc LISTEN
        rdma resource show qp | grep -c ' RC ' || true""").split()]


@contextlib.contextmanager
def crowd_server(node):
    with node.start(f"cmcrowd serve {node.ip}"):
        node.until(f"rdma resource show cm_id | grep 'LISTEN.*:{CROWD_PORT}'")
        yield
    node.until("! rdma resource show cm_id | grep cmcrowd")


@contextlib.contextmanager
def memory_within(node, what, most):
    """Sizes are in KiB."""
    def taken():
        """MemFree leaves out the pages that each processor keeps at hand."""
        return -4 * int(node.out(
            "awk '/pages free|count:/ { sum += $NF } END { print sum }' /proc/zoneinfo"))

    before = taken()
    yield
    grown = taken() - before
    print(f"{what}: {grown} KiB")
    # KASAN pads each object, and holds freed ones back.
    assert grown <= most or node.spec.kernel == "debug"


@pytest.mark.slow
@ON_BOTH_KERNELS
def test_a_thousand_connections_each_way_with_a_tenth_lost(lab, kernel):
    a, b = lab["a"], lab["b"]
    reach(a, b)
    faults = Counter(lab.fabric.stats("a"))
    with crowd_server(a), crowd_server(b), contextlib.ExitStack() as undo:
        undo.callback(lab.fabric.ask, "fault clear")
        lab.fabric.ask("fault drop 10 mad 1")
        lab.fabric.ask("fault duplicate 10 mad 2")
        for job in [a.start(f"cmcrowd connect {b.ip} 1000"),
                    b.start(f"cmcrowd connect {a.ip} 1000")]:
            fates = Counter(job.wait(timeout=900).stdout.splitlines())
            print(dict(fates))
            assert fates["up"] == fates["ended"] >= 900
            assert fates.total() - fates["up"] == 1000
        for node in a, b:
            lab.wait_for(f"the last connection of {node.name} to end",
                         lambda: connections(node) == [0, 0], timeout=240)
    faults = Counter(lab.fabric.stats("a")) - faults
    print({name: faults[name] for name in ("fault_drops", "fault_duplicates")})
    assert faults["fault_drops"] > 300 and faults["fault_duplicates"] > 300


class Flood:
    """REQs that ask for the longest wait, each from another QP of another adapter."""

    def __init__(self, lab, service, private_data):
        """There is one REQ for each item of `private_data`."""
        self.victim, self.sender = lab["a"], lab["b"]
        ports = lab.fabric.ports()
        self.lid = int(ports["a:1"][1])
        gids = [ipaddress.IPv6Address(gid).packed
                for gid in (gid_of(self.sender, 2), gid_of(self.victim, 1))]
        path = struct.pack(">HH16s16sI4B", int(ports["b:2"][1]), self.lid, *gids, 7, 0, 0, 8, 0x98)
        self.requests = [
            struct.pack(">4B4xQH6x", 1, 7, 2, 3, serial, 0x10) +
            struct.pack(">I4xQQ8x4IHBB", serial, service, serial, serial << 8, 0, 0xf8, 0xff,
                        0xffff, 0x47, 0xf0) +
            path + bytes(44) + data.ljust(92, b"\0")
            for serial, data in enumerate(private_data, 1)]

    def start(self):
        self.sender.run("cat >/run/flood", b"".join(self.requests))
        return self.sender.start(f"madsend 2 {self.lid} </run/flood")

    def until(self, lab, condition):
        """A card drops what finds no receive posted, so each round begins with other requests."""
        order = random.Random(1)

        def one_round():
            order.shuffle(self.requests)
            return self.start().wait() and condition()

        lab.wait_for("the flood to reach its limit", one_round, timeout=400)


def dropped_for_overload(node):
    return int(node.out("cat /sys/class/infiniband/*/ports/1/cm_rx_dropped/overload"))


@pytest.mark.slow
@ON_BOTH_KERNELS
def test_flood_of_reqs_leaves_room_for_another_port(lab, kernel):
    a, b = lab["a"], lab["b"]
    reach(a, b)
    addresses = b"".join(bytes(12) + socket.inet_aton(ip) for ip in (STRANGER, a.ip))
    flood = Flood(lab, TCP_PORT_SPACE + CROWD_PORT,
                  [struct.pack(">BBH", 0, 0x40, 9) + addresses] * 3000)
    with crowd_server(a):
        with memory_within(a, "REQs, with the listener's QPs", 64 * MIB):
            flood.until(lab, lambda: connections(a)[1] >= 1024 + 16)
            dropped = dropped_for_overload(a)
            with flood.start() as flooding:
                assert b.out(f"cmcrowd connect {a.ip} 10", timeout=240).count("up") == 10
                flooding.wait()
        lab.wait_for("the honest ones to end", lambda: connections(a) == [1024 + 16] * 2)
        assert dropped_for_overload(a) > dropped


SDP_LISTENER = f"""python3 -c 'if True:
    import socket, sys
    server = socket.socket(socket.AF_INET, fileno=socket.socket(27).detach())
    server.bind(("", {SDP_PORT}))
    server.listen(int(sys.argv[1]))
    open("/run/listening", "w")
    while True:
        server.accept()[0].sendall(b"welcome")' """
SDP_CLIENT = f"""python3 -c 'if True:
    import socket, sys
    client = socket.socket(socket.AF_INET, fileno=socket.socket(27).detach())
    client.connect((sys.argv[1], {SDP_PORT}))
    print(client.recv(7, socket.MSG_WAITALL).decode())' """


@contextlib.contextmanager
def flooded_sdp_listener(lab, backlog, sources, half_open):
    a = lab["a"]
    flood = Flood(lab, SDP_SERVICE + SDP_PORT,
                  [hello(source=source, destination=a.ip) for source in sources])
    a.run("modprobe ib_sdp")
    with a.start(SDP_LISTENER + str(backlog)):
        a.until("rm /run/listening")
        with memory_within(a, f"{half_open} half-open SDP", 256 * half_open + 4 * MIB):
            flood.start().wait()
            lab.wait_for("each request to be taken or turned away", lambda: sum(
                map(sdp_counters(a).get, ("passive_opens", "listen_overflows"))) == len(sources))
        lab.wait_for("the ousted ones to go", lambda: connections(a)[1] <= half_open)
        assert connections(a)[1] == half_open
        yield a
    a.until("rmmod ib_sdp")


@pytest.mark.parametrize("kernel", [pytest.param("usual", marks=MIXED),
                                    pytest.param("debug", marks=[DEBUG, pytest.mark.slow])])
def test_half_open_sdp_handshakes_leave_room_for_another_address(lab, kernel):
    with flooded_sdp_listener(lab, 16, [STRANGER] * 100, 16 + 1) as a:
        assert a.out(SDP_CLIENT + a.ip) == "welcome"
        assert sdp_counters(a)["listen_overflows"] == 100 - 17, "it did not have to wait"


@MIXED
@pytest.mark.slow
def test_half_open_sdp_handshakes_from_forged_addresses_make_way_and_expire(lab):
    sources = [STRANGER] * 300 + [f"192.0.2.{host}" for host in range(100, 200)]
    with flooded_sdp_listener(lab, 4096, sources, 256 + 64) as a:
        ousted = sdp_counters(a)["ousted_handshakes"]
        assert a.out(SDP_CLIENT + a.ip) == "welcome"
        assert sdp_counters(a)["ousted_handshakes"] > ousted, "it did not wait for one to expire"
        lab.wait_for("the others to expire", lambda: connections(a)[1] == 0)


SILENT_PEERS = """ulimit -n 4096; python3 -c 'if True:
    import socket, sys, time
    peers = []
    for _ in range(1200):
        peers.append(socket.create_connection((sys.argv[1], 7174)))
        peers[-1].send(b"MPA ID Req Frame")
    open("/run/silent", "w")
    time.sleep(1000)' """


@pytest.mark.slow
@ON_BOTH_KERNELS
def test_half_open_mpa_handshakes_make_way(lab, kernel):
    a, b = lab["a"], lab["b"]
    a.run("modprobe rdmap handshake_timeout=600 && rdma link add iw0 type rdmap netdev eth0")
    b.run("modprobe siw && rdma link add iw0 type siw netdev eth0")
    with a.start(f"rping -s -C 1 -a {a.eth_ip}") as server, contextlib.ExitStack() as stack:
        a.until("ss -Hltn sport = :7174 | grep .")
        with memory_within(a, "half-open MPA", 24 * MIB):
            stack.enter_context(b.start(SILENT_PEERS + a.eth_ip))
            b.until("rm /run/silent", timeout=400)
            a.until("[ $(ss -Htn state established sport = :7174 | wc -l) = 1024 ]")
        assert "ping data" in b.out(f"rping -c -v -C 1 -a {a.eth_ip}")
        server.wait()
    a.run("rmmod rdmap")
    b.run("rmmod siw")


# ARP requests whose senders' GIDs do not exist. Each answer needs a path.
FALSE_NEIGHBOURS = f"""python3 -c 'if True:
    import socket, struct, sys, time
    link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    link.bind(("ib0", 0x806))
    everyone = bytes.fromhex(open("/sys/class/net/ib0/broadcast").read().replace(":", ""))
    for serial in range(20000):
        link.send(everyone + struct.pack(
            ">H2xHHBBHIQQ4s20x4s", 0x806, 32, 0x800, 20, 4, 1, 0x48, 0xfe80 << 48,
            0xdead << 48 | serial, socket.inet_aton("{STRANGER}"), socket.inet_aton(sys.argv[1])))
        if sys.argv[2:]:
            time.sleep(float(sys.argv[2]))'
    """.strip()


@pytest.mark.slow
@ON_BOTH_KERNELS
def test_flood_of_false_neighbours_leaves_room_for_a_true_one(lab, kernel):
    a, b = lab["a"], lab["b"]
    # The debug kernel takes some 40 a second. More would only overflow the card's ring.
    pause, first, last = (0.025, 200, 1500) if kernel == "debug" else ("", 2000, 20000)
    a.run(f"modprobe sa_probe; ip link set ib0 down; start-ib0 {a.ip}")
    Probe(lab).ask("forget", dgid=gid_of(b, 1))
    with growth(lambda: counters(a)) as grown, memory_within(a, "false neighbours", 24 * MIB):
        before = counters(a)["path_failures"]
        with b.start(f"while :; do {FALSE_NEIGHBOURS} {a.ip} {pause}; done"):
            lab.wait_for("the flood", lambda: counters(a)["path_failures"] > before + first)
            a.until(f"ping -c1 -W1 {b.ip}", timeout=240)
            print("through after", counters(a)["path_failures"] - before)
            lab.wait_for("so many false ones that the table was purged",
                         lambda: counters(a)["path_failures"] > before + last, timeout=400)
    print(grown)
    reach(a, b)
    ping(a, b.ip)
    a.run(f"rmmod sa_probe; ip neighbour flush to {STRANGER}")
