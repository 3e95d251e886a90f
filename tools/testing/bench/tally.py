# SPDX-License-Identifier: GPL-2.0
"""What plugin/tally.c has counted in a guest, by the function that it was counted in."""
import bisect
import mmap
from collections import Counter

from lab.node import Node

HEADER_WORDS, BLOCK_WORDS = 2, 3
KERNEL_SPACE = 1 << 63

# The names in a reading that say where a cost arose: "in MODULE FUNCTION".
PREFIX = "in "
USER = f"{PREFIX}user -"

# Either stack's own modules. All else, ib_core and rdma_cm too, is the kernel's.
STACK = {"ib_al", "ib_sa", "ib_cm", "ib_fmr_pool", "ib_mlx_common", "ib_mlx4", "ib_mthca",
         "ib_ipoib", "ib_srp", "ib_sdp", "rdmap", "mlx4_core", "mlx4_ib", "siw"}
PARTS = ("stack", "kernel", "load")


def part_of(name: str) -> str:
    module = name.split()[1]
    if module == "user" or module.endswith("_probe"):
        return "load"
    return "stack" if module in STACK else "kernel"


class Symbols:
    def __init__(self, kallsyms: str) -> None:
        found = sorted((int(address, 16), f"{PREFIX}{(module or ['vmlinux'])[0].strip('[]')} "
                        + name.partition(".")[0])
                       for address, _, name, *module in map(str.split, kallsyms.splitlines()))
        self._starts, self._names = zip(*found)

    def name(self, address: int) -> str:
        if address < KERNEL_SPACE:
            return USER
        return str(self._names[bisect.bisect(self._starts, address) - 1])


class Tally:
    """Make it once the node has loaded its modules."""

    def __init__(self, node: Node) -> None:
        self._symbols = Symbols(node.out("grep -i ' [tw] ' /proc/kallsyms | grep -v __pfx_", 600))
        with node.tally_file.open("r+b") as file:
            self._words = memoryview(mmap.mmap(file.fileno(), 0)).cast("Q")
        self._words[0] = 1
        self._names: list[str] = []

    def read(self) -> dict[str, float]:
        # The newest block may lack its address yet.
        blocks = self._words[HEADER_WORDS:][:(self._words[1] - 1) * BLOCK_WORDS]
        self._names += map(self._symbols.name, blocks[len(self._names) * BLOCK_WORDS::BLOCK_WORDS])
        totals: Counter[str] = Counter()
        for name, tally in zip(self._names, blocks[2::BLOCK_WORDS]):
            if tally:
                totals[name] += tally
        return dict(totals)
