# SPDX-License-Identifier: GPL-2.0
"""Each fuzz target takes its seeds and a few thousand mutations of them. `make fuzz` runs long."""
import shutil

import pytest

from fuzz import targets
from lab.cache import TREE

RUNS = 2000


@pytest.mark.parametrize("name", targets.NAMES)
def test_a_short_run_finds_no_fault(name):
    assert targets.seeds(name)
    folder = TREE / "fuzzing" / f"short-{name}"
    shutil.rmtree(folder, ignore_errors=True)
    assert targets.run(name, folder, "-seed=1", f"-runs={RUNS}").executions >= RUNS
