# SPDX-License-Identifier: GPL-2.0
"""ib_ipoib on node a, against the in-tree driver and OpenSM on node b."""
import json
import re

import pytest

from ipoib_rig import (
    CARRIER, SYS, change_every_lid, copy_by_tcp, counters, growth, hears, hears_group, link_local,
    load, membership, partitions, ping, reach, send_udp, setting, stop_opensm)
from lab.lab import tool
from labs import DEBUG, MIXED

NOWHERE = "00:00:00:48:fe:80:00:00:00:00:00:00:00:00:00:00:de:ad:be:ef"


def silent_opensm(node):
    return setting(node, "kill -STOP $(cat /run/opensm.pid)", "kill -CONT $(cat /run/opensm.pid)")


@pytest.fixture
def a(lab):
    return lab["a"]


@pytest.fixture
def b(lab):
    return lab["b"]


@MIXED
def test_looks_like_the_in_tree_interface(a, b):
    assert "LinOF" in a.out("modinfo -F description ib_ipoib")
    files = "type addr_len broadcast mtu pkey mode umcast dev_port dev_id speed ../ib1/dev_port"
    assert a.out(f"cd {SYS} && cat {files}") == b.out(f"cd {SYS} && cat {files}")
    gid = a.out("cat /sys/class/infiniband/*/ports/1/gids/0")
    assert a.out(f"cat {SYS}/address").replace(":", "")[8:] == gid.replace(":", "")
    ours, theirs = (json.loads(node.out("ip -d -j link show ib0"))[0] for node in (a, b))
    for key in "linkinfo", "flags", "qdisc", "txqlen":
        assert ours[key] == theirs[key]
    assert "driver: ib_ipoib" in a.out("ethtool -i ib0")


@MIXED
def test_ipv4_from_cold(a, b):
    a.run(f"ip link set ib0 down && start-ib0 {a.ip}")
    # All 30 fragments of the first echo wait for ARP, and then for the path.
    ping(a, b.ip, "-s 60000")
    a.run("ip neighbour flush dev ib0")
    b.run("ip neighbour flush dev ib0")
    ping(b, a.ip, "-M do -s 2016")


@MIXED
def test_lengths_around_the_copy_limit(a, b):
    replies = b.out(f"for size in 0 223 224 225 2015; do ping -c1 -p a5c3 -s $size {a.ip}; done")
    assert replies.count(" 0% packet loss") == 5 and "wrong data" not in replies


@MIXED
def test_ipv6(a, b):
    ours, theirs = link_local(a), link_local(b)
    ping(a, theirs)
    b.run("ip -6 neighbour flush dev ib0")
    ping(b, ours, "-s 5000")
    copy_by_tcp(a, b, f"[{theirs}]")


@MIXED
def test_broadcast(a, b):
    for receiver, sender in (a, b), (b, a):
        hears(receiver, "UDP4-RECVFROM:5002", sender, "UDP4-SENDTO:192.0.2.255:5002,broadcast")


@MIXED
def test_multicast_is_joined_and_left(lab, a, b):
    member = membership(lab, (239, 1, 2, 3))
    with growth(lambda: counters(a)) as grown:
        hears_group(a, b, "239.1.2.3")
    assert grown["multicast"] > 0
    with a.start("socat -u UDP4-RECV:5002,ip-add-membership=239.1.2.3:ib0 -"):
        b.until(f"{member} | grep 0x1")
    b.until(f"! {member}")


@MIXED
def test_send_only_member_becomes_a_full_one(lab, a, b):
    hears_group(b, a, "239.1.2.4")
    assert b.out(membership(lab, (239, 1, 2, 4))).endswith("0x8")
    hears_group(a, b, "239.1.2.4")


@MIXED
def test_tcp_with_offloads(a, b):
    with growth(lambda: counters(a)) as grown:
        copy_by_tcp(a, b, b.ip)
        copy_by_tcp(b, a, a.ip)
    assert grown["tx_lso_packets"] > 0
    assert grown["tx_errors"] == grown["tx_dropped"] == grown["rx_dropped"] == 0


@MIXED
def test_offloaded_checksums_hold_up_in_software(a, b):
    with setting(b, "ethtool -K ib0 rx off", "ethtool -K ib0 rx on"):
        copy_by_tcp(a, b, b.ip)
    assert re.search(r"TcpInCsumErrors +0 ", b.out("nstat -asz TcpInCsumErrors"))


@MIXED
def test_tcp_without_offloads(a, b):
    features = "ethtool -K ib0 rx {0} tx {0} sg {0} tso {0} gro {0}"
    with setting(a, features.format("off"), features.format("on")), \
            growth(lambda: counters(a)) as grown:
        copy_by_tcp(a, b, b.ip)
        copy_by_tcp(b, a, a.ip)
    assert grown["tx_lso_packets"] == 0


@MIXED
def test_tcpdump_and_tshark_read_the_packets(lab, a, b, tmp_path):
    capture = tmp_path / "ipoib.pcap"
    with lab.fabric.capture(capture), a.start("tcpdump -ni ib0 -c2 icmp") as job, \
            b.start(f"ping -i0.2 {a.ip}"):
        seen = job.wait().stdout
    assert f"{b.ip} > {a.ip}: ICMP echo request" in seen
    assert f"{a.ip} > {b.ip}: ICMP echo reply" in seen
    decoded = tool(["tshark", "-r", capture, "-Y", f"ip.src == {a.ip} || _ws.malformed"])
    assert "Echo (ping) reply" in decoded and "Malformed" not in decoded


@MIXED
def test_rdma_cm_finds_the_interface(a, b):
    for server, client in (a, b), (b, a):
        with server.start(f"rping -s -a {server.ip} -C3 -V") as job:
            server.until("rdma resource show cm_id | grep 'LISTEN.*rping'")
            assert client.out(f"rping -c -a {server.ip} -C3 -Vv").count("ping data") == 3
            job.wait()


# An emulated processor is slow, so the tests below hold packets for as long as may be set.
def patient(node):
    return setting(node, "ethtool -C ib0 tx-usecs 10000", "ethtool -C ib0 tx-usecs 100")


@MIXED
def test_a_flood_shares_doorbells_and_completions(lab, a, b):
    packets = 2003
    reach(a, b)
    # A closed port would answer, and what gets answers is not a flood.
    with b.start("socat -u UDP-RECV:9 /dev/null"), patient(a), \
            growth(lambda: lab.fabric.stats("a")) as card:
        b.until("ss -Huln sport 9 | grep .")
        sent = lab.fabric.stats("a")["send_wqes"]
        a.run(send_udp(b.ip, packets))
        lab.wait_for("the last batch",
                     lambda: lab.fabric.stats("a")["send_wqes"] >= sent + packets, timeout=10)
    assert card["send_doorbells"] <= packets / 4
    assert card["cqes"] <= packets / 4


@MIXED
def test_a_conversation_is_never_held(lab, a, b):
    reach(a, b)
    with patient(a), growth(lambda: counters(a)) as grown, \
            growth(lambda: lab.fabric.stats("a")) as card:
        a.run(f"ping -q -A -i0 -c200 {b.ip}")
    assert grown["tx_hold_timeouts"] == 0
    assert card["interrupts"] <= 220, "only the replies should interrupt"


@MIXED
def test_an_unknown_peer_has_a_bounded_backlog(lab, a, b):
    reach(a, b)
    with setting(a, f"ip neighbour add 192.0.2.99 lladdr {NOWHERE} dev ib0",
                 "ip neighbour delete 192.0.2.99 dev ib0"), growth(lambda: counters(a)) as grown:
        dropped = counters(a)["tx_dropped"]
        with silent_opensm(b):
            a.run(send_udp("192.0.2.99", 100))
            ping(a, b.ip)
        lab.wait_for("the SA's denial", lambda: counters(a)["tx_dropped"] >= dropped + 100)
    assert (grown["tx_backlog_full"], grown["tx_unreachable"]) == (36, 64)
    assert grown["path_failures"] == 1


@MIXED
def test_repeated_probes_renew_the_path(a, b):
    reach(a, b)
    with growth(lambda: counters(a)) as grown:
        b.run(f"arping -c2 -I ib0 {a.ip}")
    assert grown["path_lookups"] > 0


@MIXED
def test_carrier_follows_the_cable(lab, a, b):
    lab.fabric.link("a:1", "down")
    a.until(f"! {CARRIER}")
    lab.fabric.link("a:1", "up")
    a.until(CARRIER)
    reach(a, b)


@MIXED
def test_subnet_manager_restarts(lab, a, b):
    member = membership(lab, (239, 1, 2, 5))
    reach(a, b)
    changes = a.out(f"cat {SYS}/carrier_changes")
    with a.start("socat -u UDP4-RECV:5003,ip-add-membership=239.1.2.5:ib0 -"):
        b.until(member)
        stop_opensm(b)
        ping(a, b.ip)
        b.run("start-opensm")
        b.until(member)
        hears_group(a, b, "239.1.2.5")
    reach(a, b)
    assert a.out(f"cat {SYS}/carrier_changes") == changes


@MIXED
def test_the_queue_pair_restarts_without_a_subnet_manager(lab, a, b):
    reach(a, b)
    changes = a.out(f"cat {SYS}/carrier_changes")
    repairs = counters(a)["qp_repairs"]
    with silent_opensm(b), a.start(f"while :; do {send_udp(b.ip, 10000)}; done"):
        a.run("ethtool --reset ib0 dma")
        lab.wait_for("the restart", lambda: counters(a)["qp_repairs"] > repairs)
        b.run("ip neighbour flush dev ib0")
        reach(b, a)
    assert a.out(f"cat {SYS}/carrier_changes") == changes


@MIXED
def test_every_lid_changes(lab, a, b):
    reach(a, b)
    change_every_lid(lab)
    reach(a, b)


@MIXED
@pytest.mark.slow
def test_mtu_follows_the_broadcast_group(lab, a, b):
    with partitions(lab, "Default=0x7fff,ipoib,mtu=5:ALL=full;\n"):
        for node in a, b:
            node.until(f"grep -x 4092 {SYS}/mtu && {CARRIER}")
        reach(a, b)
        ping(a, b.ip, "-M do -s 4064")
        copy_by_tcp(b, a, a.ip)
    for node in a, b:
        node.until(f"grep -x 2044 {SYS}/mtu && {CARRIER}")
    reach(a, b)


@MIXED
@pytest.mark.slow
def test_a_refused_join_is_explained_and_tried_again(lab, a, b):
    with partitions(lab, "Default=0x7fff:ALL=full;\n"):
        a.until(f"! {CARRIER}")
        a.until("dmesg | grep 'ib0: cannot use .*ffff:ffff: the subnet manager refuses'")
    a.until(CARRIER)
    reach(a, b)


@MIXED
@pytest.mark.slow
def test_the_interface_follows_the_first_pkey(lab, a, b):
    with partitions(lab, "Default=0x7fff,ipoib:ALL=full;\nOther=0x1234,ipoib,indx0:ALL=full;\n"):
        a.until(f"grep -x 0x9234 {SYS}/pkey && {CARRIER}")
        groups = a.out("ip maddress show dev ib0")
        assert ":1b:92:34:" in groups and ":1b:ff:ff:" not in groups
        b.until(f"grep -x 0x9234 {SYS}/pkey && ip neighbour flush dev ib0")
        reach(a, b)
    for node in a, b:
        node.until(f"grep -x 0xffff {SYS}/pkey && {CARRIER}")
    b.run(f"ip link set ib0 down && start-ib0 {b.ip}")
    reach(a, b)


@MIXED
def test_mtu_is_limited(a):
    with setting(a, "ip link set ib0 mtu 1500", "ip link set ib0 mtu 4092"):
        assert a.out(f"ip link set ib0 down && start-ib0 {a.ip} && cat {SYS}/mtu") == "1500"
    assert a.out(f"cat {SYS}/mtu") == "2044"


@MIXED
@pytest.mark.parametrize("command, words", [
    (f"echo fast >{SYS}/mode", "unknown mode"),
    (f"echo yes >{SYS}/umcast", "umcast takes 0 or 1"),
    (f"echo 0x8000 >{SYS}/create_child", "a P_Key is a number"),
    (f"echo 0x18001 >{SYS}/create_child", "a P_Key is a number"),
    (f"echo 0xffff >{SYS}/create_child", "has an interface already"),
    (f"echo 0x8001 >{SYS}/delete_child", "no child with P_Key 0x8001"),
    ("ip link add link ib0 name ib0.0 type ipoib pkey 0", "a P_Key is a number"),
    ("ip link add link eth0 name ib0.1 type ipoib pkey 1", "a port's own IPoIB interface"),
    ("ip link add link eth0 name eth0.dhcp type ipoib_dhcp", "must name an IPoIB interface"),
    ("ip link set ib0 type ipoib pkey 1", "the P_Key cannot be changed"),
    ("ip link set ib0 mtu 65520", "greater than device maximum"),
    ("ethtool -C ib0 tx-frames 0", "tx-frames must be from 1 to 64"),
    ("ethtool -G ib0 rx 512", "exceeds maximum"),
])
def test_refusals_come_in_words(a, command, words):
    logged = a.mark_log()
    result = a.run(command, check=False)
    assert result.status and words in result.stderr + logged()


@MIXED
def test_settings_are_taken_as_people_type_them(a):
    assert a.out(rf"cd {SYS} && printf ' Datagram\r\n' >mode && printf '1\r\n' >umcast && "
                 "cat umcast && ip link set ib0 type ipoib umcast 0 && cat umcast") == "1\n0"


@MIXED
def test_bad_packets_are_counted_and_cost_nothing(lab, a, b):
    qpn = "0x" + a.out(f"cat {SYS}/address").replace(":", "")[2:8]
    changes = a.out(f"cat {SYS}/carrier_changes")
    peer = bytes.fromhex(b.out(f"cat {SYS}/address").replace(":", ""))
    with growth(lambda: counters(a)) as grown:
        b.run(f"ud-send {lab.fabric.ports()['a:1'][1]} {qpn} 0xb1b 3 2049 4096")
        for address in bytes(20), b"\0\0\0\1" + peer[4:], b"\0\xff\xff\xff" + peer[4:]:
            a.run("socat -u - INTERFACE:ib0", stdin=address + b"\x08\0\0\0" + bytes(40))
        ping(a, b.ip)
    assert (grown["rx_bad_length"], grown["tx_invalid"]) == (3, 3)
    assert a.out(f"cat {SYS}/carrier_changes") == changes


def unload_under_traffic(lab, a, b):
    # Datagrams that lack a fragment would else fill the peer's room for reassembly for 30 s.
    with setting(b, "sysctl -q net.ipv4.ipfrag_time=1", "sysctl -q net.ipv4.ipfrag_time=30"), \
            a.start(f"while :; do {send_udp(b.ip, 10000, 8000)}; done"), \
            b.start(f"ping -q -i0.05 -s 20000 {a.ip}"):
        seen = lab.fabric.stats("a")
        lab.wait_for("traffic", lambda: all(lab.fabric.stats("a")[name] > seen[name] + 300
                                            for name in ("send_wqes", "recv_wqes")))
        a.run("rmmod ib_ipoib")


@MIXED
def test_small_rings(lab, a, b):
    a.run("rmmod ib_ipoib")
    load(a, b, "send_queue_size=3 recv_queue_size=32")
    # With UDP_SEGMENT, each datagram comes as one burst of 60 packets.
    a.run(send_udp(b.ip, 20, 6000) + ",setsockopt-int=17:103:100")
    reach(a, b)
    copy_by_tcp(a, b, b.ip)
    stats = counters(a)
    assert stats["tx_ring_full"] > 0 and stats["tx_errors"] == stats["tx_dropped"] == 0
    unload_under_traffic(lab, a, b)
    load(a, b)


@DEBUG
def test_unload_under_traffic(lab, a, b):
    unload_under_traffic(lab, a, b)
    load(a, b)
