# SPDX-License-Identifier: GPL-2.0
"""Measures LinOF beside the in-tree stack, on emulated cards."""
import argparse
import json
import sys
from pathlib import Path

from lab.report import LabError

from . import iwarp, measure, report, rows

ALL_ROWS = [*rows.ROWS, *iwarp.ROWS]


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench", description=__doc__,
        epilog="The rows are " + ", ".join(row.name for row in ALL_ROWS) + ".")
    parser.add_argument("rows", nargs="*", metavar="ROW",
                        help="a row's name, or its beginning (default: all rows)")
    parser.add_argument("--rounds", type=int, default=3, help="(default: %(default)s)")
    parser.add_argument("--json", type=Path, default=Path("bench.json"), metavar="FILE",
                        help="where to write the results (default: %(default)s)")
    arguments = parser.parse_args()
    if arguments.rounds < 2:
        parser.error("a spread needs at least 2 rounds")
    if arguments.json.is_dir() or not arguments.json.parent.is_dir():
        parser.error(f"cannot write {arguments.json}; name a file in a folder that exists")
    return arguments


def main() -> None:
    arguments = _arguments()
    chosen = rows.select(arguments.rows, ALL_ROWS)
    of_iwarp = [row for row in chosen if row in iwarp.ROWS]
    chosen = [row for row in chosen if row not in of_iwarp]
    outcomes = []
    conditions: dict[str, object] = {"rounds": arguments.rounds}
    for card in dict.fromkeys(row.card for row in chosen):
        on_card = [row for row in chosen if row.card == card]
        with measure.running(on_card) as bench:
            outcomes += [bench.measure(row, arguments.rounds) for row in on_card]
            conditions.update(bench.conditions())
    if of_iwarp:
        with iwarp.running() as bench:
            outcomes += [bench.measure(row, arguments.rounds) for row in of_iwarp]
            conditions["kernel"] = bench.conditions()["kernel"]
    print(report.as_text(outcomes, conditions))
    arguments.json.write_text(json.dumps(report.as_json(outcomes, conditions), indent=1) + "\n")


if __name__ == "__main__":
    try:
        main()
    except (LabError, OSError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
