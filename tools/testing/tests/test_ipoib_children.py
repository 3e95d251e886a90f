# SPDX-License-Identifier: GPL-2.0
"""IPoIB's children, in partitions and in network namespaces, against the in-tree driver."""
import contextlib
import json

import pytest

from ipoib_rig import (
    SYS, carrier, child, copy_by_tcp, everywhere, load, partitions, ping, rdma_cm_connects, setting)
from labs import INFINIHOST, PAIR

NET = "10.6.1"
DEFAULT = "Default=0x7fff,ipoib:ALL=full;\n"


def start(node, name):
    node.run(f"ip address add {NET}.{node.number}/24 dev {name} && ip link set {name} up")
    return f"{NET}.{node.number}"


@contextlib.contextmanager
def container(node, name, ip, options=""):
    """A namespace that holds a child of that name. Yields the prefix that runs a command in it."""
    inside = f"ip netns exec {name}"
    with setting(node, f"""set -e
            ip netns add {name}
            ip link add link ib0 name {name} netns {name} type ipoib {options}
            ip -n {name} address add {ip}/24 dev {name}
            ip -n {name} link set lo up
            ip -n {name} link set {name} up""",
                 f"ip -n {name} link delete {name}; ip netns delete {name}"):
        yield inside


def reconfigure(lab, text):
    lab["b"].run("cat >/tmp/partitions && kill -HUP $(cat /run/opensm.pid)",
                 stdin=(DEFAULT + text).encode())


def guid(node):
    return "0x" + node.port_guids()[0].replace(":", "")


@everywhere("connectx")
def test_children_look_like_the_in_tree_ones(lab, name):
    def described(node):
        files, by_sysfs, by_netlink = node.out(f"""set -e
            echo 0x8006 >{SYS}/create_child
            ip link add link ib0 name blue mtu 1500 type ipoib pkey 7 umcast 1
            cd {SYS}.8006 && echo $(cat parent pkey mode umcast broadcast flags dev_port) && cd /
            ip -d -j link show ib0.8006
            ip -d -j link show blue
            echo 0x8006 >{SYS}/delete_child
            echo 0x7fff >{SYS}/create_child
            [ -e {SYS}.7fff ]
            echo 0xffff >{SYS}/delete_child
            ip link delete blue""").splitlines()
        node.until(f"[ ! -e {SYS}.8006 ] && [ ! -e {SYS}.7fff ]")
        links = [json.loads(text)[0] for text in (by_sysfs, by_netlink)]
        return files, [[link[key] for key in ("link", "linkinfo", "broadcast")] for link in links]

    assert described(lab[name]) == described(lab["b"])


@everywhere("connectx")
def test_children_take_their_settings_and_follow_their_parent(lab, name):
    a = lab[name]
    with setting(a, rf"printf ' 0X0006\r\n' >{SYS}/../ib1/create_child && "
                    "ip link add link ib1 name blue mtu 9000 type ipoib mode connected",
                 f"echo 6 >{SYS}/../ib1/delete_child && ip link delete blue"):
        assert a.out("cd /sys/class/net; cat blue/mode blue/mtu blue/pkey ib1.0006/pkey").split() \
            == ["connected", "9000", "0xffff", "0x8006"]
        for state, flags in ("up", "0x1003"), ("down", "0x1002"):
            assert a.out(f"ip link set ib1 {state} && cat /sys/class/net/blue/flags") == flags
        result = a.run("ip link add link blue name green type ipoib", check=False)
        assert "a port's own IPoIB interface" in result.stderr


@everywhere("connectx")
def test_containers_share_a_partition(lab, name):
    """They share a GID too, so connections go by the queue pair and rdma_cm by the address."""
    a, b = lab[name], lab["b"]
    with setting(b, f"ip address add {NET}.9/24 dev ib0", f"ip address del {NET}.9/24 dev ib0"), \
            container(a, "one", f"{NET}.1", "mode connected") as one, \
            container(a, "two", f"{NET}.2", "mode connected") as two:
        for inside, other in (one, f"{NET}.2"), (two, f"{NET}.9"), (one, f"{NET}.9"):
            a.until(f"{inside} ping -c1 -W1 -M do -s 30000 {other}")
        rdma_cm_connects(a, b, f"{NET}.2", on_server=two)
        rdma_cm_connects(b, a, f"{NET}.9", on_client=one)
        rdma_cm_connects(a, b, a.ip)


@everywhere()
def test_a_child_comes_back_from_a_namespace_that_ends(lab, name):
    a = lab[name]
    with child(a, "blue"):
        a.run("ip netns add one && ip link set blue netns one && ip -n one link set blue up")
        a.until(f"ip netns exec one {carrier('blue')}")
        a.run("ip netns delete one")
        a.until("ip link show blue")


@everywhere()
def test_the_carrier_follows_the_partition(lab, name):
    a, b = lab[name], lab["b"]
    logged = a.mark_log()
    with partitions(lab, DEFAULT), child(b, "blue", "pkey 0x8001 mode connected"), \
            setting(a, f"echo 0x8001 >{SYS}/create_child", f"echo 0x8001 >{SYS}/delete_child"):
        ours, theirs = start(a, "ib0.8001"), start(b, "blue")
        lab.wait_for("the message", lambda: "not in partition 0x8001" in logged())
        a.run(f"! {carrier('ib0.8001')}")

        reconfigure(lab, "blue=1,ipoib:ALL=full;\n")
        a.until(f"ping -c1 -W1 {theirs}")
        rdma_cm_connects(a, b, ours)
        rdma_cm_connects(b, a, theirs)
        a.run(f"echo connected >{SYS}.8001/mode")
        copy_by_tcp(a, b, theirs)

        # Its place in the table is taken, so the partition comes back at another.
        reconfigure(lab, f"red=2,ipoib:ALL=full;\nblue=1,ipoib:{guid(b)}=full;\n")
        a.until(f"! {carrier('ib0.8001')}")
        reconfigure(lab, "red=2,ipoib:ALL=full;\nblue=1,ipoib:ALL=full;\n")
        a.until(f"ping -c1 -W1 -s 9000 {theirs}")
        ping(a, b.ip)


@everywhere()
def test_a_limited_member_reaches_only_full_ones(lab, name):
    a, b = lab[name], lab["b"]

    def memberships(ours, theirs):
        reconfigure(lab, f"blue=1,ipoib:{guid(a)}={ours},{guid(b)}={theirs};\n")
        for node, kind in (a, ours), (b, theirs):
            pkey = "0x8001" if kind == "full" else "0x0001"
            node.until(f"grep -x {pkey} /sys/class/infiniband/*/ports/1/pkeys/*")
            node.until(carrier("blue"))

    with partitions(lab, DEFAULT), child(a, "blue", "pkey 1 mode connected"), \
            child(b, "blue", "pkey 1"):
        ours, theirs = start(a, "blue"), start(b, "blue")
        memberships("limited", "full")
        a.until(f"ping -c1 -W1 -M do -s 9000 {theirs}")
        rdma_cm_connects(a, b, ours)
        rdma_cm_connects(b, a, theirs)
        memberships("limited", "limited")
        assert a.run(f"ping -c2 -i0.2 -W1 {theirs}", check=False).status == 1
        memberships("full", "limited")
        a.until(f"ping -c1 -W1 -M do -s 9000 {theirs}")


@pytest.mark.slow
@pytest.mark.parametrize("other", [pytest.param("c", marks=INFINIHOST),
                                   pytest.param("b", marks=PAIR)])
def test_sdp_reaches_a_container_in_another_partition(lab, other):
    a, c = lab["a"], lab[other]
    with contextlib.ExitStack() as stack:
        for node in a, c:
            stack.enter_context(setting(node, "modprobe ib_sdp",
                                        "until rmmod ib_sdp; do sleep 0.1; done"))
        stack.enter_context(partitions(lab, DEFAULT + "blue=1,ipoib:ALL=full;\n"))
        stack.enter_context(child(a, "blue", "pkey 1"))
        inside = stack.enter_context(container(c, "box", f"{NET}.9", "pkey 1"))
        ours = start(a, "blue")
        a.until(f"ping -c1 -W1 {NET}.9")
        for server, on_server, client, on_client, ip in [(c, inside, a, "", f"{NET}.9"),
                                                         (a, "", c, inside, ours)]:
            with server.start(f"exec {on_server} sdpconnect server"):
                server.until(f"{on_server} grep LISTEN /proc/net/sdp")
                said = client.out(f"{on_client} sdpconnect client -n 2 {ip}")
                assert said.startswith("SDP: ") and ", verified" in said
                # The server is in its own namespace only.
                if on_server:
                    assert a.run(f"sdpconnect client -n 1 {c.ip}", check=False).status == 1


@everywhere()
def test_children_go_with_the_module(lab, name):
    a, b = lab[name], lab["b"]
    a.run(f"""set -e
        echo 0x8001 >{SYS}/create_child
        ip netns add one
        ip link add link ib0 name one netns one type ipoib mode connected
        ip -n one address add 192.0.2.77/24 dev one
        ip -n one link set one up""")
    a.until(f"ip netns exec one ping -c1 -W1 -s 9000 {b.ip}")
    with a.start(f"ip netns exec one ping -q -i0.02 -s 9000 {b.ip}"):
        assert "infiniband" not in a.out("rmmod ib_ipoib && ip link && ip -n one link")
    a.run("ip netns delete one")
    load(a, b)
