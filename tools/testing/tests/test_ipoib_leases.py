# SPDX-License-Identifier: GPL-2.0
"""Which of Debian's DHCP clients get a lease over IPoIB: the table in docs/ipoib-dhcp.md."""
import contextlib
import json
import re

import pytest

from ipoib_rig import everywhere, setting
from labs import MIXED

NET = "10.6.3"
SCRIPT = "/src/tools/testing/guest/take-lease"

ETHERNET_CLIENTS = {
    "dhclient": f"dhclient -d -lf /run/leases -sf {SCRIPT} $dev",
    "dhcpcd": f"dhcpcd -4 -B -d -f /dev/null --noconfigure --noarp --nodelay -c {SCRIPT} $dev",
    "udhcpc": f"busybox udhcpc -f -s {SCRIPT} -i $dev",
}
COMPLAINTS = {"dhclient": "Unsupported device type 32", "dhcpcd": "bpf_open: Invalid argument",
              "udhcpc": "sendto: Invalid argument"}

# The DUID is what follows the type, the IAID and the DUID's type in the interface's identifier.
NETWORKD = r"""set -e
    mkdir -p /run/systemd/network /run/systemd/netif
    chown systemd-network: /run/systemd/netif
    printf '%s\n' [Match] Name=$dev [Network] DHCP=ipv4 [DHCPv4] DUIDType=vendor \
        IAID=0x$(cut -c4-14 /sys/class/net/$dev/dhcp_client_id | tr -d :) \
        DUIDRawData=$(cut -c22- /sys/class/net/$dev/dhcp_client_id) >/run/systemd/network/a.network
    mount -o remount,ro /sys
    /usr/lib/systemd/systemd-networkd"""

DNSMASQ = "dnsmasq --no-daemon --port=0"


def kea(interface, sockets):
    config = {"Dhcp4": {
        "interfaces-config": {"interfaces": [interface], "dhcp-socket-type": sockets},
        "lease-database": {"type": "memfile", "persist": False}, "renew-timer": 4,
        "subnet4": [{"id": 1, "subnet": f"{NET}.0/24", "pools": [{"pool": f"{NET}.128/25"}]}]}}
    return (f"mkdir -p /run/kea /run/lock/kea /var/lib/kea; echo '{json.dumps(config)}' >/tmp/kea; "
            f"{'ip netns exec far' * (interface == 'far')} kea-dhcp4 -c /tmp/kea")


SERVERS = {
    "dnsmasq": f"{DNSMASQ} --interface=ib0 --no-ping --leasefile-ro --dhcp-option=option:T1,4 "
               f"--dhcp-range={NET}.128,{NET}.254",
    "kea-raw": kea(f"ib0/{NET}.9", "raw"),
    "kea-udp": kea(f"ib0/{NET}.9", "udp"),
    "kea-relayed": f"{DNSMASQ} --dhcp-relay={NET}.9,10.6.4.2 & " + kea("far", "udp"),
}

FAR = """set -e
    ip netns add far
    ip link add near up type veth peer name far netns far
    ip address add 10.6.4.1/24 dev near
    ip -n far address add 10.6.4.2/24 dev far
    ip -n far link set far up
    ip -n far route add default via 10.6.4.1"""


@contextlib.contextmanager
def serving(b, server):
    with setting(b, f"ip address add {NET}.9/24 dev ib0", f"ip address del {NET}.9/24 dev ib0"), \
            setting(b, FAR, "ip link delete near; ip netns delete far"), \
            b.start(f"{{ {SERVERS[server]}\n}} >/tmp/server.log 2>&1"):
        b.until(f"grep {'DHCP4_STARTED' if 'kea' in server else 'DHCP,'} /tmp/server.log")
        yield


@contextlib.contextmanager
def client(node, command, standin=False):
    """Runs a client that has no memory of earlier ones, on a new child in the namespace `box`."""
    with setting(node, f"""set -e
            [ -s /etc/machine-id ] || systemd-machine-id-setup
            ip netns add box
            ip link add link ib0 name ib9 netns box up type ipoib
            {'ip -n box link add link ib9 name ib9.dhcp up type ipoib_dhcp' * standin}
            : >/tmp/client.log""", "ip -n box link delete ib9; ip netns delete box"), \
            node.start("ip netns exec box sh >/tmp/client.log 2>&1", stdin=f"""
                mount -t tmpfs run /run; mount -m -t tmpfs leases /var/lib/dhcpcd
                dev=ib9{'.dhcp' * standin}
                {command}""".encode()):
        try:
            yield
        finally:
            print(node.out("tail -n 20 /tmp/client.log"))


def lease(node):
    node.until(f"ip -n box -4 address show ib9 | grep {NET}")
    return re.search(rf"{NET}\.\d+/24", node.out("ip -n box -4 address show ib9"))[0]


@everywhere()
@pytest.mark.parametrize("server", ["dnsmasq", "kea-relayed"])
def test_each_client_gets_the_same_lease(lab, name, server):
    a, b = lab[name], lab["b"]
    with serving(b, server):
        with client(a, NETWORKD):
            first = lease(a)
        for command in ETHERNET_CLIENTS.values():
            with client(a, command, standin=True):
                assert lease(a) == first
                a.until(f"ip netns exec box ping -c1 -W1 {NET}.9")


@MIXED
@pytest.mark.slow
@pytest.mark.parametrize("program", ["dhclient", "udhcpc"])
def test_a_lease_is_renewed_through_the_standin(lab, program):
    a, b = lab["a"], lab["b"]
    bound = {"dhclient": "^bound to", "udhcpc": "lease of .* obtained"}
    with serving(b, "dnsmasq"), client(a, ETHERNET_CLIENTS[program], standin=True):
        lease(a)
        if program == "udhcpc":  # which ignores the server's T1
            a.run("kill -USR1 $(pidof busybox)")
        a.until(f"[ $(grep -c '{bound[program]}' /tmp/client.log) -ge 2 ]")
        assert b.out("grep -o 'DHCP[A-Z]*(' /tmp/server.log | tail -n 4").split() == \
            ["DHCPREQUEST(", "DHCPACK("] * 2


@MIXED
@pytest.mark.slow
@pytest.mark.parametrize("name", ["a", "b"], ids=["linof", "intree"])
@pytest.mark.parametrize("program", ETHERNET_CLIENTS)
def test_ethernet_clients_cannot_use_the_interface_itself(lab, name, program):
    with client(lab[name], ETHERNET_CLIENTS[program]):
        lab[name].until(f"grep '{COMPLAINTS[program]}' /tmp/client.log")


@MIXED
@pytest.mark.slow
@pytest.mark.parametrize("server", ["kea-raw", "kea-udp"])
def test_kea_hears_nothing_on_the_link_itself(lab, server):
    a, b = lab["a"], lab["b"]
    with serving(b, server), b.start("tcpdump -ni ib0 -c2 udp dst port 67") as requests, \
            client(a, NETWORKD):
        requests.wait()
        assert "DHCP4_PACKET_RECEIVED" not in b.out("cat /tmp/server.log")


@everywhere("connectx")
def test_a_standin_goes_with_its_interface(lab, name):
    a = lab[name]
    a.run("ip link add link ib0 name blue type ipoib && "
          "ip link add link blue name blue.dhcp up type ipoib_dhcp")
    guid = a.port_guids()[0].replace(":", "")
    assert a.out("cd /sys/class/net; cat blue.dhcp/address blue/dhcp_rewrite").split() == \
        [bytes.fromhex(guid[:6] + guid[10:]).hex(":"), "1"]
    assert "already" in a.run("ip link add link blue name x type ipoib_dhcp", check=False).stderr
    assert "blue" not in a.out("ip link delete blue && ip link")
