# SPDX-License-Identifier: GPL-2.0
"""Asks LinOF's SA client through the module sa_probe."""
import contextlib
import ipaddress

PROBE = "/sys/kernel/debug/sa_probe"
COUNTERS = "/sys/kernel/debug/ib_sa/counters"


def gid_of(node, port):
    return str(ipaddress.IPv6Address(node.out(f"cat /sys/class/infiniband/*/ports/{port}/gids/0")))


class Probe:
    def __init__(self, lab):
        self.node = lab["a"]
        self.peer = gid_of(lab["b"], 2)

    def ask(self, *verbs, port=1, dgid=None, pkey=0xffff, service=0):
        """Runs the verbs on one query, and returns the outcome of the last."""
        query = f"{port} {dgid or self.peer} {pkey:x} {service:x}"
        return self.node.out("".join(f"echo {verb} {query} >{PROBE} && " for verb in verbs) +
                             f"cat {PROBE}")

    def path(self, **query):
        return dict(line.split(" ", 1) for line in self.ask("get", **query).splitlines())

    def counters(self, port=1):
        lines = map(str.split, self.node.out(f"grep '/{port} ' {COUNTERS}").splitlines())
        return {name: int(count) for _, name, count in lines}

    def until(self, name, count, port=1):
        self.node.until(f"awk '/\\/{port} {name} / && $3 >= {count}' {COUNTERS} | grep .")

    @contextlib.contextmanager
    def counting(self, port=1, **growth):
        before = self.counters(port)
        yield
        after = self.counters(port)
        assert {name: after[name] - before[name] for name in growth} == growth
