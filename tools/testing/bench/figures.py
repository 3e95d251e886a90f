# SPDX-License-Identifier: GPL-2.0
"""The arithmetic: from readings to costs per unit, and from those to verdicts."""
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from . import tally
from .rows import INSTRUCTIONS, Row

# Seconds, guest instructions and the card's counters, by name.
Reading = Mapping[str, float]

SECONDS = "seconds"
BACKGROUND = "background_instructions"


def difference(after: Reading, before: Reading) -> dict[str, float]:
    return {name: after[name] - before.get(name, 0) for name in after}


def per_unit(long: Reading, short: Reading, units: float, idle_rate: float) -> dict[str, float]:
    """What one unit costs, from two runs of which the long one did `units` more.

    The difference leaves out whatever a run costs once, such as starting the program. What the
    guest would have executed anyway, at `idle_rate` instructions a second, is set apart.
    """
    extra = difference(long, short)
    extra[BACKGROUND] = idle_rate * max(extra[SECONDS], 0)
    extra[INSTRUCTIONS] = extra.get(INSTRUCTIONS, 0) - extra[BACKGROUND]
    return {name: amount / units for name, amount in extra.items()}


@dataclass(frozen=True)
class Figure:
    median: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Iterable[float]) -> "Figure":
        ordered = sorted(values)
        return cls(statistics.median(ordered), ordered[0], ordered[-1])

    @property
    def spread(self) -> float:
        """Half of the range."""
        return (self.high - self.low) / 2


def figures(rounds: Sequence[Reading]) -> dict[str, Figure]:
    return {name: Figure.of(costs[name] for costs in rounds) for name in rounds[0]
            if not name.startswith(tally.PREFIX)}


def profile(rounds: Sequence[Reading]) -> dict[str, float]:
    """The mean cost of a unit in each function, the dearest first. Empty without a tally."""
    means = {name: statistics.fmean(costs.get(name, 0) for costs in rounds)
             for name in rounds[-1] if name.startswith(tally.PREFIX)}
    return dict(sorted(means.items(), key=lambda item: -item[1]))


@dataclass(frozen=True)
class Goal:
    text: str
    figure: Figure
    limit: float

    @property
    def met(self) -> bool:
        return self.figure.median <= self.limit

    @property
    def clear(self) -> bool:
        """Whether all rounds fell on the same side of the limit."""
        return self.figure.high <= self.limit or self.figure.low > self.limit


@dataclass(frozen=True)
class Outcome:
    """A row's costs per unit, round by round. With a baseline, `intree` holds the baseline's."""

    row: Row
    linof: Sequence[Reading]
    intree: Sequence[Reading]

    def ratio(self, name: str) -> Figure:
        """LinOF over in-tree, within each round, so that a slow spell of the host cancels out."""
        return Figure.of(ours[name] / theirs[name]
                         for ours, theirs in zip(self.linof, self.intree, strict=True))

    def goals(self) -> list[Goal]:
        goals = []
        if (limit := self.row.goal) is not None:
            goals.append(Goal(f"guest instructions, LinOF over {self.row.rival}",
                              self.ratio(INSTRUCTIONS), limit))
        if wanted := self.row.doorbells:
            rung = Figure.of(costs["send_doorbells"] /
                             (costs["packets_sent"] if wanted.per == "packet" else 1)
                             for costs in self.linof)
            goals.append(Goal(f"send doorbells per {wanted.per}", rung, wanted.limit))
        return goals
