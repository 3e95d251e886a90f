# SPDX-License-Identifier: GPL-2.0
"""Sending and receiving."""
import contextlib
import ctypes
import fcntl
import os
import select
import signal
import time
from socket import (IPPROTO_TCP, MSG_DONTWAIT, MSG_ERRQUEUE, MSG_MORE, MSG_OOB, MSG_PEEK,
                    MSG_TRUNC, MSG_WAITALL, SHUT_WR, SO_OOBINLINE, SO_RCVBUF, SO_RCVLOWAT,
                    SO_RCVTIMEO, SO_SNDBUF, SO_SNDTIMEO, SOL_SOCKET, TCP_CORK, TCP_NODELAY,
                    TCP_NOTSENT_LOWAT, TCP_USER_TIMEOUT)

from .calls import (SIOCOUTQ, SIOCOUTQNSD, Socket, event_names, ioctl, outcome, pattern, poll,
                    raw, read_all, set_blocking, set_timeout)
from .connecting import interrupt
from .trial import Trial, scenario

MIB = 1 << 20
SO_SNDBUFFORCE, SO_RCVBUFFORCE = 32, 33


def raw_recv(sock: Socket, length: int, flags: int = 0) -> bytes:
    buffer = ctypes.create_string_buffer(length)
    return ctypes.string_at(buffer, raw("recv", sock.fileno(), buffer, length, flags))


def fill(sock: Socket, peer: Socket) -> int:
    """Sends the pattern until no more is taken, which is far more than the peer can hold."""
    sock.setsockopt(SOL_SOCKET, SO_SNDBUFFORCE, MIB // 2)
    peer.setsockopt(SOL_SOCKET, SO_RCVBUF, 65536)
    sent = 0
    with contextlib.suppress(BlockingIOError):
        while sent < 16 * MIB:
            sent += sock.send(pattern(65536, sent), MSG_DONTWAIT)
    return sent


@scenario
def stream_has_no_boundaries(t: Trial) -> None:
    a, b = t.pair()
    t.do("recv nothing", b.recv, 9, MSG_DONTWAIT)
    t.do("send nothing", a.send, b"")
    t.do("send", a.send, b"one")
    t.do("write", os.write, a.fileno(), b"two")
    t.do("writev", os.writev, a.fileno(), [b"th", b"", b"ree"])
    t.do("sendto, whose address is ignored", a.sendto, b"four", a.getsockname())
    t.do("recv of no bytes", raw_recv, b, 0)
    t.do("read of no bytes", os.read, b.fileno(), 0)
    t.do("recv", b.recv, 4)
    t.do("recvfrom", b.recvfrom, 1)
    t.do("recvmsg", b.recvmsg, 2, 64)
    t.do("MSG_TRUNC", raw, "recv", b.fileno(), None, 2, MSG_TRUNC)
    parts = [bytearray(2), bytearray(9)]
    t.do("readv", lambda: (os.readv(b.fileno(), parts), parts))
    t.do("MSG_ERRQUEUE", b.recv, 1, MSG_ERRQUEUE)
    t.do("lseek", os.lseek, b.fileno(), 0, os.SEEK_SET)
    t.see("SIOCOUTQ", ioctl, b, SIOCOUTQ)
    set_blocking(b, False)
    t.do("read with O_NONBLOCK", os.read, b.fileno(), 1)


@scenario
def bad_buffers_lose_nothing(t: Trial) -> None:
    a, b = t.pair()
    t.do("send from nowhere", raw, "send", a.fileno(), 8, 5, 0)
    t.do("a long one", raw, "send", a.fileno(), 8, 200000, 0)
    t.do("send", a.send, b"kept")
    t.do("recv to nowhere", raw, "recv", b.fileno(), 8, 5, 0)
    t.do("recv", b.recv, 9)


@scenario
def many_small_writes_wait_for_the_reader(t: Trial) -> None:
    a, b = t.pair(watched=False)
    t.do("send", lambda: sum(a.send(pattern(3, 3 * n)) for n in range(400)))
    t.do("all are there", b.recv, 1200, MSG_WAITALL | MSG_PEEK)
    t.watch(b=b)
    t.do("recv", b.recv, 1200, MSG_WAITALL)


@scenario
def peek(t: Trial) -> None:
    a, b = t.pair()
    t.do("peek at nothing", b.recv, 9, MSG_PEEK | MSG_DONTWAIT)
    t.blocked("peek waits", lambda: b.recv(9, MSG_PEEK), lambda: a.send(b"abc"))
    t.do("send", a.send, pattern(40000))
    t.do("peek across writes", b.recv, 50000, MSG_PEEK)
    t.do("recv", b.recv, 39000)
    t.blocked("peek with MSG_WAITALL", lambda: b.recv(1005, MSG_PEEK | MSG_WAITALL),
              lambda: a.send(b"yz"))
    t.do("shutdown", a.shutdown, SHUT_WR)
    t.do("peek up to the end", b.recv, 2000, MSG_PEEK | MSG_WAITALL)
    t.do("recv the rest", b.recv, 2000)
    t.do("peek at the end", b.recv, 1, MSG_PEEK)


@scenario
def wait_for_all(t: Trial) -> None:
    a, b = t.pair()
    t.do("send", a.send, b"abc")
    t.blocked("until the rest comes", lambda: b.recv(6, MSG_WAITALL), lambda: a.send(b"defg"))
    t.do("with MSG_DONTWAIT", b.recv, 6, MSG_WAITALL | MSG_DONTWAIT)
    t.do("send", a.send, b"hi")
    with t.catching(signal.SIGUSR1, restart=True):
        t.blocked("until a signal", lambda: raw_recv(b, 6, MSG_WAITALL), interrupt)
    t.do("send", a.send, b"jk")
    set_timeout(b, SO_RCVTIMEO, 0.02)
    t.do("until the timeout", b.recv, 6, MSG_WAITALL)
    set_timeout(b, SO_RCVTIMEO, 0)
    t.do("send", a.send, b"lm")
    t.blocked("until the end", lambda: b.recv(6, MSG_WAITALL), a.close)


@scenario
def low_water_mark(t: Trial) -> None:
    a, b = t.pair()
    t.do("set", b.setsockopt, SOL_SOCKET, SO_RCVLOWAT, 5)
    t.do("send", a.send, b"abc")
    t.blocked("poll", lambda: poll(b, select.POLLIN, -1), lambda: a.send(b"de"))
    t.do("recv", b.recv, 2)
    t.do("recv with MSG_DONTWAIT", b.recv, 9, MSG_DONTWAIT)
    t.do("send", a.send, b"f")
    t.blocked("recv", lambda: b.recv(99), lambda: a.send(b"ghijk"))


@scenario
def lowering_the_low_water_mark(t: Trial) -> None:
    a, b = t.pair()
    b.setsockopt(SOL_SOCKET, SO_RCVLOWAT, 1000)
    poller = t.own(select.epoll())
    poller.register(b, select.EPOLLIN)
    t.do("send", a.send, b"abc")
    t.do("too little", poller.poll, 0)
    t.do("lower it", b.setsockopt, SOL_SOCKET, SO_RCVLOWAT, 3)
    t.do("enough", lambda: len(poller.poll(0)))


@scenario
def recv_is_cut_short(t: Trial) -> None:
    a, b = t.pair()
    with t.catching(signal.SIGUSR1):
        t.blocked("by a signal", lambda: raw_recv(b, 9), interrupt)
    with t.catching(signal.SIGUSR1, restart=True):
        t.blocked("not with SA_RESTART", lambda: raw_recv(b, 9),
                  lambda: (interrupt(), a.send(b"x")))
        set_timeout(b, SO_RCVTIMEO, 500)
        t.blocked("by a signal despite SA_RESTART", lambda: raw_recv(b, 9), interrupt)
    set_timeout(b, SO_RCVTIMEO, 0.1)
    start = time.monotonic()
    t.do("by SO_RCVTIMEO", b.recv, 9)
    t.do("no sooner", lambda: time.monotonic() - start > 0.09)


@scenario
def send_is_cut_short(t: Trial) -> None:
    a, b = t.pair(watched=False)
    a.setsockopt(SOL_SOCKET, SO_SNDBUF, 65536)
    data = pattern(16 * MIB)
    sent: list[int] = []

    def send() -> bool:
        sent.append(raw("send", a.fileno(), data[sum(sent):], len(data) - sum(sent), 0))
        return sent[-1] > 0 and sum(sent) < len(data)

    # The signal must not come before the first byte has gone.
    with t.catching(signal.SIGUSR1, restart=True):
        t.blocked("by a signal", send, lambda: (poll(b, select.POLLIN, -1), interrupt()))
    set_timeout(a, SO_SNDTIMEO, 0.1)
    t.do("by SO_SNDTIMEO, in the end with nothing sent", lambda: list(iter(send, False)))
    a.close()
    t.do("just what was reported arrives", lambda: read_all(b) == data[:sum(sent)])


@scenario
def slow_reader(t: Trial) -> None:
    a, b = t.pair(watched=False)
    sent = fill(a, b)
    t.do("the sender is held back", lambda: 0 < sent < 16 * MIB)
    t.do("the other way is open", lambda: (b.send(b"x"), a.recv(9)))
    reader = t.meanwhile(lambda: b.recv(sent, MSG_WAITALL) == pattern(sent))
    t.do("poll", poll, a, select.POLLOUT, -1)
    t.do("all arrives", reader)


@scenario
def large_receive_buffer(t: Trial) -> None:
    listener = t.listener()
    listener.setsockopt(SOL_SOCKET, SO_RCVBUFFORCE, 2 * MIB)
    a, b = t.client_of(listener), t.accept(listener)
    a.setsockopt(SOL_SOCKET, SO_SNDBUF, 65536)
    t.do("it takes a long write by itself", a.send, pattern(MIB))
    for flags in MSG_PEEK, 0:
        t.do(f"recv with flags {flags}", b.recv, MIB, MSG_WAITALL | flags)


@scenario
def user_timeout(t: Trial) -> None:
    a, b = t.pair(watched=False)
    fill(a, b)
    a.setsockopt(IPPROTO_TCP, TCP_USER_TIMEOUT, 200)
    t.do("the reader takes nothing", a.recv, 1)


@scenario
def little_is_left_unsent(t: Trial) -> None:
    a, b = t.pair(watched=False)
    a.setsockopt(IPPROTO_TCP, TCP_NOTSENT_LOWAT, 20000)
    sent = fill(a, b)
    t.do("unsent", lambda: ioctl(a, SIOCOUTQNSD) < 100000)
    reader = t.meanwhile(read_all, b)
    t.do("a long write", a.sendall, pattern(300000, sent))
    a.close()
    t.do("all arrives", lambda: reader() == outcome(pattern, sent + 300000))


@scenario
def long_writes_both_ways(t: Trial) -> None:
    a, b = t.pair(watched=False)
    sizes = [1, 4095, 65535, 65536, 65537, 7, MIB + 1]

    def write(sock: Socket) -> list[int]:
        counts = [sock.send(pattern(size, size)) for size in sizes]
        counts.append(sock.sendmsg([pattern(70001), b"", pattern(90000, 5)]))
        sock.shutdown(SHUT_WR)
        return counts

    waits = [t.meanwhile(write, a), t.meanwhile(write, b), t.meanwhile(read_all, a)]
    t.do("read", read_all, b)
    for number, wait in enumerate(waits):
        t.do(f"thread {number}", wait)


@scenario
def long_write_before_any_read(t: Trial) -> None:
    a, b = t.pair(watched=False)
    data = bytearray(pattern(70000))
    a.setsockopt(SOL_SOCKET, SO_SNDBUF, 200000)
    t.do("send", a.send, data)
    data[:] = bytes(len(data))
    t.do("peek", b.recv, 100, MSG_PEEK | MSG_WAITALL)
    t.do("recv", b.recv, 70000, MSG_WAITALL)


@scenario
def held_back_writes_go_in_the_end(t: Trial) -> None:
    a, b = t.pair(watched=False)
    a.setsockopt(IPPROTO_TCP, TCP_NODELAY, 0)
    t.do("Nagle", lambda: (a.send(b"a"), a.send(b"b"), a.send(b"c"), b.recv(3, MSG_WAITALL)))
    t.do("MSG_MORE", lambda: (a.send(b"d", MSG_MORE), a.send(b"e"), b.recv(2, MSG_WAITALL)))
    t.do("MSG_MORE alone", lambda: (a.send(b"f", MSG_MORE), b.recv(1)))
    a.setsockopt(IPPROTO_TCP, TCP_CORK, 1)
    t.do("a cork's timer", lambda: (a.send(b"g"), b.recv(1)))
    t.do("uncork", lambda: (a.send(b"h"), a.setsockopt(IPPROTO_TCP, TCP_CORK, 0), b.recv(1)))
    a.setsockopt(IPPROTO_TCP, TCP_CORK, 1)
    t.do("close when corked", lambda: (a.send(b"i"), a.close(), read_all(b)))


@scenario
def edge_triggered(t: Trial) -> None:
    a, b = t.pair()
    poller = t.own(select.epoll())
    poller.register(b, select.EPOLLIN | select.EPOLLRDHUP | select.EPOLLPRI | select.EPOLLET)

    def events(timeout: float) -> list[str]:
        return [event_names(mask) for _, mask in poller.poll(timeout)]

    t.do("idle", events, 0)
    for _ in range(2):
        t.do("send", a.send, b"abc")
        t.do("an edge", events, -1)
    t.do("recv", b.recv, 9)
    t.do("drained", events, 0)
    t.blocked("waiting for urgent data", lambda: bool(events(-1)), lambda: a.send(b"!", MSG_OOB))
    t.do("recv urgent", b.recv, 1, MSG_OOB)
    t.do("drained", events, 0)
    t.blocked("waiting for the end", lambda: events(-1), a.close)


@scenario
def edge_triggered_pump(t: Trial) -> None:
    """A lost edge, on either side, makes this hang."""
    a, b = t.pair(watched=False)
    a.setsockopt(SOL_SOCKET, SO_SNDBUF, 32768)
    poller = t.own(select.epoll())
    poller.register(a, select.EPOLLOUT | select.EPOLLET)
    poller.register(b, select.EPOLLIN | select.EPOLLET)
    data, got = memoryview(pattern(3 * MIB)), bytearray()

    def pump() -> bytes:
        sent = 0
        while len(got) < len(data):
            for fd, _ in poller.poll():
                try:
                    while fd == a.fileno() and sent < len(data):
                        sent += a.send(data[sent:sent + 100000], MSG_DONTWAIT)
                    while fd == b.fileno():
                        got.extend(b.recv(50000, MSG_DONTWAIT))
                except BlockingIOError:
                    pass
        return bytes(got)

    t.do("pump", pump)


@scenario
def urgent_data(t: Trial) -> None:
    a, b = t.pair()
    t.do("recv urgent too soon", b.recv, 1, MSG_OOB)
    t.do("send", a.send, b"ab")
    t.do("send urgent", a.send, b"cd!", MSG_OOB)
    t.do("send", a.send, b"ef")
    t.see("select", lambda: list(map(len, select.select([b], [b], [b], 0))))
    t.do("peek urgent", b.recv, 9, MSG_OOB | MSG_PEEK)
    t.do("peek", b.recv, 9, MSG_PEEK)
    t.do("recv stops at the mark", b.recv, 9, MSG_WAITALL)
    t.do("recv urgent", b.recvmsg, 9, 0, MSG_OOB)
    t.do("recv urgent again", b.recv, 9, MSG_OOB)
    t.do("recv", b.recv, 9)


@scenario
def urgent_data_passed_over_or_replaced(t: Trial) -> None:
    a, b = t.pair()
    t.do("send urgent", a.send, b"1", MSG_OOB)
    t.do("send", a.send, b"a")
    t.do("recv past it", b.recv, 9)
    t.do("recv urgent", b.recv, 1, MSG_OOB)
    for data in b"2", b"3", b"b4", b"c5":
        t.do(f"send urgent {data!r}", a.send, data, MSG_OOB)
    t.do("recv urgent", b.recv, 1, MSG_OOB)
    for _ in range(2):
        t.do("recv", b.recv, 9, MSG_DONTWAIT)


@scenario
def urgent_data_inline(t: Trial) -> None:
    a, b = t.pair()
    b.setsockopt(SOL_SOCKET, SO_OOBINLINE, 1)
    t.do("send urgent", a.send, b"ab!", MSG_OOB)
    t.do("send", a.send, b"cd")
    t.do("recv urgent", b.recv, 1, MSG_OOB)
    for _ in range(2):
        t.do("recv", b.recv, 9)


@scenario
def sigurg_and_sigio(t: Trial) -> None:
    a, b = t.pair()
    fcntl.fcntl(b, fcntl.F_SETOWN, os.getpid())
    with t.catching(signal.SIGURG, restart=True) as caught:
        t.do("send urgent", a.send, b"!", MSG_OOB)
        t.see("SIGURG", bool, caught)
    with t.catching(signal.SIGIO, restart=True) as caught:
        fcntl.fcntl(b, fcntl.F_SETFL, os.O_ASYNC)
        try:
            t.do("send", a.send, b"x")
            t.see("SIGIO", bool, caught)
        finally:
            b.close()
