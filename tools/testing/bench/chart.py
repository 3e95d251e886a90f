# SPDX-License-Identifier: GPL-2.0
"""The ratios that have a goal, as bars in SVG."""
from collections.abc import Sequence
from html import escape

from .figures import Outcome
from .rows import INSTRUCTIONS

LABEL, SCALE, LINE, TOP, LONGEST = 370, 220, 20, 58, 2.25
WIDTH = LABEL + SCALE * LONGEST + 50
MET, MISSED = "#2b7bba", "#d9822b"


def _x(ratio: float) -> float:
    return round(LABEL + SCALE * max(0, min(ratio, LONGEST)), 1)


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, width: int = 1) -> str:
    return f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{colour}" stroke-width="{width}"/>'


def _bar(outcome: Outcome, y: float) -> list[str]:
    goal, row = outcome.goals()[0], outcome.row
    return [_text(LABEL - 8, y + 4, f"{row.name}, over {row.rival}", "end"),
            _line(LABEL, y, _x(goal.figure.median), y, MET if goal.met else MISSED, 12),
            _line(_x(goal.figure.low), y, _x(goal.figure.high), y, "black"),
            _line(_x(goal.limit), y - 8, _x(goal.limit), y + 8, "black", 2),
            _text(WIDTH - 8, y + 4, f"{goal.figure.median:.2f}", "end")]


def draw(outcomes: Sequence[Outcome]) -> str:
    shown = [each for each in outcomes
             if each.row.quantity == INSTRUCTIONS and each.row.goal is not None]
    height = TOP + LINE * len(shown)
    shapes = ['<rect width="100%" height="100%" fill="white"/>',
              _text(8, 16, "Guest instructions, LinOF over the other, on emulated cards. "
                           "Tick: the goal. Line: the range. Blue: met. Orange: missed.")]
    for ratio in 0, 0.5, 1, 1.5, 2:
        shapes += [_line(_x(ratio), TOP - 14, _x(ratio), height, "#ccc"),
                   _text(_x(ratio), TOP - 18, str(ratio), "middle")]
    for index, outcome in enumerate(shown):
        shapes += _bar(outcome, TOP + LINE * index)
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH:g}" '
                      f'height="{height}" font-family="sans-serif" font-size="12">',
                      *shapes, "</svg>\n"])
