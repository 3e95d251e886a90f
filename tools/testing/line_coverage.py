# SPDX-License-Identifier: GPL-2.0
"""Runs the tests that use the debug kernel, and prints the modules' line coverage.

Any arguments are pytest's, and choose among those tests.
"""
import json
import os
import shutil
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from lab import build, gcov, kernels, root
from lab.cache import CHECKOUT
from lab.cli import guarded
from lab.report import LabError, step

TESTING = CHECKOUT / "tools/testing"
UNREACHED = gcov.COUNTS / "unreached"
HEADERS = "include/"

# Each line of code, by file and number, and whether it ran.
Lines = dict[Path, dict[int, bool]]

# Each archive links its counts to their notes in /build. Notes without counts give all lines,
# also those of a module that no guest loaded.
READ = """set -e
    read_lines() { gcov --json-format --stdout "$@" >>"$0/lines.json"; }
    (cd /build && read_lines "$@")
    for archive in "$0"/*.tar; do
        cd "$(mktemp -d)" && tar -xf "$archive"
        counts=$(find . -name '*.gcda')
        [ -z "$counts" ] || read_lines $counts
    done
"""


class DebugTests:
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if (mark := item.get_closest_marker("lab"))
                    and ":linof:debug" in mark.args[0]]


def read_lines(objects: list[str]) -> Lines:
    step("reading the counts", root.inside([*build.AT_BUILD, built(), "sh", "-c", READ, gcov.COUNTS,
                                            *objects]))
    lines: Lines = defaultdict(dict)
    with (gcov.COUNTS / "lines.json").open() as reports:
        for file in (file for report in reports for file in json.loads(report)["files"]):
            path = Path(os.path.normpath(file["file"]))
            if path.is_relative_to("/build") and not path.stem.endswith("_kunit"):
                ran = lines[path.relative_to("/build")]
                for line in file["lines"]:
                    ran[line["line_number"]] = ran.get(line["line_number"]) or line["count"] > 0
    return lines


def built() -> Path:
    return build.module_folder(kernels.get("debug"))


def print_row(name: str, lines: Lines, files: list[Path]) -> None:
    ran = [reached for file in files for reached in lines[file].values()]
    print(f"{name:16}{sum(ran):7,} of {len(ran):6,} lines{sum(ran) / len(ran):8.1%}")


def report() -> None:
    # Kbuild lists a module's objects in NAME.mod.
    lists = [file for kbuild in build.product_kbuilds()
             for file in (built() / kbuild.parent.relative_to(CHECKOUT)).glob("*.mod")]
    lines = read_lines([name for file in lists for name in file.read_text().split()])
    folders = {file.stem: file.parent.relative_to(built()) for file in sorted(lists)}
    counted = []
    for name, folder in [*folders.items(), (HEADERS, Path(HEADERS))]:
        files = sorted(file for file in lines if file.is_relative_to(folder))
        print_row(name, lines, files)
        counted += files
    print_row("all", lines, counted)
    with UNREACHED.open("w") as out:
        for file in counted:
            source = (built() / file).read_text().split("\n")
            out.writelines(f"{file}:{number}: {source[number - 1].strip()}\n"
                           for number, reached in sorted(lines[file].items()) if not reached)
    print(f"The lines that did not run are in {UNREACHED}")


def main() -> int:
    os.environ["IBLAB_GCOV"] = "1"
    shutil.rmtree(gcov.COUNTS, ignore_errors=True)
    status = pytest.main(["-c", str(TESTING / "pytest.ini"), "-o", f"testpaths={TESTING}/tests",
                          "--rootdir", str(CHECKOUT), *sys.argv[1:]], [DebugTests()])
    if not any(gcov.COUNTS.glob("*.tar")):
        raise LabError("no guest gave line counts; choose tests that run on the debug kernel")
    report()
    return status


if __name__ == "__main__":
    sys.exit(guarded(main))
