# SPDX-License-Identifier: GPL-2.0
"""Runs ./iblab as a user would."""
import subprocess

from lab.cache import CHECKOUT

IBLAB = str(CHECKOUT / "iblab")


def iblab(*words, stdin=b"", **more):
    return subprocess.run([IBLAB, *words], input=stdin, capture_output=True, timeout=1800, **more)
