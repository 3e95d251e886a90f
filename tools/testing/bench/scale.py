# SPDX-License-Identifier: GPL-2.0
"""What one more operation costs beside 10, 100 and 1,000 others of its kind, on a fat tree."""
import ipaddress
from collections.abc import Sequence

from lab.lab import Lab

from . import measure as common
from .rows import Row, flood

SIZES = (10, 100, 1000)
NEIGHBOURS = ipaddress.ip_network("198.18.0.0/16")
FIRST = 256
# No guest is behind these addresses, so the queue pair's number does not matter.
LINK_ADDRESS = "00000048fe80000000000000{guid:016x}"


def _resolve(size: int) -> str:
    """Sends to each neighbour until the driver has all of their paths."""
    sent = "$(cat /sys/class/net/ib0/statistics/tx_packets)"
    return f"""until before={sent}; {flood(str(NEIGHBOURS[FIRST]), size).format(count=size)}
                     sleep 0.2; [ $(({sent} - before)) -eq {size} ]; do sleep 1; done
               echo holding; exec sleep infinity"""


ROWS = [
    *(Row(f"scale-neighbours-{size}", "packet", 16000, flood(str(NEIGHBOURS[FIRST]), size),
          limit=None, beside=_resolve(size)) for size in SIZES),
    *(Row(f"scale-registrations-{size}", "region", 400, "regload cycle {count}",
          limit=None, beside=f"exec regload hold {size}") for size in SIZES),
    *(Row(f"scale-connections-{size}", "connection", 64, "cmload connect {other} {count}",
          limit=None, beside=f"exec cmload hold {{other}} {size}") for size in SIZES),
]


def _introduce_neighbours(lab: Lab) -> None:
    guids = [port.guid or device.guid + number for device in lab.topology.devices.values()
             if device.kind == "adapter" and device.name not in lab.places.values()
             for number, port in device.ports.items()]
    entries = [f"neighbour add {NEIGHBOURS[FIRST + index]} dev ib0 lladdr " +
               bytes.fromhex(LINK_ADDRESS.format(guid=guid)).hex(":")
               for index, guid in enumerate(guids)]
    for name in common.MEASURED:
        address = f"address add {NEIGHBOURS[lab[name].number]}/{NEIGHBOURS.prefixlen} dev ib0"
        lab[name].run("ip -batch -", "\n".join([address, *entries, ""]).encode())


def measure(rows: Sequence[Row], settings: common.Settings) -> common.Results:
    topology = f"fat-tree:{max(SIZES) + len(common.NODES)}"
    with common.running(rows, settings, topology) as bench:
        _introduce_neighbours(bench.lab)
        return [bench.measure(row) for row in rows], bench.conditions()
