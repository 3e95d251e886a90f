# SPDX-License-Identifier: GPL-2.0
"""Our drivers ask nothing new of the card.

One node does the same work on Linux's driver and on ours. Both must send the same commands with
the same contexts, but for the differences that are listed here with their reasons.
"""
import json
from collections import defaultdict
from dataclasses import dataclass, replace

import pytest

from labs import alone

WORK = """set -e
    start-ib0 192.0.2.1
    printf renamed >/sys/class/infiniband/$device/node_desc
    for kind in rc uc ud srq; do
        ibv_${kind}_pingpong -e -n 2 -s 512 -r 32 &
        until ss -Hltn 'sport = :18515' | grep -q .; do sleep 0.1; done
        ibv_${kind}_pingpong -e -n 2 -s 512 -r 32 localhost
        wait $!
    done
    for case in query_qp reuse_qp drain_sq srq_events resize_cq multicast $more_cases; do
        verbs_features $case
    done
    modprobe verbs_probe
    echo chains >/sys/module/verbs_probe/parameters/run
    modprobe -r verbs_probe ib_ipoib
    kill $(cat /run/opensm.pid)
    while pgrep -x opensm; do sleep 0.1; done
"""


@dataclass
class Family:
    linux: str        # loads Linux's driver
    ours: str
    unload: str
    work: str         # comes before WORK
    not_needed: dict  # commands, with their opcode modifiers, that only Linux's driver sends
    qp: list          # bytes of a QP's mailbox that may differ: offset, length and reason
    may_differ: dict  # the same for other commands


NOT_NEEDED = {
    ("MOD_STAT_CFG", 2): "asks for the ports' physical IDs, which only Ethernet shows",
    ("QUERY_HCA", 0): "reads the clock's rate, for timestamps",
    ("READ_MCG", 0): "ours keeps a copy of the multicast table",
    ("SYNC_TPT", 0): "ours re-registers with HW2SW_MPT and SW2HW_MPT, as Linux does on a VF",
}

PLACE = "an address in host or context memory"
NUMBER = "an object's number, which each driver chooses"
PAGES = "the size of the pages in which memory is listed; both drivers use several"
PSN = "a PSN, which programs draw at random"
EQ_LENGTH = (0x0c, 1, "the length: all of ours are sized for the CQs that the firmware does not "
                      "keep, and none is longer than Linux's longest")

QP = [
    (0x0c, 4, NUMBER), (0x14, 12, NUMBER), (0x84, 4, NUMBER), (0xa4, 4, NUMBER), (0xb5, 3, NUMBER),
    (0xa8, 8, PLACE), (0xd0, 1, PAGES), (0xd3, 5, PLACE),
    (0x11, 1, "the receive queue's shape. With an SRQ ours writes 0, as mlx4_en does, and Linux an "
              "underflow. Linux gives QP0 and QP1 a scatter entry more, for SR-IOV"),
    (0x81, 3, PSN), (0x9d, 3, PSN),
]

MAY_DIFFER = {
    "INIT_HCA": [(offset, 7, PLACE) for offset in (0x30, 0x48, 0x50, 0x60, 0x70, 0x80, 0x90, 0xc0,
                                                   0xf0, 0x100, 0x108)],
    "SW2HW_EQ": [(0x1b, 5, PLACE), EQ_LENGTH],
    "SW2HW_CQ": [(0x0d, 3, NUMBER), (0x14, 4, NUMBER), (0x18, 1, PAGES), (0x1b, 5, PLACE),
                 (0x38, 8, PLACE)],
    "SW2HW_SRQ": [(0x01, 3, NUMBER), (0x10, 1, PAGES), (0x13, 5, PLACE), (0x18, 4, NUMBER),
                  (0x28, 8, PLACE)],
    "SW2HW_MPT": [(0x08, 4, NUMBER), (0x0d, 3, NUMBER), (0x10, 8, PLACE), (0x2c, 8, PLACE),
                  (0x18, 8, "the length: Linux re-registers without this command"),
                  (0x38, 4, PAGES)],
    "MODIFY_CQ": [(0x18, 1, PAGES), (0x1b, 5, PLACE)],
    "WRITE_MCG": [(0x21 + 4 * member, 3, NUMBER) for member in range(8)],
}

CONNECTX = Family(
    linux="modprobe ib_mlx4 enable=0 && modprobe mlx4_ib", ours="modprobe ib_mlx4",
    unload="modprobe -r mlx4_ib && modprobe -r ib_mlx4",
    work="""device=mlx4_0 more_cases='moderation reregister'
        cat /sys/class/infiniband/mlx4_0/hw_counters/num_cqovf""",
    not_needed=NOT_NEEDED, qp=QP, may_differ=MAY_DIFFER)

KEY = "a region's key"

INFINIHOST_QP = [
    (0x14, 12, NUMBER), (0x6c, 4, NUMBER), (0x84, 4, NUMBER), (0xa4, 4, NUMBER), (0xb5, 3, NUMBER),
    (0x74, 4, KEY), (0xa0, 4, PLACE), (0x81, 3, PSN), (0x9d, 3, PSN),
]

INFINIHOST_OTHERS = {
    "INIT_HCA": [(offset, 7, PLACE) for offset in (0x30, 0x40, 0x48, 0x50, 0x60, 0x70, 0x80, 0x90,
                                                   0xc0, 0xf0, 0x100, 0x130, 0x138)],
    "SW2HW_EQ": [(0x1c, 4, KEY), EQ_LENGTH],
    "SW2HW_CQ": [(0x0d, 3, NUMBER), (0x10, 12, NUMBER), (0x1c, 4, KEY), (0x30, 12, NUMBER)],
    "RESIZE_CQ": [(0x1c, 4, KEY)],
    "SW2HW_MPT": [(0x04, 4, "the size of the pages: ours lists memory in the largest that fit"),
                  (0x08, 4, KEY), (0x0d, 3, NUMBER), (0x10, 8, PLACE), (0x2c, 8, PLACE),
                  (0x18, 8, "the length of a kernel queue, whose entries each driver sizes")],
    "WRITE_MCG": MAY_DIFFER["WRITE_MCG"],
}

TAVOR = Family(
    linux="insmod /lib/modules/$(uname -r)/kernel/drivers/infiniband/hw/mthca/ib_mthca.ko*",
    ours="modprobe ib_mthca", unload="rmmod ib_mthca", work="device=mthca0",
    not_needed={
        ("READ_MCG", 0): NOT_NEEDED["READ_MCG", 0],
        ("2RST_QP", 2): "returns a context that nobody reads; ours asks for none, as Linux does "
                        "when it has no mailbox",
    },
    qp=INFINIHOST_QP,
    may_differ={**INFINIHOST_OTHERS,
                "SW2HW_SRQ": [(0x09, 3, NUMBER), (0x0c, 4, KEY), (0x10, 4, NUMBER)]})

MEMFREE = replace(
    TAVOR,
    qp=[*INFINIHOST_QP, (0x8c, 4, NUMBER), (0xac, 4, NUMBER),
        (0x12, 1, "the send queue's shape: ours keeps the headers of QP0 and QP1 in the entries")],
    may_differ={**INFINIHOST_OTHERS,
                "SW2HW_SRQ": [(0x01, 3, NUMBER), (0x04, 4, KEY), (0x08, 4, NUMBER),
                              (0x0d, 3, NUMBER), (0x19, 3, NUMBER)]})

FAMILIES = {"connectx": CONNECTX, "connectx3": CONNECTX, "infinihost": TAVOR,
            "infinihost3-ex-mem": TAVOR, "infinihost3-ex": MEMFREE, "infinihost3-lx": MEMFREE}

# Lists of pages, and MADs, whose contents are the subnet manager's.
NOT_CONTEXTS = {"MAP_FA", "MAP_ICM", "MAP_ICM_AUX", "MAD_IFC"}


def record(lab, family, load, file):
    a = lab["a"]
    with lab.fabric.trace("a", file):
        a.run(f"modprobe -a ib_umad ib_uverbs && {load} && start-opensm --reassign_lids")
        lab.wait_active()
        a.run(f"{family.work}\n{WORK}")
        a.run(family.unload)
    return [json.loads(line) for line in file.read_text().splitlines()]


def contexts(family, trace):
    """For each command, its different mailboxes without the bytes that may differ."""
    found = defaultdict(set)
    for command in trace:
        name = command["name"]
        mailbox = bytearray.fromhex("" if name in NOT_CONTEXTS else command.get("mailbox", ""))
        mailbox = mailbox.ljust(4096, b"\0")
        free = family.qp if name.endswith("_QP") else family.may_differ.get(name, [])
        for offset, length, _ in free:
            mailbox[offset:offset + length] = bytes(length)
        found[name, command["opcode_modifier"]].add(bytes(mailbox))
    return found


def difference(ours, theirs):
    """The words in which one of our mailboxes differs from the nearest of Linux's."""
    return min(([f"{at:#x}: {ours[at:at + 4].hex()}, not {other[at:at + 4].hex()}"
                 for at in range(0, len(ours), 4) if ours[at:at + 4] != other[at:at + 4]]
                for other in theirs), key=len)


def eq_orders(trace):
    return {bytes.fromhex(command["mailbox"])[EQ_LENGTH[0]]
            for command in trace if command["name"] == "SW2HW_EQ"}


def compare(family, ours, theirs):
    ours, theirs = contexts(family, ours), contexts(family, theirs)
    assert {f"{name} {difference(mailbox, theirs[name])}"
            for name in ours.keys() & theirs.keys()
            for mailbox in ours[name] - theirs[name]} == set()
    assert ours.keys() - theirs.keys() == set()
    assert theirs.keys() - ours.keys() == family.not_needed.keys()
    assert len(ours) > 35


@pytest.mark.parametrize("card", [alone(card) for card in FAMILIES])
def test_same_commands_and_contexts_as_linux(lab, card, tmp_path):
    family = FAMILIES[card]
    theirs = record(lab, family, family.linux, tmp_path / "linux.json")
    ours = record(lab, family, family.ours, tmp_path / "linof.json")
    # A mem-free card refuses this one to say that it has no memory.
    assert {command["name"] for command in ours if command["status"]} <= {"ENABLE_LAM"}
    # The queue that answers commands is no shorter than the others, so a burst of errors fits.
    assert len(eq_orders(ours)) == 1 and max(eq_orders(ours)) <= max(eq_orders(theirs))
    compare(family, ours, theirs)
