# SPDX-License-Identifier: GPL-2.0
"""The socket as a file: dup, fork, exec, passing it, sendfile and splice."""
import fcntl
import os
import select
import socket
import stat
import subprocess
import tempfile
from socket import MSG_OOB, MSG_WAITALL, SHUT_WR

from .calls import outcome, pattern, poll, read_all
from .trial import Trial, scenario


@scenario
def dup(t: Trial) -> None:
    a, b = t.pair()
    t.do("fstat", lambda: stat.S_ISSOCK(os.fstat(a.fileno()).st_mode))
    copy = t.adopt(os.dup(a.fileno()))
    t.do("close the original", a.close)
    t.do("send on the copy", copy.send, b"x")
    t.do("close the copy", copy.close)
    t.do("recv", read_all, b)


@scenario
def dup_before_connect_and_listen(t: Trial) -> None:
    listener, client = t.bound(), t.socket()
    early = t.adopt(fcntl.fcntl(listener, fcntl.F_DUPFD, 100))
    copy = t.adopt(os.dup(client.fileno()))
    listener.listen()
    late = t.adopt(os.dup2(listener.fileno(), t.socket().detach()))
    client.connect(listener.getsockname())
    t.do("close-on-exec", lambda: [os.get_inheritable(s.fileno()) for s in (early, copy, client)])
    t.do("close the originals", lambda: (listener.close(), client.close()))
    t.do("send on the copy", copy.send, b"x")
    t.do("poll the early copy", poll, early, select.POLLIN, -1)
    t.do("recv", t.accept(early).recv, 9)
    name = early.getsockname()
    early.close()
    t.do("connect to the late copy", t.client_of, late)
    t.do("accept", t.accept, late)
    os.dup2(copy.fileno(), late.fileno())
    t.do("connect after the last copy has gone", t.socket().connect, name)


@scenario
def fork(t: Trial) -> None:
    a, b = t.pair()
    t.do("send", a.send, b"to either")
    t.in_child("the child receives", lambda: b.recv(3))
    t.do("the parent receives", b.recv, 99)
    t.in_child("the child sends and closes", lambda: (a.send(b"from the child"), a.close()))
    t.in_child("the child shuts down", lambda: a.shutdown(SHUT_WR))
    t.do("recv", read_all, b)


@scenario
def child_accepts_and_exits(t: Trial) -> None:
    listener = t.listener()
    client = t.client_of(listener)
    t.in_child("serve", lambda: t.accept(listener).send(pattern(30000)))
    t.do("recv", read_all, client)
    t.do("the parent still listens", lambda: (t.client_of(listener), t.accept(listener))[1])


@scenario
def exec_with_the_socket_as_stdio(t: Trial) -> None:
    listener = t.listener()
    a, b = t.client_of(listener), t.accept(listener)
    t.do("send", lambda: (a.send(b"echo"), a.shutdown(SHUT_WR)))
    t.do("cat", lambda: subprocess.call(["cat"], stdin=b.fileno(), stdout=b.fileno()))
    b.close()
    t.do("recv", read_all, a)
    t.do("the parent still listens", lambda: (t.client_of(listener), t.accept(listener))[1])


@scenario
def passing_the_descriptor(t: Trial) -> None:
    a, b = t.pair()
    here, there = map(t.own, socket.socketpair())
    socket.send_fds(here, [b"."], [a.fileno()])
    t.do("close it while it travels", a.close)
    t.in_child("use it", lambda: os.write(socket.recv_fds(there, 1, 1)[1][0], b"passed"))
    t.do("recv", read_all, b)


@scenario
def sendfile(t: Trial) -> None:
    a, b = t.pair(watched=False)
    file = t.own(tempfile.TemporaryFile(buffering=0))
    file.write(pattern(700000))
    reader = t.meanwhile(read_all, b)
    for offset, count in (5, 100), (4000, 500000), (699990, 100), (700000, 1):
        t.do(f"{count} bytes from {offset}", os.sendfile, a.fileno(), file.fileno(), offset, count)
        t.do("a write between", a.send, b"|")
    a.shutdown(SHUT_WR)
    t.do("after shutdown", os.sendfile, a.fileno(), file.fileno(), 0, 1)
    t.do("what arrived", reader)


@scenario
def splice(t: Trial) -> None:
    a, b = t.pair()
    out, into = (t.own(open(fd, mode, buffering=0)).fileno()
                 for fd, mode in zip(os.pipe(), ("rb", "wb")))
    os.write(into, pattern(20000))
    t.do("pipe to socket", os.splice, out, a.fileno(), 30000)
    t.do("socket to pipe", os.splice, b.fileno(), into, 12345)
    t.do("the rest", b.recv, 20000 - 12345, MSG_WAITALL)
    t.do("send more while the pipe holds it", a.send, pattern(9000, 1))
    t.do("recv", b.recv, 9000)
    t.do("the pipe", os.read, out, 30000)
    t.blocked("it waits for data", lambda: os.splice(b.fileno(), into, 99), lambda: a.send(b"abc"))
    t.do("send urgent", a.send, b"de!", MSG_OOB)
    t.do("it stops at the mark", os.splice, b.fileno(), into, 99)
    t.do("send", a.send, b"f")
    t.do("recv", b.recv, 9)
    os.set_blocking(b.fileno(), False)
    t.do("with O_NONBLOCK", os.splice, b.fileno(), into, 99)
    t.do("close", a.close)
    t.do("at the end", os.splice, b.fileno(), into, 99)
    t.do("the pipe", os.read, out, 99)


@scenario
def daemon_closes_what_it_does_not_know(t: Trial) -> None:
    listener = t.listener()

    def serve() -> int:
        first = max(fd for fd in map(int, os.listdir("/proc/self/fd")) if fd < 100) + 1
        os.closerange(first, 4096)
        for fd in range(first, 1024):
            outcome(os.close, fd)
        return t.accept(listener).send(b"served")

    client = t.client_of(listener)
    t.in_child("serve", serve)
    t.do("recv", read_all, client)


@scenario
def workers_share_a_blocking_listener(t: Trial) -> None:
    listener = t.listener()
    workers = [t.meanwhile(lambda: t.accept(listener).send(b"x")) for _ in range(4)]
    t.do("each client is served", lambda: [t.client_of(listener).recv(1) for _ in workers])
    t.do("by a worker of its own", lambda: [wait() for wait in workers])
