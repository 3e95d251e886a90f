# SPDX-License-Identifier: GPL-2.0
"""Scenarios with a scripted peer, which speaks OFED's wire format and shares nothing with ib_sdp.

The peer runs in the same guest as the socket, and says that it is host 192.0.2.99.
"""
import collections
import os
import select
import signal
import socket
import struct
import subprocess
from pathlib import Path

from sdp_guest import (KIB, Background, counter, error_of, listener, main, noise, pair, parameter,
                       patient_writers, read, row, unprivileged, until)

DISCONN, ABORT, SEND_SM, READ_DONE, MODE_CHANGE, CANCEL = 0x02, 0x03, 0x04, 0x06, 0x07, 0x08
RESIZE, RESIZED, SINK_AVAIL, SRC_AVAIL, DATA = 0x0b, 0x0c, 0xfd, 0xfe, 0xff
HEADER = struct.Struct(">BBHIII")
OFFER = struct.Struct(">IIQ")
REMOTE_ACCESS_ERROR = 10
HERE, THERE = "192.0.2.1", "192.0.2.99"

Message = collections.namedtuple("Message", "mid flags bufs length seq ack body")


def count(number):
    return struct.pack(">I", number)


def hello(bufs=64, size=32784, version=0x22, adverts=1, source=THERE, destination=HERE):
    return (HEADER.pack(0, 0, bufs, 92, 0, 0) +
            struct.pack(">BBxBIIH2x", version, 0x40, adverts, size, size, 40000) +
            bytes(12) + socket.inet_aton(source) + bytes(12) + socket.inet_aton(destination) +
            bytes(28))


class Peer:
    def __init__(self, server, **greeting):
        gid = next(Path("/sys/class/infiniband").glob("*/ports/1/gids/0")).read_text().strip()
        self.process = subprocess.Popen(["sdp_script_peer", gid, str(server.getsockname()[1])],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.bufs, self.sent, self.received = greeting.get("bufs", 64), 0, 0
        self.verdict, *answer = self.ask("connect", hello(**greeting).hex())
        self.hello_ack = bytes.fromhex("".join(answer))

    def ask(self, *words):
        print(*words, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().split()

    def message(self, mid, body=b"", flags=0, ack=None):
        self.sent += 1
        return HEADER.pack(mid, flags, self.bufs, 16 + len(body), self.sent,
                           self.received if ack is None else ack) + body

    def send_bytes(self, data):
        self.ask("send", data.hex())

    def send(self, *arguments, **named):
        self.send_bytes(self.message(*arguments, **named))

    def receive(self):
        """The next message that is more than a credit update."""
        while True:
            data = bytes.fromhex(self.ask("receive")[0])
            message = Message(*HEADER.unpack_from(data), data[16:])
            self.received += 1
            assert (message.length, message.seq) == (len(data), self.received)
            if message.mid != DATA or message.body:
                return message

    def expect(self, mid):
        message = self.receive()
        assert message.mid == mid, message[:6]
        return message.body

    def expect_data(self, data):
        got = b""
        while len(got) < len(data):
            got += self.expect(DATA)
        assert got == data

    def expect_nothing(self):
        """Messages are answered in order, so whatever was due would come before this answer."""
        self.send(RESIZE, count(1 << 17))
        assert self.expect(RESIZED) == count(16368)

    def expect_offer(self, data):
        """Returns how much came along, and the address and key of the whole."""
        body = self.expect(SRC_AVAIL)
        size, key, address = OFFER.unpack_from(body)
        assert size == len(data) and body[16:] and data.startswith(body[16:])
        return len(body) - 16, address, key

    def expect_reset(self):
        self.expect(ABORT)
        assert self.ask("event") == ["RDMA_CM_EVENT_DISCONNECTED"]

    def read(self, address, key, size):
        """The bytes, or the status of the failure."""
        status, *data = self.ask("read", f"{address:x} {key:x} {size:x}")
        return int(status, 16) or bytes.fromhex(data[0])

    def offer(self, data, inline=100, key_error=0):
        address, key = (int(word, 16) for word in self.ask("expose", data.hex()))
        self.send(SRC_AVAIL, OFFER.pack(len(data), key ^ key_error, address) + data[:inline])


def connected(**greeting):
    with listener() as server:
        peer = Peer(server, **greeting)
        assert peer.verdict == "accepted"
        sock, address = server.accept()
    assert address == (THERE, 40000) and sock.getsockname()[0] == HERE
    return peer, sock


def greetings():
    peer, _ = connected()
    assert peer.hello_ack == bytes.fromhex("01 00 000c 000000c4 00000000 00000000"
                                           "22 00 00 01 00004000") + bytes(172)
    bad = [{"version": 0x11}, {"adverts": 0}, {"bufs": 2}, {"size": 16},
           {"destination": "127.0.0.1"}, {"destination": "192.0.2.77"},
           {"source": "127.0.0.1"}, {"source": HERE}]
    before = counter("refused_requests")
    with listener() as server:
        assert [Peer(server, **greeting).verdict for greeting in bad] == ["rejected"] * len(bad)
        assert not select.select([server], [], [], 0)[0]
    assert counter("refused_requests") - before == len(bad)


def stream():
    peer, sock = connected(bufs=3, size=1016)
    sock.send(b"first")
    assert peer.receive() == (DATA, 0, 12, 21, 1, 0, b"first")

    # The two credits that are left are not for data, so these gather.
    data = noise(1500)
    for at in range(0, len(data), 10):
        sock.send(data[at:at + 10])
    assert row(sock)["tx_queue"] == "1500"
    peer.bufs = 64
    peer.send(DATA)
    assert [peer.expect(DATA), peer.expect(DATA)] == [data[:1000], data[1000:]]

    before = counter("ignored_messages")
    peer.send(MODE_CHANGE, bytes(4))
    peer.send(SEND_SM)
    peer.expect_nothing()
    assert counter("ignored_messages") - before == 2

    sock.shutdown(socket.SHUT_WR)
    peer.expect(DISCONN)
    peer.send(DATA, b"still open")
    peer.send(DISCONN)
    assert peer.ask("event") == ["RDMA_CM_EVENT_DISCONNECTED"]
    assert read(sock, 100) == b"still open"


def urgent():
    peer, sock = connected()
    sock.send(b"now!", socket.MSG_OOB)
    message = peer.receive()
    assert (message.mid, message.flags, message.body) == (DATA, 3, b"now!")

    peer.send(DATA, b"abc", flags=3)
    peer.send(DATA, b"def")
    peer.expect_nothing()
    assert sock.recv(1, socket.MSG_OOB) == b"c"
    assert [sock.recv(10), sock.recv(10)] == [b"ab", b"def"]

    peer.send(ABORT)
    assert error_of(sock.recv, 1) == "ECONNRESET"


def source():
    data = noise(70 * KIB)
    peer, sock = connected()
    with patient_writers():
        writer = Background(sock.send, data)
        inline, address, key = peer.expect_offer(data)
        peer.send(SEND_SM, ack=peer.received - 1)
        assert peer.read(address, key, len(data)) == data
        peer.send(READ_DONE, count(1000))
        peer.expect_nothing()
        assert connected()[0].read(address, key, 1) == REMOTE_ACCESS_ERROR
        assert writer.is_alive()
        peer.send(READ_DONE, count(len(data) - inline - 1000))
        assert writer.result() == len(data)
        assert int(row(sock)["tx_zcopy"]) == len(data) - inline

        writer = Background(sock.send, data)
        inline, address, key = peer.expect_offer(data)
        peer.send(READ_DONE, count(5000))
        peer.send(SEND_SM)
        peer.expect_data(data[inline + 5000:])
        assert writer.result() == len(data)
        assert peer.read(address, key, 1) == REMOTE_ACCESS_ERROR


def cancel():
    data = noise(70 * KIB)
    peer, sock = connected()
    with parameter("zcopy_wait_ms", 1):
        sock.send(b"open")
        peer.expect_data(b"open")
        writer = Background(sock.send, data)
        inline, _, _ = peer.expect_offer(data)
        peer.expect(CANCEL)
        peer.send(SEND_SM)
        peer.expect_data(data[inline:])
        assert writer.result() == len(data)

    # The handler does nothing, but its signal ends the wait for a reader.
    signal.signal(signal.SIGUSR1, lambda *_: None)
    with patient_writers():
        writer = Background(sock.send, data)
        inline, _, _ = peer.expect_offer(data)
        signal.pthread_kill(writer.ident, signal.SIGUSR1)
        peer.expect(CANCEL)
        peer.send(READ_DONE, count(len(data) - inline))
        assert writer.result() == len(data)
        peer.expect_nothing()


def sink():
    data = noise(70 * KIB)
    peer, sock = connected()
    peer.offer(data)
    assert sock.recv(len(data)) == data
    assert peer.expect(READ_DONE) == count(len(data) - 100)

    # A small reader takes one buffer's worth, and asks for the rest as messages.
    peer.offer(data)
    assert read(sock, 100 + 16 * KIB, size=1000) == data[:100 + 16 * KIB]
    assert peer.expect(READ_DONE) == count(16 * KIB)
    peer.expect(SEND_SM)

    peer.offer(data)
    assert sock.recv(20000) == data[:20000]
    peer.send(CANCEL)
    assert peer.expect(READ_DONE) == count(20000 - 100)
    peer.expect(SEND_SM)
    peer.send(DATA, b"next")
    assert sock.recv(len(data)) == b"next"

    # A read that may not wait does not wait for the peer's card either.
    peer.offer(data)
    select.select([sock], [], [])
    assert sock.recv(len(data), socket.MSG_DONTWAIT) == data[:100]
    peer.expect(SEND_SM)

    peer.offer(data, key_error=0x100)
    assert read(sock, 100) == data[:100]
    assert error_of(sock.recv, len(data)) == "ECONNRESET"


def unpinned():
    data = noise(70 * KIB)
    peer, sock = connected()
    before = counter("pins_refused")
    with patient_writers(), unprivileged(memlock=0):
        assert sock.send(data) == len(data)
        peer.expect_data(data)
        peer.offer(data)
        assert read(sock, 100 + 16 * KIB) == data[:100 + 16 * KIB]
    assert peer.expect(READ_DONE) == count(16 * KIB)
    peer.expect(SEND_SM)
    assert counter("pins_refused") - before >= 2
    assert (row(sock)["rx_zcopy"], row(sock)["tx_zcopy"]) == ("0", "0")


def flood(peer):
    for _ in range(11):
        peer.send(DATA, bytes(16368))


def overcount(peer, sock):
    with patient_writers():
        data = noise(70 * KIB)
        writer = Background(sock.send, data)
        inline, _, _ = peer.expect_offer(data)
        peer.send(READ_DONE, count(len(data)))
        assert writer.result() == inline


OFFENCES = {
    "short": lambda peer, _: peer.send_bytes(b"\xff" * 15),
    "wrong length": lambda peer, _: peer.send_bytes(peer.message(DATA, b"xy") + b"z"),
    "SinkAvail": lambda peer, _: peer.send(SINK_AVAIL, bytes(20)),
    "out of sequence": lambda peer, _: (peer.message(DATA), peer.send(DATA, b"x")),
    "acknowledges the future": lambda peer, _: peer.send(DATA, b"x", ack=9),
    "two offers": lambda peer, _: (peer.offer(bytes(200)), peer.offer(bytes(200))),
    "data after DisConn": lambda peer, _: (peer.send(DISCONN), peer.send(DATA, b"x")),
    "no credit": lambda peer, _: flood(peer),
    "read too much": overcount,
}


def offences():
    left, right = pair()
    for name, offence in OFFENCES.items():
        peer, sock = connected()
        before = counter("protocol_errors")
        offence(peer, sock)
        peer.expect_reset()
        assert counter("protocol_errors") - before == 1, name
        assert os.strerror(sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)) in (
            "Connection reset by peer", "Broken pipe"), name
        assert not any(read(sock, 1 << 20)), name
        left.send(name.encode())
        assert right.recv(100) == name.encode()

    peer, sock = connected()
    peer.send(DATA, bytes(16369))
    assert error_of(sock.recv, 1) == "ECONNRESET"

    peer, sock = connected()
    peer.process.kill()
    assert error_of(sock.recv, 1) == "ECONNRESET"


def deaf():
    """A peer that ignores a cancel cannot keep the writer's memory."""
    data = noise(70 * KIB)
    peer, sock = connected()
    sock.send(b"open")
    peer.expect_data(b"open")
    writer = Background(sock.send, data)
    inline, _, _ = peer.expect_offer(data)
    peer.expect(CANCEL)
    assert writer.result() == inline
    assert error_of(sock.send, b"x") == "ETIMEDOUT"
    until(lambda: "VmPin:\t       0 kB" in Path("/proc/self/status").read_text())


if __name__ == "__main__":
    main(globals())
