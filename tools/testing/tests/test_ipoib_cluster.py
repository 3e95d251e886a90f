# SPDX-License-Identifier: GPL-2.0
"""IPoIB through changes of the subnet, in a bond, as a router, and under ethtool."""
import contextlib
import re
import shlex
import time

import pytest

from ipoib_rig import (
    CARRIER, SYS, address, carrier, change_every_lid, connected, copy_by_tcp, counters, everywhere,
    growth, hears_group, load, membership, partitions, rdma_cm_connects, reach, send_udp, setting,
    stop_opensm)

RECOVERY_SECONDS = 20
BOND_GAP_SECONDS = 2


@contextlib.contextmanager
def within(seconds):
    start = time.monotonic()
    yield
    assert time.monotonic() - start < seconds


@everywhere()
def test_a_host_that_is_up_before_any_subnet_manager(lab, name):
    a, b = lab[name], lab["b"]
    stop_opensm(b)
    a.run("rmmod ib_ipoib")
    lab.fabric.link(name, "down")
    lab.fabric.link(name, "up")
    a.run(f"modprobe ib_ipoib && ip address add {a.ip}/24 dev ib0 && ip link set ib0 up && "
          f"! {CARRIER}")
    b.run("start-opensm && ip neighbour flush dev ib0")
    a.until(CARRIER)
    reach(a, b)


@everywhere()
@pytest.mark.parametrize("mode", ["datagram", "connected"])
def test_unicast_loses_nothing_while_managers_come_and_go(lab, name, mode):
    a, b = lab[name], lab["b"]
    member = membership(lab, (239, 1, 2, 6), a)
    size = 30000 if mode == "connected" else 1000
    with connected(*[a] * (mode == "connected")), \
            a.start("socat -u UDP4-RECV:5003,ip-add-membership=239.1.2.6:ib0 -"):
        a.until(f"ping -c1 -W1 -s {size} {b.ip}")
        b.until(member)
        # The in-tree peer loses packets itself when a manager starts, so count what it gets.
        echoes = "nstat -asz IcmpInEchos | grep -o ' [0-9][0-9]* '"
        before = int(b.out(echoes))
        with a.start(f"echo $$ >/tmp/ping; exec ping -q -i0.1 -s {size} {b.ip}") as job:
            for old, new in (b, b), (b, a), (a, b):
                stop_opensm(old)
                new.run("start-opensm")
                with within(RECOVERY_SECONDS):
                    b.until(member)
            a.run("kill -INT $(cat /tmp/ping)")
            sent = int(re.search(r"(\d+) packets transmitted", job.wait().stdout)[1])
        hears_group(a, b, "239.1.2.6")
    assert int(b.out(echoes)) - before == sent > 0


@everywhere()
def test_connections_follow_new_lids(lab, name):
    a, b = lab[name], lab["b"]
    with connected(a, b):
        a.until(f"ping -c1 -W1 -s 30000 {b.ip}")
        with within(RECOVERY_SECONDS):
            change_every_lid(lab)
            a.until(f"ping -c1 -W1 -M do -s 30000 {b.ip}")


@everywhere()
def test_a_failed_join_is_told_once(lab, name):
    a, b = lab[name], lab["b"]
    logged = a.mark_log()
    b.run(": >/var/log/opensm.log")
    with partitions(lab, "Default=0x7fff,ipoib:ALL=full;\nblue=1:ALL=full;\n"), \
            setting(a, "ip link add link ib0 name blue up type ipoib pkey 1", "ip link del blue"):
        lab.wait_for("the message", lambda: "blue: cannot use" in logged())
        b.until("[ $(grep -c 'ERR 1B11.*401b:8001' /var/log/opensm.log) -gt 4 ]")
        a.run(f"! {carrier('blue')}")
    told = re.findall("blue: cannot use .*", logged())
    assert len(told) == 1 and "the subnet manager refuses (check the partition's ipoib" in told[0]


# Reads a stream to its end, and prints the longest wait for data.
GAPS = """python3 -c '
import socket, time
stream, _ = socket.create_server(("", 5001)).accept()
longest, last = 0, time.monotonic()
while stream.recv(1 << 20):
    longest, last = max(longest, time.monotonic() - last), time.monotonic()
print(longest)'"""


@everywhere()
@pytest.mark.parametrize("mode", ["datagram", "connected"])
def test_a_bond_outlives_either_cable(lab, name, mode):
    a, b = lab[name], lab["b"]
    reach(a, b)
    a.run(f"""set -e
        ip address flush dev ib0
        ip link add bond0 type bond mode active-backup miimon 100 num_grat_arp 5
        for slave in ib0 ib1; do
            ip link set $slave down type ipoib mode {mode}
            ip link set $slave master bond0
        done
        ip address add {a.ip}/24 dev bond0
        ip link set bond0 mtu {65520 if mode == "connected" else 2044} up""")
    for slave in "ib0", "ib1":
        a.until(carrier(slave))
    reach(a, b)

    def received():
        return int(b.out(f"cat {SYS}/statistics/rx_bytes"))

    source = "until [ -e /tmp/enough ]; do head -c 20000 /dev/zero; sleep 0.05; done"
    with b.start(GAPS) as gaps, \
            a.start(f"{source} | socat -u - TCP:{b.ip}:5001,retry=100,interval=0.1"):
        for _ in range(2):
            b.until("ss -Htn sport 5001 | grep ESTAB")
            active = a.out("cat /sys/class/net/bond0/bonding/active_slave")
            cable = f"{name}:{int(active[2]) + 1}"
            lab.fabric.link(cable, "down")
            a.until(f"! grep {active} /sys/class/net/bond0/bonding/active_slave")
            so_far = received()
            lab.wait_for("the stream", lambda: received() > so_far + 200_000)
            lab.fabric.link(cable, "up")
            a.until(f"grep -x up /sys/class/net/{active}/bonding_slave/mii_status")
        a.run("touch /tmp/enough")
        gap = float(gaps.wait().stdout)
    rdma_cm_connects(a, b, a.ip)
    if mode == "connected":
        a.run(f"ip neighbour replace {b.ip} lladdr 00{address(b)[2:]} dev bond0")
        a.until(f"ping -c1 -W1 -M dont -s 9000 {b.ip}")
        assert " mtu 2044" in a.out(f"ip route get {b.ip}")
    a.run("rm /tmp/enough && ip link delete bond0 && rmmod ib_ipoib")
    load(a, b)
    print(f"the longest gap was {gap:.2f} s")
    assert gap < BOND_GAP_SECONDS


@everywhere()
def test_forwarding_between_ethernet_and_infiniband(lab, name):
    """Node a routes for a namespace of its own; what GRO merges leaves by GSO, and the reverse."""
    a, b = lab[name], lab["b"]
    with setting(a, """set -e
            ip netns add far
            ip link add near type veth peer name far netns far
            ip address add 10.6.2.1/24 dev near
            ip link set near up
            ip -n far address add 10.6.2.2/24 dev far
            ip -n far link set far up
            ip -n far route add default via 10.6.2.1
            sysctl -q net.ipv4.ip_forward=1""",
                 "sysctl -q net.ipv4.ip_forward=0; ip link delete near; ip netns delete far"), \
            setting(b, f"ip route add 10.6.2.0/24 via {a.ip}", "ip route delete 10.6.2.0/24"):
        def copy_both_ways():
            far = Namespace(a, "far")
            copy_by_tcp(far, b, b.ip)
            copy_by_tcp(b, far, "10.6.2.2")

        def forwarded():
            return {"near": int(a.out("cat /sys/class/net/near/statistics/tx_packets")),
                    **counters(a)}

        with growth(forwarded) as grown:
            copy_both_ways()
        assert grown["near"] < grown["rx_packets"], "GRO should have merged some"
        assert grown["tx_dropped"] == grown["rx_dropped"] == 0
        with connected(a, b):
            copy_both_ways()


class Namespace:
    """Runs a node's commands in a network namespace."""

    def __init__(self, node, name):
        self._node, self._name = node, name

    def __getattr__(self, method):
        return lambda command: getattr(self._node, method)(
            f"ip netns exec {self._name} sh -c {shlex.quote(command)}")


@everywhere("connectx")
def test_ethtool_shows_the_link_and_resizes_the_rings(lab, name):
    a, b = lab[name], lab["b"]
    shown = a.out("ethtool ib0 && ethtool -i ib0")
    assert re.search(r"Speed: [1-9]\d*Mb/s\s+Duplex: Full.*Link detected: yes", shown, re.S)
    assert re.search(r"firmware-version: \d+\.\d+\.\d+.*bus-info: 0000:", shown, re.S)

    assert list(counters(a))[:8] == list(counters(b))
    with setting(a, "ethtool -C ib0 rx-usecs 5 rx-frames 3",
                 "ethtool -C ib0 rx-usecs 0 rx-frames 0"):
        assert re.search(r"rx-usecs:\s+5\s+rx-frames:\s+3", a.out("ethtool -c ib0"))
    a.run("cd /sys/module/ib_ipoib/parameters && echo 0 >debug_level")

    repairs = counters(a)["qp_repairs"]
    with setting(a, "ethtool -G ib0 rx 20 tx 1",
                 "ethtool -G ib0 rx 256 tx 128 && ethtool -C ib0 tx-frames 32"):
        assert re.findall(r"^[RT]X:\s+(\d+)", a.out("ethtool -g ib0"), re.M) == \
            ["256", "128", "32", "16"]
        assert re.search(r"tx-frames:\s+8", a.out("ethtool -c ib0"))
        lab.wait_for("the restart", lambda: counters(a)["qp_repairs"] > repairs)
        # With UDP_SEGMENT, each datagram comes as one burst of 60 packets.
        with growth(lambda: counters(a)) as grown:
            reach(a, b)
            a.run(send_udp(b.ip, 5, 6000) + ",setsockopt-int=17:103:100")
            reach(a, b)
        assert grown["tx_ring_full"] > 0 and grown["tx_dropped"] == 0
    lab.wait_for("the restart", lambda: counters(a)["qp_repairs"] > repairs + 1)
    reach(a, b)


@everywhere()
def test_a_sender_joins_only_to_send_and_tcpdump_sees_it(lab, name):
    a, b = lab[name], lab["b"]
    group = f"239.1.3.{a.number}"
    with a.start(f"tcpdump -ni ib0 -c1 udp and host {group}") as job:
        def seen():
            hears_group(b, a, group)
            return a.run("pidof tcpdump", check=False).status

        lab.wait_for("tcpdump", seen)
        assert re.search(rf"{a.ip}\.\d+ > {group}\.5002: UDP, length 6", job.wait().stdout)
    assert b.out(membership(lab, (239, 1, 3, a.number), a)).endswith("0x8")


@everywhere()
def test_umcast_leaves_a_group_to_the_program_that_joined_it(lab, name):
    a, b = lab[name], lab["b"]
    group = "239.1.2.7"
    with setting(a, f"echo 1 >{SYS}/umcast", f"echo 0 >{SYS}/umcast"), \
            a.start(f"mckey -m {group} -b {a.ip} -p 0x0002 -C 1000 -S 200"):
        b.until(membership(lab, (239, 1, 2, 7), a))
        with growth(lambda: counters(a)) as grown, \
                a.start(f"socat -u UDP4-RECV:5002,ip-add-membership={group}:ib0 - >/tmp/heard"), \
                b.start(f"while echo hello | socat -u - UDP4-SENDTO:{group}:5002,"
                        f"ip-multicast-if={b.ip}; do sleep 0.1; done"):
            a.until(f"ip maddress show dev ib0 | grep {group}")
            cqes = lab.fabric.stats(name)["cqes"]
            lab.wait_for("the program's packets",
                         lambda: lab.fabric.stats(name)["cqes"] > cqes + 20)
            assert a.out("cat /tmp/heard") == ""
            a.run(f"echo 0 >{SYS}/umcast")
            a.until("grep hello /tmp/heard")
    assert grown["multicast"] > 0


@everywhere()
def test_interfaces_keep_their_setup_through_a_fatal_error(lab, name):
    a, b = lab[name], lab["b"]
    setup = ("ip -4 -o address; ip route | cut -d' ' -f1-3; ethtool -g ib0; ethtool -c ib0; "
             "cat /sys/class/net/ib*/mode")
    with connected(a, b), \
            setting(a, "ethtool -C ib0 tx-frames 5", "ethtool -C ib0 tx-frames 32"), \
            setting(a, "ip link add link ib0 name ib9 up type ipoib", "ip link delete ib9"):
        a.until(f"ping -c1 -W1 -s 30000 {b.ip}")
        b.until(f"ping -c1 -W1 {a.ip}")
        # Only an announcement can now correct the peer.
        b.run(f"ip neighbour change {a.ip} dev ib0 lladdr 80:00:ff{address(a)[8:]} nud reachable")
        before, logged = a.out(setup), a.mark_log()
        with b.start("exec tcpdump -lni ib0 arp >/run/arp 2>&1"):
            b.until("grep listening /run/arp")
            lab.fault(f"fatal {name}")
            lab.wait_for("the restart", lambda: "the card has been restarted" in logged())
            a.until(f"{CARRIER} && {carrier('ib9')}")
            # One can be lost, so they must repeat.
            b.until(f"[ $(grep -c 'who-has {a.ip} .*tell {a.ip}' /run/arp) -ge 2 ]")
        b.run("rm /run/arp")
        b.until(f"ip neighbour show {a.ip} | grep {address(a)}")
        assert a.out(setup) == before
        a.until(f"ping -c1 -W1 -M do -s 30000 {b.ip}")
    rdma_cm_connects(a, b, a.ip)
