# SPDX-License-Identifier: GPL-2.0
"""SDP's rows, beside TCP over in-tree IPoIB in both of its modes, and beside rsockets.

SDP needs LinOF at both ends and connected mode needs the in-tree stack at both, so each measured
node has a peer of its own stack. Datagram mode is on port 1, and connected mode on port 2.
"""
import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lab.lab import Lab
from lab.node import Node

from .figures import Outcome, figures
from .measure import Bench, Results, Settings
from .rows import INSTRUCTIONS, Baseline, Row

NODES = ["linof=connectx:linof", "intree=connectx:intree", "ours=connectx:linof",
         "peer=connectx:intree"]

RSOCKETS = "LD_PRELOAD=/usr/lib/x86_64-linux-gnu/rsocket/librspreload.so"
RSOCKETS_PORT = 5028

# Both ports are in one broadcast group, so each must answer for its own address only. rsockets
# would spin for a while before it sleeps, which would count the speed of the host.
SET_UP_RIVALS = """
    set -e
    sysctl -q net.ipv4.conf.all.arp_ignore=1
    echo connected >/sys/class/net/ib1/mode
    ip address add {address}/24 dev ib1
    ip link set ib1 mtu 65520 up
    mkdir -p /etc/rdma/rsocket
    echo 0 >/etc/rdma/rsocket/polling_time
    until [ "$(cat /sys/class/net/ib1/operstate)" = up ]; do sleep 0.1; done
    ip neighbour flush all
"""


def _row(name: str, unit: str, count: int, mode: str, limit: float, on_peer: bool) -> Row:
    command = f"sdpconnect {mode} --bare -n {{count}} {{other}}"
    return Row(name, unit, count, command, on_peer,
               baseline=Baseline("TCP", f"{command} --tcp", limit))


ROWS = [
    _row("sdp-send", "MiB", 32, "client", 0.25, on_peer=False),
    _row("sdp-receive", "MiB", 32, "client", 0.25, on_peer=True),
    _row("sdp-round-trip", "round trip", 1000, "pingpong", 0.5, on_peer=False),
]


def _on_port_2(node: Node) -> str:
    return f"203.0.113.{node.number}"


class SdpBench(Bench):
    def _peer_of(self, node: Node) -> Node:
        return self.lab["ours" if node.name == "linof" else "peer"]

    def compare(self, row: Row) -> list[Outcome]:
        """The goal applies to whichever mode of IPoIB costs less."""
        assert row.baseline
        ours, theirs = self._nodes
        tcp = row.baseline.command
        rivals = {"TCP, datagram": tcp,
                  "TCP, connected": tcp.replace("{other}",
                                                _on_port_2(theirs if row.on_peer else self._peer)),
                  "rsockets": f"{RSOCKETS} {tcp} {RSOCKETS_PORT}"}
        with self._measuring(row):
            sdp, *others = self._costs([(row, ours), *((replace(row, command=command), theirs)
                                                       for command in rivals.values())])
        costs = dict(zip(rivals, others))
        better = min(list(rivals)[:2], key=lambda name: figures(costs[name])[INSTRUCTIONS].median)
        return [Outcome(replace(row, baseline=Baseline(
            name, command, row.baseline.limit if name == better else None)), sdp, costs[name])
            for name, command in rivals.items()]


@contextlib.contextmanager
def running(settings: Settings) -> Iterator[SdpBench]:
    with Lab.up(NODES, Bench.options(settings)) as lab, contextlib.ExitStack() as servers:
        def serve(node: Node, *commands: str) -> None:
            for command in commands:
                servers.enter_context(node.start(f"{command} >>/tmp/served"))
            node.until(f"[ $(grep -c listening /tmp/served) = {len(commands)} ]")

        for node in lab["linof"], lab["ours"]:
            node.run("modprobe ib_sdp")
            serve(node, "sdpconnect server")
        for node in lab["intree"], lab["peer"]:
            node.run(SET_UP_RIVALS.format(address=_on_port_2(node)))
            serve(node, "sdpconnect server --tcp",
                  f"{RSOCKETS} sdpconnect server --tcp {node.ip} {RSOCKETS_PORT}")
            node.until("rdma resource show cm_id | grep LISTEN.*sdpconnect")
        yield SdpBench(lab, settings)


def measure(rows: Sequence[Row], settings: Settings) -> Results:
    with running(settings) as bench:
        return [each for row in rows for each in bench.compare(row)], bench.conditions()
