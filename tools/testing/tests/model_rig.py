# SPDX-License-Identifier: GPL-2.0
"""What the scripted tests of both families of card models share."""
import struct

LOCAL_LENGTH, LOCAL_OPERATION, LOCAL_PROTECTION, FLUSHED, REMOTE_ACCESS = 1, 2, 4, 5, 0x13
COMPLETION, DRAINED, CQ_ERROR, QP_FATAL, ACCESS_ERROR, LAST_WQE, SRQ_LIMIT = 0, 3, 4, 5, 17, 19, 20
START = 0x40000123


def broken_rules(fabric):
    return {line.split()[1].rstrip(":") for line in fabric.new_violations()}


def checksum(data):
    return -int.from_bytes(data + bytes(len(data) % 2), "big") % 0xffff


def tcp_packet(payload, sequence=1000, number=7, flags=0x10, version=4, summed=True):
    """An IPoIB datagram."""
    addresses = bytes(range(1, 9 if version == 4 else 33))
    tcp = bytearray(struct.pack(">HHIIBBHI", 1, 2, sequence, 3, 0x50, flags, 512, 0) + payload)
    if summed:
        struct.pack_into(">H", tcp, 16, checksum(addresses + struct.pack(">HH", 6, len(tcp)) + tcp))
    if version == 6:
        return struct.pack(">HHIHBB", 0x86dd, 0, 6 << 28, len(tcp), 6, 64) + addresses + tcp
    ip = bytearray(struct.pack(">BxHHHBBH", 0x45, 20 + len(tcp), number, 0x4000, 64, 6, 0))
    if summed:
        struct.pack_into(">H", ip, 10, checksum(ip + addresses))
    return b"\x08\0\0\0" + ip + addresses + tcp


def scramble(generator, data):
    data = bytearray(data)
    for _ in range(generator.randrange(4)):
        data[generator.randrange(len(data))] ^= generator.choice([1, 2, 8, 0x40, 0x80, 0xff])
    return data
