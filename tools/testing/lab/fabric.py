# SPDX-License-Identifier: GPL-2.0
"""The lab's side of the emulator's control socket."""
import contextlib
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import root
from .report import LabError
from .spec import NodeSpec
from .topology import SWITCH, SWITCH_PORTS, one_switch

SOCKET = "fabric.control"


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

    def _add_cards(self, nodes: Sequence[NodeSpec]) -> None:
        for node in nodes:
            self.ask(f"card {node.name} {node.card} {node.name}.card")

    def wire(self, nodes: Sequence[NodeSpec]) -> None:
        """Makes each node's card, and cables all of its ports to one switch."""
        self.ask(f"switch {SWITCH} {SWITCH_PORTS}")
        self._add_cards(nodes)
        for number, port in one_switch(nodes).devices[SWITCH].ports.items():
            if port.peer:
                self.ask(f"cable {port.peer} {SWITCH}:{number}")

    def wire_topology(self, nodes: Sequence[NodeSpec], file: Path, places: dict[str, str]) -> None:
        """Builds the fabric of a file, with each node's card in the place of one of its Cas."""
        self._add_cards(nodes)
        for name, place in places.items():
            self.ask(f"place {name} {place}")
        self.ask(f"topology {root.host_path(file)}")

    def link(self, end: str, state: str) -> None:
        """Plugs (up) or pulls (down) the cable at NODE:PORT, or all of NODE's."""
        cabled = [port for port in self.ports() if port.startswith(f"{end}:")]
        for port in cabled or [end if ":" in end else f"{end}:1"]:
            self.ask(f"link {port} {state}")

    def ports(self) -> dict[str, tuple[str, str]]:
        """The state and LID of each cabled port, by NAME:PORT."""
        return {port: (state, lid) for port, state, lid in map(str.split, self.ask("ports"))}

    def rates(self) -> dict[str, str]:
        """The width and speed of each cabled port's link, as in 4xQDR."""
        return {port: rate for port, _, rate in map(str.split, self.ask("cables"))}

    def is_active(self) -> bool:
        return self.ask("inactive") == ["0"]

    def usage(self) -> dict[str, int]:
        """What the emulator has cost so far."""
        return {key: int(count) for key, count in map(str.split, self.ask("usage"))}

    def stats(self, node: str) -> dict[str, int]:
        return {key: int(count) for key, count in map(str.split, self.ask(f"stats {node}"))}

    def start_capture(self, file: Path, subnet: str = "") -> None:
        """`subnet` is NODE:PORT, for the packets of that port's subnet alone."""
        request = f"capture-subnet {subnet}" if subnet else "capture"
        self.ask(f"{request} {root.host_path(file)}")

    @contextlib.contextmanager
    def capture(self, file: Path, subnet: str = "") -> Iterator[None]:
        """Its end ends all captures."""
        self.start_capture(file, subnet)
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
