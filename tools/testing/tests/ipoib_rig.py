# SPDX-License-Identifier: GPL-2.0
"""What the tests of IPoIB's modes, children and subnet changes share. Node b is in-tree."""
import contextlib

import pytest

from labs import DEBUG, INFINIHOST, MIXED
from test_ipoib import setting

PLACES = {"connectx": ("a", MIXED), "tavor": ("a", INFINIHOST), "memfree": ("c", INFINIHOST),
          "debug": ("a", DEBUG)}


def everywhere(*quick):
    """Runs a test on each card and on the debug kernel; in `make test` only at these places."""
    return pytest.mark.parametrize("name", [
        pytest.param(name, id=place, marks=[lab] if place in quick else [lab, pytest.mark.slow])
        for place, (name, lab) in PLACES.items()])


def carrier(interface):
    return f"grep -x 1 /sys/class/net/{interface}/carrier"


def address(node, interface="ib0"):
    return node.out(f"cat /sys/class/net/{interface}/address")


@contextlib.contextmanager
def connected(*nodes):
    # The in-tree driver keeps the MTU that it had as a limit, unless that is raised again.
    undo = ("echo datagram >/sys/class/net/ib0/mode && ip route flush cache && "
            "{ ip link set ib0 mtu 4092 2>/dev/null || true; }")
    with contextlib.ExitStack() as stack:
        for node in nodes:
            stack.enter_context(setting(node, "echo connected >/sys/class/net/ib0/mode", undo))
        yield
