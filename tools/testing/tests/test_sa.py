# SPDX-License-Identifier: GPL-2.0
"""ib_sa against OpenSM, driven through the sa_probe module.

Paths lead to b's second port, which nothing else in the lab uses.
"""
import contextlib
import re

import pytest

from lab.lab import tool
from labs import DEBUG, MIXED
from sa_rig import COUNTERS, PROBE, Probe, gid_of

NOWHERE = "fe80::dead:beef"


@pytest.fixture
def sa(lab):
    lab["a"].run("modprobe sa_probe")
    probe = Probe(lab)
    probe.ask("forget")
    yield probe
    lab["a"].run("rmmod sa_probe")


@contextlib.contextmanager
def silent_sa(lab):
    lab["b"].run("kill -STOP $(cat /run/opensm.pid)")
    try:
        yield
    finally:
        lab["b"].run("kill -CONT $(cat /run/opensm.pid)")


@MIXED
@pytest.mark.parametrize("port", [1, 2])
def test_a_path_is_the_one_that_saquery_gets(sa, port):
    text = sa.node.out(f"saquery -P {port} -p --sgid {gid_of(sa.node, port)} --dgid {sa.peer}")
    theirs = dict(re.findall(r"(\w+)\.{2,}(\S+)", text))
    ours = sa.path(port=port, service=0x1234)
    assert (ours["dgid"], ours["sgid"]) == (theirs["dgid"], theirs["sgid"])
    for name in "dlid", "slid", "pkey", "sl":
        assert int(ours[name], 0) == int(theirs[name], 0), name
    for name in "mtu", "rate", "pkt_life":
        assert int(ours[name]) == int(theirs[name], 0) & 0x3f, name  # less its selector


@MIXED
def test_a_path_is_cached_by_its_whole_query_until_it_fails(sa):
    with sa.counting(queries=1, cache_hits=1):
        assert sa.path() == sa.path()
    with sa.counting(queries=2, cache_hits=0):
        sa.path(service=7)
        sa.path(pkey=0)
    with sa.counting(queries=1, paths_dropped=3):
        assert "dlid" in sa.ask("forget", "get")


@MIXED
def test_failures_are_explained_and_not_cached(sa):
    with sa.counting(queries=3, queries_failed=3):
        assert "EHOSTUNREACH: the subnet manager knows no such path" in sa.ask("get", "get",
                                                                               dgid=NOWHERE)
        assert "EHOSTUNREACH" in sa.ask("get", pkey=0x8123)
    for port in 0, 3:
        assert "ENODEV: the local port is gone" in sa.ask("get", port=port)


@MIXED
def test_equal_lookups_share_a_query_that_outlives_cancelled_ones(lab, sa):
    with sa.counting(queries=1, coalesced=31):
        lookups = sa.counters()["lookups"]
        with silent_sa(lab):
            sa.ask("start")
            sa.until("lookups", lookups + 16)
            assert sa.ask("cancel") == "answered 0"
            sa.ask("start")
            sa.until("lookups", lookups + 32)
        assert sa.ask("wait") == "found 16"


@MIXED
def test_an_answer_is_not_trusted_if_the_path_failed_meanwhile(lab, sa):
    with sa.counting(queries=2):
        lookups = sa.counters()["lookups"]
        with silent_sa(lab):
            sa.ask("start")
            sa.until("lookups", lookups + 16)
            sa.ask("forget")
        assert sa.ask("wait") == "found 16"


@MIXED
@pytest.mark.slow
def test_a_silent_sa_is_given_up_on(lab, sa):
    with silent_sa(lab):
        assert "ETIMEDOUT: the subnet manager does not answer" in sa.ask("get")
    assert "dlid" in sa.path()


@MIXED
@pytest.mark.slow
def test_silence_is_not_final_if_the_path_was_forgotten_meanwhile(lab, sa):
    before = sa.counters()
    with silent_sa(lab):
        sa.ask("start")
        sa.until("lookups", before["lookups"] + 16)
        sa.ask("forget")
        sa.until("queries_failed", before["queries_failed"] + 1)
    assert sa.ask("wait") == "found 16"


@MIXED
def test_reports_drop_paths_reach_watchers_and_are_answered(lab, sa, tmp_path):
    sa.path()
    sa.until("subscriptions", 1)
    capture = tmp_path / "reports.pcap"
    with lab.fabric.capture(capture), sa.counting(reports_refused=0):
        for state, outcome in ("down", "EHOSTUNREACH"), ("up", "dlid"):
            lab.fabric.link("b:2", state)
            sa.node.until(f"grep 'changed {sa.peer}' {PROBE}")
            assert outcome in sa.ask("get")
    lab.wait_active()

    def transactions(method):
        return set(tool(["tshark", "-r", capture, "-T", "fields", "-e",
                         "infiniband.mad.transactionid", "-Y",
                         f"infiniband.mad.mgmtclass == 3 && infiniband.mad.method == {method}"]
                        ).split())

    reports = transactions(0x06)
    assert len(reports) >= 2 and transactions(0x86) == reports


@MIXED
def test_a_port_that_bounces_forgets_its_paths_and_subscribes_again(lab, sa):
    path = sa.path(port=2)
    sa.until("subscriptions", 1, port=2)
    lab.fabric.link("a:2", "down")
    sa.node.until(f"grep '/2 paths_cached 0' {COUNTERS}")
    assert "ENETDOWN: the local port is not active" in sa.ask("get", port=2)

    subscriptions = sa.counters(2)["subscriptions"]
    lab.fabric.link("a:2", "up")
    lab.wait_active()
    sa.until("subscriptions", subscriptions + 1, port=2)
    with sa.counting(port=2, cache_hits=0):
        assert sa.path(port=2) == path


@MIXED
@pytest.mark.slow
def test_a_new_subnet_manager_empties_the_cache_and_gets_the_subscription(lab, sa):
    sa.path()
    sa.until("subscriptions", 1)
    subscriptions = sa.counters()["subscriptions"]
    lab["b"].run("kill $(cat /run/opensm.pid)")
    lab["b"].until("! pgrep -x opensm")
    lab["b"].run("start-opensm")
    sa.until("subscriptions", subscriptions + 1)
    with sa.counting(cache_hits=0):
        assert "dlid" in sa.path()
    assert subscribed_traps(lab) == {64, 65}


def subscribed_traps(lab):
    text = lab["b"].out(f"saquery IIR {gid_of(lab['a'], 1)}")
    return {int(number) for number in re.findall(r"trap_num\.+(\d+)", text)}


@DEBUG
def test_unloading_amid_lookups_ends_the_subscription(lab):
    node = lab["a"]
    node.run("modprobe sa_probe")
    sa = Probe(lab)
    sa.ask("repeat", dgid=NOWHERE)
    sa.until("subscriptions", 1)
    assert subscribed_traps(lab) == {64, 65}

    users = node.out("ls /sys/module/ib_sa/holders").split()
    node.run(f"rmmod {' '.join(users)} ib_sa")
    lab.wait_for("the subscriptions to end", lambda: not subscribed_traps(lab), timeout=30)
    node.run(f"start-ib0 {node.ip}")
