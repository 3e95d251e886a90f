# SPDX-License-Identifier: GPL-2.0
"""Debian's infiniband-diags run on our stack, on node a, and must tell what the topology says."""
import contextlib
import re

import pytest

from fabric_rig import fields
from lab import topology
from lab.topology import End
from labs import CLUSTER, FAT_TREE, ROUTED, TWO_ROUTERS

GBPS = {"SDR": "2.5", "DDR": "5.0", "QDR": "10.0", "FDR10": "10.0", "FDR": "14.0625",
        "EDR": "25.78125", "HDR": "53.125", "NDR": "106.25", "XDR": "212.5"}

pytestmark = pytest.mark.harmless


class View:
    """The subnet of node a, as its file describes it."""

    def __init__(self, lab):
        self.lab, self.a, self.file = lab, lab["a"], lab.topology
        self.home = End(lab.places["a"], 1)
        self.subnet = lab.subnets[self.file.subnet_of[self.home]]
        self.cabled = [end for end in self.subnet.ends if end.port]
        self.addressed = [end for end in self.subnet.ends if self.file[end].lid]
        # A node without a guest, the switch port that leads to it, and the way there for SMPs.
        self.idle = End(self.file.find("c")[0].name, 1)
        self.feeder = self.file[self.idle].peer
        assert self.feeder.node == self.file[self.home].peer.node
        self.route_to_feeder = f"-D 0,1 {self.feeder.port}"

    def lid(self, end):
        return self.file[End(end.node, 0) if self.file.kind(end) == "switch" else end].lid

    def device(self, end):
        return self.file.devices[end.node]

    def each(self, commands):
        """The outputs of many commands, for the price of one."""
        text = self.a.out("set -e\n" + "\necho @@\n".join(commands))
        return [part.strip() for part in text.split("@@")]

    @contextlib.contextmanager
    def without_manager(self):
        """OpenSM would undo what a test sets in a port."""
        manager = self.lab[self.subnet.manager]
        manager.run(f"kill -STOP $(cat {self.subnet.pid_file})")
        try:
            yield
        finally:
            manager.run(f"kill -CONT $(cat {self.subnet.pid_file})")


@pytest.fixture(params=[pytest.param("routed", marks=ROUTED),
                        pytest.param("cluster", marks=[CLUSTER, pytest.mark.slow])])
def view(lab):
    return View(lab)


def records(text):
    """Each node's settings and heading, and the set of its cables. Blanks do not count."""
    found, heading, cables = {}, [], set()
    for line in (" ".join(line.split()) for line in text.splitlines()):
        if line.startswith("["):
            cables.add(line.replace(" (", "("))
        elif line and not line.startswith("#"):
            heading.append(line)
            if line.split()[0] in ("Switch", "Ca", "Rt"):
                cables, heading = found.setdefault(tuple(heading), set()), []
    return found


@pytest.mark.parametrize("fabric", [
    pytest.param("routed", marks=ROUTED),
    *(pytest.param(name, marks=[mark, pytest.mark.slow]) for name, mark in [
        ("cluster", CLUSTER), ("fat-tree", FAT_TREE), ("two-routers", TWO_ROUTERS)])])
def test_ibnetdiscover_gives_the_file_back(lab, fabric):
    """A run sees one subnet. The outputs of all, joined, are a topology file again."""
    file = lab.topology
    starts = {file.subnet_of[End(lab.places["a"], 1)] + 1: ("a", 1)}
    runs = [lab[name].run(f"ibnetdiscover -P {port}") for name, port in
            (starts.get(s.number, (s.manager, s.manager_port)) for s in lab.subnets)]
    printed = "".join(run.stdout for run in runs)
    assert records(printed) == records(topology.read(file.source).decode())
    assert not any(run.stderr for run in runs)
    again = topology.parse(printed.encode(), "printed")
    assert {name: (device.description, device.ports) for name, device in again.devices.items()} == {
        name: (device.description, device.ports) for name, device in file.devices.items()}


@pytest.mark.slow
def test_ibnetdiscover_is_understood_with_its_options(view):
    for text in view.each(["ibnetdiscover --grouping", "ibnetdiscover --full"]):
        found = topology.parse(text.encode(), "printed")
        assert {end: found[end] for end in found.subnets[0]} == {
            end: view.file[end] for end in view.subnet.ends}


def test_iblinkinfo(view):
    rows = re.findall(r'^0x(\w+) ".*" +\d+ +(\d+)\[ *\] '
                      r"==\( *(\d+)X +([\d.]+) Gbps.* Active/ +LinkUp\)"
                      r"==> +0x\w+ +(\d+) +(\d+)\[", view.a.out("iblinkinfo --line"), re.M)
    wanted = []
    for end in view.cabled:
        port = view.file[end]
        width, speed = port.rate.split("x")
        wanted.append((f"{port.guid or view.device(end).guid:016x}", str(end.port), width,
                       GBPS[speed], str(view.lid(port.peer)), str(port.peer.port)))
    assert sorted(rows) == sorted(wanted)


@pytest.mark.slow
def test_smpquery(view):
    ends = view.addressed
    answers = iter(view.each(f"smpquery {what} {view.lid(end)} {end.port}" for end in ends
                             for what in ("nodeinfo", "portinfo", "nodedesc")))
    for end in ends:
        node, port, description = fields(next(answers)), fields(next(answers)), next(answers)
        assert int(node["Guid"], 16) == view.device(end).guid
        assert int(node["PortGuid"], 16) == view.file[end].guid
        assert view.file.kind(end) in node["NodeType"].lower()
        assert (int(port["GidPrefix"], 16), port["LinkState"]) == (view.subnet.prefix, "Active")
        assert int(port["LMC"]) == view.file[end].lmc
        assert description.endswith(view.device(end).description)


def test_saquery(view):
    nodes, links, path = view.each(["saquery NR", "saquery LR",
                                    f"saquery --src-to-dst {view.lid(view.home)}:"
                                    f"{view.lid(view.idle)}"])
    assert {(int(lid), int(guid, 16)) for lid, guid in
            re.findall(r"\blid\.+(\d+).*?port_guid\.+(\w+)", nodes, re.S)} == {
        (view.lid(end), view.file[end].guid) for end in view.addressed}
    assert {tuple(map(int, link)) for link in re.findall(
        r"FromLID\.+(\d+)\s+FromPort\.+(\d+)\s+ToPort\.+(\d+)\s+ToLID\.+(\d+)", links)} == {
        (view.lid(end), end.port, view.file[end].peer.port, view.lid(view.file[end].peer))
        for end in view.cabled}
    assert re.search(r"rate\.+0x87\b", path)  # exactly 40 Gb/s, that of the slower link


def test_ibroute_and_ibtracert_follow_the_cables(view):
    switches = [end for end in view.addressed if not end.port]
    tables = {end.node: {int(lid, 16): int(port) for lid, port in
                         re.findall(r"^0x(\w+) (\d+) :", text, re.M)}
              for end, text in zip(switches, view.each(f"ibroute {view.lid(end)}"
                                                       for end in switches))}
    goals = [end for end in view.addressed if end.port and end != view.home]
    traces = view.each(f"ibtracert {view.lid(view.home)} {view.lid(goal)}" for goal in goals)
    for goal, trace in zip(goals, traces):
        hops, out = [], view.home
        while True:
            arrival = view.file[out].peer
            guid = view.file[arrival].guid or view.device(arrival).guid
            hops.append((str(out.port), f"{guid:016x}", str(arrival.port)))
            if arrival.node not in tables:
                break
            out = End(arrival.node, tables[arrival.node][view.lid(goal)])
        assert arrival == goal
        assert re.findall(r"^\[(\d+)\] -> \w+ port \{0x(\w+)\}\[(\d+)\]", trace, re.M) == hops


@pytest.mark.slow
def test_ibping_is_answered_by_a_server_and_by_nothing_else(view):
    """Both ways between the guests of one subnet, or else from node a to itself."""
    guests = {name: end for name, place in view.lab.places.items() for end in view.cabled
              if end.node == place}
    for server, client in zip(guests, reversed(guests)):
        ping = f"ibping -P {guests[client].port} -f -c 3 {view.lid(guests[server])}"
        with view.lab[server].start(f"ibping -S -P {guests[server].port}"):
            view.lab[client].until(f"{ping} -t 200 | grep ' 3 received'")
            assert f"--- {server}." in view.lab[client].out(ping)
    assert " 0 received" in view.a.run(f"ibping -f -c 1 -t 200 {view.lid(view.idle)}",
                                       check=False).stdout


def link_of_idle_node(view):
    """The first of each field. Mellanox's attribute and the peer follow, with the same names."""
    lines = view.a.out(f"ibportstate {view.route_to_feeder} query").splitlines()
    return fields("\n".join(reversed(lines)))


@pytest.mark.slow
def test_ibportstate_disables_a_port_and_ibqueryerrors_shows_it(view):
    def downed():
        text = view.a.run("ibqueryerrors --skip-sl --threshold-file /dev/null", check=False).stdout
        return {(int(guid, 16), int(port), int(count)) for guid, port, count in re.findall(
            r"GUID 0x(\w+) port (\d+):.*\[LinkDownedCounter == (\d+)\]", text)}

    view.a.run("ibqueryerrors --clear-errors", check=False)
    assert downed() == set()
    view.a.run(f"ibportstate {view.route_to_feeder} disable")
    try:
        assert view.lab.fabric.ports()[str(view.idle)][0] == "Down"
        assert link_of_idle_node(view)["PhysLinkState"] == "Disabled"
        assert re.search(rf" {view.feeder.port}\[ *\] ==\( +Down/ *Disabled\)",
                         view.a.out("iblinkinfo --down"))
    finally:
        view.a.run(f"ibportstate {view.route_to_feeder} enable")
        view.lab.wait_active()
    assert downed() == {(view.device(view.feeder).guid, view.feeder.port, 1),
                        (view.file[view.idle].guid, 1, 1)}


@pytest.mark.slow
def test_ibportstate_changes_width_and_speed(view):
    def train(settings):
        with view.without_manager():
            view.a.run(f"ibportstate {view.route_to_feeder} {settings}")
            view.a.run(f"ibportstate {view.route_to_feeder} reset")
        view.lab.wait_active()
        link = link_of_idle_node(view)
        return (link["LinkWidthActive"], link["LinkSpeedActive"],
                view.lab.fabric.rates()[str(view.idle)])

    try:
        assert train("width 1 speed 3") == ("1X", "5.0 Gbps", "1xDDR")
    finally:
        restored = train("width 255 speed 15")
    assert restored == ("4X", "10.0 Gbps", "4xQDR")
