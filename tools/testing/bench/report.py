# SPDX-License-Identifier: GPL-2.0
"""The results, as text and as JSON."""
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from . import tally
from .figures import SECONDS, Figure, Goal, Outcome, Reading, figures, profile
from .rows import INSTRUCTIONS, KIB, MILLISECONDS, MOVES

NOT_SILICON = "The card is emulated: no figure comes from silicon."

TITLES = {INSTRUCTIONS: "Guest instructions", MOVES: "Cache lines taken from the other processor",
          KIB: "KiB of kernel memory", MILLISECONDS: "Milliseconds of the guest's clock"}
DEAREST = 12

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
    quantity = outcomes[0].row.quantity
    timed = quantity == INSTRUCTIONS
    lines = [["row", "per", "LinOF", outcomes[0].row.rival, "ratio", "wall-time ratio" * timed]]
    for outcome in outcomes:
        lines.append([outcome.row.name, outcome.row.unit,
                      show(figures(outcome.linof)[quantity]),
                      show(figures(outcome.intree)[quantity]), show(outcome.ratio(quantity), 3),
                      show(outcome.ratio(SECONDS), 2) if timed else ""])
    return f"{TITLES[quantity]} per unit\n\n{_table(lines, 2)}"


def parts(rounds: Sequence[Reading]) -> dict[str, float]:
    costs = profile(rounds)
    return {part: sum(cost for name, cost in costs.items() if tally.part_of(name) == part)
            for part in tally.PARTS}


def _profile(outcome: Outcome) -> str:
    """The shares, and the dearest functions within the stack and outside it."""
    def amount(cost: float) -> str:
        return f"{cost:,.{0 if outcome.row.quantity == INSTRUCTIONS else 2}f}"

    def column(title: str, rounds: Sequence[Reading]) -> list[tuple[str, str]]:
        cells = [(title, ""), *((part, amount(cost)) for part, cost in parts(rounds).items())]
        for inside in True, False:
            dearest = [(name.removeprefix(tally.PREFIX), amount(cost))
                       for name, cost in profile(rounds).items()
                       if (tally.part_of(name) == "stack") == inside]
            cells += [("", ""), *(dearest + [("", "")] * DEAREST)[:DEAREST]]
        return cells

    row = outcome.row
    sides = zip(column("LinOF", outcome.linof), column(row.rival, outcome.intree))
    return (f"{row.name}: {TITLES[row.quantity].lower()} per {row.unit}, by where they arose\n\n" +
            _table([[*ours, *theirs] for ours, theirs in sides], 1))


def _accesses(outcomes: Sequence[Outcome]) -> str:
    lines = [["row", "stack", *CARD_COLUMNS.values()]]
    for outcome in outcomes:
        for name, stack, rounds in ((outcome.row.name, "LinOF", outcome.linof),
                                    ("", outcome.row.rival, outcome.intree)):
            lines.append([name, stack, *(show(figures(rounds)[key]) for key in CARD_COLUMNS)])
    return f"Card accesses per unit\n\n{_table(lines, 2)}"


def verdict(goal: Goal) -> str:
    return ("met" if goal.met else "MISSED") + ("" if goal.clear else ", but not in every round")


def _goals(outcomes: Sequence[Outcome]) -> str:
    lines = [["row", "goal", "at most", "measured", "verdict"]]
    lines += [[each.row.name, goal.text, f"{goal.limit:.3g}", show(goal.figure, 3), verdict(goal)]
              for each in outcomes for goal in each.goals()]
    return _table(lines, 5)


def as_text(outcomes: Sequence[Outcome], conditions: Mapping[str, object]) -> str:
    met = [goal.met for outcome in outcomes for goal in outcome.goals()]
    counted = [outcome for outcome in outcomes if outcome.row.quantity == INSTRUCTIONS]
    tables: dict[tuple[str, str], list[Outcome]] = {}
    for outcome in outcomes:
        tables.setdefault((outcome.row.quantity, outcome.row.rival), []).append(outcome)
    return "\n\n".join([
        "\n".join(f"{name.replace('_', ' ')}: {value}" for name, value in conditions.items()),
        *(_profile(outcome) for outcome in outcomes if profile(outcome.linof)),
        "Figures are the median ± half the range. Ratios are LinOF over the other.",
        *map(_costs, tables.values()),
        *([_accesses(counted)] if counted else []),
        *([_goals(outcomes), f"{sum(met)} of {len(met)} goals met."] if met else []), NOT_SILICON])


def _stack_json(rounds: Sequence[Reading]) -> dict[str, object]:
    """Wall time is left out: under emulation only its ratio means anything."""
    costs = {name: asdict(figure) for name, figure in figures(rounds).items() if name != SECONDS}
    return {**costs, **({"profile": profile(rounds)} if profile(rounds) else {})}


def _ratios_json(outcome: Outcome) -> dict[str, object]:
    if outcome.row.quantity != INSTRUCTIONS:
        return {"ratio": asdict(outcome.ratio(outcome.row.quantity))}
    return {"instruction_ratio": asdict(outcome.ratio(INSTRUCTIONS)),
            "wall_time_ratio": asdict(outcome.ratio(SECONDS))}


def as_json(outcomes: Sequence[Outcome], conditions: Mapping[str, object]) -> dict[str, object]:
    return {**conditions, "note": NOT_SILICON, "rows": [{
        "name": outcome.row.name, "unit": outcome.row.unit, "count": outcome.row.count,
        "command": outcome.row.command, "card": outcome.row.card, "rival": outcome.row.rival,
        "linof": _stack_json(outcome.linof),
        "baseline" if outcome.row.baseline else "intree": _stack_json(outcome.intree),
        **_ratios_json(outcome),
        "goals": [{**asdict(goal), "met": goal.met, "clear": goal.clear}
                  for goal in outcome.goals()],
    } for outcome in outcomes]}
