# SPDX-License-Identifier: GPL-2.0
"""Fuzzes each target in turn, and prints its figures."""
import argparse
import sys
from pathlib import Path

from lab.cache import TREE
from lab.cli import guarded
from lab.report import LabError, say

from . import targets


def fuzz(name: str, seconds: int) -> None:
    folder = TREE / "fuzzing" / name
    executions, used = 0, 0.0
    # libFuzzer's limit is of wall time, of which a busy machine gives it only a part.
    while used < seconds:
        wall = max(round(seconds - used), seconds // 10, 1)
        run = targets.run(name, folder, f"-max_total_time={wall}")
        executions += run.executions
        used += run.processor_seconds
    print(f"{name}: {executions:,} executions in {used:.0f} s of processor time; "
          f"see {folder}/lines")
    for file, (reached, lines) in targets.coverage(name, folder).items():
        print(f"  {Path(file).name:20}{reached:5} of {lines:4} lines{reached / lines:8.1%}",
              flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="make fuzz", description=__doc__)
    parser.add_argument("--seconds", type=int, default=600,
                        help="of processor time, for each target (600)")
    parser.add_argument("names", nargs="*", metavar="TARGET", help=", ".join(targets.NAMES))
    args = parser.parse_args()
    if unknown := set(args.names) - set(targets.NAMES):
        parser.error(f"there is no target {min(unknown)}; there are {', '.join(targets.NAMES)}")
    if args.seconds < 1:
        parser.error("--seconds must be at least 1")
    targets.build()
    failed = 0
    for name in args.names or targets.NAMES:
        try:
            fuzz(name, args.seconds)
        except LabError as error:
            say(str(error))
            failed = 1
    return failed


sys.exit(guarded(main))
