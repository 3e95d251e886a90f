# SPDX-License-Identifier: GPL-2.0
"""The labs that tests share. Booting is dear, so use one of these unless a test cannot."""
from pathlib import Path

import pytest

INTREE = pytest.mark.lab("a=connectx:intree b=connectx:intree")
MIXED = pytest.mark.lab("a=connectx:linof b=connectx:intree")
DEBUG = pytest.mark.lab("a=connectx:linof:debug b=connectx:intree")
ALONE = pytest.mark.lab("a=connectx:linof", bare=True)
PAIR = pytest.mark.lab("a=connectx:linof b=connectx:linof")  # for slow tests only
# Our stack on a Tavor (a) and on a mem-free card (c), beside an in-tree peer (b).
INFINIHOST = pytest.mark.lab("a=infinihost:linof c=infinihost3-ex:linof b=infinihost3-lx:intree")
# a and b in different subnets: see tools/testing/topologies. TWO_ROUTERS is for slow tests only.
ROUTED = pytest.mark.lab("a=connectx:linof b=connectx:intree", topology="routed")
TWO_ROUTERS = pytest.mark.lab("a=connectx:linof b=connectx:intree", topology="two-routers")
# An example, and a user's own cluster, for slow tests only.
FAT_TREE = pytest.mark.lab("a=connectx:linof b=connectx:intree", topology="fat-tree")
CLUSTER_FILE = str(Path(__file__).with_name("cluster.topo"))
CLUSTER = pytest.mark.lab("a=connectx:linof b=infinihost3-ex:linof", topology=CLUSTER_FILE,
                          places=("a=node-01", "b=node-02"))
# The next ones are for slow tests only.
INFINIHOST_DEBUG = pytest.mark.lab("a=infinihost:linof:debug c=infinihost3-ex:linof:debug "
                                   "b=infinihost3-lx:intree")
INFINIHOST_INTREE = pytest.mark.lab("a=infinihost:intree b=infinihost3-ex:intree "
                                    "c=infinihost3-ex-mem:intree d=infinihost3-lx:intree")
FAMILIES_INTREE = pytest.mark.lab("a=connectx:intree c=infinihost:intree d=infinihost3-ex:intree "
                                  "b=connectx:intree")
# Ours on each of the three kinds of card. An emulated card needs no pause after its reset.
_NO_PAUSE = "ib_mlx_common.settle_ms=0"
_OURS = "a=connectx:linof{0} c=infinihost:linof{0} d=infinihost3-ex:linof{0}"
_PEER = " b=connectx:intree"
# Three debug kernels with two processors each would leave a small host no time for the test.
_NO_PAUSE_ONE_CPU = _NO_PAUSE + " nr_cpus=1"
FAMILIES = pytest.mark.lab(_OURS.format("") + _PEER, append=_NO_PAUSE)
FAMILIES_DEBUG = pytest.mark.lab(_OURS.format(":debug") + _PEER, append=_NO_PAUSE_ONE_CPU)
FAMILIES_IOMMU = pytest.mark.lab(_OURS.format("") + _PEER, append=_NO_PAUSE, iommu=True,
                                 high_bars=True)
FAMILIES_BARE = pytest.mark.lab(_OURS.format(""), append=_NO_PAUSE, bare=True)
FAMILIES_BARE_DEBUG = pytest.mark.lab(_OURS.format(":debug"), append=_NO_PAUSE_ONE_CPU, bare=True)
CONNECTX3 = pytest.mark.lab("a=connectx3:linof b=connectx3:intree")

SLOW_ON_BOTH_KERNELS = pytest.mark.parametrize("kernel", [
    pytest.param("usual", marks=[MIXED, pytest.mark.slow]),
    pytest.param("debug", marks=[DEBUG, pytest.mark.slow])])


def alone(card):
    """A parameter that names a card, and has it alone in a bare lab. Most are for test-all."""
    slow = [] if card == "connectx" else [pytest.mark.slow]
    return pytest.param(card, marks=[pytest.mark.lab(f"a={card}:linof", bare=True), *slow])
