# SPDX-License-Identifier: GPL-2.0
"""Writes a fat tree of two levels and any size, in ibnetdiscover's format."""
import math
from dataclasses import dataclass, field

from .report import LabError

SWITCH_PORTS = 64
HALF = SWITCH_PORTS // 2
MOST_NODES = SWITCH_PORTS * HALF
GUIDS = 6 << 56  # locally assigned, and fit for the service ID that ib_srpt makes of one


@dataclass
class _Node:
    keyword: str
    guid: int
    description: str
    cables: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f'"{"H" if self.keyword == "Ca" else "S"}-{self.guid:016x}"'

    def record(self) -> str:
        ports = 1 if self.keyword == "Ca" else SWITCH_PORTS
        return (f'vendid=0x20000\n{self.keyword}\t{ports} {self.name}\t# "{self.description}"\n' +
                "".join(self.cables))


def _row(keyword: str, level: int, title: str, count: int) -> list[_Node]:
    return [_Node(keyword, GUIDS | level << 24 | number << 8, f"{title}{number}")
            for number in range(1, count + 1)]


def _join(one: _Node, other: _Node) -> None:
    ends = [(node, len(node.cables) + 1) for node in (one, other)]
    for (node, port), (peer, peer_port) in ends, ends[::-1]:
        node.cables.append(f"[{port}]\t{peer.name}[{peer_port}]\t# 4xQDR\n")


def text(size: str) -> str:
    """Each leaf has 32 end nodes, and about as many cables to the spines."""
    if not (size.isascii() and size.isdigit() and len(size) < 9 and 1 <= int(size) <= MOST_NODES):
        raise LabError(f"a fat tree has 1 to {MOST_NODES} end nodes, as in fat-tree:100")
    hosts = _row("Ca", 1, "node", int(size))
    leaves = _row("Switch", 2, "leaf", math.ceil(len(hosts) / HALF))
    spines = _row("Switch", 3, "spine", math.ceil(len(leaves) / 2))
    # Neighbours in the file go to different leaves, so that guests talk through a spine.
    for index, host in enumerate(hosts):
        _join(host, leaves[index % len(leaves)])
    for leaf in leaves:
        for spine in spines * (HALF // len(spines)):
            _join(leaf, spine)
    return "\n".join(node.record() for node in [*spines, *leaves, *hosts])
