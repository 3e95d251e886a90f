# SPDX-License-Identifier: GPL-2.0
"""Counts the lines that LinOF's modules execute on the debug kernel, if IBLAB_GCOV is set."""
import base64
import os
import tempfile
from collections.abc import Iterable

from .cache import TREE
from .node import Node
from .report import LabError, say

COUNTS = TREE / "coverage"

# gcov derives most counts from others, so one lost update would credit lines that never ran.
FLAGS = "-fprofile-arcs -ftest-coverage -fno-tree-loop-im -fprofile-update=atomic"
MAKE_WORDS = ["GCOV_PROFILE=y", f"CFLAGS_GCOV={FLAGS}"]

# The files claim to be empty, so tar needs copies. They include the counts of unloaded modules.
PACK = """set -e
    mkdir -p /run/gcov && cd /run/gcov
    [ ! -d /sys/kernel/debug/gcov/build ] || cp -r --sparse=never /sys/kernel/debug/gcov/build .
    tar -cf ../gcov.tar . && base64 ../gcov.tar
"""


def applies_to(kernel: str) -> bool:
    return kernel == "debug" and bool(os.environ.get("IBLAB_GCOV"))


def gather(nodes: Iterable[Node]) -> None:
    """Keeps each guest's counts as an archive in COUNTS. They end with the guest."""
    for node in nodes:
        if node.spec.stack != "linof" or not applies_to(node.spec.kernel):
            continue
        try:
            archive = base64.b64decode(node.out(PACK))
        except LabError as error:
            say(f"the line counts of {node.name} are lost: {error}")
            continue
        COUNTS.mkdir(exist_ok=True)
        with tempfile.NamedTemporaryFile(suffix=".tar", dir=COUNTS, delete=False) as file:
            file.write(archive)
