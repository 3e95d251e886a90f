# SPDX-License-Identifier: GPL-2.0
"""The faults that strike a whole machine or its slot. All others are the emulator's."""
from collections.abc import Callable
from typing import TYPE_CHECKING

from .node import Node
from .report import LabError

if TYPE_CHECKING:
    from .lab import Lab

HELP = """\
  drop PERCENT [KIND] [SEED]        lose packets
  duplicate PERCENT [KIND] [SEED]   deliver packets twice
  corrupt PERCENT [KIND] [SEED]     flip a bit of packets
  delay PERCENT MILLISECONDS [KIND] [SEED]
                                    hold packets back, so that others overtake them
  fail-command NODE N [COMMAND]     refuse the Nth firmware command from now, or the Nth COMMAND
  stall-command NODE N [COMMAND]    leave it unanswered until `clear` or a reset
  interrupts NODE PERCENT [SEED]    lose interrupts of its card
  msix NODE                         lose all MSI-X messages of its card
  slow-reset NODE MILLISECONDS      keep its card off the bus that long in each reset
  firmware NODE VERSION             make its card report that version, as in 2.5.000
  clear                             end all of the above

  fatal NODE                        stop its card with a fatal error, until it is reset
  unplug NODE [surprise]            take its card out, after or before telling the guest
  plug NODE                         put it back
  freeze NODE [card]                stop its processors, and with `card` its card's packets too
  thaw NODE                         let it run on
  power-cut NODE                    switch it off at once
  power-on NODE                     boot it again, and bring it up

KIND is all (the default); mad, or of those smp, sa or cm; data, or of those send, write, read
or response. See docs/faults.md."""

# QEMU 11.1 aborts when a vfio-user device is deleted. So the card leaves the bus in the emulator,
# and the guest is told through sysfs, which removes a device as its hot-plug drivers do.
FIND_CARD = "lspci -D -d 15b3: | cut -d' ' -f1"


def _to_card(lab: "Lab", node: Node, fault: str) -> None:
    if node.spec.has_card:
        lab.fabric.ask(f"fault {fault} {node.name}")


def _unplug(lab: "Lab", node: Node, surprise: bool) -> None:
    address = node.out(FIND_CARD)
    if not address:
        raise LabError(f"{node.name} has no card plugged in")
    if surprise:
        _to_card(lab, node, "vanish")
    node.run(f"echo 1 >/sys/bus/pci/devices/{address}/remove")
    _to_card(lab, node, "vanish")


def _plug(lab: "Lab", node: Node, _: bool) -> None:
    if not node.spec.has_card or node.out(FIND_CARD):
        raise LabError(f"{node.name} has no card that is unplugged")
    _to_card(lab, node, "appear")
    node.run("echo 1 >/sys/bus/pci/rescan")


def _freeze(lab: "Lab", node: Node, with_card: bool) -> None:
    node.qmp("stop")
    if with_card:
        _to_card(lab, node, "mute")


def _thaw(lab: "Lab", node: Node, _: bool) -> None:
    _to_card(lab, node, "unmute")
    node.qmp("cont")


def _power_cut(lab: "Lab", node: Node, _: bool) -> None:
    node.qmp("stop")
    _to_card(lab, node, "vanish")
    _to_card(lab, node, "unmute")
    node.power_switch.touch()
    lab.wait_for(f"{node.name} to go off", lambda: node.power_switch.read_text())


def _power_on(lab: "Lab", node: Node, _: bool) -> None:
    node.power_switch.unlink()
    lab.start_again(node)


# Each with the one word that may follow the node's name.
OF_MACHINES: dict[str, tuple[Callable[["Lab", Node, bool], None], str]] = {
    "unplug": (_unplug, "surprise"), "plug": (_plug, ""),
    "freeze": (_freeze, "card"), "thaw": (_thaw, ""),
    "power-cut": (_power_cut, ""), "power-on": (_power_on, ""),
}


def cause(lab: "Lab", request: str) -> list[str]:
    """Carries out the words of ./iblab fault, and returns what it has to say."""
    name, *words = request.split() or [""]
    name = name.lower()
    if name == "help":
        return HELP.splitlines()
    if name not in OF_MACHINES:
        return lab.fabric.ask(f"fault {request}")
    action, option = OF_MACHINES[name]
    if not words or [word.lower() for word in words[1:]] not in ([], [option]):
        raise LabError(f"usage: fault {name} NODE" + (f" [{option}]" if option else ""))
    node = lab[words[0]]
    if node.power_switch.exists() != (action is _power_on):
        raise LabError(f"{node.name} is switched {'on' if action is _power_on else 'off'}")
    action(lab, node, len(words) > 1)
    return []
