# SPDX-License-Identifier: GPL-2.0
"""How many cache lines pass between two processors, each of which runs the same load."""
import time
from collections.abc import Sequence

from lab.node import Node
from lab.spec import Options

from . import measure as common
from .figures import SECONDS, Reading
from .rows import DISK, MOVES, POSTS, Row


def _on_both(name: str, unit: str, count: int, command: str) -> Row:
    half = command.replace("{count}", "$(({count} / 2))")
    return Row(f"sharing-{name}", unit, count, f"taskset -c 0 sh -c '{half}' & "
               f"taskset -c 1 sh -c '{half}' && wait $!", limit=None, quantity=MOVES)


ROWS = [
    _on_both("verbs", "message", 16384, POSTS),
    _on_both("srp", "I/O", 4096, f"diskload {DISK} randread 4 16 {{count}}"),
    _on_both("ipoib", "packet", 8192, "netload packets {other} {count}"),
]


class SharingBench(common.Bench):
    """Its nodes have two processors, so their instructions are not counted."""

    @staticmethod
    def options(settings: common.Settings) -> Options:
        return Options(tallied=common.MEASURED)

    def _read(self, node: Node) -> Reading:
        moves = self._tally(node)
        return {SECONDS: time.monotonic(), MOVES: sum(moves.values()), **moves,
                **self.lab.fabric.stats(node.name)}

    def _executed_in(self, node: Node, seconds: float) -> int:
        return 0


def measure(rows: Sequence[Row], settings: common.Settings) -> common.Results:
    with common.running(rows, settings, kind=SharingBench) as bench:
        return [bench.measure(row) for row in rows], bench.conditions()
