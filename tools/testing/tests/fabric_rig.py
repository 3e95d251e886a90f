# SPDX-License-Identifier: GPL-2.0
"""Disturbs the emulated fabric, and reads what it counted and captured."""
import contextlib
import re

from lab.lab import tool


def fields(text):
    """The `Name:....value` lines of infiniband-diags."""
    return dict(re.findall(r"^(\w+):\.+(.*)$", text, re.MULTILINE))


@contextlib.contextmanager
def counting(lab, node):
    """Gives a dict that afterwards holds how far each of the node's counters has risen."""
    before, risen = lab.fabric.stats(node), {}
    yield risen
    risen.update((key, count - before.get(key, 0)) for key, count in lab.fabric.stats(node).items())


@contextlib.contextmanager
def faults(lab, *requests):
    try:
        for request in requests:
            lab.fabric.ask(f"fault {request}")
        yield
    finally:
        lab.fabric.ask("fault clear")


def decoded(capture, condition, *fields):
    words = [word for field in fields for word in ("-e", field)]
    output = tool(["tshark", "-r", capture, "-Y", condition, "-T", "fields", *words])
    return [line.split("\t") for line in output.splitlines()]
