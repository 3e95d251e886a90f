# SPDX-License-Identifier: GPL-2.0
"""ib_srp on FMR, on each behaviour of card. Node b is the target."""
import contextlib
import json
import shlex

import pytest

from lab.lab import tool
from labs import DEBUG, INFINIHOST, INFINIHOST_DEBUG, MIXED
from srp_rig import (
    FILL, HANG, HANG_ON, OVERRUN, SCRIPT_LOG, STALE_KEY, Scripted, UNDERRUN, WRONG_WAY, set_keys,
    fio_command, kernel_says, log_in, log_out, scripted_target, verify)

COUNTERS = "/sys/kernel/debug/ib_fmr_pool"
CARDS = {
    "connectx": (MIXED, "a"), "tavor": (INFINIHOST, "a"), "memfree": (INFINIHOST, "c"),
    # Its keys have only eight bits that change.
    "sinai": (pytest.mark.lab("a=infinihost3-lx:linof b=connectx:intree"), "a"),
    "debug-connectx": (DEBUG, "a"), "debug-tavor": (INFINIHOST_DEBUG, "a"),
    "debug-memfree": (INFINIHOST_DEBUG, "c"),
}


def on(*quick, slow=()):
    return pytest.mark.parametrize("card", [
        *(pytest.param(card, marks=CARDS[card][0]) for card in quick),
        *(pytest.param(card, marks=[CARDS[card][0], pytest.mark.slow]) for card in slow)])


class Initiator:
    def __init__(self, node):
        self.node = node
        # InfiniHost must choose FMR by itself.
        self.prefer_fmr = node.spec.card.startswith("connectx")
        self.pooled(0)

    def pooled(self, lifetime_ms, watermark=0):
        set_keys(self.node, self.prefer_fmr, lifetime_ms, watermark)

    def counters(self):
        """Of the one channel."""
        lines = self.node.out(f"cat {COUNTERS}/*").splitlines()
        return {name: int(value) if value.isdigit() else value
                for name, value in map(str.split, lines)}


@pytest.fixture
def a(lab, card):
    node = lab[CARDS[card][1]]
    yield Initiator(node)
    log_out(node)
    assert node.out(f"ls {COUNTERS}") == ""
    set_keys(node, prefer_fmr=False)


@contextlib.contextmanager
def change_in(read):
    change, before = {}, read()
    yield change
    change.update({name: count - before.get(name, 0) for name, count in read().items()
                   if isinstance(count, int)})


@on("connectx", "memfree", "tavor", slow=["sinai"])
def test_fragmented_buffers_verify(a, lab, lun, card):
    """fio's memory is single pages, and here starts and ends inside them."""
    disk = log_in(a.node, lun + ",max_sect=8192,queue_size=8,ch_count=1").disk()
    a.node.run(f"echo 4096 >/sys/block/{disk[5:]}/queue/max_sectors_kb")
    with change_in(lambda: lab.fabric.stats(a.node.name)) as on_card:
        verify(a.node, disk, "--bsrange=512-64k --size=2M --iodepth=8 --iomem_align=512",
               "--bs=4M --size=4M --iomem_align=1536")
    counters = a.counters()
    assert counters["mode"] == "strict" and counters["maps"] > 50
    assert on_card.get("fast_registrations", 0) == 0


@on("connectx", slow=["memfree", "tavor"])
def test_an_empty_pool_only_delays(a, lun, card):
    """Neither the watermark nor the timer keeps up with the load."""
    a.pooled(10000, watermark=1000)
    host = log_in(a.node, lun + ",queue_size=2,ch_count=1")
    disk = host.disk()
    errors = a.node.out(f"cat {host.lun}/ioerr_cnt")
    verify(a.node, disk, "--bsrange=512-128k --size=4M --iodepth=8 --iomem_align=512")
    counters = a.counters()
    assert counters["mode"] == "pooled" and counters["watermark_hits"] == 0
    assert counters["empty"] > 0 and counters["flushes"] > 0
    assert a.node.out(f"cat {host.lun}/ioerr_cnt") == errors


@on("memfree", slow=["connectx", "tavor", "sinai"])
def test_no_key_opens_all_of_memory(a, lab, lun, card, tmp_path):
    """Each key on the wire moves one command's bytes, though the buffer is always the same."""
    disk = log_in(a.node, lun + ",queue_size=4,ch_count=1").disk()
    a.node.run(f"dd if={disk} of=/dev/null bs=4k count=1 iflag=direct status=none")
    capture = tmp_path / "srp.pcap"
    with lab.fabric.capture(capture), change_in(a.counters) as pool:
        a.node.run(f"""dd if={disk} of=/dev/null bs=1k count=40 iflag=direct status=none
                       dd if=/dev/zero of={disk} bs=12k count=40 oflag=direct status=none""")
    rows = tool(["tshark", "-n", "-r", capture, "-Y", "infiniband.reth", "-T", "fields",
                 "-e", "infiniband.reth.r_key", "-e", "infiniband.reth.dmalen"]).splitlines()
    moved = {}
    for key, length in map(str.split, rows):
        moved[key] = moved.get(key, 0) + int(length)
    assert sorted(moved.values()) == [1024] * 40 + [12288] * 40
    assert (pool["maps"], pool["flushes"]) == (80, 80) and pool["cache_hits"] >= 70
    assert "unsafe_global_rkey" not in a.node.out("rdma -d resource show pd")


@on("connectx", slow=["memfree", "tavor"])
def test_a_batch_of_maps_costs_one_command(a, lab, card, tmp_path):
    def commands(count):
        trace = tmp_path / f"{count}.json"
        with lab.fabric.trace(a.node.name, trace):
            a.node.run(f"echo strict 32 {count} >/sys/module/map_probe/parameters/run")
        names = [json.loads(line)["name"] for line in trace.read_text().splitlines()]
        return [names.count(name) for name in ("SYNC_TPT", "SW2HW_MPT", "HW2SW_MPT")]

    a.node.run("modprobe map_probe")
    few, many = commands(32), commands(32 * 11)
    a.node.run("rmmod map_probe")
    assert [more - less for more, less in zip(many, few)] == [10, 0, 0]


class Intruder(Scripted):
    def steps(self, *steps):
        """What each command did to a page of which it was given bytes 512 to 1023."""
        return self.a.out(shlex.join(["sg-direct", self.device, *map(str, steps)])).splitlines()

    def was_refused(self, name, after=()):
        self.b.until(f"grep login {SCRIPT_LOG}")
        assert self.saw() == [*after, f"{name}: remote access error", "login"]
        self.host.until_state("running")

    def reaches_no_further(self):
        for script, name in (UNDERRUN, "underrun"), (OVERRUN, "overrun"), (WRONG_WAY, "wrong way"):
            assert self.steps(FILL, script) == [FILLED, "failed"]
            self.was_refused(name)


FILLED = "done, changed 512-1023"


@contextlib.contextmanager
def intruder(a, lab):
    with scripted_target(lab):
        target = Intruder(a.node, lab["b"], ",queue_size=2")
        assert target.saw() == ["login"]
        yield target
        log_out(a.node)


@on("memfree", slow=["connectx", "tavor", "sinai", "debug-memfree"])
def test_strict_keys_open_one_buffer_until_its_command_completes(a, lab, card):
    with intruder(a, lab) as target:
        assert target.steps(FILL, STALE_KEY) == [FILLED, "failed"]
        target.was_refused("stale key")
        target.reaches_no_further()


@on(slow=["connectx", "debug-connectx"])
@pytest.mark.parametrize("keys", ["work requests", "strict", "pooled"])
def test_a_buffer_is_closed_once_its_command_is_aborted(a, lab, card, keys):
    set_keys(a.node, keys != "work requests", 10000 if keys == "pooled" else 0, watermark=1000)
    with intruder(a, lab) as target:
        for script, steps in (HANG, ["abort obeyed"]), (HANG_ON, ["abort refused", "reset obeyed"]):
            assert target.steps(f"{script}/300", STALE_KEY) == ["failed", "failed"]
            target.was_refused("stale key", after=steps)


@on(slow=["connectx", "memfree", "tavor"])
def test_pooled_keys_open_no_more_bytes(a, lab, card):
    a.pooled(10000)
    with intruder(a, lab) as target:
        target.reaches_no_further()


@on("connectx", slow=["memfree", "tavor"])
def test_a_pooled_key_dies_by_itself(a, lab, card):
    a.pooled(100)
    flushed = f"until grep -qx 'dirty 0' {COUNTERS}/*; do sleep 0.05; done"
    with intruder(a, lab) as target:
        assert target.steps(FILL, flushed, STALE_KEY) == [FILLED, "failed"]
        target.was_refused("stale key")


@on("connectx", slow=["memfree", "tavor"])
def test_a_pooled_key_lives_in_the_card_until_a_flush(a, lab, card):
    """The price of pooled mode, and the proof that the other tests would see a missing flush."""
    a.pooled(10000, watermark=1000)
    with intruder(a, lab) as target:
        def gets_through():
            outcome = target.steps(FILL, STALE_KEY)
            if outcome == [FILLED, "failed"]:  # the timer's flush fell between the two
                target.was_refused("stale key")
            return outcome == [FILLED, "done, changed 512-512"]

        lab.wait_for("a stale key to work", gets_through, 60)
        assert target.saw() == ["stale key: success"]
    violation, = lab.fabric.new_violations()
    assert "stale-translation" in violation


@on(slow=["debug-connectx", "debug-tavor", "debug-memfree"])
@pytest.mark.parametrize("lifetime_ms", [0, 100])
def test_resets_and_unloading_under_traffic(a, lun, card, lifetime_ms):
    a.pooled(lifetime_ms)
    host = log_in(a.node, lun + ",queue_size=8,max_sect=8192")
    disk = host.disk()
    load = "--rw=randrw --bsrange=512-256k --iodepth=16 --numjobs=2 --time_based --runtime=100"
    with a.node.start(fio_command(disk, load)) as job:
        host.until_busy()
        with kernel_says(a.node, "reset on LUN 0 done", "reconnected"):
            a.node.run(f"sg_reset --no-esc --device {disk} && sg_reset --no-esc --host {disk}")
        a.node.run(f"echo 1 >{host.port}/delete")
        assert job.wait(check=False).status != 0
    log_out(a.node)
    a.node.until("rmmod ib_srp")
    a.node.run("rmmod ib_fmr_pool && modprobe ib_srp")
