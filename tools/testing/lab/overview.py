# SPDX-License-Identifier: GPL-2.0
"""The running fabric in a few lines, or as a drawing for Graphviz."""
import collections
from collections.abc import Iterator, Sequence

from .lab import Lab
from .subnets import Subnet
from .topology import Device, End, Topology, printable

# Of longer lists, the rest is only counted.
MOST_LISTED = 12
SHAPES = {"switch": "box", "router": "diamond", "adapter": "ellipse"}


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "es" if noun == "switch" else "s")


def _shortened(lines: Sequence[str], what: str) -> Iterator[str]:
    yield from lines[:MOST_LISTED]
    if len(lines) > MOST_LISTED:
        yield f"  and {len(lines) - MOST_LISTED} more {what}; --dot draws them all"


def _quoted(*lines: str) -> str:
    """Graphviz gives a meaning to quotes, backslashes and HTML's entities."""
    escapes = {ord("\\"): "\\\\", ord('"'): '\\"', ord("&"): "&amp;"}
    return '"' + "\\n".join(printable(line).translate(escapes) for line in lines if line) + '"'


def census(topology: Topology, ends: Sequence[End]) -> str:
    """How many nodes of each kind, and how many links, a subnet has."""
    kinds = collections.Counter(topology.devices[name].kind for name in {end.node for end in ends})
    links = sum(bool(end.port) for end in ends) // 2
    return ", ".join([*(_count(kinds[kind], kind) for kind in SHAPES if kinds[kind]),
                      _count(links, "link")])


class Overview:
    def __init__(self, lab: Lab) -> None:
        self._lab, self._topology = lab, lab.topology
        self._guests = {place: guest for guest, place in lab.places.items()}
        self._ports = lab.fabric.ports() if lab.carded else {}
        self._rates = lab.fabric.rates() if lab.carded else {}

    def _live(self, end: End) -> str:
        """The port as the emulator names it."""
        return f"{self._guests.get(end.node, end.node)}:{end.port}"

    def _cables(self, ends: Sequence[End]) -> list[tuple[End, End]]:
        return [(end, peer) for end in ends if (peer := self._topology[end].peer) and end < peer]

    def _condition(self, cable: tuple[End, End]) -> str:
        """The rate of a link that is Active at both ends, and else its state."""
        states = {self._ports[self._live(end)][0] for end in cable} - {"Active"}
        return min(states) if states else self._rates[self._live(cable[0])]

    def _is_active(self, cable: tuple[End, End]) -> bool:
        return self._condition(cable)[0].isdigit()

    def _title(self, end: End) -> str:
        device = self._topology.devices[end.node]
        return f"{self._guests.get(end.node, device)} port {end.port}"

    def _lid(self, ends: Sequence[End]) -> str:
        return next((self._ports[self._live(end)][1] for end in ends if end.port), "0")

    def _guest_lines(self) -> Iterator[str]:
        for node in self._lab.nodes:
            device = self._topology.devices.get(self._lab.places.get(node.name, ""))
            yield (f"{node.name}: card {node.spec.card}, stack {node.spec.stack}, "
                   f"kernel {node.spec.kernel}" +
                   (f", as {device}" if device and self._topology.source else ""))
            for number, port in sorted(device.ports.items()) if device else []:
                assert port.peer
                state, lid = self._ports[f"{node.name}:{number}"]
                yield f"  port {number}: {state}, LID {lid}, to {self._title(port.peer)}"

    def _subnet_lines(self, subnet: Subnet) -> Iterator[str]:
        members: dict[str, list[End]] = collections.defaultdict(list)
        for end in subnet.ends:
            members[end.node].append(end)
        devices = [device for name, device in self._topology.devices.items() if name in members]
        cables = self._cables(subnet.ends)
        conditions = collections.Counter(map(self._condition, cables))

        yield self._heading(subnet)
        yield (f"  {census(self._topology, subnet.ends)}: " +
               ", ".join(f"{count} {what}" for what, count in conditions.most_common()))
        for kind in "switch", "router":
            yield from _shortened([f"  {kind} {device}: LID {self._lid(members[device.name])}"
                                   for device in devices if device.kind == kind], "of that kind")
        yield from _shortened([f"  {self._condition(cable)}: " +
                               " to ".join(map(self._title, cable))
                               for cable in cables if not self._is_active(cable)], "such links")

    def _heading(self, subnet: Subnet) -> str:
        if self._lab.bare:
            return f"subnet {subnet.number}: no OpenSM was started"
        return (f"subnet {subnet.number}: prefix {subnet.prefix_text}, "
                f"OpenSM started on {subnet.manager}:{subnet.manager_port}")

    def lines(self) -> Iterator[str]:
        yield from self._guest_lines()
        for subnet in self._lab.subnets:
            yield from self._subnet_lines(subnet)

    def _vertex(self, device: Device) -> str:
        guest = self._guests.get(device.name, "")
        cabled = [End(device.name, number) for number in sorted(device.ports) if number]
        lids = [self._lid([end]) for end in (cabled[:1] if device.kind == "switch" else cabled)]
        label = _quoted(guest, device.description or ("" if guest else device.name),
                        f"LID {', '.join(lids)}" if lids else "")
        fill = ", style=filled, fillcolor=lightblue" if guest else ""
        return f"{_quoted(device.name)} [shape={SHAPES[device.kind]}, label={label}{fill}]"

    def _edge(self, cable: tuple[End, End]) -> str:
        one, other = cable
        trouble = "" if self._is_active(cable) else ", color=red, style=dashed"
        return (f"{_quoted(one.node)} -- {_quoted(other.node)} [taillabel={one.port}, "
                f"headlabel={other.port}, label={_quoted(self._condition(cable))}{trouble}]")

    def dot(self) -> Iterator[str]:
        yield "graph fabric {"
        yield "  edge [fontsize=9]"
        for device in self._topology.devices.values():
            yield f"  {self._vertex(device)}"
        for subnet in self._lab.subnets:
            yield f"  subgraph cluster_{subnet.number} {{"
            yield f"    label={_quoted(self._heading(subnet))}"
            for name in dict.fromkeys(end.node for end in subnet.ends):
                if all(self._topology.subnet_of[End(name, number)] == subnet.number - 1
                       for number in self._topology.devices[name].ports):
                    yield f"    {_quoted(name)}"
            yield "  }"
        for subnet in self._lab.subnets:
            for cable in self._cables(subnet.ends):
                yield f"  {self._edge(cable)}"
        yield "}"
