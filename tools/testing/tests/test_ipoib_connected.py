# SPDX-License-Identifier: GPL-2.0
"""IPoIB's connected mode, against the in-tree driver on node b."""
import json

import pytest

from ipoib_rig import (
    SYS, address, connected, copy_by_tcp, counters, everywhere, growth, link_local, load, ping,
    reach, send_udp, setting)
from labs import INFINIHOST

IDLE = "/sys/module/ib_ipoib/parameters/connection_idle_secs"
CONNECTIONS = "rdma resource show qp | grep 'type RC.*ib_ipoib'"
# With its headers, this echo is as long as the MTU.
LONGEST = "-M do -s 65492"


def reach_by_connection(a, b):
    a.until(f"ping -c1 -W1 {LONGEST} {b.ip}")


@everywhere("connectx", "tavor", "memfree")
def test_long_packets_go_both_ways(lab, name):
    a, b = lab[name], lab["b"]
    reach(a, b)
    with connected(a, b), growth(lambda: counters(a)) as grown:
        for node in a, b:
            assert node.out(f"cat {SYS}/mode {SYS}/mtu") == "connected\n65520"
            assert address(node).startswith("80:")
        reach_by_connection(a, b)
        copy_by_tcp(a, b, b.ip)
        copy_by_tcp(b, a, a.ip)
    assert grown["tx_connected_packets"] > 64 and grown["rx_connected_packets"] > 64
    assert grown["tx_oversize"] == grown["rx_dropped"] == grown["rx_bad_length"] == 0
    assert a.out(f"cat {SYS}/mtu") == "2044"


@everywhere("connectx")
def test_lengths_around_the_pieces_of_a_buffer(lab, name):
    a, b = lab[name], lab["b"]
    with connected(a, b):
        reach_by_connection(a, b)
        replies = b.out("for size in 0 224 225 3619 3620 3621 7716 7717 65492; do "
                        f"ping -c1 -M do -p a5c3e1 -s $size {a.ip}; done")
    assert replies.count(" 0% packet loss") == 9 and "wrong data" not in replies


@everywhere()
def test_the_modes_need_not_agree(lab, name):
    a, b = lab[name], lab["b"]
    for node, counter in (a, "tx_connected_packets"), (b, "rx_connected_packets"):
        with connected(node), growth(lambda: counters(a)) as grown:
            reach_by_connection(node, b if node is a else a)
            copy_by_tcp(a, b, b.ip)
        assert grown[counter] > 0


@INFINIHOST
@pytest.mark.slow
def test_between_two_of_ours(lab):
    a, c = lab["a"], lab["c"]
    with connected(a, c):
        reach_by_connection(a, c)
        copy_by_tcp(a, c, f"[{link_local(c)}]")
        copy_by_tcp(c, a, a.ip)


def datagram_peer(a, b, ip):
    """Has a take b for a host without connected mode, as one with an mlx5 adapter is."""
    return setting(a, f"ip neighbour replace {ip} lladdr 00{address(b)[2:]} dev ib0",
                   f"ip neighbour delete {ip} dev ib0")


@everywhere("connectx")
def test_a_datagram_peer_gets_the_path_mtu(lab, name):
    a, b = lab[name], lab["b"]
    reach(a, b)
    with connected(a, b), datagram_peer(a, b, b.ip), growth(lambda: counters(a)) as grown:
        reach(a, b)
        assert "mtu = 2044" in a.run(f"ping -c1 -W10 -M do -s 2017 {b.ip}", check=False).stdout
        assert " mtu 2044" in a.out(f"ip route get {b.ip}")
        ping(a, b.ip, "-M do -s 2016")
        # What may be fragmented is not lost in finding the MTU out.
        a.run("ip route flush cache")
        ping(a, b.ip, "-s 20000")
        a.run("ip route flush cache")
        copy_by_tcp(a, b, b.ip)
    assert grown["tx_oversize"] >= 3 and grown["tx_connected_packets"] == 0


@everywhere()
def test_a_datagram_peer_gets_the_path_mtu_in_ipv6(lab, name):
    a, b = lab[name], lab["b"]
    link_local(a)
    theirs = link_local(b)
    with connected(a, b), datagram_peer(a, b, theirs.removesuffix("%ib0")):
        copy_by_tcp(a, b, f"[{theirs}]")
        assert " mtu 2044" in a.out(f"ip -6 route get {theirs.replace('%', ' oif ')}")
    # Nothing less makes IPv6 forget a path MTU.
    a.run(f"ip link set ib0 down && start-ib0 {a.ip}")


@everywhere()
def test_a_long_broadcast_is_fragmented(lab, name):
    a, b = lab[name], lab["b"]
    with connected(a), b.start("socat -u -b65536 UDP4-RECVFROM:9 - | wc -c") as job:
        b.until("ss -Huln sport 9 | grep .")
        a.run(send_udp("192.0.2.255", 1, 9000) + ",broadcast")
        assert job.wait().stdout.strip() == "9000"


@everywhere("connectx")
def test_the_mode_changes_under_load(lab, name):
    a, b = lab[name], lab["b"]
    switches = [(f"echo connected >{SYS}/mode", "connected", 65520),
                ("ip link set ib0 type ipoib mode datagram", "datagram", 2044),
                ("ip link set ib0 type ipoib mode connected", "connected", 65520),
                (f"echo datagram >{SYS}/mode", "datagram", 2044)]
    source = "{ until [ -e /tmp/enough ]; do cat /tmp/block; done; } | tee /tmp/summed"
    a.run("rm -f /tmp/enough; mkfifo /tmp/summed; head -c 256K /dev/urandom >/tmp/block")
    with connected(b, a), b.start("socat -u -b65536 TCP-LISTEN:5001,reuseaddr - | cksum") as got, \
            a.start("cksum </tmp/summed") as sent, \
            a.start(f"{source} | socat -u -b65536 - TCP:{b.ip}:5001,retry=100,interval=0.1"):
        for command, mode, mtu in switches:
            link = json.loads(a.out(f"{command} && ip -d -j link show ib0"))[0]
            assert (link["linkinfo"]["info_data"]["mode"], link["mtu"]) == (mode, mtu)
            so_far = counters(a)["tx_bytes"]
            lab.wait_for("the stream", lambda: counters(a)["tx_bytes"] > so_far + 300_000)
        a.run("touch /tmp/enough")
        assert got.wait().stdout == sent.wait().stdout
    a.run("rm /tmp/enough /tmp/summed /tmp/block")


@everywhere()
def test_idle_connections_are_closed_and_made_again(lab, name):
    a, b = lab[name], lab["b"]
    with connected(a, b):
        a.run(f"ip link set ib0 down && start-ib0 {a.ip}")
        with setting(a, f"echo 2 >{IDLE}", f"echo 120 >{IDLE}"):
            reach_by_connection(a, b)
            a.run(CONNECTIONS)
            a.until(f"! {CONNECTIONS}")
        with growth(lambda: counters(a)) as grown:
            reach_by_connection(a, b)
    assert grown["connections_made"] >= 2


@everywhere()
def test_a_peer_that_restarts_is_connected_again(lab, name):
    a, b = lab[name], lab["b"]
    with connected(a, b), growth(lambda: counters(a)) as grown:
        reach_by_connection(a, b)
        with a.start(f"ping -q -i0.05 {LONGEST} {b.ip}"):
            b.run(f"ip link set ib0 down && start-ib0 {b.ip}")
            reach_by_connection(a, b)
        assert "mtu" not in a.out(f"ip route get {b.ip}")
    assert grown["qp_repairs"] == 0


@everywhere()
def test_a_dead_peer_does_not_hold_up_the_others(lab, name):
    a, b = lab[name], lab["b"]
    dead = "192.0.2.99"
    # The peer is the node's own second port.
    with connected(a), setting(a, f"""set -e
            ip netns add dead && ip link add link ib1 name dead netns dead type ipoib
            ip link set ib1 up
            ip -n dead address add {dead}/24 dev dead && ip -n dead link set dead up""",
                               "ip -n dead link delete dead; ip netns delete dead; "
                               "ip link set ib1 down"):
        a.until(f"ping -c1 -W1 {LONGEST} {dead}")
        reach_by_connection(a, b)
        # A subnet manager would report the loss before the ring has been full for long.
        with setting(b, "kill -STOP $(pidof opensm)", "kill -CONT $(pidof opensm)"), \
                growth(lambda: counters(a)) as grown, a.start(send_udp(dead, 10 ** 8, 3000)):
            so_far = counters(a)
            lab.wait_for("the flood", lambda: counters(a)["tx_connected_packets"] >
                         so_far["tx_connected_packets"] + 200)
            lab.fabric.link(f"{name}:2", "down")
            lab.wait_for("the connection's end", lambda: counters(a)["connection_failures"] >
                         so_far["connection_failures"], timeout=30)
            ping(a, b.ip, LONGEST)
        lab.fabric.link(f"{name}:2", "up")
        lab.wait_active()
    assert grown["tx_stalled"] > 0 and grown["qp_repairs"] == 0, grown


@everywhere()
def test_small_rings_outlast_many_connections(lab, name):
    """Each connection ends with packets on their way, none of which may cost the ring a slot."""
    a, b = lab[name], lab["b"]
    a.run("rmmod ib_ipoib")
    load(a, b, "send_queue_size=16 recv_queue_size=16")
    with connected(a, b):
        with b.start(f"while :; do {send_udp(a.ip, 1000, 9000)}; done"):
            for _ in range(6):
                so_far = counters(a)["rx_connected_packets"]
                lab.wait_for("packets", lambda: counters(a)["rx_connected_packets"] > so_far + 50)
                b.run(f"echo datagram >{SYS}/mode && echo connected >{SYS}/mode")
        reach_by_connection(a, b)
        copy_by_tcp(b, a, a.ip)
        copy_by_tcp(a, b, b.ip)
        assert counters(a)["qp_repairs"] == 0
    a.run("rmmod ib_ipoib")
    load(a, b)


@everywhere()
def test_unload_under_connected_traffic(lab, name):
    a, b = lab[name], lab["b"]
    with connected(b):
        a.run(f"echo connected >{SYS}/mode")
        reach_by_connection(a, b)
        so_far = counters(a)
        with a.start(f"while :; do {send_udp(b.ip, 1000, 30000)}; done"), \
                b.start(f"ping -q -i0.02 {LONGEST} {a.ip}"):
            lab.wait_for("traffic", lambda: all(
                counters(a)[key] > so_far[key] + 10
                for key in ("tx_connected_packets", "rx_connected_packets")))
            a.run("rmmod ib_ipoib")
    load(a, b)
