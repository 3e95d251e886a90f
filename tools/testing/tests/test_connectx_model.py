# SPDX-License-Identifier: GPL-2.0
"""The ConnectX model: under a scripted driver that needs no guest, and under Linux's own."""
import contextlib
import json
import random
import socket
import struct
import time

import pytest

from connectx_driver import (
    CHECKSUMS, Card, Cq, EQ, EQ_DOORBELL, HCR, INVALIDATE, LOCAL_ACCESS, LSO, OPCODES, PD, Qp, RC,
    READ, REGISTER, Ring, SEND, SEND_INVALIDATE, SIGNALED, SOLICITED, UAR, UD, WRITE, datagram,
    gather, icm_address, remote, wait_for, words)
from labs import INTREE
from model_rig import (
    ACCESS_ERROR, COMPLETION, CQ_ERROR, DRAINED, FLUSHED, LAST_WQE, LOCAL_LENGTH, LOCAL_OPERATION,
    LOCAL_PROTECTION, QP_FATAL, REMOTE_ACCESS, SRQ_LIMIT, START, broken_rules, scramble, tcp_packet)
from vfio_machine import CONFIG_REGION, MEMORY, Machine, PAGE

pytest_plugins = ["own_fabric"]


@pytest.fixture
def cold_card(fabric):
    """A card as at power-on, with its two ports cabled together."""
    fabric.ask("card c connectx c.card")
    fabric.ask("cable c:1 c:2")
    with contextlib.closing(Machine(fabric.socket.with_name("c.card"))) as machine:
        yield Card(machine)
    assert fabric.new_violations() == []


def lso_segment(header, mss):
    segment = struct.pack(">HH", mss, len(header)) + header
    return segment + bytes(-len(segment) % 16)


def received(card, qp, page):
    completion = qp.receive_cq.wait()
    return card.machine.load(page + 40, completion.length - 40), completion


def send_datagram(card, qp, data, flags=SIGNALED):
    page = qp.receive()
    body = datagram(qp.number) + gather(card.machine.allocate(data=data), len(data))
    assert qp.run(SEND, body, flags) == 0
    return received(card, qp, page)


@pytest.mark.parametrize("version", [4, 6])
def test_checksums_are_inserted_on_request_and_verified(card, version):
    qp = Qp(card, UD).start()
    good, bare = (tcp_packet(b"odd", version=version, summed=summed) for summed in (True, False))
    data, completion = send_datagram(card, qp, bare, SIGNALED | CHECKSUMS)
    assert data == good
    assert (completion.status, completion.checksum) == (
        0x14400004 if version == 4 else 0x15000004, 0xffff)

    data, completion = send_datagram(card, qp, bare)
    assert (data, completion.checksum) == (bare, 0)
    assert send_datagram(card, qp, good[:-1] + b"x")[1].checksum == 0


@pytest.mark.parametrize("version, big_header", [(4, 0), (6, 0x40)])
def test_lso_cuts_a_tcp_segment(card, version, big_header):
    qp = Qp(card, UD).start()
    payload = random.Random(1).randbytes(2501)
    header = tcp_packet(b"", sequence=2**32 - 1500, flags=0x99, version=version, summed=False)
    pages = [qp.receive() for _ in range(3)]
    body = (datagram(qp.number) + lso_segment(header, 1000) +
            gather(card.machine.allocate(data=payload), len(payload)))
    assert qp.run(LSO | big_header, body, SIGNALED | CHECKSUMS) == 0
    assert [received(card, qp, page)[0] for page in pages] == [
        tcp_packet(payload[:1000], 2**32 - 1500, 7, 0x90, version),
        tcp_packet(payload[1000:2000], 2**32 - 500, 8, 0x10, version),
        tcp_packet(payload[2000:], 500, 9, 0x19, version)]


def test_region_maps_scattered_pages(card):
    a, _ = card.connected_pair()
    low, high = card.machine.allocate(), card.machine.allocate()
    key = card.register([high, low], START, 5000)
    data = random.Random(2).randbytes(5000)
    assert a.run(WRITE, remote(START, key) + gather(card.machine.allocate(2, data), 5000)) == 0
    assert card.machine.load(high + 0x123, PAGE - 0x123) + card.machine.load(low, 1195) == data


@pytest.mark.parametrize("options, address, key_change", [
    ({}, START + 1, 0), ({}, START - 1, 0), ({}, 2**64 - 1, 0), ({}, START, 1),
    ({}, START, 0xffff0000), ({"pd": PD + 1}, START, 0), ({"access": LOCAL_ACCESS}, START, 0)])
def test_peer_outside_a_region_gets_an_error_and_no_violation(card, options, address, key_change):
    a, b = card.connected_pair()
    page = card.machine.allocate()
    key = card.register([page], START, 100, **options) ^ key_change
    assert a.run(READ, remote(address, key) + gather(page, 100)) == REMOTE_ACCESS
    assert (ACCESS_ERROR, b.number) in card.events()
    card.must("DIAG_RPRT", variant=2)
    assert struct.unpack_from(">II", card.output(0x54), 0x4c) == (1, 1)


def test_reserved_key_is_for_the_kernel_and_never_for_peers(card):
    page = card.machine.allocate()
    assert card.connected_pair(kernel=False)[0].run(SEND, gather(page, 1)) == LOCAL_PROTECTION
    assert card.connected_pair()[0].run(READ, remote(page, 0x8000) + gather(page, 1)) == \
        REMOTE_ACCESS


@pytest.mark.parametrize("remotely", [False, True])
def test_fast_registration_lasts_until_invalidation(card, remotely):
    a, b = card.connected_pair()
    key, page = card.free_region(1) | 0x5a, card.machine.allocate()
    write = remote(START, key) + gather(card.machine.allocate(data=b"data"), 4)
    assert b.run(REGISTER, card.registration(key, [page], START, 4)) == 0
    assert a.run(WRITE, write) == 0
    assert card.machine.load(page + 0x123, 4) == b"data"
    if remotely:
        b.receive()
        assert a.run(SEND_INVALIDATE, immediate=key) == 0
        completion = b.receive_cq.wait()
        assert (completion.opcode, completion.immediate) == (3, key)
    else:
        assert b.run(INVALIDATE, words(32, {8: key})) == 0
    assert a.run(WRITE, write) == REMOTE_ACCESS


def test_region_edited_in_memory_holds_after_sync(card):
    a, _ = card.connected_pair()
    page = card.machine.allocate()
    key = card.register([page], START, 10)
    assert a.run(READ, remote(START, key) + gather(page, 10)) == 0
    card.store_word(card.tables["dmpt"] + 64 * (key >> 8) + 0x1c, 20)
    card.must("SYNC_TPT")
    assert a.run(READ, remote(START, key) + gather(page, 20)) == 0


@pytest.mark.parametrize("opcode, body, syndrome", [
    (0x1f, b"", LOCAL_OPERATION), (READ, b"", LOCAL_OPERATION),
    (REGISTER, bytes(48), LOCAL_OPERATION), (SEND, words(64, {0: 0x8000003c}), LOCAL_OPERATION),
    (SEND, gather(PAGE, 0), LOCAL_LENGTH)], ids=["opcode", "short", "register", "inline", "2GiB"])
def test_bad_wqe_of_a_process_fails_only_its_qp(card, opcode, body, syndrome):
    a, _ = card.connected_pair(kernel=False)
    assert a.run(opcode, body) == syndrome
    assert a.run(SEND) == FLUSHED


def test_arming_rules(card):
    qp = Qp(card, UD).start()
    cq, event = qp.receive_cq, [(COMPLETION, qp.receive_cq.number)]

    def deliver(flags=0):
        qp.receive()
        assert qp.run(SEND, datagram(qp.number), SIGNALED | flags) == 0
        return card.events()

    assert deliver() == []
    assert card.machine.interrupts() == 0
    cq.arm(1)
    assert card.events() == event, "an unpolled entry raises the event at once"
    assert card.machine.interrupts() == 1
    cq.arm(1)
    assert card.events() == deliver() == [], "that request has been answered"
    cq.arm(2, solicited=True)
    assert card.events() == deliver() == []
    assert deliver(SOLICITED) == event
    cq.arm(3)
    assert card.events() == [], "the last event has told of every unpolled entry"
    assert deliver() == event
    assert deliver(SOLICITED) == []
    cq.arm(0, solicited=True)
    assert card.events() == event


def test_moderation_waits_for_a_count_or_a_period(card):
    qp = Qp(card, RC).start()
    card.must("MODIFY_CQ", qp.send_cq.number, words(64, {0x10: 0xffff0003}), variant=1)
    qp.send_cq.arm(1)
    for _ in range(3):
        qp.write_wqe(0)
    qp.ring()
    assert [qp.send_cq.wait().index for _ in range(3)] == [0, 1, 2]
    assert len(card.events()) == 1

    qp.send_cq.arm(2)
    posted = time.monotonic()
    qp.post(0)
    wait_for(card.eq.take)
    assert time.monotonic() - posted > 0.06


def test_resize_marks_the_old_ring_and_goes_on_in_the_new(card):
    cq = Cq(card, 2)
    qp = Qp(card, RC, send_cq=cq).start()
    assert [qp.run(0) for _ in range(5)] == 5 * [0]
    larger = Ring(card, 3)
    card.must("MODIFY_CQ", cq.number, words(64, {0x0c: 3 << 24, 0x1c: larger.mtt}))
    assert cq.wait().opcode == 0x16
    larger.consumed, cq.ring = cq.ring.consumed, larger
    for _ in range(10):
        assert cq.poll() is None
        assert qp.run(0) == 0


def overrun_cq(card, kernel=True):
    qp = Qp(card, RC, kernel, send_cq=Cq(card, 1)).start()
    for _ in range(3):
        qp.post(0)
    wait_for(lambda: qp.state() == 6)
    return qp


def test_overrun_by_a_process_raises_events(card):
    qp = overrun_cq(card, kernel=False)
    assert card.events() == [(CQ_ERROR, qp.send_cq.number), (QP_FATAL, qp.number)]


def test_drained_queue_holds_sends_back(card):
    qp = Qp(card, RC).start()
    card.must("RTS2SQD", 1 << 31 | qp.number)
    qp.post(0)
    assert card.events() == [(DRAINED, qp.number)]
    assert (qp.state(), qp.send_cq.poll()) == (5, None)
    assert qp.modify("SQD2RTS") == 0
    assert qp.send_cq.wait().syndrome == 0


def test_srq_follows_its_links_and_reports_its_limit(card):
    address, mtt = card.buffer(PAGE)
    record, page = card.machine.allocate(), card.machine.allocate()
    for index, following in (0, 2), (2, 1), (1, 3):
        card.machine.store(address + 32 * index, words(16, {0: following}) + gather(page, PAGE))
    card.store_word(record, 3)
    card.must("SW2HW_SRQ", 64, words(64, {0: 2 << 24, 4: 1 << 24, 0x14: mtt, 0x18: PD,
                                          0x2c: record}))
    card.must("ARM_SRQ", 64, 2)
    qp = Qp(card, UD, srq=64).start()
    for index, events in (0, []), (2, [(SRQ_LIMIT, 64)]), (1, []):
        assert qp.run(SEND, datagram(qp.number)) == 0
        assert (qp.receive_cq.wait().index, card.events()) == (index, events)
    card.must("TO_ERROR", qp.number)
    assert card.events() == [(LAST_WQE, qp.number)]


def group_entry(mgid, members, following=0):
    return struct.pack(f">II8x16s{len(members)}I", following << 6, len(members), mgid, *members)


def test_multicast_follows_a_chain_and_blocks_loopback(card):
    sender, listener, other = (Qp(card, UD).start() for _ in range(3))
    mgid, colliding = (b"\xff\x12" + bytes(10) + end for end in (b"\0\1\0\2", b"\0\2\0\1"))
    card.must("MGID_HASH", parameter=mgid)
    card.must("WRITE_MCG", card.result(), group_entry(colliding, [other.number], following=20))
    card.must("WRITE_MCG", 20, group_entry(mgid, [1 << 30 | sender.number, listener.number]))
    for qp in sender, listener, other, sender, listener:
        qp.receive()
    assert sender.run(SEND, datagram(0xffffff, mgid)) == 0
    listener.receive_cq.wait()
    assert sender.receive_cq.poll() is other.receive_cq.poll() is None
    assert listener.run(SEND, datagram(0xffffff, mgid)) == 0
    assert sender.receive_cq.wait().length == listener.receive_cq.wait().length == 40


def test_trace_and_stats(fabric, card, tmp_path):
    qp = Qp(card, RC).start()
    before = fabric.stats("c")
    with fabric.trace("c", tmp_path / "trace"):
        card.must("MGID_HASH", 9, bytes(range(16)))
    qp.write_wqe(0, flags=0)
    assert qp.run(0) == 0
    line = json.loads((tmp_path / "trace").read_text())
    assert (line["name"], line["input_modifier"], line["status"], line["mailbox"]) == (
        "MGID_HASH", 9, 0, bytes(range(16)).hex())
    assert {key: count - before[key] for key, count in fabric.stats("c").items()
            if count != before[key]} == dict(commands=1, register_writes=7, register_reads=1,
                                             send_doorbells=1, send_wqes=2, cqes=1)


def test_node_description_is_set_by_command(card):
    card.must("SET_NODE", 1, b"a name")
    card.must("MAD_IFC", 1, words(256, {0: 0x01810101, 16: 0x10 << 16}), variant=3)
    assert card.output(6) == bytes.fromhex("01810181 0000"), "the driver sets the direction bit"
    assert card.output(128)[64:] == b"a name".ljust(64, b"\0")


def repeat_toggle(card):
    card.toggle ^= 1
    card.command("NOP")


def create_without_memory(card):
    card.must("UNMAP_ICM", 4, icm_address("rdmarc") + 4 * PAGE)
    Qp(card, RC).modify("RST2INIT")


def unmap_live_context(card):
    Cq(card)
    card.command("UNMAP_ICM", 1, icm_address("cqc") + 4 * PAGE)


def create_with_word(offset, value):
    def misbehave(card):
        qp = Qp(card, RC)
        card.store_word(qp.address + offset, value)
        qp.modify("RST2INIT")
    return misbehave


def forget_to_stamp(card):
    qp = Qp(card, RC).start()
    card.store_word(qp.address + 2 * 256 + 64, 16)
    qp.run(0)


def post_with_wrong_owner(card):
    qp = Qp(card, RC).start()
    qp.post(1 << 31)


def ring_in_other_page(card):
    Qp(card, RC).start()
    qp = Qp(card, RC)
    qp.fields[0x0c] = UAR + 1
    qp.start().post(0)


def overrun_receives(card):
    qp = Qp(card, UD).start()
    for _ in range(17):
        qp.receive()
    qp.run(SEND, datagram(qp.number))


def overrun_eq(card):
    cq = Cq(card)
    qp = Qp(card, RC, send_cq=cq)
    qp.fields[0x08] |= 1 << 15  # no prefetching, so that a second lap needs no stamps
    qp.start()
    for count in range(1, card.eq.size + 2):
        cq.arm(count % 4)
        qp.run(0)


def use_edited_region(card):
    a, _ = card.connected_pair()
    page = card.machine.allocate()
    key = card.register([page], START, 10)
    a.run(READ, remote(START, key) + gather(page, 10))
    card.machine.store(card.tables["dmpt"] + 64 * (key >> 8), b"\xf0")
    a.run(READ, remote(START, key) + gather(page, 10))


def use_translation(value):
    def misbehave(card):
        key = card.register([0], START, 10)
        card.store_word(card.tables["mtt"] + 8 * card.next_mtt - 4, value)
        card.connected_pair()[0].run(SEND, gather(START, 10, key))
    return misbehave


def register_twice(card):
    qp = Qp(card, RC).start()
    segment = card.registration(card.free_region(1), [card.machine.allocate()], START, 4)
    assert [qp.run(REGISTER, segment) for _ in range(2)] == [0, 6]


def register_too_much(card):
    Qp(card, RC).start().run(REGISTER, card.registration(card.free_region(1), [0, 0], START, PAGE))


def stop_being_bus_master(card):
    card.machine.write(CONFIG_REGION, 4, b"\2\0")
    card.command("QUERY_FW")


MISTAKES = [
    ("unknown-register", lambda card: card.machine.read(0, 0x1000)),
    ("register-width", lambda card: card.machine.write(0, HCR, bytes(8))),
    ("reset-without-semaphore", lambda card: card.machine.write(0, 0xf0010, b"\0\0\0\1")),
    ("dma-not-bus-master", stop_being_bus_master),
    ("dma-unmapped", lambda card: card.connected_pair()[0].run(SEND, gather(MEMORY, 1))),
    ("unknown-command", lambda card: card.command(0x777)),
    ("command-order", lambda card: card.command("RUN_FW")),
    ("command-toggle", repeat_toggle),
    ("mailbox-address", lambda card: card.command("MGID_HASH", parameter=PAGE + 16)),
    ("icm-chunk", lambda card: card.command("MAP_ICM", 1, struct.pack(">QQ", 1 << 20, PAGE | 1))),
    ("icm-mapped-twice", lambda card: card.command("MAP_ICM", 1, struct.pack(">QQ", 0, PAGE))),
    ("icm-unmapped", create_without_memory),
    ("icm-in-use", unmap_live_context),
    ("bad-index", lambda card: card.command("INIT_PORT", 3)),
    ("reserved-object", lambda card: card.command("SW2HW_MPT", 1, bytes(64))),
    ("ownership", lambda card: card.command("HW2SW_MPT", 300)),
    ("object-in-use", lambda card: card.command("HW2SW_CQ", Qp(card, RC).start().send_cq.number)),
    ("object-leaked", lambda card: card.command("CLOSE_HCA")),
    ("bad-context", lambda card: Qp(card, 7).modify("RST2INIT")),
    ("qp-state", lambda card: Qp(card, RC).start().modify("INIT2RTR")),
    ("wqe-owner", create_with_word(256, 0)),
    ("wqe-owner", post_with_wrong_owner),
    ("wqe-stamp", create_with_word(256 + 128, 0)),
    ("wqe-stamp", forget_to_stamp),
    ("malformed-wqe", lambda card: Qp(card, UD).start().run(SEND, datagram(2, port=2))),
    ("doorbell-page", ring_in_other_page),
    ("receive-queue-overrun", overrun_receives),
    ("cq-overrun", overrun_cq),
    ("eq-overrun", overrun_eq),
    ("eq-consumer-index", lambda card: card.machine.write(2, EQ_DOORBELL, b"\0\0\0\1")),
    ("stale-translation", use_edited_region),
    ("mtt-not-present", use_translation(PAGE)),
    ("mtt-misaligned", use_translation(PAGE + 0x101)),
    ("fast-registration", register_twice),
    ("fast-registration", register_too_much),
    ("multicast-chain", lambda card: card.command("WRITE_MCG", 0, group_entry(b"", [], 1))),
]


@pytest.mark.parametrize("rule, misbehave", MISTAKES, ids=[rule for rule, _ in MISTAKES])
def test_mistake_is_reported_by_name(fabric, card, rule, misbehave):
    misbehave(card)
    assert broken_rules(fabric) == {rule}


def test_mistakes_in_bringing_the_card_up(fabric, cold_card):
    assert cold_card.command("RUN_FW") and broken_rules(fabric) == {"firmware-area"}
    cold_card.run_firmware()
    profile = cold_card.profile()
    profile[0x60:0x68] = profile[0x70:0x78]
    assert cold_card.command("INIT_HCA", parameter=profile) and broken_rules(fabric) == {"profile"}
    cold_card.open()


@pytest.mark.parametrize("seed", range(4))
def test_card_outlives_random_input_and_works_after_a_reset(fabric, card, seed):
    generator, machine = random.Random(seed), card.machine
    page = machine.allocate(2, tcp_packet(bytes(3000)))
    key = card.register([page], START, 100)
    qps = [Qp(card, service, kernel=seed % 2) for service in (RC, UD)]
    requests = [(SEND, gather(START, 9, key)), (READ, remote(START, key) + gather(page, 9)),
                (REGISTER, card.registration(card.free_region(2), [page], START, 9)),
                (SEND, datagram(qps[1].number) + gather(page, 3044)),
                (LSO, datagram(qps[1].number) + lso_segment(tcp_packet(b""), 99) +
                 gather(page, 999))]
    for _ in range(150):
        qp = generator.choice(qps)
        card.command("TO_RESET", qp.number)
        machine.store(qp.address, b"\xff" * PAGE)
        qp.sent, qp.received, qp.fields[0x14] = 0, 0, qp.number
        qp.receive()
        for name in "RST2INIT", "INIT2RTR", "RTR2RTS":
            card.command(name, qp.number, scramble(generator, bytes(8) + words(0xf8, qp.fields)))
        opcode, body = generator.choice(requests)
        qp.post(opcode, scramble(generator, body), generator.choice([SIGNALED, CHECKSUMS]))
    for _ in range(300):
        opcode = generator.choice(sorted(OPCODES.keys() - {"CLOSE_HCA"}))
        mailbox = generator.choice([scramble(generator, qps[0].send_cq.context),
                                    generator.randbytes(512), generator.getrandbits(64)])
        card.command(opcode, generator.choice([1, EQ, 129, 131, 200, 256, 2**32 - 1]), mailbox,
                     generator.randrange(2))
        machine.write(2, generator.choice([1, UAR]) * PAGE + generator.choice([0x14, 0x20, 0x800]),
                      scramble(generator, struct.pack(">II", 0x12000081, 0)))
        machine.request(generator.choice([0, 4, 5, 7, 9, 10, 99]), generator.randbytes(32))

    machine.read(0, 0xf03fc)
    machine.write(0, 0xf0010, b"\0\0\0\1")
    assert fabric.new_violations()
    fresh = Card(machine)
    fresh.run_firmware()
    fresh.open()
    assert send_datagram(fresh, Qp(fresh, UD).start(), b"alive")[0] == b"alive"


def test_second_machine_is_refused(fabric, cold_card):
    with socket.socket(socket.AF_UNIX) as second:
        second.connect(str(fabric.socket.with_name("c.card")))
        assert second.recv(1) == b""
    cold_card.must("QUERY_FW")


@INTREE
def test_linux_accepts_the_checksums_that_the_card_inserts(lab):
    a, b = lab["a"], lab["b"]
    errors = "nstat -asz TcpInCsumErrors IpExtInCsumErrors"
    errors_before, before = b.out(errors), lab.fabric.stats("a")
    b.run("ethtool -K ib0 rx off")
    with b.start("socat -u TCP-LISTEN:18515,reuseaddr - | cksum") as server:
        b.until("ss -Hltn 'sport = :18515' | grep -q .")
        a.run(f"socat -b 65536 -u /usr/bin/bash TCP:{b.ip}:18515")
        assert server.wait().stdout.strip() == a.out("cksum </usr/bin/bash")
    b.run("ethtool -K ib0 rx on")
    after = lab.fabric.stats("a")
    assert all(after[key] > before[key]
               for key in ("lso_wqes", "checksums_inserted", "checksums_verified"))
    assert b.out(errors) == errors_before


@INTREE
def test_linux_reads_the_cards_identity_and_counters(lab):
    values = lab["a"].out("cd /sys/class/infiniband/mlx4_0; "
                          "cat fw_ver hca_type board_id hw_counters/num_cqovf")
    assert values.split() == ["2.9.1000", "MT26428", "IBEMU_CONNECTX", "0"]


@INTREE
def test_linux_joins_its_groups_again_for_a_new_subnet_manager(lab):
    """It learns of the request to re-register only from what MAD_IFC accepts."""
    a, b = lab["a"], lab["b"]
    b.run("kill $(cat /run/opensm.pid)")
    b.until("! pgrep opensm")
    b.run("start-opensm")
    b.until("[ $(saquery --smkey 1 -m 0xc000 | grep -c PortGid) = 2 ]")
    a.until(f"ip neighbour flush dev ib0; ping -c 1 -W 1 {b.ip}")


@INTREE
def test_linux_reloads_with_intx_and_with_msix(lab):
    a = lab["a"]
    for option, interrupt in ("msi_x=0", "IO-APIC.*mlx4_core"), ("", "MSI.*mlx4-async"):
        a.run(f"""
            set -e
            modprobe -r mlx4_ib mlx4_core
            modprobe mlx4_core {option}
            modprobe mlx4_ib
            start-ib0 {a.ip}
            grep '{interrupt}' /proc/interrupts""")
        a.until(f"ping -c 1 -W 1 {lab['b'].ip}")
    lab.wait_active()


@INTREE
@pytest.mark.slow
def test_linux_passes_rdma_cores_tests(lab):
    lines = lab["a"].out("rdma-core-tests", timeout=1800).splitlines()
    assert [line for line in lines if not line.startswith(("pass ", "skip "))] == []
    assert sum(line.startswith("pass ") for line in lines) >= 70
