# SPDX-License-Identifier: GPL-2.0
"""bind, listen, connect and accept."""
import fcntl
import os
import select
import signal
import threading
from socket import (AF_INET6, AF_UNIX, MSG_DONTWAIT, MSG_OOB, SHUT_RD, SHUT_RDWR, SHUT_WR,
                    SO_ACCEPTCONN, SO_BINDTODEVICE, SO_RCVTIMEO, SO_REUSEADDR, SO_REUSEPORT,
                    SO_SNDTIMEO, SOCK_CLOEXEC, SOCK_NONBLOCK, SOL_IP, SOL_SOCKET)

from .calls import (Socket, event_names, pending_error, poll, raw, set_blocking, set_linger,
                    set_timeout)
from .trial import Trial, scenario

NOBODY = 65534
IP_BIND_ADDRESS_NO_PORT = 24


def interrupt() -> None:
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR1)


def try_data_calls(t: Trial, sock: Socket) -> None:
    t.do("recv", sock.recv, 1, MSG_DONTWAIT)
    t.do("recv urgent", sock.recv, 1, MSG_OOB)
    t.do("send", sock.send, b"x", MSG_DONTWAIT)
    t.do("getpeername", lambda: sock.getpeername()[0])
    t.do("SO_ERROR", pending_error, sock)


@scenario
def fresh_socket(t: Trial) -> None:
    sock = t.socket()
    t.watch(fresh=sock)
    t.do("getsockname", sock.getsockname)
    try_data_calls(t, sock)
    t.do("accept", t.accept, sock)
    t.do("shutdown with a bad argument", sock.shutdown, 7)
    t.do("shutdown", sock.shutdown, SHUT_RDWR)


@scenario
def listening_socket(t: Trial) -> None:
    listener, other = t.listener(), t.listener()
    t.watch(listener=listener)
    t.do("SO_ACCEPTCONN", listener.getsockopt, SOL_SOCKET, SO_ACCEPTCONN)
    try_data_calls(t, listener)
    t.do("connect", listener.connect, other.getsockname())
    t.do("listen again", listener.listen, 3)
    t.do("shutdown for writing", listener.shutdown, SHUT_WR)
    t.do("a client comes", t.client_of, listener)
    t.do("accept", t.accept, listener)


@scenario
def bad_addresses(t: Trial) -> None:
    sock = t.socket()
    unix = AF_UNIX.to_bytes(2, "little") + bytes(26)
    for call in "bind", "connect":
        t.do(f"{call} too short", raw, call, sock.fileno(), t.family.to_bytes(2, "little"), 2)
        t.do(f"{call} to another family", raw, call, sock.fileno(), unix, len(unix))
        t.do(f"{call} to a null pointer", raw, call, sock.fileno(), None, 28)
    t.do("bind to another host's", sock.bind,
         ("2001:db8:f::9" if t.family == AF_INET6 else "203.0.113.9", 0))
    t.do("bind", sock.bind, (t.address, 0))
    t.do("bind again", sock.bind, (t.address, 0))


@scenario
def privileged_port(t: Trial) -> None:
    def bind_as_nobody() -> None:
        os.setuid(NOBODY)
        t.socket().bind((t.address, 1023))

    t.in_child("bind", bind_as_nobody)


@scenario
def sharing_a_port(t: Trial) -> None:
    for name, option in ("nothing", 0), ("SO_REUSEADDR", SO_REUSEADDR), \
            ("SO_REUSEPORT", SO_REUSEPORT):
        first, second, wildcard = t.socket(), t.socket(), t.socket()
        for sock in (first, second, wildcard) if option else ():
            sock.setsockopt(SOL_SOCKET, option, 1)
        first.bind((t.address, 0))
        t.do(f"second bind with {name}", second.bind, first.getsockname())
        t.do(f"first listen with {name}", first.listen)
        if option:
            t.do(f"second listen with {name}", second.listen)
        t.do(f"wildcard bind with {name}", wildcard.bind, ("", first.getsockname()[1]))


@scenario
def server_restarts_beside_its_connections(t: Trial) -> None:
    old, new, careless = t.socket(), t.socket(), t.socket()
    for sock in old, new:
        sock.setsockopt(SOL_SOCKET, SO_REUSEADDR, 1)
    old.bind((t.address, 0))
    old.listen()
    name = old.getsockname()
    client, served = t.client_of(old), t.accept(old)
    old.close()
    t.do("bind without SO_REUSEADDR", careless.bind, name)
    t.do("bind", new.bind, name)
    t.do("listen", new.listen)
    t.do("send", client.send, b"still here")
    t.do("recv", served.recv, 99)


@scenario
def listener_on_one_interface(t: Trial) -> None:
    for interface in b"lo", b"ib0":
        listener = t.bound()
        listener.setsockopt(SOL_SOCKET, SO_BINDTODEVICE, interface)
        listener.listen()
        t.do(f"connect to {interface!r}", t.client_of, listener)


@scenario
def listener_without_a_port(t: Trial) -> None:
    listener = t.socket()
    listener.setsockopt(SOL_IP, IP_BIND_ADDRESS_NO_PORT, 1)
    listener.bind((t.address, 0))
    listener.listen()
    t.do("its address", lambda: listener.getsockname()[0])
    t.do("a client", lambda: (t.client_of(listener), t.accept(listener))[1])


@scenario
def names(t: Trial) -> None:
    listener, client = t.socket(), t.bound()
    t.do("listen unbound", listener.listen)
    host, port = listener.getsockname()[:2]
    t.do("its name", lambda: (host, port > 0))
    before = client.getsockname()
    t.do("connect", client.connect, (t.address, port))
    served, peer = listener.accept()
    t.own(served)
    t.do("the client", lambda: (client.getsockname() == before, served.getpeername() == before,
                                peer == before))
    t.do("the server", lambda: (served.getsockname()[0], served.getsockname()[1] == port,
                                client.getpeername() == served.getsockname()))
    t.do("an unbound client", lambda: t.client_of(t.listener()).getsockname()[0])


@scenario
def connected_socket(t: Trial) -> None:
    a, b = t.pair()
    for name, sock in ("a", a), ("b", b):
        t.do(f"{name} connects again", sock.connect, sock.getpeername())
        t.do(f"{name} binds", sock.bind, (t.address, 0))
        t.do(f"{name} listens", sock.listen)
        t.do(f"{name} accepts", t.accept, sock)
    t.do("connect to AF_UNSPEC", raw, "connect", a.fileno(), bytes(28), 28)
    t.do("the peer's recv", b.recv, 1)


@scenario
def refused_and_then_accepted(t: Trial) -> None:
    server, client = t.bound(), t.socket()
    t.watch(client=client)
    t.do("connect", client.connect, server.getsockname())
    try_data_calls(t, client)
    server.listen()
    t.do("connect again", client.connect, server.getsockname())
    t.do("send", client.send, b"hello")
    t.do("recv", t.accept(server).recv, 99)


@scenario
def nonblocking_connect(t: Trial) -> None:
    listener, client = t.listener(), t.socket(SOCK_NONBLOCK)
    t.watch(listener=listener, client=client)
    for attempt in "first", "second", "third":
        t.do(f"{attempt} connect", client.connect, listener.getsockname())
    try_data_calls(t, client)
    t.do("recv by the server", t.accept(listener).recv, 99)


@scenario
def nonblocking_connect_refused(t: Trial) -> None:
    server = t.bound()
    for way in "SO_ERROR", "connect", "recv", "send":
        with t.socket(SOCK_NONBLOCK) as client:
            t.watch(client=client)
            t.do("connect", client.connect, server.getsockname())
            if way == "SO_ERROR":
                t.do(way, pending_error, client)
            elif way == "connect":
                t.do("connect again", client.connect, server.getsockname())
            else:
                t.do(way, getattr(client, way), 1 if way == "recv" else b"x")
            t.do(f"SO_ERROR after {way}", pending_error, client)


@scenario
def epoll_before_connect_and_listen(t: Trial) -> None:
    listener, client = t.bound(), t.socket(SOCK_NONBLOCK)
    accepting, connecting = t.own(select.epoll()), t.own(select.epoll())
    accepting.register(listener, select.EPOLLIN)
    connecting.register(client, select.EPOLLOUT)
    listener.listen()
    t.see("the idle listener", accepting.poll, 0)
    t.do("connect", client.connect, listener.getsockname())
    for name, poller, sock in ("listener", accepting, listener), ("client", connecting, client):
        t.see(name, lambda: [(fd == sock.fileno(), event_names(m)) for fd, m in poller.poll(0)])
        t.do(f"modify the {name}", poller.modify, sock, select.EPOLLPRI)
        t.see(f"modified {name}", poller.poll, 0)
        t.do(f"modify the {name} back", poller.modify, sock, select.EPOLLIN | select.EPOLLOUT)
        t.see(f"restored {name}", lambda: len(poller.poll(0)))
        t.do(f"remove the {name}", poller.unregister, sock)
        t.see(f"removed {name}", poller.poll, 0)


@scenario
def accept_flags(t: Trial) -> None:
    listener = t.listener()
    t.watch(listener=listener)
    set_blocking(listener, False)
    t.do("accept nobody", t.accept, listener)
    for flags in 0, SOCK_NONBLOCK, SOCK_CLOEXEC:
        t.do("a client comes", t.client_of, listener)
        t.do("accept with bad flags", t.accept, listener, 1)
        fd = t.accept(listener, flags).fileno()
        t.do(f"flags {flags:#x}", lambda: (os.get_blocking(fd), fcntl.fcntl(fd, fcntl.F_GETFD)))


@scenario
def waiting_for_a_client(t: Trial) -> None:
    listener = t.listener()
    waiter = t.own(select.epoll())
    waiter.register(listener, select.EPOLLIN | select.EPOLLET)
    t.do("select that times out", select.select, [listener], [listener], [listener], 0.01)
    for name, wait in (("poll", lambda: poll(listener, select.POLLIN, -1)),
                       ("select", lambda: list(map(len, select.select([listener], [], [])))),
                       ("epoll", lambda: [event_names(mask) for _, mask in waiter.poll()])):
        t.blocked(name, wait, lambda: t.client_of(listener))
        t.do("accept", t.accept, listener)
    t.blocked("blocking accept", lambda: t.accept(listener), lambda: t.client_of(listener))


@scenario
def accept_is_cut_short(t: Trial) -> None:
    listener = t.listener()
    with t.catching(signal.SIGUSR1):
        t.blocked("by a signal", lambda: t.accept(listener), interrupt)
    with t.catching(signal.SIGUSR1, restart=True):
        t.blocked("not with SA_RESTART", lambda: t.accept(listener),
                  lambda: (interrupt(), t.client_of(listener)))
        set_timeout(listener, SO_RCVTIMEO, 500)
        t.blocked("by a signal despite SA_RESTART", lambda: t.accept(listener), interrupt)
    set_timeout(listener, SO_RCVTIMEO, 0.02)
    t.do("by SO_RCVTIMEO", t.accept, listener)
    set_timeout(listener, SO_RCVTIMEO, 0)
    name = listener.getsockname()
    t.blocked("by shutdown", lambda: t.accept(listener), lambda: listener.shutdown(SHUT_RD))
    t.do("connect after that", t.socket().connect, name)


@scenario
def clients_act_before_accept(t: Trial) -> None:
    listener = t.listener()
    t.watch(listener=listener)
    for leaves in "stays", "closes", "aborts":
        client = t.client_of(listener)
        t.do("send", client.send, b"early")
        if leaves == "aborts":
            set_linger(client, 0)
        if leaves != "stays":
            t.do(f"the client {leaves}", client.close)
        with t.accept(listener) as served:
            t.watch(served=served)
            t.do("getpeername", lambda: served.getpeername()[0])
            for _ in range(3):
                t.do("recv", served.recv, 99, MSG_DONTWAIT)


@scenario
def listener_closes_on_its_queue(t: Trial) -> None:
    listener = t.listener()
    client, name = t.client_of(listener), listener.getsockname()
    t.watch(listener=listener, client=client)
    t.do("close", listener.close)
    t.do("recv", client.recv, 1)
    t.do("another connect", t.socket().connect, name)


@scenario
def backlog(t: Trial) -> None:
    listener = t.listener(backlog=1)
    t.watch(listener=listener)
    for number in range(2):
        t.do(f"client {number} fits", t.client_of, listener)
    with t.socket() as timed:
        set_timeout(timed, SO_SNDTIMEO, 0.2)
        t.do("connect with SO_SNDTIMEO", timed.connect, listener.getsockname())
    late = t.socket(SOCK_NONBLOCK)
    t.do("connect", late.connect, listener.getsockname())
    t.do("it waits", poll, late, select.POLLOUT, 200)
    t.do("connect again", late.connect, listener.getsockname())
    t.do("send", late.send, b"x")
    t.do("recv", late.recv, 1)
    t.accept(listener)
    t.do("it gets in", poll, late, select.POLLOUT, -1)
    t.do("SO_ERROR", pending_error, late)
