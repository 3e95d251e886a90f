# SPDX-License-Identifier: GPL-2.0
"""Which adapter of a topology each guest's card stands in for."""
from collections.abc import Sequence

from .report import LabError
from .spec import NodeSpec
from .topology import Device, End, Topology

# A device's name, by the name of the guest that takes its place.
Places = dict[str, str]


def _fits(guest: NodeSpec, device: Device) -> bool:
    return bool(device.ports) and max(device.ports) <= guest.ports


def _free(devices: Sequence[Device], places: Places) -> list[Device]:
    return [device for device in devices
            if device.kind == "adapter" and device.name not in places.values()]


def _wishes(words: Sequence[str], guests: Sequence[NodeSpec]) -> dict[str, str]:
    wishes: dict[str, str] = {}
    names = [guest.name for guest in guests]
    for word in words:
        name, _, where = word.partition("=")
        if name not in names or not where or name in wishes:
            raise LabError(f"cannot read --place {word!r}; write NODE=WHERE, once for each of "
                           f"{', '.join(names)} at most")
        wishes[name] = where
    return wishes


def _named(topology: Topology, guest: NodeSpec, where: str, places: Places) -> Device:
    devices = _free(topology.find(where), places)
    if not devices:
        raise LabError(f"{topology.source} has no free Ca called {where!r}, for {guest.name}; "
                       "give its description, the first word of that, or its GUID")
    for device in devices:
        if _fits(guest, device):
            return device
    cause = (f"has a cable in port {max(devices[0].ports)}, which the {guest.card} of "
             f"{guest.name} lacks" if devices[0].ports else f"has no cable for {guest.name} to use")
    raise topology.refusal(devices[0], f"{devices[0]} {cause}")


def _most_useful(topology: Topology, guest: NodeSpec, places: Places) -> Device:
    """Each subnet needs a guest for its manager, and most programs use port 1."""
    def subnets(device: Device) -> set[int]:
        return {topology.subnet_of[End(device.name, number)] for number in device.ports}

    managed = {index for name in places.values() for index in subnets(topology.devices[name])}
    devices = [device for device in _free(list(topology.devices.values()), places)
               if _fits(guest, device)]
    if not devices:
        raise LabError(f"{topology.source} has no Ca left that {guest.name} can stand in for")
    return max(devices, key=lambda device: (len(subnets(device) - managed), 1 in device.ports))


def place(topology: Topology, guests: Sequence[NodeSpec], words: Sequence[str]) -> Places:
    """Follows the words of --place, then the guests' names, and then chooses."""
    wishes = _wishes(words, guests)
    places: Places = {}
    for guest in guests:
        if guest.name in wishes:
            places[guest.name] = _named(topology, guest, wishes[guest.name], places).name
    for guest in guests:
        if guest.name not in places and _free(topology.find(guest.name), places):
            places[guest.name] = _named(topology, guest, guest.name, places).name
    for guest in guests:
        if guest.name not in places:
            places[guest.name] = _most_useful(topology, guest, places).name
    for name in places:
        if name in topology.devices and name not in places.values():
            raise topology.refusal(topology.devices[name],
                                   f"another node is named {name}; give the guest another name")
    return {guest.name: places[guest.name] for guest in guests}
