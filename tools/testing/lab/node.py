# SPDX-License-Identifier: GPL-2.0
"""A running guest."""
import contextlib
import json
import re
import socket
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .report import LabError, tail
from .session import Session
from .spec import NodeSpec

TIMEOUT = 120.0

KERNEL_COMPLAINT = re.compile(
    r"^\[[ \d.]+\] .*?(WARNING:|\bBUG\b|Oops|UBSAN:|Kernel panic|general protection|DMA-API: .*: |"
    r"blocked for more than|detected stall|INFO: trying to|unregister_netdevice: waiting|"
    r"NETDEV WATCHDOG|nobody cared|page_pool_release_retry)", re.MULTILINE)

# kmemleak reports nothing younger than five seconds, and only what two scans agree on.
SCAN_FOR_LEAKS = """
    cd /sys/kernel/debug && sleep 5 && echo scan >kmemleak && echo scan >kmemleak && cat kmemleak
"""


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str


class Job:
    """A command that runs while its caller does something else. Leaving `with` kills it."""

    def __init__(self, node: "Node", command: str, stdin: bytes) -> None:
        self._what = f"on {node.name}, {command.strip()!r}"
        self._session = node.session(command, [stdin])

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def kill(self) -> None:
        self._session.close()

    def wait(self, check: bool = True, timeout: float = TIMEOUT) -> Result:
        stdout, stderr = bytearray(), bytearray()
        with self:
            try:
                status = self._session.wait(stdout.extend, stderr.extend, timeout)
            except TimeoutError:
                status = None
        out, err = stdout.decode(errors="replace"), stderr.decode(errors="replace")
        if status is None:
            raise LabError(f"{self._what} took more than {timeout:g} s:\n{tail(out + err)}")
        if check and status:
            raise LabError(f"{self._what} exited with {status}:\n{tail(out + err)}")
        return Result(status, out, err)


class Node:
    def __init__(self, spec: NodeSpec, number: int, folder: Path) -> None:
        self.spec, self.name, self.number = spec, spec.name, number
        self.ip = f"192.0.2.{number}"
        self.eth_ip = f"198.51.100.{number}"
        self._exec_socket = folder / f"{self.name}.exec"
        # While this file exists the machine is off; see supervisor.py.
        self.power_switch = folder / f"{self.name}.off"
        self.tally_file = folder / f"{self.name}.tally"
        self._folder = folder
        self._console_seen = 0

    def answers(self) -> bool:
        with socket.socket(socket.AF_UNIX) as link:
            return not link.connect_ex(str(self._exec_socket))

    def session(self, command: str, stdin: Iterable[bytes], on_tty: bool = False) -> Session:
        return Session(self._exec_socket, command.encode(errors="surrogateescape"), stdin, on_tty)

    def start(self, command: str, stdin: bytes = b"") -> Job:
        return Job(self, command, stdin)

    def run(self, command: str, stdin: bytes = b"", check: bool = True,
            timeout: float = TIMEOUT) -> Result:
        """Runs `sh -c command` as root. With `check`, a failure raises LabError."""
        return self.start(command, stdin).wait(check, timeout)

    def out(self, command: str, timeout: float = TIMEOUT) -> str:
        """The stripped output of a command that must succeed."""
        return self.run(command, timeout=timeout).stdout.strip()

    def until(self, condition: str, timeout: float = 60) -> None:
        """Waits for a shell command to succeed."""
        self.run(f"until {{ {condition}\n}} >/dev/null 2>&1; do sleep 0.1; done", timeout=timeout)

    def port_guids(self) -> list[str]:
        """Each port's GUID, written as 0002:c903:0000:0001."""
        gids = self.out("cat /sys/class/infiniband/*/ports/*/gids/0").split()
        return [gid[-19:] for gid in gids]

    def console(self) -> str:
        path = self._folder / f"{self.name}.console"
        return path.read_text(errors="replace") if path.exists() else ""

    def new_warning(self) -> str:
        """The console from the first kernel complaint that no earlier call returned, or ""."""
        text = self.console()
        match = KERNEL_COMPLAINT.search(text, self._console_seen)
        self._console_seen = text.rfind("\n") + 1
        return "\n".join(text[match.start():].splitlines()[:100]) if match else ""

    def mark_log(self) -> Callable[[], str]:
        """Returns a function that gives what the kernel has logged from now on."""
        mark = f"iblab: mark at {time.monotonic()}"
        self.run(f"echo '<7>{mark}' >/dev/kmsg")
        return lambda: self.out("dmesg").rpartition(mark)[2]

    def leaks(self) -> str:
        """What kmemleak finds. Needs the debug kernel."""
        return self.out(SCAN_FOR_LEAKS, timeout=600)

    def qmp(self, command: str, **arguments: object) -> Any:
        with contextlib.closing(socket.socket(socket.AF_UNIX)) as link:
            link.connect(str(self._folder / f"{self.name}.qmp"))
            with link.makefile("r") as lines:
                for name, given in ("qmp_capabilities", {}), (command, arguments):
                    link.sendall(json.dumps({"execute": name, "arguments": given}).encode())
                    reply = next(message for message in map(json.loads, lines)
                                 if "return" in message or "error" in message)
        if "error" in reply:
            raise LabError(f"QEMU refused {command}: {reply['error']['desc']}")
        return reply["return"]

    def instructions(self) -> int:
        """How many instructions a counted node has executed."""
        return int(self.qmp("query-replay")["icount"])
