# SPDX-License-Identifier: GPL-2.0
"""Gives each subnet of a topology an OpenSM, a prefix and routes to the others."""
import collections
from dataclasses import dataclass, field

from .node import Node
from .placement import Places
from .topology import End, Topology

LINK_LOCAL = 0xfe80 << 48
SITE_LOCAL = 0xfec0 << 48


@dataclass
class Subnet:
    """The paths are in the guest `manager`."""
    number: int
    prefix: int
    ends: list[End] = field(repr=False)
    manager: str = ""  # none in a subnet without a guest
    manager_port: int = 0
    # A guest's first OpenSM has the usual files, so that `start-opensm` starts it again.
    suffix: str = ""

    @property
    def prefix_text(self) -> str:
        return f"{self.prefix >> 48:x}:0:0:{self.prefix & 0xffff:x}"

    @property
    def options_file(self) -> str:
        return f"/etc/opensm/opensm{self.suffix}.conf"

    @property
    def routes_file(self) -> str:
        return f"/etc/opensm/prefix-routes{self.suffix}.conf"

    @property
    def pid_file(self) -> str:
        return f"/run/opensm{self.suffix}.pid"

    @property
    def log_file(self) -> str:
        return f"/var/log/opensm{self.suffix}.log"

    @property
    def cache(self) -> str:
        return f"/var/cache/opensm{self.suffix}"

    @property
    def start_command(self) -> str:
        if not self.suffix:
            return "start-opensm"
        return (f"OSM_CACHE_DIR={self.cache} "
                f"start-opensm --config {self.options_file} --pidfile {self.pid_file}")


def find(topology: Topology, places: Places) -> list[Subnet]:
    """The manager of each is the last guest in it. No router forwards the default prefix."""
    several = len(topology.subnets) > 1
    subnets = [Subnet(number, SITE_LOCAL + number if several else LINK_LOCAL, ends)
               for number, ends in enumerate(topology.subnets, 1)]
    for guest, name in reversed(places.items()):
        suffix = ""
        for port in sorted(topology.devices[name].ports):
            subnet = subnets[topology.subnet_of[End(name, port)]]
            if not subnet.manager:
                subnet.manager, subnet.manager_port, subnet.suffix = guest, port, suffix
                suffix = "-2"
    return subnets


def check_managed(topology: Topology, subnets: list[Subnet]) -> None:
    for subnet in subnets:
        if subnet.manager:
            continue
        adapters = [end.node for end in subnet.ends if topology.kind(end) == "adapter"]
        first = topology.devices[subnet.ends[0].node]
        advice = (f"add a guest with --place NODE={adapters[0]}" if adapters else
                  "cable a Ca to it, such as a guest's second port")
        raise topology.refusal(first, f"the subnet of {first} has no guest to run its OpenSM; "
                                      f"{advice}")


def routes(topology: Topology, subnets: list[Subnet], start: Subnet) -> dict[int, int]:
    """By prefix, the GUID of the router port in `start` from which the way is shortest."""
    first_hop, waiting = {start.prefix: 0}, collections.deque([start])
    while waiting:
        here = waiting.popleft()
        for end in here.ends:
            for port in topology.devices[end.node].ports if topology.kind(end) == "router" else []:
                there = subnets[topology.subnet_of[End(end.node, port)]]
                if there.prefix not in first_hop:
                    first_hop[there.prefix] = first_hop[here.prefix] or topology[end].guid
                    waiting.append(there)
    del first_hop[start.prefix]
    return first_hop


def _files(topology: Topology, subnets: list[Subnet], subnet: Subnet, place: str) -> dict[str, str]:
    ports = [topology[end] for end in subnet.ends]
    options = {"guid": f"{topology[End(place, subnet.manager_port)].guid:#018x}",
               "subnet_prefix": f"{subnet.prefix:#018x}",
               "lmc": max(port.lmc for port in ports),
               "log_file": subnet.log_file,
               "prefix_routes_file": subnet.routes_file}
    return {
        subnet.options_file: "".join(f"{key} {value}\n" for key, value in options.items()),
        subnet.routes_file: "".join(f"{prefix:#018x} {guid:#018x}\n" for prefix, guid
                                    in routes(topology, subnets, subnet).items()),
        # OpenSM's memory of earlier sweeps, from which it gives each port the file's LID.
        f"{subnet.cache}/guid2lid": "".join(
            f"{port.guid:#018x} {port.lid:#06x} {port.lid + (1 << port.lmc) - 1:#06x}\n\n"
            for port in ports if port.lid)}


def configure(manager: Node, topology: Topology, subnets: list[Subnet], place: str) -> None:
    """Writes the files of the OpenSMs that a guest is to run."""
    for subnet in subnets:
        if subnet.manager == manager.name:
            for path, text in _files(topology, subnets, subnet, place).items():
                manager.run(f"install -D -m 644 /dev/stdin {path}", stdin=text.encode())
