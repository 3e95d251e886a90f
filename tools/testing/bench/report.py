# SPDX-License-Identifier: GPL-2.0
"""The results, as text and as JSON."""
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from .figures import INSTRUCTIONS, SECONDS, Figure, Goal, Outcome, Reading, figures

NOT_SILICON = "The card is emulated: no figure comes from silicon."

CARD_COLUMNS = {"send_doorbells": "send doorbells", "cq_doorbells": "CQ doorbells",
                "eq_doorbells": "EQ doorbells", "register_reads": "register reads",
                "interrupts": "interrupts", "commands": "commands"}


def show(figure: Figure, decimals: int | None = None) -> str:
    """The median and half the range. Smaller figures get more decimals."""
    if decimals is None:
        decimals = sum(abs(figure.median) < bound for bound in (100, 10, 1))
    if max(abs(figure.low), abs(figure.high)) < 0.005:
        return "0"
    return f"{figure.median:,.{decimals}f} ±{figure.spread:,.{decimals}f}"


def _table(lines: Sequence[Sequence[str]], left_columns: int) -> str:
    widths = [max(map(len, column)) for column in zip(*lines)]
    return "\n".join("  ".join(cell.ljust(width) if index < left_columns else cell.rjust(width)
                               for index, (cell, width) in enumerate(zip(line, widths))).rstrip()
                     for line in lines)


def _costs(outcomes: Sequence[Outcome]) -> str:
    lines = [["row", "per", "LinOF", outcomes[0].row.rival, "ratio", "wall-time ratio"]]
    for outcome in outcomes:
        lines.append([outcome.row.name, outcome.row.unit,
                      show(figures(outcome.linof)[INSTRUCTIONS]),
                      show(figures(outcome.intree)[INSTRUCTIONS]),
                      show(outcome.ratio(INSTRUCTIONS), 3), show(outcome.ratio(SECONDS), 2)])
    return _table(lines, 2)


def _accesses(outcomes: Sequence[Outcome]) -> str:
    lines = [["row", "stack", *CARD_COLUMNS.values()]]
    for outcome in outcomes:
        for name, stack, rounds in ((outcome.row.name, "LinOF", outcome.linof),
                                    ("", outcome.row.rival, outcome.intree)):
            lines.append([name, stack, *(show(figures(rounds)[key]) for key in CARD_COLUMNS)])
    return _table(lines, 2)


def verdict(goal: Goal) -> str:
    return ("met" if goal.met else "MISSED") + ("" if goal.clear else ", but not in every round")


def _goals(outcomes: Sequence[Outcome]) -> str:
    lines = [["row", "goal", "at most", "measured", "verdict"]]
    lines += [[outcome.row.name, goal.text, f"{goal.limit:g}", show(goal.figure, 3), verdict(goal)]
              for outcome in outcomes for goal in outcome.goals()]
    return _table(lines, 5)


def as_text(outcomes: Sequence[Outcome], conditions: Mapping[str, object]) -> str:
    met = [goal.met for outcome in outcomes for goal in outcome.goals()]
    rivals = dict.fromkeys(outcome.row.rival for outcome in outcomes)
    costs = [_costs([each for each in outcomes if each.row.rival == rival]) for rival in rivals]
    return "\n\n".join([
        "\n".join(f"{name.replace('_', ' ')}: {value}" for name, value in conditions.items()),
        "Guest instructions per unit (median ± half the range; ratios are LinOF over the other)",
        *costs, "Card accesses per unit", _accesses(outcomes), _goals(outcomes),
        f"{sum(met)} of {len(met)} goals met. {NOT_SILICON}"])


def _stack_json(rounds: Sequence[Reading]) -> dict[str, object]:
    """Wall time is left out: under emulation only its ratio means anything."""
    return {name: asdict(figure) for name, figure in figures(rounds).items() if name != SECONDS}


def as_json(outcomes: Sequence[Outcome], conditions: Mapping[str, object]) -> dict[str, object]:
    return {**conditions, "note": NOT_SILICON, "rows": [{
        "name": outcome.row.name, "unit": outcome.row.unit, "count": outcome.row.count,
        "command": outcome.row.command, "card": outcome.row.card, "rival": outcome.row.rival,
        "linof": _stack_json(outcome.linof),
        "baseline" if outcome.row.baseline else "intree": _stack_json(outcome.intree),
        "instruction_ratio": asdict(outcome.ratio(INSTRUCTIONS)),
        "wall_time_ratio": asdict(outcome.ratio(SECONDS)),
        "goals": [{**asdict(goal), "met": goal.met, "clear": goal.clear}
                  for goal in outcome.goals()],
    } for outcome in outcomes]}
