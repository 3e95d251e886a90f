# SPDX-License-Identifier: GPL-2.0
"""ib_sdp on the wire and under strain. The scenarios are in sdp_peer.py and sdp_pairs.py."""
import pytest

from fabric_rig import decoded
from labs import DEBUG, INFINIHOST_DEBUG, MIXED, PAIR, alone
from sa_rig import Probe
from sdp_nodes import TWO_HOSTS, counters, ib_sdp  # noqa: F401
from sdp_rig import PORT, play, serve, start, until_all_is_released

CARD = "/sys/class/infiniband/*/device"
WITH_PEER = ["greetings", "stream", "urgent", "source", "cancel", "sink", "unpinned", "offences"]
ON_ONE_HOST = ["zero_copy", "slow_reader", "ports", "namespaces", "late_reader"]
KERNELS = [pytest.param("usual", marks=MIXED),
           pytest.param("debug", marks=[DEBUG, pytest.mark.slow])]


def remove_card(node):
    node.run(f"echo 1 >$(echo {CARD})/remove")


def restore_card(lab, node):
    node.run("echo 1 >/sys/bus/pci/rescan")
    lab.wait_active()
    node.run(f"start-ib0 {node.ip}")


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("scenario", WITH_PEER)
@pytest.mark.harmless
def test_against_a_scripted_peer(lab, kernel, scenario):
    lab["a"].run("modprobe rdma_ucm")
    play(lab["a"], "sdp_peer", scenario)


@MIXED
@pytest.mark.slow
@pytest.mark.harmless
def test_a_peer_that_ignores_a_cancel_is_reset(lab):
    lab["a"].run("modprobe rdma_ucm")
    play(lab["a"], "sdp_peer", "deaf")


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("scenario", ON_ONE_HOST)
@pytest.mark.harmless
def test_on_one_host(lab, kernel, scenario):
    play(lab["a"], "sdp_pairs", scenario)
    until_all_is_released(lab["a"])


@MIXED
@pytest.mark.harmless
def test_a_refusal_drops_the_cached_path(lab):
    """It may come from a stranger that has been given the peer's LID."""
    sa = Probe(lab)
    dropped = sa.counters()["paths_dropped"]
    play(lab["a"], "sdp_pairs", f"refused {lab['b'].ip}")
    assert sa.counters()["paths_dropped"] > dropped


@MIXED
@pytest.mark.slow
@pytest.mark.harmless
def test_buffers_count_against_the_programs_cgroup(lab):
    play(lab["a"], "sdp_pairs", "accounting")


@MIXED
@pytest.mark.slow
def test_a_thousand_connections_take_256_kib_each(lab):
    print(play(lab["a"], "sdp_pairs", "many 1000", patience=400))


@pytest.mark.parametrize("name", [pytest.param("a", marks=DEBUG, id="connectx"),
                                  pytest.param("c", marks=INFINIHOST_DEBUG, id="infinihost")])
@pytest.mark.slow
def test_threads_that_get_in_each_others_way(lab, name):
    play(lab[name], "sdp_pairs", "churn 40", patience=600)
    until_all_is_released(lab[name])
    assert counters(lab[name])["protocol_errors"] == 0


@DEBUG
@pytest.mark.slow
def test_when_allocations_fail(lab):
    play(lab["a"], "sdp_pairs", "starved", patience=600)
    until_all_is_released(lab["a"])


@pytest.mark.parametrize("card", list(map(alone, [
    "connectx3", "infinihost", "infinihost3-ex-mem", "infinihost3-ex", "infinihost3-lx"])))
def test_on_each_card(lab, card):
    a = lab["a"]
    a.run(f"modprobe -a ib_umad {'ib_mlx4' if card == 'connectx3' else 'ib_mthca'} && start-opensm")
    lab.wait_active()
    for scenario in "zero_copy", "slow_reader":
        play(a, "sdp_pairs", scenario)
    a.run("kill $(cat /run/opensm.pid)")
    a.until("! pgrep -x opensm")
    a.run("unload-linof")


@pytest.mark.lab("a=connectx:linof", bare=True, append="ib_mlx4.enable=0")
@pytest.mark.slow
def test_on_linuxs_own_driver(lab):
    a = lab["a"]
    a.run("modprobe -a ib_umad mlx4_ib && start-opensm")
    lab.wait_active()
    assert a.out(f"basename $(readlink {CARD}/driver)") == "mlx4_core"
    for scenario in "zero_copy", "slow_reader":
        play(a, "sdp_pairs", scenario)


@TWO_HOSTS
def test_tshark_decodes_a_conversation(lab, other, tmp_path):
    a, server, capture = lab["a"], lab[other], tmp_path / "sdp.pcap"
    with serve(server, "serve") as job, lab.fabric.capture(capture):
        play(a, "sdp_pairs", f"converse {server.ip}")
        job.wait()

    hello = "majv minv ipv maxadverts localrcvsz dst_ip".split()
    header = "mid bufs len mseq mseqack".split()
    # tshark takes any packet of the connection for a message, also the rest of a long one.
    rows = decoded(capture, "infiniband.bth.opcode in {0, 4, 10, 12} || "
                   "(infiniband_sdp && (infiniband.cm.req || infiniband.cm.rep))",
                   "infiniband.bth.opcode", "infiniband.reth.dmalen",
                   *[f"infiniband_sdp.bsdh.{name}" for name in header],
                   *[f"infiniband_sdp.hh.{name}" for name in hello])
    # A busy host makes senders repeat themselves.
    rows = [row for number, row in enumerate(rows) if not row[2] or row not in rows[:number]]
    assert [int(word, 0) for word in rows[0][2:-1]] == [0, 12, 92, 0, 0, 2, 2, 4, 1, 16384]
    assert rows[0][-1] == f"::{server.ip}"
    messages = [[int(word, 0) for word in row[2:7]] for row in rows if row[2]]
    assert messages[1:4] == [[1, 12, 196, 0, 0], [0xff, 12, 20, 1, 0], [0xff, 12, 20, 1, 1]]
    assert {message[0] for message in messages[4:]} >= {0xfe, 0x06, 0x02}
    assert sum(int(row[1], 0) for row in rows if row[0] == "12") > 190 << 10
    assert {int(row[1], 0) for row in rows if row[0] == "10"} == {0}, "keepalive's empty writes"


@TWO_HOSTS
@pytest.mark.slow
@pytest.mark.parametrize("here, there, zone", [("2001:db8::a", "2001:db8::b", ""),
                                               ("fe80::a", "fe80::b", "%ib0")])
def test_ipv6_between_hosts(lab, other, here, there, zone):
    nodes = {lab["a"]: here, lab[other]: there}
    for node, address in nodes.items():
        node.run(f"ip address add {address}/64 dev ib0 nodad")
    with serve(lab[other], "serve") as job:
        play(lab["a"], "sdp_pairs", f"converse {there}{zone}")
        job.wait()
    for node, address in nodes.items():
        node.run(f"ip address del {address}/64 dev ib0")


@TWO_HOSTS
@pytest.mark.slow
def test_a_request_goes_to_its_interfaces_namespace(lab, other):
    a, server = lab["a"], lab[other]
    a.run("ip netns add far && ip link set ib0 netns far")
    a.run(f"ip netns exec far start-ib0 {a.ip}")
    script = "python3 -B /src/tools/testing/tests/sdp_pairs.py"
    with serve(a, "serve"), a.start(f"ip netns exec far {script} serve") as job:
        a.until(f"ip netns exec far grep ':{PORT} .* LISTEN' /proc/net/sdp")
        play(server, "sdp_pairs", f"converse {a.ip}")
        job.wait()
        assert "LISTEN" in a.out("cat /proc/net/sdp")
    a.run(f"ip -n far link set ib0 netns $$ && ip netns del far && start-ib0 {a.ip}")


@TWO_HOSTS
@pytest.mark.slow
def test_a_pulled_cable_ends_every_call_with_an_error(lab, other):
    """To the node that keeps its cable, the peer has died without a word."""
    a, server = lab["a"], lab[other]
    with serve(server, f"endure server {server.ip}") as reader, \
            start(a, "sdp_pairs", f"endure client {server.ip}") as writer:
        for node in a, server:
            node.until("test -e /run/sdp-busy")
        lab.fabric.link("a", "down")
        assert writer.wait().stdout.split() == ["ETIMEDOUT"] * 4
        assert reader.wait().stdout.split() == ["ETIMEDOUT"] * 3
    lab.fabric.link("a", "up")
    lab.wait_active()
    a.until(f"ping -c1 -W1 {server.ip}")


@pytest.mark.parametrize("kernel", KERNELS + [pytest.param("mthca", marks=INFINIHOST_DEBUG)])
@pytest.mark.slow
def test_a_removed_card_ends_every_call_with_an_error(lab, kernel):
    a = lab["a"]
    with start(a, "sdp_pairs", "endure both 127.0.0.1") as busy, \
            start(a, "sdp_pairs", "outlive_the_card", patience=200) as waiting:
        a.until("test -e /run/sdp-busy -a -e /run/sdp-waiting")
        remove_card(a)
        errors = busy.wait().stdout.split()
        # Both ends are on the card, so one may hear of it from the other first.
        assert len(errors) == 7 and set(errors) <= {"ENETRESET", "ECONNRESET"}, errors
        restore_card(lab, a)
        a.run("rm /run/sdp-waiting")
        waiting.wait()


@MIXED
@pytest.mark.slow
def test_a_card_leaves_while_calls_wait_for_their_pages(lab):
    a = lab["a"]
    with start(a, "sdp_pairs", "wait_for_pages") as waiting:
        a.until("test -e /run/sdp-waiting")
        remove_card(a)
        a.run("rm /run/sdp-waiting")
        waiting.wait()
    restore_card(lab, a)


@PAIR
@pytest.mark.slow
@pytest.mark.parametrize("role", ["client", "server"])
def test_a_restarted_host_gets_past_its_old_connections(lab, role):
    a, b = lab.nodes
    # A card that starts afresh hands out the same queue pair numbers.
    remove_card(a)
    restore_card(lab, a)
    a.until(f"ping -c1 -W1 {b.ip}")
    with serve(b, "hoard"):
        with start(a, "sdp_pairs", f"call_and_stay {b.ip}") as client:
            a.until("test -e /run/sdp-waiting")
            lab.fabric.link("a", "down")
            remove_card(a)
            client.wait()
        lab.fabric.link("a", "up")
        restore_card(lab, a)
        a.until(f"ping -c1 -W1 {b.ip}")
        if role == "client":
            play(a, "sdp_pairs", f"call_and_leave {b.ip}")
        else:
            with serve(a, "serve") as server:
                play(b, "sdp_pairs", f"converse {a.ip}")
                server.wait()
        assert counters(a)["stale_rejects"] > 0
        b.until("[ $(grep -c ESTABLISHED /proc/net/sdp) -lt 20 ]")


@pytest.mark.parametrize("kernel", KERNELS)
def test_unloads_as_soon_as_the_descriptors_are_closed(lab, kernel):
    a = lab["a"]
    with start(a, "sdp_pairs", "endure both 127.0.0.1"):
        a.until("test -e /run/sdp-busy")
        assert a.run("rmmod ib_sdp", check=False).status
    a.until("rmmod ib_sdp")
    a.run("rm /run/sdp-busy")
    assert "ib_sdp" not in a.out("rdma resource show qp; rdma resource show pd")
