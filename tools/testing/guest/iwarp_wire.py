# SPDX-License-Identifier: GPL-2.0
"""MPA, DDP and RDMAP on a plain TCP socket, for iwarp-peer."""
import socket
import struct

ONES = 2**64 - 1
MARKERS, CRC, REJECT, ENHANCED = 0x80, 0x40, 0x20, 0x10
WRITE, READ, RESPONSE, SEND, SEND_INV, SEND_SE, SEND_SE_INV, TERMINATE = range(8)
IMMEDIATE, IMMEDIATE_SE, ATOMIC, ATOMIC_RESPONSE = range(8, 12)
QUEUES = {READ: 1, ATOMIC: 1, TERMINATE: 2, ATOMIC_RESPONSE: 3}


def crc_of_byte(value):
    for _ in range(8):
        value = value >> 1 ^ (0x82F63B78 if value & 1 else 0)
    return value


CRC_TABLE = [crc_of_byte(byte) for byte in range(256)]


def crc32c(data):
    value = 0xFFFFFFFF
    for byte in data:
        value = CRC_TABLE[(value ^ byte) & 0xFF] ^ value >> 8
    return struct.pack("<I", value ^ 0xFFFFFFFF)


def same(got, wanted):
    assert got == wanted, f"got {got!r:.200}, wanted {wanted!r:.200}"


def hello(kind, flags, revision, private):
    return b"MPA ID %s Frame" % kind + struct.pack(">BBH", flags, revision, len(private)) + private


open_links = []


class Stream:
    def __init__(self, link):
        self.link, self.crc = link, False
        self.mark_out = self.mark_in = False
        self.out_at = self.in_at = 0
        self.sent = [0] * 4
        self.ignored = None
        open_links.append(link)
        link.settimeout(60)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def take(self, count):
        data = b""
        while len(data) < count:
            part = self.link.recv(count - len(data))
            assert part, "the stream has ended"
            data += part
        return data

    def take_hello(self, kind):
        key, flags, revision, length = struct.unpack(">16sBBH", self.take(20))
        same(key, b"MPA ID %s Frame" % kind)
        return flags, revision, self.take(length)

    def ends(self):
        try:
            while self.link.recv(1, socket.MSG_PEEK):
                same(self.any_ulpdu(), self.ignored)
        except ConnectionResetError:
            pass
        self.link.close()

    def frame(self, ulpdu):
        plain = struct.pack(">H", len(ulpdu)) + ulpdu + bytes(-(len(ulpdu) + 2) % 4 + 4)
        wire, origin = bytearray(), 0
        for at in range(0, len(plain), 4):
            if self.mark_out and (self.out_at + len(wire)) % 512 == 0:
                wire += struct.pack(">I", len(wire) - origin)
                origin = origin if at else 4
            wire += plain[at:at + 4]
        self.out_at += len(wire)
        return bytes(wire[:-4]) + (crc32c(wire[:-4]) if self.crc else b"junk")

    def take_words(self, count, wire):
        """Reads `count` bytes of a frame. `wire` collects them with their markers."""
        plain = b""
        while len(plain) < count:
            if self.mark_in and self.in_at % 512 == 0:
                distance = len(wire) - (4 if wire and (self.in_at - len(wire)) % 512 == 0 else 0)
                wire += self.take(4)
                same(wire[-4:], struct.pack(">I", distance))
                self.in_at += 4
            room = 512 - self.in_at % 512 if self.mark_in else count
            part = self.take(min(room, count - len(plain)))
            wire += part
            plain += part
            self.in_at += len(part)
        return plain

    def ulpdu(self):
        while (ulpdu := self.any_ulpdu()) == self.ignored:
            pass
        return ulpdu

    def any_ulpdu(self):
        wire = bytearray()
        start = self.take_words(4, wire)
        length = int.from_bytes(start[:2])
        plain = start + self.take_words(length + 2 + -(length + 2) % 4, wire)
        same(wire[-4:], crc32c(wire[:-4]) if self.crc else bytes(4))
        return plain[2:2 + length]

    def untagged(self, opcode, body=b"", word=0, offset=0, last=True):
        queue = QUEUES.get(opcode, 0)
        number = self.sent[queue] + 1
        self.sent[queue] += last
        return struct.pack(">BBIIII", 1 | last << 6, 0x40 | opcode, word, queue, number,
                           offset) + body

    def send(self, *ulpdus):
        self.link.sendall(b"".join(map(self.frame, ulpdus)))

    def read(self, stag, offset, length):
        return self.untagged(READ, struct.pack(">IQIIQ", 0x77, 0x500, length, stag, offset))

    def atomic(self, code, stag, offset, data, mask=0, compare=0, compare_mask=ONES):
        return self.untagged(ATOMIC, struct.pack(">IIIQQQQQ", code, 0xABC, stag, offset, data, mask,
                                                 compare, compare_mask))

    def original(self):
        response = self.ulpdu()
        same((response[:10].hex(), len(response)), ("414b0000000000000003", 30))
        same(response[18:22].hex(), "00000abc")
        return int.from_bytes(response[22:])

    def tagged_message(self, opcode, stag, offset):
        data, last = b"", False
        while not last:
            segment = self.ulpdu()
            last = bool(segment[0] & 0x40)
            same(segment[:14], tagged(opcode, stag, offset + len(data), last=last))
            data += segment[14:]
        return data

    def terminated(self, cause, culprit=None):
        """`culprit` is the segment that the Terminate must quote."""
        message = self.ulpdu()
        same(message[:20].hex(), "4147000000000000000200000001" f"00000000{cause:04x}")
        if culprit:
            is_read = culprit[1] == 0x41
            quoted = culprit[:14 if culprit[0] & 0x80 else 46 if is_read else 18]
            same(message[20:], struct.pack(">HH", 0xE000 if is_read else 0xC000, len(culprit))
                 + quoted)
        self.ends()


def tagged(opcode, stag, offset, data=b"", last=True):
    return struct.pack(">BBIQ", 0x81 | last << 6, 0x40 | opcode, stag, offset) + data
