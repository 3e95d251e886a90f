# SPDX-License-Identifier: GPL-2.0
"""A fabric's nodes and cables, before anything runs. The emulator reads the file."""
import collections
import functools
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from . import build, fat_tree, root
from .cache import LAB
from .report import LabError, say
from .spec import NodeSpec

EXAMPLES = LAB.parent / "topologies"
MAX_BYTES = 32 << 20

SWITCH = "sw-1"  # no guest can have this name
SWITCH_PORTS = 24


class End(NamedTuple):
    node: str
    port: int

    def __str__(self) -> str:
        return f"{self.node}:{self.port}"


@dataclass
class Port:
    """One with a cable, or port 0 of a switch."""
    guid: int = 0
    lid: int = 0
    lmc: int = 0
    peer: End | None = None
    rate: str = ""


@dataclass
class Device:
    name: str
    kind: str  # adapter, switch or router
    guid: int = 0
    line: int = 0
    description: str = ""
    ports: dict[int, Port] = field(default_factory=dict)

    def __str__(self) -> str:
        return f'{self.name} "{printable(self.description)}"' if self.description else self.name

    def is_called(self, word: str) -> bool:
        """By its name, its GUID or a port's, its description, or that up to the first blank."""
        digits = word.lower().replace(":", "").removeprefix("0x")
        guids = {self.guid, *(port.guid for port in self.ports.values())} - {0}
        return (word.lower() == self.name.lower() or
                word in [self.description, *self.description.split()[:1]] or
                bool(re.fullmatch("[0-9a-f]{12,16}", digits)) and int(digits, 16) in guids)


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _end(word: str) -> End:
    node, _, port = word.partition(":")
    return End(node, int(port))


class Topology:
    def __init__(self, listing: str, source: str) -> None:
        """Takes what `ibemu --check` prints of the file `source`."""
        self.listing, self.source = listing, source
        self.devices: dict[str, Device] = {}
        self.remarks: list[str] = []
        for line in filter(None, listing.split("\n")):
            if not line.startswith("port "):
                kind, name, guid, number, description = line.split(" ", 4)
                device = Device(name, kind, int(guid, 16), int(number), description)
                self.devices[name] = device
                continue
            _, number, guid, lid, lmc, *cable = line.split()
            port = device.ports[int(number)] = Port(int(guid, 16), int(lid), int(lmc))
            if cable:
                port.peer, port.rate = _end(cable[0]), cable[1]
            if cable[2:]:
                self.remarks.append(f"{source}:{cable[3]}: the line of the cable's other end gives "
                                    f"a lower rate, so the link is {port.rate}")

    def __getitem__(self, end: End) -> Port:
        return self.devices[end.node].ports[end.port]

    def kind(self, end: End) -> str:
        return self.devices[end.node].kind

    def find(self, word: str) -> list[Device]:
        return [device for device in self.devices.values() if device.is_called(word)]

    def refusal(self, device: Device, cause: str) -> LabError:
        return LabError(f"{self.source}:{device.line}: {cause}")

    def _reach(self, start: End) -> list[End]:
        """Packets with a LID cross cables and switches, and nothing else."""
        found, waiting = {start: None}, collections.deque([start])
        while waiting:
            end = waiting.popleft()
            neighbours = [self[end].peer]
            if self.kind(end) == "switch":
                numbers = [0] if end.port else list(self.devices[end.node].ports)
                neighbours += [End(end.node, number) for number in numbers]
            for neighbour in neighbours:
                if neighbour and neighbour not in found:
                    found[neighbour] = None
                    waiting.append(neighbour)
        return list(found)

    @functools.cached_property
    def subnets(self) -> list[list[End]]:
        """The ports of each subnet. Subnets are in the order in which the file first names them."""
        subnets: list[list[End]] = []
        seen: set[End] = set()
        for device in self.devices.values():
            for number, port in device.ports.items():
                if port.peer and End(device.name, number) not in seen:
                    subnets.append(self._reach(End(device.name, number)))
                    seen.update(subnets[-1])
        return subnets

    @functools.cached_property
    def subnet_of(self) -> dict[End, int]:
        """Each port's index in `subnets`."""
        return {end: index for index, ends in enumerate(self.subnets) for end in ends}


def examples() -> list[str]:
    return sorted(path.stem for path in EXAMPLES.glob("*.topo"))


def read(source: str) -> bytes:
    """The text of a file, of a shipped example or of fat-tree:NODES. A pipe can be read once."""
    path = Path(source)
    if not path.exists() and source.startswith("fat-tree:"):
        return fat_tree.text(source.partition(":")[2]).encode()
    if not path.is_file() and source in examples():
        path = EXAMPLES / f"{source}.topo"
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise LabError(f"cannot read the topology {source}: {error.strerror}; give a file that "
                       f"ibnetdiscover wrote, or {', '.join(examples())} or fat-tree:NODES"
                       ) from None


def parse(text: bytes, source: str) -> Topology:
    done = subprocess.run(root.inside([build.emulator(), "--check", "/proc/self/fd/0"]),
                          input=text, capture_output=True)
    if done.returncode:
        raise LabError(source + done.stderr.decode().strip().removeprefix("/proc/self/fd/0"))
    topology = Topology(done.stdout.decode(errors="replace"), source)
    for remark in topology.remarks:
        say(remark)
    return topology


def one_switch(guests: Sequence[NodeSpec]) -> Topology:
    """The lab without a file: all ports of all cards on one switch."""
    topology = Topology("", "")
    switch = topology.devices[SWITCH] = Device(SWITCH, "switch", ports={0: Port()})
    for guest in guests:
        card = topology.devices[guest.name] = Device(guest.name, "adapter")
        for number in range(1, guest.ports + 1):
            free = len(switch.ports)
            card.ports[number] = Port(peer=End(SWITCH, free))
            switch.ports[free] = Port(peer=End(guest.name, number))
    return topology
