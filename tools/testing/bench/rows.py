# SPDX-License-Identifier: GPL-2.0
"""The loads. Each is one command, the same for both stacks unless it has a baseline."""
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lab.report import LabError

# The in-tree default of 12 segments would cut a 1 MiB read into as many as 22 commands.
SRP_OPTIONS = "max_sect=2048,sg_tablesize=256"
LUN_SIZE = "128M"
DISK = "/dev/bench"
# The same LUN through a second login, which LinOF makes with keys of this lifetime.
POOLED_DISK = DISK + "-pooled"
POOLED_LIFETIME_MS = 100
# The network of the cards' second ports, which are in connected mode.
CONNECTED_NET = "203.0.113"

# What a row measures.
INSTRUCTIONS = "instructions"
MOVES = "cache_line_moves"
KIB, MILLISECONDS = "KiB", "milliseconds"  # which the row's command prints

POSTS = "echo {count} >/sys/kernel/debug/post_probe"


@dataclass(frozen=True)
class DoorbellGoal:
    limit: float
    per: str  # the row's unit, or "packet" for packets that the card sent


@dataclass(frozen=True)
class Baseline:
    """Another command on the LinOF node, for a load that the in-tree stack cannot run."""

    name: str
    command: str
    limit: float | None = 1  # the goal for the ratio of guest instructions


@dataclass(frozen=True)
class Row:
    name: str
    unit: str
    count: int
    command: str           # with {count}, and {other} for the address of the other end
    on_peer: bool = False  # the peer runs the command, and the measured node serves it
    doorbells: DoorbellGoal | None = None
    baseline: Baseline | None = None
    card: str = "connectx"
    limit: float | None = 1  # the goal for guest instructions, LinOF over in-tree
    quantity: str = INSTRUCTIONS
    beside: str = ""       # runs meanwhile on the measured nodes, and prints "holding" first
    arrived: str = ""      # prints the units so far on the measured node, if some can be lost

    @property
    def goal(self) -> float | None:
        return (self.baseline or self).limit

    @property
    def rival(self) -> str:
        return self.baseline.name if self.baseline else "in-tree"

    @property
    def needs_disk(self) -> bool:
        return DISK in self.command or "footprint target" in self.command


def flood(first: str, addresses: int) -> str:
    return f"echo {first} {addresses} {{count}} >/sys/module/packet_probe/parameters/run"


def _reads(pattern: str, kib: int, depth: int) -> str:
    return f"diskload {DISK} {pattern} {kib} {depth} {{count}}"


def _connected(load: str) -> str:
    return f"netload {load} {CONNECTED_NET}.$(echo {{other}} | cut -d. -f4) {{count}}"


def _with_dhcp_switch(on: int) -> str:
    switch = "/sys/class/net/ib0/dhcp_rewrite"
    return f"echo {on} >{switch} && netload packets {{other}} {{count}} && echo 0 >{switch}"


def _maps(method: str, batch: int) -> str:
    return (f"modprobe map_probe && cd /sys/module && echo {int(method != 'request')} "
            ">ib_fmr_pool/parameters/prefer_fmr && "
            f"echo {method} {batch} {{count}} >map_probe/parameters/run && "
            "echo 0 >ib_fmr_pool/parameters/prefer_fmr")


def _map_row(name: str, method: str, batch: int, limit: float | None = None) -> Row:
    return Row(name, "buffer", 768, _maps(method, batch),
               baseline=Baseline("full registration", _maps("full", 1), limit))


PER_16_PACKETS = DoorbellGoal(1 / 16, "packet")
PER_FOUR_IOS = DoorbellGoal(1 / 4, "I/O")
_FLOOD = "ping -q -c1 {other} && " + flood("{other}", 1)

ROWS = [
    Row("ipoib-flood-send", "packet", 40000, _FLOOD, limit=0.5, doorbells=PER_16_PACKETS),
    Row("ipoib-flood-receive", "packet", 40000, _FLOOD, on_peer=True, limit=0.67,
        arrived="cat /sys/class/net/ib0/statistics/rx_packets"),
    Row("ipoib-tcp-send", "MiB", 128, "netload stream {other} {count}", limit=0.7,
        doorbells=PER_16_PACKETS),
    Row("ipoib-tcp-receive", "MiB", 64, "netload stream {other} {count}", on_peer=True, limit=0.7),
    Row("ipoib-small-packets", "packet", 20000, "netload packets {other} {count}",
        doorbells=PER_16_PACKETS),
    Row("ipoib-round-trip", "round trip", 2000, "netload echo {other} {count}", limit=0.9),
    Row("ipoib-connected-send", "MiB", 64, _connected("stream"), limit=0.7),
    Row("ipoib-connected-receive", "MiB", 64, _connected("stream"), on_peer=True, limit=0.7),
    Row("ipoib-connected-round-trip", "round trip", 2000, _connected("echo"), limit=0.9),
    Row("ipoib-dhcp-switch", "packet", 20000, _with_dhcp_switch(1),
        baseline=Baseline("switch off", _with_dhcp_switch(0), 1.01)),
    Row("srp-4k-depth-1", "I/O", 2000, _reads("randread", 4, 1), limit=0.9),
    Row("srp-4k-depth-32", "I/O", 5000, _reads("randread", 4, 32), limit=0.7,
        doorbells=PER_FOUR_IOS),
    Row("srp-1m-stream", "I/O", 512, _reads("read", 1024, 8), limit=0.9, doorbells=PER_FOUR_IOS),
    Row("cm-connect", "connection", 150, "cmload connect {other} {count}", limit=0.8),
    Row("cm-accept", "connection", 150, "cmload connect {other} {count}", on_peer=True, limit=0.8),
    Row("verbs-post-poll", "message", 16384, POSTS, limit=0.9),
]

ROWS += [
    _map_row("map-request-alone", "request", 1),
    _map_row("map-request-by-32", "request", 32),
    _map_row("map-fmr-strict-alone", "strict", 1),
    _map_row("map-fmr-strict-by-32", "strict", 32, limit=0.1),
    _map_row("map-fmr-pooled", "pooled", 1, limit=0.1),
]

# Reloading the driver takes ib0's address away, so that row comes last.
ROWS += [
    *(Row(f"footprint-{thing}", thing, count, f"footprint {thing} {{count}} {{other}}",
          limit=None, quantity=KIB)
      for thing, count in [("interface", 4), ("target", 2), ("connection", 200)]),
    Row("footprint-modprobe", "card", 1, "footprint modprobe", limit=None, quantity=MILLISECONDS),
]

ROWS += [Row(f"{name}-verbs-post-poll", "message", 16384, POSTS, card=card, limit=0.9)
         for name, card in [("tavor", "infinihost"), ("memfree", "infinihost3-ex")]]

_MEMFREE = [replace(row, name=f"memfree-{row.name}", card="infinihost3-ex", limit=1, doorbells=None)
            for row in ROWS if row.name.startswith(("ipoib-tcp", "ipoib-round-trip", "srp"))]
ROWS += _MEMFREE + [replace(row, name=row.name.replace("srp", "srp-pooled"),
                            command=row.command.replace(DISK, POOLED_DISK))
                    for row in _MEMFREE if "srp-4k" in row.name]


def select(words: Sequence[str], among: Sequence[Row] = ROWS) -> list[Row]:
    """The rows whose names begin with any of the words; all of them for no words."""
    prefixes = tuple(part for word in words for part in word.lower().replace(",", " ").split())
    for prefix in prefixes:
        if not any(row.name.startswith(prefix) for row in among):
            raise LabError(f"no row's name begins with {prefix!r}; the rows are " +
                           ", ".join(row.name for row in among))
    return [row for row in among if row.name.startswith(prefixes or "")]
