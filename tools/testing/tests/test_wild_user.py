# SPDX-License-Identifier: GPL-2.0
"""An unprivileged user makes wild calls, and harms no other and reads nothing of the kernel's.

programs/wild.h has the checks. The lab adds its own: no kernel warning and no model violation.
"""
import contextlib
import re
import time
from collections import Counter

import pytest

from lab.node import KERNEL_COMPLAINT
from labs import DEBUG, INFINIHOST, INFINIHOST_DEBUG, MIXED

SLOW = pytest.mark.slow
OVERLAP = re.compile(r".*(cacheline tracking EEXIST|WARNING: .* add_dma_entry\+).*")


def cases(usual, debug):
    """The first seed and the number of rounds. Seeds 4 to 7 of each 8 also write in the queues."""
    return pytest.mark.parametrize("rounds", [
        pytest.param("3 2", marks=usual, id="short"),
        pytest.param("100 16", marks=[usual, SLOW], id="long"),
        pytest.param("202 4", marks=[debug, SLOW], id="debug")])


@contextlib.contextmanager
def overlaps_allowed(node):
    """A process may register a page twice, but DMA debugging warns of that in any driver."""
    if node.spec.kernel != "debug":
        yield
        return
    # Otherwise its first warning would be its last.
    node.run("echo 1 >/sys/kernel/debug/dma-api/all_errors")
    start = len(node.console())
    yield
    node.run("echo 0 >/sys/kernel/debug/dma-api/all_errors")
    node.new_warning()
    rest = OVERLAP.sub("", node.console()[start:])
    complaint = KERNEL_COMPLAINT.search(rest)
    assert not complaint, rest[complaint.start():][:6000]


def run_wild(node, command):
    """Returns how many rounds ended by a signal."""
    result = node.run(command, timeout=900)
    print(node.name, command, result.stderr, result.stdout)
    words = result.stdout.splitlines()[-1].split()
    counts = dict(zip(words[::2], map(int, words[1::2])))
    assert counts["accepted"] and counts["refused"]
    return counts["wrecked"]


def objects(node):
    """How many each device has of each kind."""
    return Counter({(line.split()[1], kind): int(count)
                    for line in node.out("rdma resource show").splitlines()
                    for kind, count in re.findall(r" (\w+) (\d+)", line)})


def run_wild_verbs(node, arguments):
    before = objects(node)
    run_wild(node, f"wild_verbs {arguments}")
    deadline = time.monotonic() + 30
    while left := objects(node) - before:
        assert time.monotonic() < deadline, left


@cases(MIXED, DEBUG)
def test_verbs_of_connectx(lab, rounds):
    with overlaps_allowed(lab["a"]):
        run_wild_verbs(lab["a"], f"{rounds} mlx4_0")
    lab["a"].run(f"ping -c1 -w20 {lab['b'].ip}")


@cases(INFINIHOST, INFINIHOST_DEBUG)
@pytest.mark.parametrize("name", "ac")
def test_verbs_of_infinihost(lab, name, rounds):
    with overlaps_allowed(lab[name]):
        run_wild_verbs(lab[name], f"{rounds} mthca0")
    lab[name].run(f"ping -c1 -w20 {lab['b'].ip}")


@cases(MIXED, DEBUG)
def test_verbs_of_rdmap(lab, rounds):
    node = lab["a"]
    node.run("modprobe -a rdma_ucm rdmap && rdma link add wild0 type rdmap netdev eth0")
    run_wild_verbs(node, f"{rounds} wild0 {node.eth_ip}")
    node.run("rdma link delete wild0 && rmmod rdmap")


@cases(MIXED, DEBUG)
def test_sdp_sockets(lab, rounds):
    node = lab["a"]
    node.run("modprobe ib_sdp")
    assert run_wild(node, f"wild_sdp {rounds}") == 0
    node.until("[ $(wc -l </proc/net/sdp) = 1 ] && ! rdma resource show pd | grep ib_sdp", 150)
    node.until("rmmod ib_sdp")
