# SPDX-License-Identifier: GPL-2.0
"""A small InfiniHost driver that a test can make misbehave. It shares no code with the model."""
import itertools
import struct
from collections import namedtuple

import connectx_driver
from connectx_driver import ALL_ACCESS, LID, PD, QKEY, RC, gather, wait_for, words
from vfio_machine import CONFIG_REGION, MEMORY, PAGE

SYS_EN, SYS_DIS, QUERY_DDR, INIT_IB, WRITE_MTT, RESIZE_CQ = 0x1, 0x2, 0x5, 0x9, 0x11, 0x2c
UAR, EQ, USER_PD = 2, 1, PD + 1
CARD_MEMORY = 1 << 32
SEND_DOORBELL, RECEIVE_DOORBELL, CQ_DOORBELL, EQ_DOORBELL = 0x10, 0x18, 0x20, 0x28
CONSUMED_RECORD, ARM_RECORD, SQ_RECORD, RQ_RECORD, SRQ_RECORD = range(1, 6)
SIGNALED, HAS_DOORBELL = 0x8, 0x80

# Each table's place in context memory, in MiB, and the pages of it that a mem-free card is lent.
TABLES = dict(qpc=(0, 80), eqpc=(1, 16), rdb=(2, 40), srqc=(3, 1), cqc=(4, 4), eqc=(5, 1),
              mpt=(6, 32), mtt=(7, 16), mcg=(8, 1), scratch=(9, 0), records=(16, 0))

Completion = namedtuple("Completion", "qpn immediate length wqe opcode syndrome doorbells checksum")


class Ring:
    """The reading end of a CQ or an EQ."""

    def __init__(self, card, log_size, pd=PD):
        self.card, self.size, self.consumed = card, 1 << log_size, 0
        self.address, self.key = card.buffer(32 * self.size, pd)
        card.machine.store(self.address, (bytes(31) + b"\x80") * self.size)

    def take(self):
        at = self.address + 32 * (self.consumed % self.size)
        if self.card.machine.memory[at + 31]:
            return None
        entry = self.card.machine.load(at, 32)
        self.card.machine.store(at + 31, b"\x80")
        self.consumed += 1
        return entry


class Cq:
    def __init__(self, card, log_size=6, pd=PD):
        self.card, self.number, self.events = card, next(card.cq_numbers), 0
        self.ring = Ring(card, log_size, pd)
        self.record = card.add_record(CONSUMED_RECORD, self.number)
        self.arm_record = card.add_record(ARM_RECORD, self.number)
        card.must("SW2HW_CQ", self.number, words(64, {
            0: 1 << 18, 0x0c: log_size << 24 | UAR, 0x10: EQ, 0x14: EQ, 0x18: pd,
            0x1c: self.ring.key, 0x30: self.number, 0x34: self.record, 0x38: self.arm_record}))

    def poll(self):
        if not (entry := self.ring.take()):
            return None
        if self.card.mem_free:
            self.card.set_record(self.record, self.ring.consumed)
        else:
            self.card.ring(CQ_DOORBELL, 1 << 24 | self.number, 0)
        qpn, high, low, immediate, length, wqe, opcode = struct.unpack(">IB3xB7xIIIB3x", entry)
        error = immediate if opcode >= 0xfe else 0
        return Completion(qpn, immediate, length, wqe, opcode, error >> 24, error & 0xffff,
                          high << 8 | low)

    def wait(self):
        return wait_for(self.poll)

    def arm(self):
        if self.card.mem_free:
            sequence = (self.events + 1) % 4
            self.card.set_record(self.arm_record, self.number << 8 | 0x42 | sequence << 3, word=1)
            self.card.ring(CQ_DOORBELL, sequence << 28 | 2 << 24 | self.number, self.ring.consumed)
        else:
            self.card.ring(CQ_DOORBELL, 2 << 24 | self.number, 0xffffffff)

    def acknowledge_event(self):
        self.events += 1
        if not self.card.mem_free:
            self.card.ring(EQ_DOORBELL, 3 << 24 | EQ, self.number)


class Qp:
    """A page of sixty-four receives, then one of sixteen sends."""

    def __init__(self, card, service, pd=PD, send_cq=None, srq=None):
        self.card, self.number, self.pd = card, next(card.qp_numbers), pd
        self.send_cq, self.receive_cq = send_cq or Cq(card), Cq(card)
        self.address, key = card.buffer(2 * PAGE, pd)
        self.send_record = card.add_record(SQ_RECORD, self.number)
        self.receive_record = card.add_record(RQ_RECORD, self.number)
        self.sent = self.received = 0
        for index in range(64):
            card.store_word(self.address + 64 * index, 64 * (index + 1) % PAGE)
        self.fields = {
            0x00: service << 16, 0x08: 0x9f322400, 0x0c: UAR, 0x10: self.number, 0x20: 1 << 24,
            0x24: LID, 0x64: pd, 0x6c: key, 0x70: 0x7e000, 0x7c: self.send_cq.number, 0x80: PAGE,
            0x84: self.send_record, 0x90: 0xe008, 0x9c: self.receive_cq.number,
            0x98: card.address_of("rdb") % 2**32 + 32 * self.number, 0xa4: self.receive_record,
            0xa8: QKEY, 0xac: 1 << 24 | srq if srq else 0}

    def modify(self, name):
        return self.card.command(name, self.number, bytes(8) + words(0x100, self.fields))

    start, state = connectx_driver.Qp.start, connectx_driver.Qp.state

    @staticmethod
    def send_address(index):
        return PAGE + 256 * (index % 16)

    def write_wqe(self, opcode, body=b"", flags=SIGNALED, first=True):
        """Returns the size of the WQE, in units."""
        here, before = self.send_address(self.sent), self.send_address(self.sent - 1)
        units = 1 + len(body) // 16
        self.card.machine.store(self.address + here, struct.pack(">8xI4x", flags) + body)
        self.card.store_word(self.address + before, here | opcode)
        self.card.store_word(self.address + before + 4,
                             units | (HAS_DOORBELL if first or self.card.mem_free else 0))
        self.sent += 1
        return units

    def ring(self, first, opcode, units):
        self.card.set_record(self.send_record, self.sent)
        where = (self.sent - first) << 24 | first << 8 if self.card.mem_free else \
            self.send_address(first)
        self.card.ring(SEND_DOORBELL, where | opcode, self.number << 8 | units)

    def post(self, opcode, body=b"", flags=SIGNALED, count=1):
        """Posts equal sends with one doorbell."""
        first = self.sent
        units = [self.write_wqe(opcode, body, flags, not index) for index in range(count)]
        self.ring(first, opcode, units[0])

    run = connectx_driver.Qp.run

    def receive(self):
        """Posts a page, and returns its address."""
        page, here = self.card.machine.allocate(), 64 * (self.received % 64)
        self.card.machine.store(self.address + here + 16, self.card.gather(page, PAGE) +
                                gather(0, 0, 0x100))
        self.card.store_word(self.address + (here - 64) % PAGE + 4, HAS_DOORBELL | 2)
        self.received += 1
        self.card.set_record(self.receive_record, self.received)
        if not self.card.mem_free:
            self.card.ring(RECEIVE_DOORBELL, here | 2, self.number << 8 | 1)
        return page


class Card(connectx_driver.Commands):
    def __init__(self, machine, mem_free):
        super().__init__(machine, toggles=False)
        self.mem_free, self.next_mtt, self.tables = mem_free, 128, {}
        self.cq_numbers, self.qp_numbers = itertools.count(128), itertools.count(1024)
        self.regions, self.record_indices = itertools.count(512), itertools.count()
        self.records = machine.allocate()
        machine.write(CONFIG_REGION, 0x20, struct.pack("<Q", CARD_MEMORY))

    def address_of(self, table):
        return (0 if self.mem_free else CARD_MEMORY) + (TABLES[table][0] << 20)

    def store_in(self, table, offset, data):
        """Edits a table in place."""
        if self.mem_free:
            self.machine.store(self.tables[table] + offset, data)
        else:
            self.machine.write(4, self.address_of(table) - CARD_MEMORY + offset, data)

    def ring(self, doorbell, high, low, uar=UAR):
        self.machine.write(2, uar * PAGE + doorbell, struct.pack(">II", high, low))

    def add_record(self, kind, number):
        index = next(self.record_indices)
        self.set_record(index, number << 8 | kind << 5, word=1)
        return index

    def set_record(self, index, value, word=0):
        self.store_word(self.records + 8 * index + 4 * word, value)

    def run_firmware(self):
        if not self.mem_free:
            self.must(SYS_EN)
            return
        self.load_firmware(32 << 20)
        for table, (_, pages) in TABLES.items():
            self.tables[table] = self.lend("MAP_ICM", pages, self.address_of(table))
        self.must("MAP_ICM", 1, struct.pack(">QQ", self.address_of("records") + UAR * PAGE,
                                            self.records))

    def profile(self):
        mailbox = words(0x200, {0x14: 0x39 if self.mem_free else 1, 0xd0: 6, 0xd4: 16, 0xd8: 5,
                                0xf8: 11, 0x128: 11 << 8})
        for table, at, log in [("qpc", 0x30, 11), ("srqc", 0x48, 7), ("cqc", 0x50, 9),
                               ("eqpc", 0x60, 0), ("eqc", 0x80, 5), ("rdb", 0x90, 0),
                               ("mcg", 0xc0, 0), ("mpt", 0xf0, 0), ("mtt", 0x100, 0),
                               ("scratch", 0x130, 0), ("records", 0x138, 0)]:
            struct.pack_into(">Q", mailbox, at, self.address_of(table) | log)
        return mailbox

    def eq_context(self, ring, interrupt=128):
        return words(64, {0: 1 << 18 | (9 if self.mem_free else 1) << 8, 0x0c: 5 << 24 | UAR,
                          0x10: PD, 0x14: interrupt, 0x18: PD, 0x1c: ring.key})

    def open(self, interrupt=128):
        """Goes on from run_firmware() until port 1 is Active."""
        self.must("INIT_HCA", parameter=self.profile())
        self.all_memory = self.add_region({0: 0xf0000f00, 0x0c: PD, 0x18: 2**32 - 1})
        self.eq = Ring(self, 5)
        self.must("SW2HW_EQ", EQ, self.eq_context(self.eq, interrupt))
        for port in 1, 2:
            self.must(INIT_IB, port, words(56, {0: 0x4340, 4: 32, 8: 64}))
        self.activate(LID, mtu=4)
        self.must("MAP_EQ", EQ, (1 << 64) - 1)

    def events(self):
        """The type and object of each new event."""
        self.must("NOP")  # gives the card's deferred work its turn
        found = [struct.unpack_from(">xBxxI", entry) for entry in iter(self.eq.take, None)]
        if self.mem_free:
            self.machine.write(0, 0x72000 + 8 * EQ, struct.pack(">I", self.eq.consumed))
            self.machine.write(0, 0x401cc, struct.pack(">I", 1 << EQ))
        else:
            self.ring(EQ_DOORBELL, 4 << 24 | EQ, self.eq.consumed % self.eq.size)
            self.ring(EQ_DOORBELL, 2 << 24 | EQ, 0)
        return found

    def key_of(self, stored):
        return (stored << 8 | stored >> 24) % 2**32 if self.mem_free else stored

    def index_of(self, key):
        return (key >> 8 if self.mem_free else key) % 2048

    def add_region(self, fields):
        index = next(self.regions)
        self.must("SW2HW_MPT", index, words(64, {0x08: index, **fields}))
        return self.key_of(index)

    def register(self, pages, start, length, access=ALL_ACCESS, pd=PD):
        mtt = self.address_of("mtt") + 8 * self.next_mtt
        self.next_mtt += len(pages)
        self.must(WRITE_MTT, len(pages), struct.pack(f">Q8x{len(pages)}Q", mtt,
                                                     *(page | 1 for page in pages)))
        return self.add_region({0: 0xf0000100 | access << 10, 0x0c: pd, 0x14: start, 0x1c: length,
                                0x2c: mtt >> 32, 0x30: mtt % 2**32})

    def buffer(self, size, pd):
        start = self.machine.allocate(-(-size // PAGE))
        assert start + size <= MEMORY
        return start, self.register(range(start, start + size, PAGE), 0, size, pd=pd)

    def gather(self, address, length):
        return gather(address, length, self.all_memory)

    def datagram(self, qpn, mgid=None, port=1, gid_end=2):
        vector = struct.pack(">III4x16s", port << 24 | PD, 0x80c000 if mgid else LID, 0x3000,
                             mgid or gid_end.to_bytes(16, "big"))
        if not self.mem_free:
            vector = struct.pack(">4xIQ16x", self.all_memory, self.machine.allocate(data=vector))
        return vector + struct.pack(">II8x", qpn, QKEY)

    def connected_pair(self, **options):
        a, b = Qp(self, RC, **options), Qp(self, RC)
        return a.start(b), b.start(a)
