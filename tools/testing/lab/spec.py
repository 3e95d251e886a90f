# SPDX-License-Identifier: GPL-2.0
"""What a user asks of a lab."""
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from . import kernels
from .layers import Machine
from .report import LabError

# The name that either stack gives to each card.
DEVICES = {"connectx": "mlx4_0", "connectx3": "mlx4_0", "infinihost": "mthca0",
           "infinihost3-ex-mem": "mthca0", "infinihost3-ex": "mthca0", "infinihost3-lx": "mthca0"}
# Its second port claims to be Ethernet, so only Linux's driver takes it.
ETHERNET_CARD = "connectx3-eth"
CARDS = [*DEVICES, ETHERNET_CARD, "none"]
STACKS = ["linof", "intree"]
MAX_NODES = 8


@dataclass(frozen=True)
class NodeSpec:
    name: str
    card: str
    stack: str
    kernel: str

    @property
    def has_card(self) -> bool:
        return self.card != "none"

    @property
    def device(self) -> str:
        return DEVICES["connectx3" if self.card == ETHERNET_CARD else self.card]

    @property
    def ports(self) -> int:
        return 1 if self.card in ("infinihost3-lx", ETHERNET_CARD) else 2


@dataclass(frozen=True)
class Options:
    kernel: str = kernels.DEFAULT
    append: str = ""               # more words for the kernels' command lines
    bare: bool = False             # load no RDMA module, and start no subnet manager
    dkms: bool = False             # install LinOF with dkms instead of building it incrementally
    deb: bool = False              # install LinOF from the packages that `make deb` builds
    counted: tuple[str, ...] = ()  # nodes with one processor, whose instructions are counted
    tallied: tuple[str, ...] = ()  # nodes that run plugin/tally.c: see qemu.py
    memory_mib: int = 1024
    topology: str = ""             # a file that ibnetdiscover wrote, or an example's name
    places: tuple[str, ...] = ()   # NODE=WHERE, for the Ca of the topology that a node replaces
    packages: tuple[str, ...] = ()  # more Debian packages, or .deb files, for the guests
    share: str = ""                # a folder of the host, which guests read and write as /share
    iommu: bool = False            # the cards reach only what their drivers map
    high_bars: bool = False        # all of the cards' BARs lie above 4 GiB
    # By node: what it boots, in place of its stack's disks.
    machines: Mapping[str, Machine] = field(default_factory=dict)


def _choice(what: str, value: str, known: Sequence[str]) -> str:
    if value.lower() not in known:
        raise LabError(f"there is no {what} {value!r}; choose from {', '.join(known)}")
    return value.lower()


def _parse_node(word: str, kernel: str) -> NodeSpec:
    match = re.fullmatch(r"([^=]*)=([^:]*):([^:]*)(?::([^:]*))?", word)
    if not match:
        raise LabError(f"cannot read the node {word!r}; write NAME=CARD:STACK, "
                       "as in a=connectx:linof")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]{0,14}", match[1]):
        raise LabError(f"{match[1]!r} cannot name a node; use up to 15 letters and digits, "
                       "starting with a letter")
    return NodeSpec(match[1], _choice("card", match[2], CARDS), _choice("stack", match[3], STACKS),
                    _choice("kernel", match[4] or kernel, kernels.NAMES))


def parse_nodes(words: Sequence[str], options: Options) -> list[NodeSpec]:
    if not 1 <= len(words) <= MAX_NODES:
        raise LabError(f"a lab has 1 to {MAX_NODES} nodes, not {len(words)}")
    nodes = [_parse_node(word, options.kernel) for word in words]
    names = [node.name for node in nodes]
    for name in names:
        if names.count(name) > 1:
            raise LabError(f"two nodes are named {name}; give each its own name")
    for name in options.counted:
        if name not in names:
            raise LabError(f"cannot count {name!r}: the nodes are {', '.join(names)}")
    if options.share and not Path(options.share).is_dir():
        raise LabError(f"cannot share {options.share}: there is no such folder")
    return nodes
