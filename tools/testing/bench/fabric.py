# SPDX-License-Identifier: GPL-2.0
"""What a fat tree costs the emulator, while a real OpenSM brings it up."""
import argparse
import sys
import time
from collections.abc import Sequence
from dataclasses import astuple, dataclass

from lab import topology
from lab.cli import guarded
from lab.lab import Lab
from lab.report import LabError
from lab.spec import Options

GUESTS = ["a=connectx:linof", "b=connectx:intree"]
HEADINGS = ["end nodes", "switches", "table entries", "heap, MiB", "packet hops",
            "processor s, in all", "processor s, sweep", "wall s, sweep"]


@dataclass(frozen=True)
class Cost:
    end_nodes: int
    switches: int
    table_entries: int  # one for each LID in each switch
    heap_mib: float
    packet_hops: int
    processor_seconds: float
    sweep_processor_seconds: float
    sweep_wall_seconds: float


def _exchange_data(lab: Lab) -> None:
    """Sends, Reads and Writes, comparing the data."""
    options = f"-V -C 20 -S 60000 -a {lab['b'].ip}"
    with lab["b"].start(f"rping -s {options}") as server:
        lab["b"].until("rdma resource show cm_id | grep -q 'LISTEN.*rping'")
        lab["a"].run(f"rping -c {options}")
        server.wait()


def _cables(fabric: topology.Topology) -> set[tuple[str, int, topology.End | None, str]]:
    return {(name, number, port.peer, port.rate) for name, device in fabric.devices.items()
            for number, port in device.ports.items()}


def _check_discovery(lab: Lab) -> None:
    found = topology.parse(lab["a"].out("ibnetdiscover").encode(), "what ibnetdiscover printed")
    if differences := _cables(found) ^ _cables(lab.topology):
        raise LabError(f"ibnetdiscover and the file differ in {len(differences)} ports, such as "
                       f"{differences.pop()}")


def measure(end_nodes: int) -> Cost:
    with Lab.up(GUESTS, Options(topology=f"fat-tree:{end_nodes}", bare=True)) as lab:
        lab.load_drivers()
        before, started = lab.fabric.usage(), time.monotonic()
        lab.start_managers()
        lab.wait_active()
        after, seconds = lab.fabric.usage(), time.monotonic() - started
        lids = {lid for _, lid in lab.fabric.ports().values()}
        lab.start_ipoib()
        _exchange_data(lab)
        _check_discovery(lab)
        if problems := lab.new_problems():
            raise LabError("\n".join(problems))
        switches = sum(device.kind == "switch" for device in lab.topology.devices.values())
    if len(lids) != end_nodes + switches:
        raise LabError(f"OpenSM gave {len(lids)} LIDs to {end_nodes + switches} nodes")
    processor = after["processor_microseconds"]
    return Cost(end_nodes, switches, switches * len(lids), after["heap_bytes"] / (1 << 20),
                after["packet_hops"], processor / 1e6,
                (processor - before["processor_microseconds"]) / 1e6, seconds)


def as_text(costs: Sequence[Cost]) -> str:
    return "\n".join(f"{heading:20}" + "".join(f"{round(value, 2):>10}" for value in values)
                     for heading, *values in zip(HEADINGS, *map(astuple, costs)))


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench-fabric", description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[100, 1000], metavar="END_NODES")
    print(as_text([measure(size) for size in parser.parse_args().sizes]))


if __name__ == "__main__":
    sys.exit(guarded(main))
