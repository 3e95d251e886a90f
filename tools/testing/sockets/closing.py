# SPDX-License-Identifier: GPL-2.0
"""shutdown, close, linger and resets."""
import select
import signal
import time
from socket import MSG_DONTWAIT, MSG_NOSIGNAL, SHUT_RD, SHUT_RDWR, SHUT_WR

from .calls import Socket, outcome, pattern, pending_error, poll, read_all, set_linger
from .connecting import try_data_calls
from .transfer import fill
from .trial import Trial, scenario


def abort(sock: Socket) -> None:
    set_linger(sock, 0)
    sock.close()


@scenario
def half_close(t: Trial) -> None:
    a, b = t.pair()
    t.do("a sends", a.send, b"question")
    t.do("a shuts down", a.shutdown, SHUT_WR)
    t.do("and again", a.shutdown, SHUT_WR)
    t.do("a sends", a.send, b"x")
    for _ in range(2):
        t.do("b receives", b.recv, 99)
    t.do("b sends", b.send, b"answer")
    t.do("b shuts down", b.shutdown, SHUT_WR)
    for _ in range(2):
        t.do("a receives", a.recv, 99)
    t.do("SO_ERROR", lambda: (pending_error(a), pending_error(b)))
    t.do("a shuts down at last", a.shutdown, SHUT_RDWR)
    t.do("getpeername", a.getpeername)


@scenario
def shutdown_for_reading(t: Trial) -> None:
    a, b = t.pair()
    t.blocked("it wakes a reader", lambda: b.recv(9), lambda: b.shutdown(SHUT_RD))
    t.do("a sends", a.send, b"still arrives")
    for _ in range(2):
        t.do("b receives", b.recv, 99)
    t.do("b sends", b.send, b"x")
    t.do("b shuts down for writing too", b.shutdown, SHUT_WR)
    t.do("a sends, and is reset", a.send, b"y")
    try_data_calls(t, a)
    try_data_calls(t, b)


@scenario
def writing_to_a_closed_peer(t: Trial) -> None:
    a, b = t.pair()
    t.do("b sends", b.send, b"bye")
    t.do("b closes", b.close)
    with t.catching(signal.SIGPIPE) as caught:
        for flags in 0, MSG_NOSIGNAL, 0, 0:
            t.do(f"send with flags {flags:#x}", a.send, b"x", flags)
            t.do("SIGPIPEs", len, caught)
    for _ in range(2):
        t.do("recv", a.recv, 9)


@scenario
def closing_on_unread_data(t: Trial) -> None:
    for first in "recv", "send", "SO_ERROR":
        a, b = t.pair()
        t.do("a sends", a.send, b"unread")
        t.do("b closes", b.close)
        with t.catching(signal.SIGPIPE) as caught:
            if first == "send":
                t.do("send first", a.send, b"x")
            elif first == "SO_ERROR":
                t.do("SO_ERROR first", pending_error, a)
            try_data_calls(t, a)
            t.do("SIGPIPEs", len, caught)
        t.do("shutdown", a.shutdown, SHUT_WR)


@scenario
def linger_zero(t: Trial) -> None:
    a, b = t.pair()
    t.do("a sends", a.send, b"before")
    t.do("a aborts", abort, a)
    for _ in range(3):
        t.do("b receives", b.recv, 4, MSG_DONTWAIT)
    try_data_calls(t, b)


@scenario
def a_reset_wakes_everyone(t: Trial) -> None:
    a, b = t.pair()
    t.blocked("recv", lambda: b.recv(9), lambda: abort(a))
    a, b = t.pair()
    t.blocked("poll", lambda: poll(b, 0, -1) != "", lambda: abort(a))
    b.close()
    a, b = t.pair(watched=False)

    def send_until_it_fails() -> None:
        while True:
            b.send(pattern(1 << 20))

    t.blocked("send", send_until_it_fails, lambda: (poll(a, select.POLLIN, -1), abort(a)))


@scenario
def shutdown_wakes_a_writer(t: Trial) -> None:
    a, b = t.pair(watched=False)
    fill(a, b)
    t.blocked("send", lambda: list(iter(lambda: a.send(bytes(30000)), 0)),
              lambda: a.shutdown(SHUT_WR))


@scenario
def close_delivers_what_is_queued(t: Trial) -> None:
    a, b = t.pair(watched=False)
    sent = fill(a, b)
    t.do("close", a.close)
    t.do("all arrives", lambda: read_all(b) == pattern(sent))


@scenario
def lingering_close(t: Trial) -> None:
    a, b = t.pair(watched=False)
    sent, received = fill(a, b), []
    set_linger(a, 500)
    t.blocked("waits for the reader", a.close, lambda: received.append(read_all(b)))
    t.do("all arrives", lambda: received == [pattern(sent)])

    a, b = t.pair(watched=False)
    sent = fill(a, b)
    set_linger(a, 1)
    start = time.monotonic()
    t.do("gives up in time", lambda: (outcome(a.close), time.monotonic() - start > 0.9))
    t.do("all still arrives", lambda: read_all(b) == pattern(sent))

    a, b = t.pair()
    set_linger(a, 500)
    t.do("send", a.send, b"x")
    t.do("does not wait for the peer's close", a.close)
