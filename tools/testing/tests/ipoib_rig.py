# SPDX-License-Identifier: GPL-2.0
"""What the tests of IPoIB share. Node b is in-tree."""
import contextlib
import json
import re

import pytest

from labs import DEBUG, INFINIHOST, MIXED

SYS = "/sys/class/net/ib0"
CARRIER = f"grep -x 1 {SYS}/carrier"
MEGABYTES = 4

PLACES = {"connectx": ("a", MIXED), "tavor": ("a", INFINIHOST), "memfree": ("c", INFINIHOST),
          "debug": ("a", DEBUG)}


def everywhere(*quick):
    """Runs a test on each card and on the debug kernel; in `make test` only at these places."""
    return pytest.mark.parametrize("name", [
        pytest.param(name, id=place, marks=[lab] if place in quick else [lab, pytest.mark.slow])
        for place, (name, lab) in PLACES.items()])


def carrier(interface):
    return f"grep -x 1 /sys/class/net/{interface}/carrier"


def address(node, interface="ib0"):
    return node.out(f"cat /sys/class/net/{interface}/address")


@contextlib.contextmanager
def connected(*nodes):
    # The in-tree driver keeps the MTU that it had as a limit, unless that is raised again.
    undo = ("echo datagram >/sys/class/net/ib0/mode && ip route flush cache && "
            "{ ip link set ib0 mtu 4092 2>/dev/null || true; }")
    with contextlib.ExitStack() as stack:
        for node in nodes:
            stack.enter_context(setting(node, "echo connected >/sys/class/net/ib0/mode", undo))
        yield


def counters(node):
    found = re.findall(r"(\w+): (\d+)", node.out("ethtool -S ib0"))
    return {name: int(count) for name, count in found}


@contextlib.contextmanager
def growth(read):
    """Yields a dict that afterwards holds how much each of read()'s counters grew."""
    before, grown = read(), {}
    yield grown
    grown.update({name: count - before[name] for name, count in read().items()})


@contextlib.contextmanager
def setting(node, change, undo):
    node.run(change)
    try:
        yield
    finally:
        node.run(undo)


def ping(node, address, options=""):
    """Three echoes, none of which may be lost."""
    assert " 0% packet loss" in node.out(f"ping -c3 -A -W10 {options} {address}")


def reach(a, b):
    a.until(f"ping -c1 -W1 {b.ip}")
    b.until(f"ping -c1 -W1 {a.ip}")


def link_local(node):
    show = "ip -6 -j address show dev ib0 scope link -tentative"
    node.until(f"{show} | grep fe80")
    addresses = json.loads(node.out(show))[0]["addr_info"]
    return next(entry["local"] for entry in addresses if entry) + "%ib0"


def send_udp(address, packets, size=64):
    return (f"socat -u -b{size} OPEN:/dev/zero,readbytes={packets * size} "
            f"UDP4-SENDTO:{address}:9")


def copy_by_tcp(sender, receiver, address):
    digest = sender.out(f"head -c {MEGABYTES}M /dev/urandom | tee /tmp/sent | md5sum")
    with receiver.start("socat -u -b65536 TCP6-LISTEN:5001,reuseaddr - | md5sum") as job:
        sender.run(f"socat -u -b65536 /tmp/sent TCP:{address}:5001,retry=100,interval=0.1 && "
                   "rm /tmp/sent")
        assert job.wait().stdout.strip() == digest


def hears(receiver, options, sender, target):
    """The receiver gets what the sender sends, once any joins are through."""
    with receiver.start(f"socat -u {options} -") as job, \
            sender.start(f"while echo hello | socat -u - {target}; do sleep 0.1; done"):
        assert job.wait(timeout=60).stdout == "hello\n"


def hears_group(receiver, sender, group):
    hears(receiver, f"UDP4-RECVFROM:5002,ip-add-membership={group}:ib0",
          sender, f"UDP4-SENDTO:{group}:5002,ip-multicast-if={sender.ip}")


def membership(lab, group, node=None):
    """A shell condition for node b: the SA lists port 1 of `node`, or a, in the IPv4 group."""
    mgid = "ff12:401b:ffff::{:x}:{:x}".format((group[0] & 15) << 8 | group[1],
                                              group[2] << 8 | group[3])
    gid = (node or lab["a"]).out("cat /sys/class/infiniband/*/ports/1/gids/0")
    return f"saquery --smkey 1 --mgid {mgid} --gid {gid} MCMR | grep JoinState"


def stop_opensm(node):
    node.run("pid=$(cat /run/opensm.pid); kill $pid; "
             "while grep -qs '^State:.[^Z]' /proc/$pid/status; do sleep 0.1; done")


def change_every_lid(lab):
    b = lab["b"]
    old = lab.fabric.ports()
    stop_opensm(b)
    guids = [guid.replace(":", "") for node in lab.nodes for guid in node.port_guids()]
    first = max(int(lid, 0) for _, lid in old.values()) + 1
    table = "".join(f"0x{guid} {lid:#06x} {lid:#06x}\n\n" for lid, guid in enumerate(guids, first))
    b.run("cat >/var/cache/opensm/guid2lid && start-opensm", stdin=table.encode())
    lab.wait_for("new LIDs", lambda: all(lab.fabric.ports()[port][1] != old[port][1]
                                         for port in (f"{node.name}:1" for node in lab.nodes)))
    lab.wait_active()


@contextlib.contextmanager
def partitions(lab, text):
    def restart(options):
        stop_opensm(lab["b"])
        lab["b"].run(f"start-opensm {options}")

    lab["b"].run("cat >/tmp/partitions", stdin=text.encode())
    restart("--Pconfig /tmp/partitions")
    try:
        yield
    finally:
        restart("")


def load(a, b, parameters=""):
    a.run(f"modprobe ib_ipoib {parameters} && start-ib0 {a.ip}")
    b.run("ip neighbour flush dev ib0")
    reach(a, b)


def child(node, name, options=""):
    return setting(node, f"ip link add link ib0 name {name} type ipoib {options}",
                   f"ip link delete {name}")


def rdma_cm_connects(server, client, ip, on_server="", on_client=""):
    # Not rping: it registers one page twice, which DMA debugging reports in any driver.
    with server.start(f"{on_server} ucmatose -b {ip} -C 3") as job:
        server.until(f"{on_server} rdma resource show cm_id | grep 'LISTEN.*ucmatose'")
        said = client.run(f"{on_client} ucmatose -s {ip} -C 3", check=False)
        # If the server has failed or still waits, its words tell more than the client's.
        job.wait()
    assert said.status == 0 and "data transfers complete" in said.stdout, said
