# SPDX-License-Identifier: GPL-2.0
"""The InfiniHost models under a scripted driver, which needs no guest."""
import random
import struct

import pytest

from connectx_driver import (
    CHECKSUMS, LOCAL_ACCESS, OPCODES, PD, RC, READ, REGISTER, SEND, UD, WRITE, gather, remote,
    wait_for, words)
from infinihost_driver import (
    CARD_MEMORY, CQ_DOORBELL, EQ, EQ_DOORBELL, INIT_IB, QUERY_DDR, RECEIVE_DOORBELL, RESIZE_CQ,
    SEND_DOORBELL, SIGNALED, SRQ_RECORD, SYS_DIS, SYS_EN, UAR, USER_PD, WRITE_MTT, Card, Cq, Qp,
    Ring)
from infinihost_rig import MEM_FREE, NOP, TAVOR, cold_card, model  # noqa: F401
from lab.report import LabError
from model_rig import (
    ACCESS_ERROR, COMPLETION, CQ_ERROR, FLUSHED, LAST_WQE, LOCAL_OPERATION, QP_FATAL, REMOTE_ACCESS,
    SRQ_LIMIT, START, broken_rules, scramble, tcp_packet)
from vfio_machine import CONFIG_REGION, PAGE

pytest_plugins = ["own_fabric"]
# flake8: noqa: F811


def only(*models):
    return pytest.mark.parametrize("model", models)


def firmware_version(card):
    card.must("QUERY_FW")
    major, subminor, minor = struct.unpack(">2xHHH", card.output(8))
    return major, minor, subminor


@pytest.mark.parametrize("model, device, version, ports", [
    (TAVOR, 0x5a44, (3, 5, 0), 2), ("infinihost3-ex-mem", 0x6278, (4, 8, 200), 2),
    (MEM_FREE, 0x6282, (5, 3, 0), 2), ("infinihost3-lx", 0x6274, (1, 2, 0), 1)])
def test_identity(cold_card, device, version, ports):
    assert cold_card.machine.read(CONFIG_REGION, 0) == struct.pack("<HH", 0x15b3, device)
    cold_card.run_firmware()
    assert firmware_version(cold_card) == version
    cold_card.must(0x3)
    assert cold_card.output(0x38)[0x37] & 0xf == ports


def test_fault_changes_the_firmware_version(fabric, card):
    built_in = firmware_version(card)
    fabric.ask("fault firmware c 3.0.007")
    assert firmware_version(card) == (3, 0, 7)
    for words_after_fault in "c 1.2", "c 1.2.3.4", "c 1..3", "c 1.2.65536", "c", "nobody 1.2.3":
        with pytest.raises(LabError):
            fabric.ask(f"fault firmware {words_after_fault}")
    fabric.ask("fault clear")
    assert firmware_version(card) == built_in


def raise_event(card):
    qp = Qp(card, RC).start()
    qp.send_cq.arm()
    assert qp.run(NOP) == 0
    assert card.events() == [(COMPLETION, qp.send_cq.number)]


def test_fault_loses_msix_messages(fabric, card):
    for fault, interrupts in ("msix c", 0), ("clear", 1):
        fabric.ask(f"fault {fault}")
        raise_event(card)
        assert card.machine.interrupts() == interrupts


@only(TAVOR)
def test_intx_names_its_queue_in_the_cause_register(cold_card):
    machine = cold_card.machine
    machine.write(CONFIG_REGION, 0x9e, bytes(2))
    cold_card.run_firmware()
    cold_card.open(interrupt=0x1f)
    raise_event(cold_card)
    assert machine.read(0, 0x80704) == struct.pack(">I", 1 << EQ)
    machine.write(0, 0x8070c, struct.pack(">I", 1 << EQ))
    assert machine.read(0, 0x80704) == bytes(4)


@only(TAVOR)
def test_card_reaches_its_own_memory_at_the_address_of_the_bar(card):
    card.must(QUERY_DDR)
    assert struct.unpack(">QQ", card.output(16)) == (CARD_MEMORY, CARD_MEMORY + (128 << 20) - 1)
    a, b = card.connected_pair()
    page = b.receive()
    card.machine.write(4, 100 << 20, b"on the card")
    assert a.run(SEND, card.gather(CARD_MEMORY + (100 << 20), 11)) == 0
    assert card.machine.load(page, 11) == b"on the card"


def test_chains_and_doorbells_are_followed_round_the_ring(card):
    qp = Qp(card, RC).start()
    for _ in range(5):
        card.must("RTS2SQD", qp.number)
        first = qp.sent
        for count in 3, 1, 5:
            qp.post(NOP, count=count)
        assert qp.modify("SQD2RTS") == 0
        assert [qp.send_cq.wait().wqe for _ in range(9)] == [
            qp.send_address(index) for index in range(first, qp.sent)]
    assert qp.send_cq.poll() is None


def test_inline_data_may_be_longer_than_a_cache_line(card):
    a, b = card.connected_pair()
    page, data = b.receive(), bytes(range(204))
    assert a.run(SEND, struct.pack(">I", 1 << 31 | len(data)) + data) == 0
    assert card.machine.load(page, b.receive_cq.wait().length) == data


def flush(card):
    """The completions of three doorbells with six sends, and of four receives."""
    qp = Qp(card, RC).start()
    card.must("RTS2SQD", qp.number)
    for count in 2, 1, 3:
        qp.post(NOP, count=count)
    for _ in range(4):
        qp.receive()
    card.must("TO_ERROR", qp.number)
    found = [list(iter(cq.poll, None)) for cq in (qp.send_cq, qp.receive_cq)]
    assert {entry.syndrome for entries in found for entry in entries} == {FLUSHED}
    assert qp.run(NOP) == FLUSHED
    qp.receive()
    assert qp.receive_cq.wait()[3:6] == (4 * 64, 0xfe, FLUSHED)
    return [[(entry.wqe, entry.doorbells) for entry in entries] for entries in found]


@only(TAVOR)
def test_one_error_stands_for_the_rest_of_a_queue(card):
    assert flush(card) == [[(PAGE, 2)], [(0, 3)]]


@only(MEM_FREE)
def test_each_wqe_is_flushed_by_itself(card):
    assert flush(card) == [[(PAGE + 256 * n, 0) for n in range(6)], [(64 * n, 0) for n in range(4)]]


@only(TAVOR)
def test_an_error_covers_sends_that_are_in_flight(card):
    a, _ = card.connected_pair()
    card.must("RTS2SQD", a.number)
    for count in 2, 2:
        a.post(WRITE, remote(START, 0xbad) + card.gather(PAGE, 8), count=count)
    assert a.modify("SQD2RTS") == 0
    assert a.send_cq.wait()[3:7] == (PAGE, 0xff, REMOTE_ACCESS, 1)
    a.post(NOP)
    assert a.send_cq.wait()[3:7] == (PAGE + 4 * 256, 0xff, FLUSHED, 0)


def test_a_cq_fires_once_until_its_event_is_acknowledged(card):
    qp = Qp(card, RC).start()
    cq, event = qp.send_cq, [(COMPLETION, qp.send_cq.number)]
    qp.post(NOP)
    assert card.events() == []
    cq.arm()
    assert card.events() == event, "an unpolled entry raises the event at once"
    cq.arm()
    qp.post(NOP)
    assert card.events() == []
    cq.acknowledge_event()
    cq.arm()
    assert card.events() == event
    cq.acknowledge_event()
    cq.arm()
    assert card.events() == [], "the last event has told of every unpolled entry"


def test_resize_goes_on_at_the_index_that_the_mode_keeps(card):
    cq = Cq(card, 2)
    qp = Qp(card, RC, send_cq=cq).start()
    assert [qp.run(NOP) for _ in range(5)] == 5 * [0]
    cq.ring = Ring(card, 3)
    cq.ring.consumed = 5 if card.mem_free else 1
    card.must(RESIZE_CQ, cq.number, words(64, {0x0c: 3 << 24, 0x1c: cq.ring.key}), variant=1)
    assert [qp.run(NOP) for _ in range(10)] == 10 * [0]


def overrun_cq(card, pd=PD):
    qp = Qp(card, RC, pd, send_cq=Cq(card, 2, pd)).start()
    qp.post(NOP, count=4)
    wait_for(lambda: qp.state() == 6)
    return qp


def test_overrun_by_a_process_raises_events(card):
    qp = overrun_cq(card, USER_PD)
    assert card.events() == [(CQ_ERROR, qp.send_cq.number), (QP_FATAL, qp.number)]


@pytest.mark.parametrize("opcode, body", [(0x1f, b""), (READ, b""), (REGISTER, bytes(48))],
                         ids=["opcode", "short", "register"])
def test_bad_wqe_of_a_process_fails_only_its_qp(card, opcode, body):
    a, _ = card.connected_pair(pd=USER_PD)
    assert a.run(opcode, body) == LOCAL_OPERATION
    assert a.run(SEND) == FLUSHED


def test_the_context_decides_which_sends_are_allowed_and_signaled(card):
    qp = Qp(card, RC)
    qp.fields[0x70] = 0x74008
    assert qp.start().run(NOP, flags=0) == 0
    assert qp.run(READ, remote(0, 0)) == LOCAL_OPERATION


def test_srq_follows_its_links_and_reports_its_limit(card):
    address, key = card.buffer(PAGE, PD)
    page, record = card.machine.allocate(), card.add_record(SRQ_RECORD, 64)
    for index, following in (0, 2), (2, 1), (1, 3):
        card.machine.store(address + 64 * index, words(16, {0: 64 * following | 1}) +
                           card.gather(page, PAGE) + gather(0, 0, 0x100))
    card.must("SW2HW_SRQ", 64, words(48, {0: 2 << 24 | 64, 4: key, 8: record, 0xc: 2 << 29 | UAR,
                                          0x18: PD} if card.mem_free else
                                     {4: 4, 8: PD, 0xc: key, 0x10: UAR}))
    card.set_record(record, 3)
    if not card.mem_free:
        card.ring(RECEIVE_DOORBELL, 0, 64 << 8 | 3)
    card.must("ARM_SRQ", 64, 2)
    qp = Qp(card, UD, srq=64).start()
    for index, events in (0, []), (2, [(SRQ_LIMIT, 64)]), (1, []):
        assert qp.run(SEND, card.datagram(qp.number)) == 0
        assert (qp.receive_cq.wait().wqe, card.events()) == (64 * index, events)
    card.must("TO_ERROR", qp.number)
    assert card.events() == [(LAST_WQE, qp.number)]


def test_multicast_ends_at_the_first_invalid_member(card):
    member, other = (Qp(card, UD).start() for _ in range(2))
    mgid = b"\xff\x12" + bytes(14)
    card.must("MGID_HASH", parameter=mgid)
    card.must("WRITE_MCG", card.result(),
              struct.pack(">16x16sIII", mgid, 1 << 31 | member.number, 0, 1 << 31 | other.number))
    for qp in member, other:
        qp.receive()
    assert other.run(SEND, card.datagram(0xffffff, mgid)) == 0
    assert (member.receive_cq.wait().length, other.receive_cq.poll()) == (40, None)


@only(MEM_FREE)
def test_checksums_are_inserted_on_request_and_verified(card):
    qp = Qp(card, UD).start()
    good, bare = (tcp_packet(b"odd", summed=summed) for summed in (True, False))
    body = card.datagram(qp.number) + card.gather(card.machine.allocate(data=bare), len(bare))
    for flags, data, checksum in (CHECKSUMS, good, 0xffff), (0, bare, 0):
        page = qp.receive()
        assert qp.run(SEND, body, SIGNALED | flags) == 0
        assert qp.receive_cq.wait().checksum == checksum
        assert card.machine.load(page + 40, len(data)) == data


def test_region_maps_scattered_pages(card):
    a, _ = card.connected_pair()
    low, high = card.machine.allocate(), card.machine.allocate()
    key = card.register([high, low], START, 5000)
    data = random.Random(2).randbytes(5000)
    assert a.run(WRITE, remote(START, key) + card.gather(card.machine.allocate(2, data), 5000)) == 0
    assert card.machine.load(high + 0x123, PAGE - 0x123) + card.machine.load(low, 1195) == data


@pytest.mark.parametrize("options, address, key_change", [
    ({}, START + 1, 0), ({}, START - 1, 0), ({}, 2**64 - 1, 0), ({}, START, 1 << 30),
    ({"pd": USER_PD}, START, 0), ({"access": LOCAL_ACCESS}, START, 0)])
def test_peer_outside_a_region_gets_an_error_and_no_violation(card, options, address, key_change):
    a, b = card.connected_pair()
    page = card.machine.allocate()
    key = card.register([page], START, 100, **options) ^ key_change
    assert a.run(READ, remote(address, key) + card.gather(page, 100)) == REMOTE_ACCESS
    assert (ACCESS_ERROR, b.number) in card.events()


def test_region_is_remapped_and_taken_back_in_place(card):
    a, _ = card.connected_pair()
    source = card.gather(card.machine.allocate(data=b"data"), 4)
    index, mtt = card.index_of(card.register([0], 0, 0)), 8 * card.next_mtt - 8
    for stored in range(index + 2048, index + 3 * 2048, 2048):
        page = card.machine.allocate()
        card.store_in("mpt", 64 * index, b"\xf0")
        card.store_in("mtt", mtt, struct.pack(">Q", page | 1))
        card.store_in("mpt", 64 * index + 8, struct.pack(">IIQQ", stored, PD, START, 4))
        card.store_in("mpt", 64 * index, b"\0")
        assert a.run(WRITE, remote(START, card.key_of(stored)) + source) == 0
        assert card.machine.load(page + 0x123, 4) == b"data"
    card.store_in("mpt", 64 * index, b"\xf0")
    card.must("SYNC_TPT")
    assert a.run(WRITE, remote(START, card.key_of(stored)) + source) == REMOTE_ACCESS
    card.must("SW2HW_MPT", index, words(64, {0: 0x100, 8: index, 0xc: PD}))


def test_region_taken_back_in_place_is_no_leak(cold_card):
    cold_card.run_firmware()
    cold_card.must("INIT_HCA", parameter=cold_card.profile())
    cold_card.store_in("mpt", 64 * cold_card.index_of(cold_card.register([0], 0, 0)), b"\xf0")
    cold_card.must("CLOSE_HCA")


@only(MEM_FREE)
def test_a_page_may_be_mapped_again_only_to_the_same_memory(fabric, card):
    for page, rules in (card.records, set()), (PAGE, {"icm-mapped-twice"}):
        chunk = struct.pack(">QQ", card.address_of("records") + UAR * PAGE, page)
        assert bool(card.command("MAP_ICM", 1, chunk)) == bool(rules)
        assert broken_rules(fabric) == rules


@only("infinihost3-lx")
def test_optimised_keys_must_repeat_a_bit(fabric, cold_card):
    cold_card.run_firmware()
    profile = cold_card.profile()
    profile[0x0f] = 1
    cold_card.must("INIT_HCA", parameter=profile)
    for key, rules in (0x208, {"bad-context"}), (0x800208, set()):
        cold_card.command("SW2HW_MPT", 0x208, words(64, {0: 0x100, 8: key, 0xc: PD}))
        assert broken_rules(fabric) == rules


def toggle(card):
    card.toggles = True
    card.command("NOP")


def create_with(offset, value, last="RST2INIT"):
    def misbehave(card):
        qp = Qp(card, RC)
        qp.fields[offset] = value
        for name in dict.fromkeys(["RST2INIT", last]):
            qp.modify(name)
    return misbehave


def forget_to_link(card):
    qp = Qp(card, RC).start()
    card.must("RTS2SQD", qp.number)
    qp.post(NOP)
    qp.post(NOP)
    card.store_word(qp.address + PAGE + 4, 0)
    qp.modify("SQD2RTS")
    qp.send_cq.wait()
    # What the card has found in its place is not a WQE.
    card.must("TO_RESET", qp.number, variant=3)


def forget_to_link_receives(card):
    qp = Qp(card, UD).start()
    qp.receive()
    qp.receive()
    card.machine.store(qp.address, bytes(8))
    qp.run(SEND, card.datagram(qp.number))


def skip_a_counter(card):
    qp = Qp(card, RC).start()
    qp.sent += 1
    qp.post(NOP)


def forget_the_record(card):
    qp = Qp(card, RC).start()
    card.ring(SEND_DOORBELL, 1 << 24, qp.number << 8 | qp.write_wqe(NOP))


def mislabel_record(card):
    qp = Qp(card, RC)
    qp.fields[0x84] = qp.receive_record
    qp.modify("RST2INIT")


def keep_an_entry(card):
    qp = Qp(card, RC).start()
    card.machine.store(qp.send_cq.ring.address + 31, b"\0")
    qp.post(NOP)
    wait_for(lambda: qp.state() == 6)


def lose_the_queues_key(card):
    qp = Qp(card, RC).start()
    card.must("HW2SW_MPT", card.index_of(qp.fields[0x6c]), variant=1)
    qp.post(NOP)
    wait_for(lambda: qp.state() == 6)


def ring_in_other_page(card):
    qp = Qp(card, RC)
    qp.fields[0x0c] = UAR + 1
    Qp(card, RC).start()
    qp.start().post(NOP)


def take_back_twice(card):
    index = card.index_of(card.register([0], 0, 0))
    card.store_in("mpt", 64 * index, b"\xf0")
    card.command("HW2SW_MPT", index, variant=1)


def use_translation(value):
    def misbehave(card):
        key = card.register([0], START, 10)
        card.store_in("mtt", 8 * card.next_mtt - 8, struct.pack(">Q", value))
        card.connected_pair()[0].run(SEND, gather(START, 10, key))
    return misbehave


def send_datagram(**options):
    return lambda card: Qp(card, UD).start().run(SEND, card.datagram(2, **options))


def unmap_records(card):
    Cq(card)
    card.command("UNMAP_ICM", 1, card.address_of("records") + UAR * PAGE)


def overrun_receives(card):
    qp = Qp(card, UD).start()
    card.set_record(qp.receive_record, 65)
    qp.run(SEND, card.datagram(qp.number))


IN_EITHER_MODE = [
    ("unknown-register", lambda card: card.machine.read(0, 0xf03fc)),
    ("unknown-command", lambda card: card.command("DIAG_RPRT")),
    ("command-toggle", toggle),
    ("mtt-address", lambda card: card.command(WRITE_MTT, 1, struct.pack(
        ">Q", card.address_of("mcg")))),
    ("mtt-not-present", use_translation(PAGE)),
    ("mtt-misaligned", use_translation(PAGE + 0x101)),
    ("reserved-object", lambda card: card.command("SW2HW_MPT", 0x100, bytes(64))),
    ("ownership", take_back_twice),
    ("object-leaked", lambda card: card.command("CLOSE_HCA")),
    ("bad-index", create_with(0x20, 3 << 24)),
    ("bad-context", create_with(0x10, 1)),
    ("bad-context", create_with(0x08, 0xbf322400, "INIT2RTR")),
    ("bad-context", lambda card: card.command(INIT_IB, 1, words(56, {0: 0x5340, 4: 32, 8: 64}))),
    ("bad-context", lambda card: card.command("SW2HW_EQ", 2, card.eq_context(Ring(card, 5), 3))),
    ("icm-unmapped", create_with(0x98, 0, "INIT2RTR")),
    ("qp-state", lambda card: Qp(card, RC).start().modify("INIT2RTR")),
    ("queue-key", lose_the_queues_key),
    ("entry-owner", keep_an_entry),
    ("wqe-chain", forget_to_link_receives),
    ("malformed-wqe", send_datagram(port=2)),
    ("cq-overrun", overrun_cq),
]
IN_TAVOR_MODE = [
    ("unknown-command", lambda card: card.command("MAP_ICM")),
    ("command-order", lambda card: card.command(SYS_DIS)),
    ("doorbell-page", ring_in_other_page),
    ("cq-consumer-index", lambda card: card.ring(CQ_DOORBELL, 1 << 24 | Cq(card).number, 0)),
    ("eq-consumer-index", lambda card: card.ring(EQ_DOORBELL, 4 << 24 | EQ, 32)),
]
ON_MEM_FREE = [
    ("unknown-command", lambda card: card.command(SYS_EN)),
    ("wqe-chain", skip_a_counter),
    ("doorbell-record", forget_the_record),
    ("doorbell-record", mislabel_record),
    ("doorbell-record", create_with(0x0c, UAR + 1)),
    ("doorbell-record", lambda card: card.ring(CQ_DOORBELL, 0x12000000 | Cq(card).number, 0)),
    ("icm-in-use", unmap_records),
    ("malformed-wqe", send_datagram(gid_end=0)),
    ("receive-queue-overrun", overrun_receives),
    ("eq-consumer-index", lambda card: card.machine.write(0, 0x72000 + 8 * EQ, b"\0\0\0\1")),
]


@pytest.mark.parametrize("model, rule, misbehave", [
    pytest.param(model, rule, misbehave, id=f"{model}-{rule}")
    for model, own in ((TAVOR, IN_TAVOR_MODE), (MEM_FREE, ON_MEM_FREE))
    for rule, misbehave in IN_EITHER_MODE + own])
def test_mistake_is_reported_by_name(fabric, card, rule, misbehave):
    misbehave(card)
    assert broken_rules(fabric) == {rule}


def test_a_busy_queue_needs_the_link_as_well_as_the_doorbell(fabric, card):
    forget_to_link(card)
    assert broken_rules(fabric) == {"wqe-chain", "malformed-wqe"}


def test_tables_must_not_overlap(fabric, cold_card):
    cold_card.run_firmware()
    profile = cold_card.profile()
    profile[0x60:0x68] = profile[0x90:0x98]
    assert cold_card.command("INIT_HCA", parameter=profile) and broken_rules(fabric) == {"profile"}
    cold_card.open()


@pytest.mark.parametrize("seed", range(2))
def test_card_outlives_random_input_and_works_after_a_reset(fabric, card, seed):
    generator, machine = random.Random(seed), card.machine
    page = machine.allocate(2, tcp_packet(bytes(1000)))
    key = card.register([page], START, 100)
    qps = [Qp(card, service, PD + seed) for service in (RC, UD)]
    requests = [(SEND, gather(START, 9, key)), (READ, remote(START, key) + card.gather(page, 9)),
                (SEND, card.datagram(qps[1].number) + card.gather(page, 1044))]
    for _ in range(150):
        qp = generator.choice(qps)
        card.command("TO_RESET", qp.number, variant=3)
        qp.sent, qp.received, qp.fields[0x14] = 0, 0, qp.number
        for name in "RST2INIT", "INIT2RTR", "RTR2RTS":
            card.command(name, qp.number, scramble(generator, bytes(8) + words(0x100, qp.fields)))
        qp.receive()
        opcode, body = generator.choice(requests)
        qp.post(opcode, scramble(generator, body), generator.choice([SIGNALED, CHECKSUMS]), 2)
        doorbell = struct.pack(">II", generator.choice([PAGE, 0x02000081]), qp.number << 8 | 2)
        machine.write(2, UAR * PAGE + generator.choice(range(0x10, 0x30, 8)),
                      scramble(generator, doorbell))
    opcodes = [*sorted(OPCODES.keys() - {"CLOSE_HCA"}), WRITE_MTT, QUERY_DDR]
    for _ in range(300):
        mailbox = generator.choice([scramble(generator, card.eq_context(card.eq)),
                                    generator.randbytes(512), generator.getrandbits(64)])
        card.command(generator.choice(opcodes), generator.choice([1, 2, 64, 129, 513, 2**32 - 1]),
                     mailbox, generator.randrange(4))

    machine.write(0, 0xf0010, b"\0\0\0\1")
    assert fabric.new_violations()
    fresh = Card(machine, card.mem_free)
    fresh.run_firmware()
    fresh.open()
    raise_event(fresh)
