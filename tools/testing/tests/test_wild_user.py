# SPDX-License-Identifier: GPL-2.0
"""An unprivileged user makes wild calls, and harms no other and reads nothing of the kernel's.

programs/wild.h has the checks. The lab adds its own: no kernel warning and no model violation.
"""
import contextlib
import re

import pytest

from lab.node import KERNEL_COMPLAINT
from labs import DEBUG, INFINIHOST, INFINIHOST_DEBUG, MIXED

SLOW = pytest.mark.slow
# The first seed and the number of rounds. Seeds 4 to 7 of each eight also write in the queues.
SHORT, LONG = "3 2", "100 24"
OVERLAP = re.compile(r".*(cacheline tracking EEXIST|WARNING: .* add_dma_entry\+).*")


def cases(usual, debug):
    return pytest.mark.parametrize("rounds", [
        pytest.param(SHORT, marks=usual, id="short"),
        pytest.param(LONG, marks=[usual, SLOW], id="long"),
        pytest.param("200 8", marks=[debug, SLOW], id="debug")])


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
    objects = "rdma resource show | sed 's/^[0-9]*: //'"
    before = node.out(objects)
    words = node.out(command, timeout=900).splitlines()[-1].split()
    print(node.name, command, *words)
    counts = dict(zip(words[::2], map(int, words[1::2])))
    assert counts["accepted"] and counts["refused"]
    node.until(f'[ "$({objects})" = "{before}" ]', timeout=150)
    return counts["wrecked"]


@cases(MIXED, DEBUG)
def test_verbs_of_connectx(lab, rounds):
    with overlaps_allowed(lab["a"]):
        run_wild(lab["a"], f"wild_verbs {rounds} mlx4_0")
    lab["a"].run(f"ping -c1 -w20 {lab['b'].ip}")


@cases(INFINIHOST, INFINIHOST_DEBUG)
@pytest.mark.parametrize("name", "ac")
def test_verbs_of_infinihost(lab, name, rounds):
    with overlaps_allowed(lab[name]):
        run_wild(lab[name], f"wild_verbs {rounds} mthca0")
    lab[name].run(f"ping -c1 -w20 {lab['b'].ip}")


@cases(MIXED, DEBUG)
def test_verbs_of_rdmap(lab, rounds):
    node = lab["a"]
    node.run("modprobe rdmap && rdma link add wild0 type rdmap netdev eth0")
    run_wild(node, f"wild_verbs {rounds} wild0 {node.eth_ip}")
    node.run("rdma link delete wild0 && rmmod rdmap")


@cases(MIXED, DEBUG)
def test_sdp_sockets(lab, rounds):
    node = lab["a"]
    node.run("modprobe ib_sdp")
    assert run_wild(node, f"wild_sdp {rounds}") == 0
    node.run("rmmod ib_sdp")
