# SPDX-License-Identifier: GPL-2.0
"""The `fabric` fixture, for tests that need no guest."""
import contextlib
import subprocess
import tempfile
from pathlib import Path

import pytest

from connectx_driver import wait_for
from lab import build, root
from lab.fabric import SOCKET, Fabric
from lab.report import LabError


def listening(fabric):
    with contextlib.suppress(LabError):
        return fabric.ports()


@pytest.fixture
def fabric():
    """An emulator of the test's own."""
    program = build.emulator()
    with tempfile.TemporaryDirectory(dir=program.parent) as folder, subprocess.Popen(
            root.inside([program, SOCKET], cwd=Path(folder)), stderr=subprocess.DEVNULL) as process:
        fabric = Fabric(Path(folder))
        try:
            wait_for(lambda: listening(fabric))
            yield fabric
        finally:
            process.kill()


@pytest.fixture
def card(cold_card):
    """The test module's cold_card, started by its scripted driver."""
    cold_card.run_firmware()
    cold_card.open()
    return cold_card
