# SPDX-License-Identifier: GPL-2.0
"""A lab's life: boot, bring-up, verdict and end. One runs on a machine at a time."""
import contextlib
import dataclasses
import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

from . import build, faults, placement, qemu, root, subnets, topology
from .cache import CACHE, TREE, lock, try_lock
from .fabric import SOCKET, Fabric
from .node import Node
from .report import LabError, say, tail
from .spec import NodeSpec, Options, parse_nodes

RUN = TREE / "run"
DETACHED = RUN / "detached"
TOPOLOGY = RUN / "topology"
MACHINE_LOCK = CACHE / "lab.lock"
# Held for as long as any process of this checkout's lab exists.
ALIVE_LOCK = TREE / "lab.lock"

BOOT_SECONDS = 600
SWEEP_SECONDS = 120
SWEEP_SECONDS_PER_PORT = 0.1

# What udev does on a real machine.
LOAD_DRIVERS = """
    for device in $(lspci -D -d 15b3: | cut -d' ' -f1); do
        modprobe "$(cat "/sys/bus/pci/devices/$device/modalias")"
    done
    [ ! -d /sys/bus/auxiliary/devices/mlx4_core.ib.0 ] || modprobe mlx4_ib
    modprobe -a ib_uverbs ib_umad rdma_ucm sd_mod
"""


def is_up() -> bool:
    alive = try_lock(ALIVE_LOCK)
    if alive:
        alive.close()
    return not alive


def _placed(argv: list[str], counted: bool) -> list[str]:
    """Keeps a counted guest, or the emulator beside it, off the other's host processor.

    A card works while its processor polls. The host would often put the emulator behind the guest
    that woke it, and the count would then show the host's scheduler.
    """
    first, *others = map(str, sorted(os.sched_getaffinity(0)))
    if counted:
        return ["taskset", "-c", first, *argv]
    return ["taskset", "-c", ",".join(others) or first, "nice", "-n", "-20", *argv]


def _plan(specs: Sequence[NodeSpec], options: Options) -> dict[str, object]:
    def process(name: str, argv: list[str], *needs: str) -> dict[str, object]:
        return {"name": name, "argv": argv, "needs": needs}

    processes = [process("ethernet-hub", qemu.ethernet_hub(specs))]
    if any(spec.has_card for spec in specs):
        argv = [str(build.emulator()), SOCKET]
        processes.append(process("fabric-emulator",
                                 _placed(argv, counted=False) if options.counted else argv))
    for number, spec in enumerate(specs, 1):
        argv = qemu.guest(spec, number, options)
        if spec.name in options.counted:
            argv = _placed(argv, counted=True)
        processes.append(process(spec.name, argv, f"{spec.name}.eth",
                                 *(["wired"] if spec.has_card else [])))
    return {"nodes": {spec.name: dataclasses.asdict(spec) for spec in specs},
            "bare": options.bare, "processes": processes}


def _plan_fabric(specs: Sequence[NodeSpec], options: Options, text: bytes) -> dict[str, object]:
    """Refuses a bad topology before anything is built or booted."""
    guests = [spec for spec in specs if spec.has_card]
    if not options.topology:
        if options.places:
            raise LabError("--place needs --topology")
        return {"places": {guest.name: guest.name for guest in guests}, "topology": None}
    if not guests:
        raise LabError("--topology needs a node with a card")
    fabric = topology.parse(text, options.topology)
    places = placement.place(fabric, guests, options.places)
    if not options.bare:
        subnets.check_managed(fabric, subnets.find(fabric, places))
    return {"places": places, "topology": [fabric.listing, fabric.source]}


def _take_machine(wait: bool) -> IO[bytes]:
    # A detached lab ends only when told to, so waiting for it would be a hang.
    if wait and not (is_up() and DETACHED.exists()):
        return lock(MACHINE_LOCK, "the lab that is running to end")
    if machine := try_lock(MACHINE_LOCK):
        return machine
    raise LabError("a lab is already running; end it with ./iblab down" +
                   ("" if is_up() else " in the checkout that started it"))


def _supervise(plan: dict[str, object], wait: bool) -> "subprocess.Popen[bytes]":
    # The supervisor inherits both locks, so they outlast this process but not the lab.
    with _take_machine(wait) as machine, lock(ALIVE_LOCK) as alive:
        shutil.rmtree(RUN, ignore_errors=True)
        RUN.mkdir(mode=0o700)
        (RUN / "plan.json").write_text(json.dumps(plan))
        argv = root.inside([f"PYTHONPATH={root.SRC}/tools/testing", "python3", "-m",
                            "lab.supervisor"], cwd=RUN)
        with (RUN / "supervisor.log").open("wb") as log:
            return subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=log, stderr=log, bufsize=0,
                                    pass_fds=[machine.fileno(), alive.fileno()],
                                    process_group=0)


class Lab:
    """A running lab. `lab["a"]` is its node a."""

    def __init__(self, supervisor: "subprocess.Popen[bytes] | None" = None) -> None:
        """Joins this checkout's running lab."""
        if not supervisor and not is_up():
            raise LabError("no lab is running; start one with "
                           "./iblab up a=connectx:linof b=connectx:intree")
        plan = json.loads((RUN / "plan.json").read_text())
        specs = plan["nodes"].values()
        self.nodes = [Node(NodeSpec(**spec), number, RUN) for number, spec in enumerate(specs, 1)]
        self.carded = [node for node in self.nodes if node.spec.has_card]
        self.fabric = Fabric(RUN)
        self.bare: bool = plan["bare"]
        self.places: placement.Places = plan["places"]
        self.topology = (topology.Topology(*plan["topology"]) if plan["topology"] else
                         topology.one_switch([node.spec for node in self.carded]))
        self.subnets = subnets.find(self.topology, self.places)
        self._supervisor = supervisor

    @classmethod
    def up(cls, nodes: Sequence[str], options: Options = Options(), wait: bool = True) -> "Lab":
        """Boots a lab that ends with this process at the latest, unless it is detached."""
        specs = parse_nodes(nodes, options)
        root.check_host()
        text = topology.read(options.topology) if options.topology else b""
        lab = cls(_supervise(_plan_fabric(specs, options, text) | _plan(specs, options), wait))
        try:
            lab._boot(text)
            if not options.bare:
                lab._bring_up()
        except BaseException as error:
            problems = lab.new_problems() if isinstance(error, LabError) else []
            lab.kill()
            if problems:
                raise LabError("\n".join([str(error), *problems])) from None
            raise
        return lab

    def __getitem__(self, name: str) -> Node:
        for node in self.nodes:
            if node.name == name:
                return node
        raise LabError(f"there is no node {name!r}; the nodes are " +
                       ", ".join(node.name for node in self.nodes))

    def locate(self, word: str) -> str:
        """The emulator's name for a guest, or for a node of the topology by any of its names."""
        found = [device.name for device in self.topology.find(word)]
        if not found or any(node.name == word for node in self.nodes):
            return self[word].name
        if len(found) > 1:
            raise LabError(f"{len(found)} nodes are called {word!r}; name one, such as {found[0]}")
        return next((guest for guest, place in self.places.items() if place == found[0]), found[0])

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def _ended_processes(self) -> list[str]:
        return [f"{file.stem} ended with status {file.read_text()}:\n" +
                tail(file.with_suffix(".log").read_text(errors="replace"))
                for file in sorted(RUN.glob("*.exit"))]

    def wait_for(self, what: str, condition: Callable[[], object], timeout: float = 120) -> None:
        deadline = time.monotonic() + timeout
        while not condition():
            if self._supervisor and self._supervisor.poll() is not None:
                raise LabError("the lab has ended:\n" + tail((RUN / "supervisor.log").read_text()))
            if self._ended_processes() or time.monotonic() > deadline:
                raise LabError(f"waited in vain for {what}; the logs are in {RUN}")
            time.sleep(0.05)

    def _wire(self, topology_text: bytes) -> None:
        self.wait_for("the emulator", self.fabric.answers)
        cards = [node.spec for node in self.carded]
        if topology_text:
            TOPOLOGY.write_bytes(topology_text)
            self.fabric.wire_topology(cards, TOPOLOGY, self.places)
        else:
            self.fabric.wire(cards)
        (RUN / "wired").touch()

    def _boot(self, topology_text: bytes) -> None:
        say("booting " + ", ".join(node.name for node in self.nodes))
        if self.carded:
            self._wire(topology_text)
        self._await_boot(self.nodes)

    def _await_boot(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            self.wait_for(f"{node.name} to boot", node.answers, BOOT_SECONDS)
        self._on_each(nodes, lambda node:
                      f"ip address add {node.eth_ip}/24 dev eth0; ip link set eth0 up")

    def _on_each(self, nodes: Sequence[Node], script: Callable[[Node], str]) -> None:
        for job in [node.start(f"set -e\n{script(node)}") for node in nodes]:
            job.wait(timeout=BOOT_SECONDS)

    def _bring_up(self) -> None:
        self.load_drivers()
        if self.carded:
            self.start_managers()
            self.wait_active()
            self.start_ipoib()

    def load_drivers(self) -> None:
        self._on_each(self.nodes, lambda _: LOAD_DRIVERS)

    def start_ipoib(self) -> None:
        self._on_each(self.carded, self._ipoib_command)
        if self.topology.source:
            self._wait_for_neighbours()

    def _wait_for_neighbours(self) -> None:
        """On a large fabric, ARP goes unanswered for seconds after OpenSM has granted the joins."""
        firsts: dict[int, Node] = {}
        for node in self.carded:
            port = topology.End(self.places[node.name], self._first_port(node))
            first = firsts.setdefault(self.topology.subnet_of[port], node)
            if first is not node:
                node.until(f"ping -c1 -W1 {first.ip}", self._sweep_seconds())

    def _sweep_seconds(self) -> float:
        return SWEEP_SECONDS + SWEEP_SECONDS_PER_PORT * len(self.topology.subnet_of)

    def _ipoib_command(self, node: Node) -> str:
        return f"start-ib0 {node.ip} ib{self._first_port(node) - 1}"

    def _first_port(self, node: Node) -> int:
        """Of those with a cable."""
        return min(self.topology.devices[self.places[node.name]].ports)

    def start_managers(self) -> None:
        """Starts an OpenSM in each subnet."""
        for node in self.carded if self.topology.source else []:
            subnets.configure(node, self.topology, self.subnets, self.places[node.name])
        say("starting OpenSM on " + ", ".join(subnet.manager for subnet in self.subnets))
        for job in [self[subnet.manager].start(subnet.start_command) for subnet in self.subnets]:
            job.wait()

    def start_again(self, node: Node) -> None:
        """Does for a node whose power has returned what `up` did."""
        self._await_boot([node])
        if json.loads((RUN / "plan.json").read_text())["bare"]:
            return
        self._on_each([node], lambda _: LOAD_DRIVERS)
        if not node.spec.has_card:
            return
        if self.topology.source:
            subnets.configure(node, self.topology, self.subnets, self.places[node.name])
        for subnet in self.subnets:
            if subnet.manager == node.name:
                node.run(subnet.start_command)
        node.run(self._ipoib_command(node))

    def fault(self, words: str) -> list[str]:
        """As ./iblab fault."""
        return faults.cause(self, words)

    def wait_active(self) -> None:
        """Waits until each cabled port is Active."""
        self.wait_for("the ports to become Active", self.fabric.is_active, self._sweep_seconds())

    def serve_lun(self, name: str, size: str) -> str:
        """Serves a new scratch LUN to all nodes. Returns the first port's add_target string."""
        if not self[name].spec.has_card:
            raise LabError(f"{name} has no card to serve a LUN on")
        size_in_bytes = subprocess.run(["numfmt", "--from=iec", "--", size.upper()], text=True,
                                       capture_output=True).stdout.strip()
        if not size_in_bytes.isdigit():
            raise LabError(f"cannot read the size {size!r}; write it as 256M or 1G")
        guids = [guid for node in self.carded for guid in node.port_guids()]
        result = self[name].run(f"PORT={self._first_port(self[name])} "
                                f"serve-lun {size_in_bytes} {' '.join(guids)}", check=False)
        if result.status:
            raise LabError(f"{name} cannot serve the LUN: {result.stderr.strip()}")
        return result.stdout.strip()

    def new_problems(self) -> list[str]:
        """Ended processes, and the kernel warnings and model violations since the last call."""
        problems = [f"kernel warning on {node.name}:\n{warning}"
                    for node in self.nodes if (warning := node.new_warning())]
        with contextlib.suppress(LabError):  # an emulator that has ended is reported below
            problems += [f"model violation: {line}" for line in self.fabric.new_violations()]
        return problems + self._ended_processes()

    def detach(self) -> None:
        """Lets the lab outlive this process."""
        assert self._supervisor and self._supervisor.stdin
        self._supervisor.stdin.write(b"\n")
        DETACHED.touch()

    def down(self) -> list[str]:
        """Ends the lab, and returns its problems."""
        with self:
            return self.new_problems()

    def kill(self) -> None:
        """Ends the lab, and returns when its last process has gone."""
        if self._supervisor:
            self._supervisor.communicate()
            return
        with socket.socket(socket.AF_UNIX) as link:
            link.connect_ex(str(RUN / "quit"))
        lock(ALIVE_LOCK).close()


def tool(argv: Sequence[str | Path]) -> str:
    """Runs a program of the lab's root, such as tshark, and returns its output.

    Arguments that are Path objects name files of the host.
    """
    words = [root.host_path(word) if isinstance(word, Path) else word for word in argv]
    done = subprocess.run(root.inside(words), capture_output=True, text=True)
    if done.returncode:
        raise LabError(f"{argv[0]} failed:\n{tail(done.stdout + done.stderr)}")
    return done.stdout
