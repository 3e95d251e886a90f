# SPDX-License-Identifier: GPL-2.0
"""Measures LinOF beside the in-tree stack, on emulated cards."""
import argparse
import dataclasses
import json
import sys
from pathlib import Path

from lab.report import LabError

from . import chart, iwarp, measure, report, rows, scale, sdp, sharing

# The rows that share a lab, and what measures them in it.
LABS = [
    *(([row for row in rows.ROWS if row.card == card], measure.measure)
      for card in dict.fromkeys(row.card for row in rows.ROWS)),
    (sdp.ROWS, sdp.measure),
    (iwarp.ROWS, iwarp.measure),
    (scale.ROWS, scale.measure),
    (sharing.ROWS, sharing.measure),
]
ALL_ROWS = [row for offered, _ in LABS for row in offered]


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench", description=__doc__,
        epilog="The rows are " + ", ".join(row.name for row in ALL_ROWS) + ".")
    parser.add_argument("rows", nargs="*", metavar="ROW",
                        help="a row's name, or its beginning (default: all rows)")
    parser.add_argument("--rounds", type=int, default=3, help="(default: %(default)s)")
    parser.add_argument("--json", type=Path, default=Path("bench.json"), metavar="FILE",
                        help="where to write the results (default: %(default)s); "
                             "the chart goes beside it, as SVG")
    parser.add_argument("--profile", action="store_true",
                        help="also say in which functions the instructions are spent")
    parser.add_argument("--control", action="store_true",
                        help="put the in-tree stack on both sides, so that each ratio should be 1")
    arguments = parser.parse_args()
    if arguments.rounds < 2:
        parser.error("a spread needs at least 2 rounds")
    if arguments.json.is_dir() or not arguments.json.parent.is_dir():
        parser.error(f"cannot write {arguments.json}; name a file in a folder that exists")
    if arguments.json.suffix == ".svg":
        parser.error("the chart takes the name that ends in .svg; give --json another")
    return arguments


def main() -> None:
    arguments = _arguments()
    chosen = rows.select(arguments.rows, ALL_ROWS)
    if arguments.control:
        chosen = [row for row in chosen if not row.baseline]
    if not chosen:
        raise LabError("these rows need LinOF, and so have no control")
    settings = measure.Settings(arguments.rounds, arguments.profile, arguments.control)
    outcomes = []
    conditions: dict[str, object] = dataclasses.asdict(settings)
    for offered, run in LABS:
        if wanted := [row for row in offered if row in chosen]:
            more, noted = run(wanted, settings)
            outcomes += more
            conditions.update(noted)
    print(report.as_text(outcomes, conditions))
    arguments.json.write_text(json.dumps(report.as_json(outcomes, conditions), indent=1) + "\n")
    arguments.json.with_suffix(".svg").write_text(chart.draw(outcomes))


if __name__ == "__main__":
    try:
        main()
    except (LabError, OSError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
