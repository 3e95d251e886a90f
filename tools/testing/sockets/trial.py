# SPDX-License-Identifier: GPL-2.0
"""One run of one scenario.

After each call, the state of every watched socket is a result too. TCP's is read once loopback
has nothing in flight. The other kind is given time to reach the same state. So each call meets
the same situation in both runs, however slow the machine is.
"""
import contextlib
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from . import calls
from .calls import Socket, outcome

SDP_FAMILY = {socket.AF_INET: 27, socket.AF_INET6: 28}
FUTEX = "202"
MOST_DIFFERENCES = 4

Scenario = Callable[["Trial"], None]
SCENARIOS: dict[str, Scenario] = {}


def scenario(function: Scenario) -> Scenario:
    SCENARIOS[function.__name__] = function
    return function


class Abandoned(Exception):
    pass


def _hung(*_: object) -> None:
    raise Abandoned("it hangs")


def _view(sock: Socket) -> str:
    state, received = calls.state_and_received(sock)
    # With the count, data that poll and FIONREAD do not show is waited for too.
    ended = state in (calls.TIME_WAIT, calls.CLOSE_WAIT, calls.LAST_ACK, calls.CLOSING)
    return (f"poll={calls.poll(sock)} FIONREAD={outcome(calls.ioctl, sock, calls.FIONREAD)} "
            f"ATMARK={outcome(calls.ioctl, sock, calls.SIOCATMARK)} "
            f"TCP_INFO={'closed' if state == calls.CLOSE else 'ended' if ended else received}")


def _has_unsent(sock: Socket) -> bool:
    return (calls.state_and_received(sock)[0] not in (calls.CLOSE, calls.LISTEN) and
            calls.ioctl(sock, calls.SIOCOUTQNSD) > 0)


def _sleeps_in_a_call(thread_id: int) -> bool:
    task = Path(f"/proc/self/task/{thread_id}")
    return ((task / "syscall").read_text().split()[0] not in (FUTEX, "running", "-1") and
            (task / "stat").read_text().rpartition(")")[2].split()[0] == "S")


class Trial:
    # Seconds that a state or a call may take. After a difference the verdict stands, and the
    # rest is only a report, so both become short.
    patience, hang = 20.0, 60.0

    def __init__(self, address: str, sdp: bool, expected: list[list[str]] | None) -> None:
        self.address, self.sdp = address, sdp
        self.family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self.record: list[list[str]] = []
        self.differences: list[str] = []
        self.most_differences = MOST_DIFFERENCES
        self._expected = expected
        self._watched: dict[str, Socket] = {}
        self._steps: list[str] = []
        self._cleanup = contextlib.ExitStack()
        if expected is None:
            # One processor has one queue of loopback packets, which a datagram can then flush.
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
            self._flusher = self.own(Socket(socket.AF_INET, socket.SOCK_DGRAM))
            self._flusher.bind(("127.0.0.1", 0))

    def run(self, function: Scenario) -> None:
        signal.signal(signal.SIGALRM, _hung)
        signal.setitimer(signal.ITIMER_REAL, Trial.hang)
        try:
            function(self)
        except (Abandoned, OSError) as error:
            trace = error.__traceback__
            line = trace.tb_next.tb_lineno if trace and trace.tb_next else 0
            self._note(f"given up at line {line}: {error}\n    the last calls: " +
                       "; ".join(self._steps[-25:]))

    def close(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, Trial.hang)
        with contextlib.suppress(Abandoned):
            self._cleanup.close()
        signal.setitimer(signal.ITIMER_REAL, 0)

    def own(self, resource: Any) -> Any:
        return self._cleanup.enter_context(resource)

    def _note(self, difference: str) -> None:
        self.differences.append(difference)
        Trial.patience, Trial.hang = 0.5, 5.0

    def _result(self, label: str, read: Callable[[], str], wait: bool) -> None:
        signal.setitimer(signal.ITIMER_REAL, Trial.hang)
        got = read()
        if self._expected is not None:
            if [each[0] for each in self._expected[len(self.record):][:1]] != [label]:
                raise Abandoned(f"TCP's run did not come to {label}")
            wanted = self._expected[len(self.record)][1]
            deadline = time.monotonic() + Trial.patience
            while wait and got != wanted and time.monotonic() < deadline:
                time.sleep(0.002)
                got = read()
            if got != wanted:
                self._note(f"{label}\n        TCP:  {wanted}\n        here: {got}")
            if len(self.differences) >= self.most_differences:
                raise Abandoned("it has gone its own way")
        self.record.append([label, got])

    def _let_tcp_settle(self) -> None:
        while self._expected is None:
            unsent = any(map(_has_unsent, self._watched.values()))
            for _ in "a segment", "its answer", "the answer to that":
                self._flusher.sendto(b"", self._flusher.getsockname())
                self._flusher.recv(1)
            if not unsent:
                return

    def _settle(self, after: str) -> None:
        self._watched = {name: sock for name, sock in self._watched.items() if sock.fileno() >= 0}
        self._let_tcp_settle()
        for name, sock in self._watched.items():
            self._result(f"{name} after {after}", lambda: _view(sock), wait=True)

    def do(self, label: str, call: Callable[..., object], *args: object) -> str:
        """Makes a call once, and compares its value or errno, and then the sockets' states."""
        self._steps.append(label)
        self._result(label, lambda: outcome(call, *args), wait=False)
        result = self.record[-1][1]
        self._settle(label)
        return result

    def see(self, label: str, call: Callable[..., object], *args: object) -> None:
        """Compares what a call without side effects comes to give."""
        self._let_tcp_settle()
        self._result(label, lambda: outcome(call, *args), wait=True)

    def watch(self, **socks: Socket) -> None:
        self._watched.update(socks)
        self._settle("it was opened")

    def socket(self, flags: int = 0) -> Socket:
        fd = calls.raw("socket", SDP_FAMILY[self.family] if self.sdp else self.family,
                       socket.SOCK_STREAM | flags, 0)
        return self.adopt(fd)

    def adopt(self, fd: int) -> Socket:
        sock: Socket = self.own(Socket(self.family, socket.SOCK_STREAM, 0, fd))
        return sock

    def bound(self) -> Socket:
        sock = self.socket()
        sock.bind((self.address, 0))
        return sock

    def listener(self, backlog: int = 8) -> Socket:
        sock = self.bound()
        sock.listen(backlog)
        return sock

    def accept(self, listener: Socket, flags: int = 0) -> Socket:
        return self.adopt(calls.raw("accept4", listener.fileno(), None, None, flags))

    def client_of(self, listener: Socket) -> Socket:
        sock = self.socket()
        sock.connect(listener.getsockname())
        return sock

    def pair(self, watched: bool = True) -> tuple[Socket, Socket]:
        """Two ends. Do not watch those that fill their buffers, whose sizes may differ."""
        with self.listener() as listener:
            a, b = self.client_of(listener), self.accept(listener)
        for sock in a, b:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if watched:
            self.watch(a=a, b=b)
        return a, b

    def meanwhile(self, call: Callable[..., object], *args: object) -> Callable[[], str]:
        """Starts a call in another thread. Returns what waits for its outcome."""
        future: Future[str] = Future()
        threading.Thread(target=lambda: future.set_result(outcome(call, *args)),
                         daemon=True).start()
        return future.result

    def blocked(self, label: str, call: Callable[[], object], waker: Callable[[], object]) -> None:
        """Makes a call that should block, and once it does, has another thread call `waker`."""
        caller, returned = threading.get_native_id(), threading.Event()

        def wake() -> str:
            while not returned.wait(0.002):
                if _sleeps_in_a_call(caller):
                    waker()
                    return "it blocked"
            return "it did not block"

        def both() -> tuple[str, str]:
            woken = self.meanwhile(wake)
            try:
                result = outcome(call)
            finally:
                returned.set()
            return result, woken()

        self.do(label, both)

    @contextlib.contextmanager
    def catching(self, number: int, restart: bool = False) -> Iterator[list[int]]:
        """Lists the signals of one kind as they come."""
        caught: list[int] = []
        before = signal.signal(number, lambda *_: caught.append(number))
        signal.siginterrupt(number, not restart)
        try:
            yield caught
        finally:
            signal.signal(number, before)

    def in_child(self, label: str, call: Callable[[], object]) -> None:
        def fork() -> bytes:
            reader, writer = os.pipe()
            if not (child := os.fork()):
                try:
                    signal.signal(signal.SIGALRM, signal.SIG_DFL)
                    signal.setitimer(signal.ITIMER_REAL, Trial.hang)
                    os.write(writer, outcome(call).encode())
                finally:
                    os._exit(0)
            os.close(writer)
            os.waitpid(child, 0)
            with open(reader, "rb") as answer:
                return answer.read()

        self.do(label, lambda: fork().decode())
