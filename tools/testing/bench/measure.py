# SPDX-License-Identifier: GPL-2.0
"""Runs the rows in a lab of three nodes: one of each stack, both counted, and their peer."""
import contextlib
import dataclasses
import time
from collections.abc import Iterator, Sequence

from lab import build, kernels
from lab.lab import Lab
from lab.node import Node
from lab.report import LabError, say
from lab.spec import Options

from .figures import SECONDS, Outcome, Reading, difference, per_unit
from .rows import (CONNECTED_NET, DISK, INSTRUCTIONS, KIB, LUN_SIZE, MILLISECONDS, POOLED_DISK,
                   POOLED_LIFETIME_MS, SRP_OPTIONS, Row)
from .tally import Tally

NODES = ["linof={card}:{stack}", "intree={card}:intree", "peer=connectx:intree"]
MEASURED = ("linof", "intree")
# Test modules that make loads, and run on either stack.
PROBES = ["packet_probe", "post_probe"]

# The outcomes of some rows, and the conditions under which they were measured.
Results = tuple[list[Outcome], dict[str, object]]

# The short run does this share of a row's count; the long run does both.
SHORT_SHARE = 8
UNITS = "units"

IDLE_SECONDS = 0.5
QUIET_SECONDS = 0.05
QUIET_INSTRUCTIONS = 50_000

LOG_IN = f"""
    set -e
    modprobe -a sd_mod ib_srp
    lifetime=/sys/module/ib_srp/parameters/key_lifetime_ms
    [ ! -e $lifetime ] || echo {{lifetime}} >$lifetime
    echo "$(cat),{SRP_OPTIONS}" >/run/lun
    cat /run/lun >"$(echo /sys/class/infiniband_srp/srp-*-1)/add_target"
    until [ -b /dev/{{device}} ]; do sleep 0.1; done
    ln -s {{device}} {{link}}
    cd /sys/block/{{device}}/queue
    echo none >scheduler
    echo 0 >add_random
"""

# Both ports are in one broadcast group, so each must answer for its own address only.
CONNECT_PORT_2 = """
    set -e
    sysctl -q net.ipv4.conf.all.arp_ignore=1
    echo connected >/sys/class/net/ib1/mode
    ip address add {address}/24 dev ib1
    ip link set ib1 up
    until [ "$(cat /sys/class/net/ib1/operstate)" = up ]; do sleep 0.1; done
"""


@dataclasses.dataclass(frozen=True)
class Settings:
    rounds: int
    profile: bool = False  # tally the instructions by function
    control: bool = False  # run the in-tree stack in LinOF's place too

    @property
    def stack(self) -> str:
        return "intree" if self.control else "linof"


class Bench:
    @staticmethod
    def options(settings: Settings) -> Options:
        return Options(counted=MEASURED, tallied=MEASURED if settings.profile else ())

    def __init__(self, lab: Lab, settings: Settings) -> None:
        self.lab = lab
        self._rounds = settings.rounds
        self._tallies: dict[str, Tally] = {}
        self._peer = lab["peer"]
        self._nodes = [lab[name] for name in MEASURED]

    def log_in(self, pooled_too: bool) -> None:
        target = self.lab.serve_lun(self._peer.name, LUN_SIZE)
        logins = [(LOG_IN.format(lifetime=0, device="sda", link=DISK), target)]
        if pooled_too:
            logins.append((LOG_IN.format(lifetime=POOLED_LIFETIME_MS, device="sdb",
                                         link=POOLED_DISK), target + ",initiator_ext=1"))
        for command, options in logins:
            for job in [node.start(command, options.encode()) for node in self._nodes]:
                job.wait()

    def conditions(self) -> dict[str, object]:
        """What was measured. LinOF's modules are those built out of tree."""
        node = self.lab["linof"]
        modules = f"linof_modules_on_{node.spec.card}"
        tainted = node.out("grep -l O /sys/module/*/taint || true").split()
        names = {path.split("/")[3] for path in tainted} - set(PROBES)
        return {"kernel": node.out("uname -r"), modules: " ".join(sorted(names))}

    def _tally(self, node: Node) -> Reading:
        if not node.tally_file.exists():
            return {}
        if node.name not in self._tallies:
            self._tallies[node.name] = Tally(node)
        return self._tallies[node.name].read()

    def _card_accesses(self, node: Node) -> Reading:
        return self.lab.fabric.stats(node.name)

    def _read(self, node: Node) -> Reading:
        return {**self._tally(node), SECONDS: time.monotonic(), INSTRUCTIONS: node.instructions(),
                **self._card_accesses(node)}

    def _executed_in(self, node: Node, seconds: float) -> int:
        before = node.instructions()
        time.sleep(seconds)
        return node.instructions() - before

    def _settle(self, node: Node) -> None:
        self.lab.wait_for(f"{node.name} to fall idle",
                          lambda: self._executed_in(node, QUIET_SECONDS) < QUIET_INSTRUCTIONS, 30)

    def _peer_of(self, node: Node) -> Node:
        return self._peer

    def _run(self, row: Row, node: Node, count: int) -> Reading:
        """The cost of one run, with the work that it leaves behind when its command ends."""
        runner, other = (self._peer_of(node), node) if row.on_peer else (node, self._peer_of(node))
        arrived = int(node.out(row.arrived)) if row.arrived else 0
        self._settle(node)
        before = self._read(node)
        runner.run(row.command.format(count=count, other=other.ip))
        ended = time.monotonic()
        self._settle(node)
        cost = difference({**self._read(node), SECONDS: ended}, before)
        return {**cost, UNITS: int(node.out(row.arrived)) - arrived if row.arrived else count}

    def _idle_rate(self, node: Node) -> float:
        """The lower of two samples, since one may catch work that a run deferred."""
        return min(self._executed_in(node, IDLE_SECONDS / 2) for _ in range(2)) / (IDLE_SECONDS / 2)

    def _sides(self, row: Row) -> list[tuple[Row, Node]]:
        """LinOF's load and the one that it is compared with, each with its node."""
        ours, theirs = self._nodes
        if row.baseline:
            return [(row, ours), (dataclasses.replace(row, command=row.baseline.command), ours)]
        return [(row, ours), (row, theirs)]

    def _costs(self, sides: Sequence[tuple[Row, Node]]) -> list[list[Reading]]:
        """Each side's cost of a unit, round by round."""
        row = sides[0][0]
        few = row.count // SHORT_SHARE
        # Not counted: it fills the page cache, resolves the neighbour and finds the path.
        for load, node in sides:
            self._run(load, node, few)
        idle = {node.name: self._idle_rate(node) for node in self._nodes}

        costs: list[list[Reading]] = [[] for _ in sides]
        for number in range(self._rounds):
            for side in sorted(range(len(sides)), reverse=bool(number % 2)):
                load, node = sides[side]
                short = self._run(load, node, few)
                long = self._run(load, node, few + row.count)
                costs[side].append(per_unit(long, short, long[UNITS] - short[UNITS],
                                            idle[node.name]))
        return costs

    def _printed(self, row: Row) -> list[list[Reading]]:
        """For a command that does its own measuring."""
        command = row.command.format(count=row.count, other=self._peer.ip)
        return [[{row.quantity: int(node.out(command))} for _ in range(self._rounds)]
                for node in self._nodes]

    @contextlib.contextmanager
    def _measuring(self, row: Row) -> Iterator[None]:
        say(f"measuring {row.name}")
        with contextlib.ExitStack() as held:
            for node in self._nodes if row.beside else []:
                node.run(": >/run/beside")
                command = row.beside.replace("{other}", self._peer.ip)
                held.enter_context(node.start(f"exec >/run/beside; {command}"))
                node.until("grep holding /run/beside", 600)
            yield
        if problems := self.lab.new_problems():
            raise LabError("\n".join([f"{row.name} did not run cleanly:", *problems]))

    def measure(self, row: Row) -> Outcome:
        with self._measuring(row):
            printed = row.quantity in (KIB, MILLISECONDS)
            return Outcome(row, *(self._printed(row) if printed else self._costs(self._sides(row))))


def _load_probes(node: Node) -> None:
    built = build.module_folder(kernels.get(node.spec.kernel)) / "tools/testing/modules"
    for name in PROBES:
        node.run(f"cat >/run/{name}.ko && insmod /run/{name}.ko",
                 (built / name / f"{name}.ko").read_bytes())


@contextlib.contextmanager
def running(rows: Sequence[Row], settings: Settings, topology: str = "",
            kind: type[Bench] = Bench) -> Iterator[Bench]:
    """A lab that is ready for the rows, which are all of one card."""
    nodes = [node.format(card=rows[0].card, stack=settings.stack) for node in NODES]
    options = dataclasses.replace(kind.options(settings), topology=topology)
    build.modules(kernels.get(options.kernel))
    with Lab.up(nodes, options) as lab, contextlib.ExitStack() as servers:
        for node in lab.nodes:
            _load_probes(node)
            servers.enter_context(node.start("netload serve"))
            servers.enter_context(node.start(f"cmload serve {node.ip}"))
        for node in lab.nodes:
            node.until("ss -Htln | grep :5100 && rdma resource show cm_id | grep LISTEN.*cmload")
        if any(CONNECTED_NET in row.command for row in rows):
            for node in lab.nodes:
                node.run(CONNECT_PORT_2.format(address=f"{CONNECTED_NET}.{node.number}"))
        bench = kind(lab, settings)
        if any(row.needs_disk for row in rows):
            bench.log_in(any(POOLED_DISK in row.command for row in rows))
        yield bench


def measure(rows: Sequence[Row], settings: Settings) -> Results:
    with running(rows, settings) as bench:
        return [bench.measure(row) for row in rows], bench.conditions()
