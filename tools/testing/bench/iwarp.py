# SPDX-License-Identifier: GPL-2.0
"""rdmap beside Linux's siw, at MTU 1500 and without CRCs."""
import contextlib
from collections.abc import Iterator, Sequence

from lab.lab import Lab
from lab.node import Node

from .figures import Reading
from .measure import Bench, Results, Settings
from .report import CARD_COLUMNS
from .rows import Baseline, Row

NODES = ["linof=none:{stack}", "intree=none:intree", "peer=none:intree"]
# Both ends are in the measured guest, so each stack meets itself and both ends count.
ITSELF = "$(cat /run/eth-ip)"
# The other end's address on the Ethernet. The peer runs siw.
OTHER = "198.51.100.$(echo {other} | cut -d. -f4)"


def _load(kind: str, address: str, align: int = 0) -> str:
    return (f"align=/sys/module/rdmap/parameters/align; [ ! -e $align ] || echo {align} >$align; "
            f"iwarpload {kind} {address} {{count}}")


ROWS = [
    Row("iwarp-write", "MiB", 16, _load("write", ITSELF), limit=0.2),
    Row("iwarp-read", "MiB", 16, _load("read", ITSELF), limit=0.2),
    Row("iwarp-round-trip", "round trip", 2000, _load("echo", ITSELF), limit=0.8),
    *(Row(f"iwarp-tcp-{kind}", "MiB", 16, _load(kind, ITSELF),
          baseline=Baseline("plain TCP", f"netload stream {ITSELF} {{count}}", 2))
      for kind in ("write", "read")),
    Row("iwarp-aligned-write", "MiB", 8, _load("write", ITSELF, align=1)),
    Row("iwarp-aligned-read", "MiB", 8, _load("read", ITSELF, align=1)),
    Row("iwarp-eth0-write", "MiB", 8, _load("write", OTHER)),
    Row("iwarp-eth0-read", "MiB", 8, _load("read", OTHER)),
]


class CardlessBench(Bench):
    def _card_accesses(self, node: Node) -> Reading:
        return dict.fromkeys(CARD_COLUMNS, 0)


@contextlib.contextmanager
def running(settings: Settings) -> Iterator[Bench]:
    nodes = [node.format(stack=settings.stack) for node in NODES]
    with Lab.up(nodes, Bench.options(settings)) as lab, contextlib.ExitStack() as servers:
        for node in lab.nodes:
            kind = "rdmap" if node.spec.stack == "linof" else "siw"
            servers.enter_context(node.start(f"""set -e; modprobe {kind}; ip link set lo mtu 1500
                echo {node.eth_ip} >/run/eth-ip; rdma link add iw0 type {kind} netdev eth0
                iwarpload serve {node.eth_ip}"""))
            servers.enter_context(node.start("netload serve"))
        for node in lab.nodes:
            node.until("ss -Htln | grep :5102 && ss -Htln | grep :5100")
        yield CardlessBench(lab, settings)


def measure(rows: Sequence[Row], settings: Settings) -> Results:
    with running(settings) as bench:
        return [bench.measure(row) for row in rows], {"kernel": bench.conditions()["kernel"]}
