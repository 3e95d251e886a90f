# SPDX-License-Identifier: GPL-2.0
"""What SDP's tests share on the host."""
import pytest

from labs import INFINIHOST, PAIR

# The other LinOF node: a mem-free InfiniHost that talks to a Tavor, or a second ConnectX.
TWO_HOSTS = pytest.mark.parametrize("other", [pytest.param("c", marks=INFINIHOST),
                                              pytest.param("b", marks=[PAIR, pytest.mark.slow])])


@pytest.fixture(autouse=True)
def ib_sdp(lab):
    """Each test starts with fresh counters and parameters, and shows that the module unloads."""
    nodes = [node for node in lab.nodes if node.spec.stack == "linof"]
    for node in nodes:
        node.run("modprobe ib_sdp")
    yield
    for node in nodes:
        node.until("[ ! -e /sys/module/ib_sdp ] || rmmod ib_sdp")


def counters(node):
    lines = node.out("cat /proc/net/sdpstats").splitlines()
    return {name: int(value) for name, value in map(str.split, lines)}
