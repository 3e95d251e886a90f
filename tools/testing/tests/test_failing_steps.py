# SPDX-License-Identifier: GPL-2.0
"""Each firmware command and each allocation fails in turn, in probe and in making objects."""
import collections
import contextlib
import errno
import itertools
import json
import queue
import re
import threading
import time

import pytest

from cards import ADDRESS, NEVER, at_once, driver, under_test
from lab.report import LabError
from labs import FAMILIES_BARE, FAMILIES_BARE_DEBUG

pytestmark = [pytest.mark.slow, pytest.mark.harmless]
on_both = pytest.mark.parametrize("kind", [pytest.param("usual", marks=FAMILIES_BARE),
                                           pytest.param("debug", marks=FAMILIES_BARE_DEBUG)])

Outcome = collections.namedtuple("Outcome", "error left log")
OBJECTS = {"user": "verbs", "kernel": "write /sys/module/resource_probe/parameters/run each"}
MANY_QPS = "write /sys/module/resource_probe/parameters/run many"

# Of the caches, only those that drivers use: a failure in kmemleak's own would only waste a turn.
ALLOW_FAILURES = """set -e; cd /sys/kernel/debug
    for kind in failslab fail_page_alloc; do
        echo N >$kind/ignore-gfp-wait; echo 0 >$kind/verbose
    done
    echo {lowest_order} >fail_page_alloc/min-order; echo Y >failslab/cache-filter
    cd /sys/kernel/slab
    for cache in kmalloc-* radix_tree_node; do echo {objects} >$cache/failslab; done"""
# Caches take new pages at random. Counted with the objects, those would make a sweep skip some.
MEMORIES = {"objects": ALLOW_FAILURES.format(objects=1, lowest_order=99),
            "pages": ALLOW_FAILURES.format(objects=0, lowest_order=0)}


class Card:
    """A node's card, worked through programs/attempt.c."""

    def __init__(self, lab, node):
        self.lab, self.node, self.name = lab, node, node.name
        self._requests, self._answers = queue.SimpleQueue(), queue.SimpleQueue()
        self._text = b""
        self._session = node.session("exec attempt", iter(self._requests.get, None))
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        complaints = bytearray()
        with contextlib.suppress(LabError):
            self._session.wait(self._hear, complaints.extend)
        self._answers.put(b"ended: " + complaints)

    def _hear(self, data):
        *lines, self._text = (self._text + data).split(b"\n")
        for line in lines:
            self._answers.put(line)

    def close(self):
        self._requests.put(None)

    def attempt(self, request, nth=0):
        self._requests.put(f"{nth} {request}\n".encode())
        answer = self._answers.get(timeout=120).decode(errors="replace")
        assert not answer.startswith("ended"), answer
        error, left, log = answer.split(" ", 2)
        return Outcome(int(error), int(left), log)

    def bind(self, nth=0):
        return self.attempt(f"write /sys/bus/pci/drivers/{driver(self.node)}/bind {ADDRESS}", nth)

    def unbind(self):
        return self.attempt(f"write /sys/bus/pci/drivers/{driver(self.node)}/unbind {ADDRESS}")

    def rebind(self):
        self.unbind()
        assert self.bind().error == 0

    def works(self):
        return [self.attempt(request).error for request in OBJECTS.values()] == [0, 0]

    def refusals(self):
        return self.lab.fabric.stats(self.name).get("fault_commands", 0)

    def fail(self, nth, command=""):
        self.lab.fault(f"fail-command {self.name} {nth} {command}")

    def each_allocation(self):
        """Counts from 1 for each kind of memory. The caller ends each count."""
        for allow in MEMORIES.values():
            self.node.run(allow)
            yield itertools.count(1)

    def commands_of(self, action, folder):
        """How often an action gives each command."""
        with self.lab.fabric.trace(self.name, folder / self.name):
            action()
        lines = (folder / self.name).read_text().splitlines()
        return collections.Counter(json.loads(line)["name"] for line in lines)


def sweep_all(lab, sweep, nodes=None):
    """Runs sweep(card) on a card just bound. It leaves the card bound, which must then work."""
    def scenario(node):
        # With fewer CQs an InfiniHost has short event queues, and starts sooner.
        node.run(f"""set -e
            modprobe ib_core recv_queue_size=64 send_queue_size=64
            modprobe {'ib_mlx4' if driver(node) == 'ib_mlx4' else 'ib_mthca num_cq=2048'}
            modprobe -a ib_uverbs resource_probe""")
        started = time.monotonic()
        with contextlib.closing(Card(lab, node)) as card:
            card.fail(NEVER)
            card.rebind()
            figures = sweep(card)
            print(f"{node.spec.card}: {figures}, in {time.monotonic() - started:.0f} s")
            card.fail(NEVER)
            assert card.works()

    at_once(nodes or under_test(lab), scenario)


def victims(counts, kind):
    """Every use of every command; on the slow debug kernel, the first and the last of each."""
    return [(nth, name) for name, count in counts.items()
            for nth in (sorted({1, count}) if kind == "debug" else range(1, count + 1))]


@on_both
def test_each_command_of_probe_and_removal_fails(lab, kind, tmp_path):
    def sweep(card):
        card.unbind()
        counts = card.commands_of(lambda: (card.bind(), card.unbind()), tmp_path)
        declined = 0
        for nth, name in victims(counts, kind):
            card.fail(nth, name)
            bound, unbound = card.bind(), card.unbind()
            what = f"{card.name}, {name} {nth}: {bound} {unbound}"
            assert re.search(r"refused \w+\W+an internal error", bound.log + unbound.log), what
            assert unbound.error == (errno.ENODEV if bound.error else 0), what
            assert not bound.error or re.search("cannot (start|use) the card: ", bound.log), what
            declined += bool(bound.error)
        assert declined > 20 and card.bind().error == 0
        return f"{len(victims(counts, kind))} failures of {len(counts)} commands, {declined} fatal"

    sweep_all(lab, sweep)


@on_both
def test_each_command_of_the_verbs_fails(lab, kind, tmp_path):
    def sweep(card):
        failures = 0
        for request in OBJECTS.values():
            card.attempt(request)
            counts = card.commands_of(lambda: card.attempt(request), tmp_path)
            assert {"SW2HW_CQ", "SW2HW_SRQ", "SW2HW_MPT", "RTR2RTS_QP", "HW2SW_CQ"} <= {*counts}
            for nth, name in victims(counts, kind):
                card.fail(nth, name)
                outcome = card.attempt(request)
                what = f"{card.name}, {request}, {name} {nth}: {outcome}"
                assert re.search(r"refused \w+\W+an internal error", outcome.log), what
                if "stopping the card" in outcome.log:
                    assert re.match("HW2SW|2RST|2ERR|UNMAP|SYNC|WRITE_M[CG]", name), what
                    card.rebind()
                else:
                    # ib_al repeats a port's query. ib_core does without the last two of a QP,
                    # which only check the LID of a multicast attach and detach.
                    spared = name == "MAD_IFC" or (name == "QUERY_QP" and nth >= counts[name] - 1)
                    assert outcome.error or spared, what
                failures += 1
        return f"{failures} failures"

    sweep_all(lab, sweep)


@on_both
def test_each_mapping_of_more_context_memory_fails(lab, kind):
    def sweep(card):
        for nth in itertools.count(1):
            card.rebind()
            before = card.refusals()
            card.fail(nth, "MAP_ICM")
            outcome = card.attempt(MANY_QPS)
            if card.refusals() == before:
                assert nth > 2 and outcome.error == 0
                return f"{nth - 1} failures"
            assert outcome.error == errno.EIO and "refused MAP_ICM" in outcome.log

    # A Tavor has all of its contexts from the start.
    sweep_all(lab, sweep, [lab["a"], lab["d"]])


@FAMILIES_BARE_DEBUG
def test_each_allocation_of_the_verbs_fails(lab):
    def sweep(card):
        figures = []
        for owner, request in OBJECTS.items():
            errors = []
            for numbers in card.each_allocation():
                for nth in numbers:
                    outcome = card.attempt(request, nth)
                    assert "stopping the card" not in outcome.log
                    if outcome.left:
                        break
                    errors.append(outcome.error)
                assert outcome.error == 0
            refused = sum(map(bool, errors))
            assert refused > 10
            figures.append(f"{owner}: {len(errors)} failures, {refused} refused")
        return ", ".join(figures)

    sweep_all(lab, sweep)


@FAMILIES_BARE_DEBUG
def test_each_allocation_of_probe_fails(lab):
    """Up to the registration, where ib_core makes thousands of its own.

    A refused command ends each probe there, so that one which copes with its failure is short too.
    """
    def sweep(card):
        card.unbind()
        fatal = []
        for numbers in card.each_allocation():
            for nth in numbers:
                card.fail(1, "MAD_IFC")
                outcome = card.bind(nth)
                assert outcome.error, f"{card.name}, {nth}: {outcome}"
                if outcome.left:
                    break
                # The first few are those of the write and of the driver core.
                told = re.search("cannot (start|use) the card: |failed with error -12", outcome.log)
                assert told or nth < 10, f"{card.name}, {nth}: {outcome}"
                fatal.append("refused MAD_IFC" not in outcome.log)
        assert sum(fatal) > 30 and card.bind().error == 0
        return f"{len(fatal)} failures, {sum(fatal)} fatal"

    sweep_all(lab, sweep)


@FAMILIES_BARE_DEBUG
def test_the_allocations_around_the_registration_fail(lab):
    """These are ib_al's, and so the same for every card."""
    def fail_each(card, numbers):
        logs = ""
        for nth in numbers:
            outcome = card.bind(nth)
            logs += outcome.log
            card.unbind()
            if outcome.left:
                break
        return logs

    def sweep(card):
        # Their number varies by a few.
        card.node.run(MEMORIES["objects"])
        card.unbind()
        card.fail(1, "MAD_IFC")
        head = NEVER - card.bind(NEVER).left
        total = NEVER - card.bind(NEVER).left
        card.unbind()
        assert "ib_core does not take the card" in fail_each(card, range(head - 4, head + 6))
        # Those of the trap agents come before those of later clients, such as ib_uverbs.
        agents = next(nth for nth in range(total, head, -4)
                      if "cannot open port" in fail_each(card, [nth]))
        logs = fail_each(card, range(agents - 12, agents + 4))
        assert "cannot open port 1 " in logs and "cannot open port 2 " in logs
        assert card.bind().error == 0
        return f"the first and the trap agents' of {total - head}, {total - agents} from the end"

    sweep_all(lab, sweep, [lab["d"]])


@FAMILIES_BARE_DEBUG
def test_nothing_leaked(lab):
    def leaks(node):
        # DMA debugging looks for what is left when the driver is unbound, unless a failed
        # allocation of its own has turned it off.
        assert node.out("cat /sys/kernel/debug/dma-api/disabled") == "N"
        node.run(f"rmmod resource_probe {driver(node)} ib_mlx_common ib_al")
        return node.leaks()

    report = "".join(at_once(under_test(lab), leaks))
    assert not report, report
