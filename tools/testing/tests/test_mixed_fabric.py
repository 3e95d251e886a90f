# SPDX-License-Identifier: GPL-2.0
"""Any card, under either stack, to any other.

There are twelve kinds of node and a lab holds eight, so they form three groups, and each lab
joins two. A lab tests the pairs across its groups, and those within its first.
"""
import itertools

import pytest

from lab.spec import DEVICES, STACKS
from verbs_rig import run_pair

pytestmark = pytest.mark.slow

GROUPS = [
    ["connectx:linof", "infinihost:linof", "connectx3:intree", "infinihost3-ex:intree"],
    ["connectx3:linof", "infinihost3-ex:linof", "infinihost3-ex-mem:intree",
     "infinihost3-lx:intree"],
    ["infinihost3-ex-mem:linof", "infinihost3-lx:linof", "connectx:intree", "infinihost:intree"],
]


def pairs():
    for number, (first, second) in enumerate(zip(GROUPS, GROUPS[1:] + GROUPS[:1]), 1):
        nodes = dict(zip("abcdefgh", first + second))
        mark = pytest.mark.lab(" ".join(f"{name}={kind}" for name, kind in nodes.items()))
        for one, other in itertools.combinations(nodes, 2):
            if nodes[one] in first:
                yield pytest.param(one, other, marks=mark,
                                   id=f"lab{number}-{nodes[one]}-{nodes[other]}")


def test_every_pair_is_in_some_lab():
    kinds = [f"{card}:{stack}" for card in DEVICES for stack in STACKS]
    assert sorted(sum(GROUPS, [])) == sorted(kinds)
    assert len(list(pairs())) == len(kinds) * (len(kinds) - 1) // 2


@pytest.mark.harmless
@pytest.mark.parametrize("one, other", pairs())
def test_ping_and_reliable_connection(lab, one, other):
    lab[one].until(f"ping -c 1 -W 2 -s 3000 {lab[other].ip}")
    output = run_pair(lab, one, other, "ibv_rc_pingpong -e -c -n 10 -r 8 -s 9000")
    assert "10 iters in" in output
    assert "invalid data" not in output
