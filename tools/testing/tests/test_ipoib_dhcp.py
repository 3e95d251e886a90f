# SPDX-License-Identifier: GPL-2.0
"""IPoIB's DHCP switch, with packets made here and caught behind the in-tree driver on node b."""
import socket
import struct

from ipoib_rig import SYS, child, counters, everywhere, growth, load, reach, setting

MAC = bytes.fromhex("021122334455")
DISCOVER, OFFER, REQUEST = (bytes([53, 1, kind]) for kind in (1, 2, 3))
END = b"\xff"
ETHERNET = {"htype": 1, "chaddr": MAC}
INFINIBAND = {"htype": 32, "chaddr": b"", "flags": 0x8000}


def client_id(value):
    return bytes([61, len(value)]) + value


def mellanox_id(node, port=0, iaid="00000000"):
    guid = node.port_guids()[port].replace(":", "")
    return bytes.fromhex(f"ff {iaid} 0002 000002c9 00 {guid}")


def checksum(data):
    total = int.from_bytes(data + bytes(len(data) % 2)) % 0xffff
    return (0xffff - total).to_bytes(2)


def bootp(options, htype, chaddr, op=1, flags=0, xid=1, ciaddr="0.0.0.0"):
    return struct.pack("!BBBxI2xH4s12x16s192xI", op, htype, len(chaddr), xid, flags,
                       socket.inet_aton(ciaddr), chaddr, 0x63825363) + options


def packet(options, op=1, source="0.0.0.0", fragment=0, **fields):
    body = bootp(options, op=op, **fields)
    ends = socket.inet_aton(source) + b"\xff" * 4
    udp = struct.pack("!HHH", 69 - op, 66 + op, 8 + len(body))
    udp += checksum(ends + b"\0\x11" + udp[4:] + udp + body) + body
    ip = struct.pack("!BxHHHBB", 0x45, 20 + len(udp), 0, fragment, 64, 17)
    return ip + checksum(ip + ends) + ends + udp


def caught(receiver, count, act):
    receiver.run("rm -f /run/catching")
    with receiver.start(f"ip-packets catch ib0 {count}") as job:
        receiver.until("[ -e /run/catching ]")
        act()
        return [bytes.fromhex(line) for line in job.wait(timeout=30).stdout.split()]


def carry(sender, receiver, packets):
    return caught(receiver, len(packets), lambda: sender.run(
        "ip-packets send ib0 " + " ".join(each.hex() for each in packets)))


def switched_on(node):
    return setting(node, rf"printf '1\r\n' >{SYS}/dhcp_rewrite", f"echo 0 >{SYS}/dhcp_rewrite")


def strangers(node):
    """Requests that no setting changes."""
    return [
        # The packet that made WinOF assert: a static address, and a MAC that is not the host's.
        packet(DISCOVER + client_id(b"\1" + MAC) + END, source=node.ip, **ETHERNET),
        packet(DISCOVER + client_id(MAC) + END, source=node.ip, **ETHERNET),
        *(packet(DISCOVER + client_id(b"\x20" + bytes(length - 1)) + END, **INFINIBAND)
          for length in (9, 20, 21)),
        packet(DISCOVER + b"\x3d\x07\x01\x02", **ETHERNET),
        packet(DISCOVER + b"\x0c\xf0a" + END, **ETHERNET),
        packet(DISCOVER, **ETHERNET),
        packet(DISCOVER + END, fragment=0x2000, **ETHERNET),
        packet(DISCOVER + bytes(2044 - 272) + END, **ETHERNET),
    ]


@everywhere("connectx")
def test_the_switch_turns_requests_out_and_replies_back(lab, name):
    a, b = lab[name], lab["b"]
    reach(a, b)
    ours, theirs = client_id(mellanox_id(a)), client_id(b"\1" + MAC)
    requests = [packet(DISCOVER + theirs + END, xid=1, **ETHERNET),
                packet(DISCOVER + END, xid=2, **ETHERNET), *strangers(a)]
    replies = [packet(OFFER + ours + END, op=2, xid=1, **INFINIBAND),
               packet(OFFER + END, op=2, xid=2, **INFINIBAND),
               packet(OFFER + ours + END, op=2, xid=3, **INFINIBAND),
               packet(OFFER + client_id(bytes(21)) + END, op=2, xid=1, **INFINIBAND),
               packet(OFFER + ours[:-1], op=2, xid=1, **INFINIBAND)]

    with switched_on(a), growth(lambda: counters(a)) as grown:
        assert carry(a, b, requests) == [
            packet(DISCOVER + bytes(len(theirs)) + ours + END, xid=1, **INFINIBAND),
            packet(DISCOVER + ours + END, xid=2, **INFINIBAND), *requests[2:]]
        assert carry(b, a, replies) == [
            packet(OFFER + theirs.ljust(len(ours), b"\0") + END, op=2, xid=1, **ETHERNET),
            packet(OFFER + END, op=2, xid=2, **ETHERNET), *replies[2:]]
    assert (grown["tx_dhcp_rewritten"], grown["rx_dhcp_rewritten"]) == (2, 2)

    assert carry(a, b, requests) == requests
    assert carry(b, a, replies) == replies


@everywhere()
def test_a_renewal_from_a_socket_has_a_right_checksum(lab, name):
    a, b = lab[name], lab["b"]
    reach(a, b)
    with switched_on(a):
        got, = caught(b, 1, lambda: a.run(
            f"socat -u - UDP4-SENDTO:{b.ip}:67,sourceport=68",
            stdin=bootp(REQUEST + END, ciaddr=a.ip, **ETHERNET)))
    assert got[28:] == bootp(REQUEST + client_id(mellanox_id(a)) + END, 32, b"", ciaddr=a.ip)
    for covered in got[:20], got[12:20] + b"\0\x11" + got[24:26] + got[20:]:
        assert checksum(covered) == b"\xff\xff"


@everywhere()
def test_the_identity_lasts_and_differs_by_port_and_child(lab, name):
    a, b = lab[name], lab["b"]
    wanted = [mellanox_id(a), mellanox_id(a, port=1),
              *(mellanox_id(a, iaid=iaid) for iaid in ("0000ffff", "0001ffff", "00008001"))]
    for _ in range(2):
        with child(a, "one"), child(a, "two"), child(a, "blue", "pkey 1"):
            shown = a.out("for interface in ib0 ib1 one two blue; do "
                          "cat /sys/class/net/$interface/dhcp_client_id; done")
        assert shown.split() == [each.hex(":") for each in wanted]
        a.run("rmmod ib_ipoib")
        load(a, b)
