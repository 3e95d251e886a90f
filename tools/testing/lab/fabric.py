# SPDX-License-Identifier: GPL-2.0
"""The lab's side of the emulator's control socket."""
import contextlib
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import root
from .report import LabError
from .spec import NodeSpec

SOCKET = "fabric.control"
SWITCH = "sw-1"  # no node can have this name
SWITCH_PORTS = 24


class Fabric:
    def __init__(self, folder: Path) -> None:
        self.socket = folder / SOCKET
        self._violations_seen = 0

    def ask(self, request: str) -> list[str]:
        """Sends one request of docs/emulator.md, and returns the lines of its answer."""
        if "\n" in request or "\r" in request:
            raise LabError(f"the emulator takes no line break, as in {request!r}")
        with contextlib.closing(socket.socket(socket.AF_UNIX)) as link:
            if link.connect_ex(str(self.socket)):
                raise LabError("the emulator is not running; it needs a node with a card")
            link.sendall(request.encode(errors="surrogateescape") + b"\n")
            answer: list[str] = []
            with link.makefile("r", errors="replace") as lines:
                for line in map(str.rstrip, lines):
                    if line == "ok":
                        return answer
                    if line.startswith("error "):
                        raise LabError(line.removeprefix("error "))
                    answer.append(line)
        raise LabError(f"the emulator ended while it answered {request!r}")

    def answers(self) -> bool:
        with socket.socket(socket.AF_UNIX) as link:
            return not link.connect_ex(str(self.socket))

    def wire(self, nodes: Sequence[NodeSpec]) -> None:
        """Makes each node's card, and cables all of its ports to one switch."""
        self.ask(f"switch {SWITCH} {SWITCH_PORTS}")
        switch_ports = iter(range(1, SWITCH_PORTS + 1))
        for node in nodes:
            self.ask(f"card {node.name} {node.card} {node.name}.card")
            for port in range(1, node.ports + 1):
                self.ask(f"cable {node.name}:{port} {SWITCH}:{next(switch_ports)}")

    def link(self, end: str, state: str) -> None:
        """Plugs (up) or pulls (down) the cable at NODE:PORT, or all of NODE's."""
        cabled = [port for port in self.ports() if port.startswith(f"{end}:")]
        for port in cabled or [end if ":" in end else f"{end}:1"]:
            self.ask(f"link {port} {state}")

    def ports(self) -> dict[str, tuple[str, str]]:
        """The state and LID of each cabled port, by NAME:PORT."""
        return {port: (state, lid) for port, state, lid in map(str.split, self.ask("ports"))}

    def stats(self, node: str) -> dict[str, int]:
        return {key: int(count) for key, count in map(str.split, self.ask(f"stats {node}"))}

    def start_capture(self, file: Path) -> None:
        self.ask(f"capture {root.host_path(file)}")

    @contextlib.contextmanager
    def capture(self, file: Path) -> Iterator[None]:
        self.start_capture(file)
        try:
            yield
        finally:
            self.ask("capture stop")

    @contextlib.contextmanager
    def trace(self, node: str, file: Path) -> Iterator[None]:
        """Records a card's firmware commands, one JSON object a line."""
        self.ask(f"trace {node} {root.host_path(file)}")
        try:
            yield
        finally:
            self.ask(f"trace {node} stop")

    def new_violations(self) -> list[str]:
        """The model's complaints that no earlier call returned."""
        new = self.ask("violations")[self._violations_seen:]
        self._violations_seen += len(new)
        return new
