# SPDX-License-Identifier: GPL-2.0
"""A small ConnectX driver that a test can make misbehave. It shares no code with the model."""
import itertools
import struct
import time
from collections import namedtuple

from vfio_machine import PAGE

OPCODES = dict(
    QUERY_FW=0x4, INIT_HCA=0x7, CLOSE_HCA=0x8, INIT_PORT=0x9, SW2HW_MPT=0xd, HW2SW_MPT=0xf,
    MAP_EQ=0x12, SW2HW_EQ=0x13, SW2HW_CQ=0x16, HW2SW_CQ=0x17, RST2INIT=0x19, INIT2RTR=0x1a,
    RTR2RTS=0x1b, TO_ERROR=0x1e, RTS2SQD=0x1f, SQD2RTS=0x20, TO_RESET=0x21, QUERY_QP=0x22,
    MAD_IFC=0x24, WRITE_MCG=0x26, MGID_HASH=0x27, MODIFY_CQ=0x2c, SYNC_TPT=0x2f, DIAG_RPRT=0x30,
    NOP=0x31, SW2HW_SRQ=0x35, QUERY_SRQ=0x37, ARM_SRQ=0x40, RUN_FW=0xff6, UNMAP_ICM=0xff9,
    MAP_ICM=0xffa, MAP_ICM_AUX=0xffc, SET_ICM_SIZE=0xffd, MAP_FA=0xfff, SET_NODE=0x5a)

HCR = 0x80680
LID, PD, UAR, EQ, QKEY = 7, 5, 130, 4, 0x1234
EQ_DOORBELL = EQ // 4 * PAGE + 0x800
RESERVED_LKEY = 0x8000
RC, UD = 0, 3
SEND_INVALIDATE, WRITE, SEND, LSO, READ, REGISTER, INVALIDATE = 1, 8, 10, 14, 16, 25, 27
SIGNALED, SOLICITED, CHECKSUMS = 0xc, 0x2, 0x30
LOCAL_ACCESS, ALL_ACCESS = 0x03, 0x1f

# Each table has 64 KiB of context memory, at this multiple of that. The cMPTs are at 0.
TABLES = dict(qpc=0, auxc=1, altc=2, rdmarc=3, srqc=4, cqc=5, eqc=6, dmpt=7, mtt=8, mcg=9)
TABLE_SIZE = 0x10000

Completion = namedtuple("Completion", "qpn immediate status length index checksum syndrome opcode")


def words(size, fields):
    """A mailbox, from its 32-bit words by offset."""
    data = bytearray(size)
    for offset, value in fields.items():
        struct.pack_into(">I", data, offset, value)
    return data


def gather(address, length, key=RESERVED_LKEY):
    return struct.pack(">IIQ", length, key, address)


def remote(address, key):
    return struct.pack(">QII", address, key, 0)


def datagram(qpn, mgid=None, port=1):
    route = 0x80c000 if mgid else LID
    return struct.pack(">II8x16sII8x", port << 24 | PD, route, mgid or b"", qpn, QKEY)


def icm_address(table):
    return (1 << 32) + TABLES[table] * TABLE_SIZE


def wait_for(poll):
    """The first answer of poll() that is neither None nor False. A status of 0 is an answer."""
    deadline = time.monotonic() + 20
    while (result := poll()) is None or result is False:
        assert time.monotonic() < deadline, "the card did not answer"
        time.sleep(0.001)
    return result


class Ring:
    """The reading end of a CQ or an EQ."""

    def __init__(self, card, log_size):
        self.card, self.size, self.consumed = card, 1 << log_size, 0
        self.address, self.mtt = card.buffer(32 * self.size)

    def take(self):
        at = self.address + 32 * (self.consumed % self.size)
        if self.card.machine.memory[at + 31] >> 7 != self.consumed // self.size % 2:
            return None
        self.consumed += 1
        return self.card.machine.load(at, 32)


class Cq:
    def __init__(self, card, log_size=6):
        self.card, self.number = card, next(card.numbers)
        self.ring, self.record = Ring(card, log_size), card.machine.allocate()
        self.context = words(64, {0x0c: log_size << 24 | UAR, 0x14: EQ, 0x1c: self.ring.mtt,
                                  0x3c: self.record})
        card.must("SW2HW_CQ", self.number, self.context)

    def poll(self):
        if not (entry := self.ring.take()):
            return None
        self.card.store_word(self.record, self.ring.consumed)
        qpn, immediate, status, length, index, checksum, last = struct.unpack(">II8xIIHH3xB", entry)
        syndrome = checksum & 0xff if last & 0x1f == 0x1e else 0
        return Completion(qpn, immediate, status, length, index, checksum, syndrome, last & 0x1f)

    def wait(self):
        return wait_for(self.poll)

    def arm(self, sequence, solicited=False):
        request = sequence << 28 | (1 if solicited else 2) << 24
        self.card.store_word(self.record + 4, request | self.ring.consumed)
        self.card.machine.write(2, UAR * PAGE + 0x20,
                                struct.pack(">II", request | self.number, self.ring.consumed))


class Qp:
    """Sixteen sends of 256 bytes, and sixteen receives of one segment."""

    def __init__(self, card, service, kernel=True, send_cq=None, srq=None):
        self.card, self.number = card, next(card.numbers)
        self.send_cq, self.receive_cq = send_cq or Cq(card), Cq(card)
        self.address, mtt = card.buffer(2 * PAGE)
        self.record = card.machine.allocate()
        self.sent = self.received = 0
        card.machine.store(self.address, b"\xff" * PAGE)
        self.fields = {
            0x00: service << 16, 0x04: PD, 0x08: 0xb1202400 | kernel << 4, 0x0c: UAR,
            0x1c: LID, 0x70: 0x70000 | kernel << 11, 0x7c: self.send_cq.number, 0x90: 0xe000,
            0x9c: self.receive_cq.number, 0xa4: self.record, 0xa8: QKEY,
            0xac: 1 << 24 | srq if srq else 0, 0xcc: mtt}

    def modify(self, name):
        return self.card.command(name, self.number, bytes(8) + words(0xf8, self.fields))

    def start(self, peer=None):
        self.fields[0x14] = (peer or self).number
        assert [self.modify(name) for name in ("RST2INIT", "INIT2RTR", "RTR2RTS")] == [0, 0, 0]
        return self

    def state(self):
        self.card.must("QUERY_QP", self.number)
        return self.card.output(9)[8] >> 4

    def ring(self, uar=UAR):
        self.card.machine.write(2, uar * PAGE + 0x14, struct.pack(">I", self.number << 8))

    def write_wqe(self, opcode, body=b"", flags=SIGNALED, immediate=0):
        at = self.address + 256 * (self.sent % 16)
        self.card.machine.store(at + 4, struct.pack(">III", 1 + len(body) // 16, flags, immediate)
                                + body)
        self.card.store_word(at, self.sent // 16 % 2 << 31 | opcode)
        self.sent += 1

    def post(self, *args, **kwargs):
        self.write_wqe(*args, **kwargs)
        self.ring()

    def run(self, *args, **kwargs):
        """Posts a send, and returns the syndrome of its completion."""
        self.post(*args, **kwargs)
        return self.send_cq.wait().syndrome

    def receive(self):
        """Posts a page, and returns its address."""
        page = self.card.machine.allocate()
        self.card.machine.store(self.address + PAGE + 16 * (self.received % 16), gather(page, PAGE))
        self.received += 1
        self.card.store_word(self.record, self.received)
        return page


class Commands:
    """The command register, which an InfiniHost has too."""

    def __init__(self, machine, toggles=True):
        self.machine, self.toggles, self.toggle = machine, toggles, 0
        self.inbox, self.outbox = machine.allocate(), machine.allocate()
        machine.become_bus_master()

    def store_word(self, address, value):
        # One aligned store, since the card may be reading.
        with memoryview(self.machine.memory) as view, view.cast("I") as cells:
            cells[address // 4] = int.from_bytes(value.to_bytes(4, "big"), "little")

    def command(self, opcode, modifier=0, parameter=0, variant=0):
        """Returns the status. The parameter is a number, or the bytes of a mailbox."""
        if not isinstance(parameter, int):
            self.machine.store(self.inbox, bytes(parameter).ljust(PAGE, b"\0"))
            parameter = self.inbox
        self.toggle ^= self.toggles
        control = 1 << 23 | self.toggle << 21 | variant << 12 | OPCODES.get(opcode, opcode)
        block = struct.pack(">QIQII", parameter, modifier, self.outbox, 0, control)
        for at in range(0, len(block), 4):
            self.machine.write(0, HCR + at, block[at:at + 4])
        return self.machine.read(0, HCR + 0x18)[0]

    def must(self, *args, **kwargs):
        assert self.command(*args, **kwargs) == 0

    def result(self):
        return int.from_bytes(self.machine.read(0, HCR + 0x10), "big")

    def output(self, size):
        return self.machine.load(self.outbox, size)

    def lend(self, name, pages, icm=0):
        start = self.machine.allocate(pages)
        for first in range(0, pages, 256):
            chunks = [struct.pack(">QQ", icm + n * PAGE, start + n * PAGE)
                      for n in range(first, min(pages, first + 256))]
            self.must(name, len(chunks), b"".join(chunks))
        return start

    def load_firmware(self, icm_size):
        self.must("QUERY_FW")
        self.lend("MAP_FA", int.from_bytes(self.output(2), "big"))
        self.must("RUN_FW")
        self.must("SET_ICM_SIZE", parameter=icm_size)
        self.lend("MAP_ICM_AUX", self.result())

    def activate(self, lid, mtu):
        for state in 3, 4:
            port_info = {0: 0x01010102, 16: 0x15 << 16, 20: 1, 80: lid << 16, 96: state << 24,
                         100: mtu << 28}
            self.must("MAD_IFC", 1, words(256, port_info), variant=3)


class Card(Commands):
    def __init__(self, machine):
        super().__init__(machine)
        self.numbers, self.regions = itertools.count(128), itertools.count(256)
        self.tables, self.next_mtt = {}, 16

    def run_firmware(self):
        self.load_firmware(icm_address("mcg") + TABLE_SIZE)
        for kind in range(4):
            self.lend("MAP_ICM", 4, kind << 30)
        for table in TABLES:
            self.tables[table] = self.lend("MAP_ICM", TABLE_SIZE // PAGE, icm_address(table))

    def profile(self):
        mailbox = words(0x200, {0: 2 << 24, 0x14: 0x9, 0xd0: 6, 0xd4: 4, 0xd8: 5, 0xf8: 10,
                                0x128: 10 << 8})
        for table, at, log in [("qpc", 0x30, 8), ("srqc", 0x48, 8), ("cqc", 0x50, 8),
                               ("altc", 0x60, 0), ("auxc", 0x70, 0), ("eqc", 0x80, 4),
                               ("rdmarc", 0x90, 2), ("mcg", 0xc0, 0), ("dmpt", 0xf0, 0),
                               ("mtt", 0x100, 0)]:
            struct.pack_into(">Q", mailbox, at, icm_address(table) | log)
        return mailbox

    def open(self):
        """Goes on from run_firmware() until port 1 is Active."""
        self.must("INIT_HCA", parameter=self.profile())
        self.eq = Ring(self, 5)
        self.must("SW2HW_EQ", EQ, words(64, {0: 9 << 8, 0x0c: 5 << 24, 0x1c: self.eq.mtt}))
        self.must("INIT_PORT", 1)
        self.must("INIT_PORT", 2)
        self.activate(LID, mtu=5)
        self.must("MAP_EQ", EQ, (1 << 64) - 1)

    def events(self):
        """The type and object of each new event."""
        self.must("NOP")  # gives the card's deferred work its turn
        found = [struct.unpack_from(">xBxxI", entry) for entry in iter(self.eq.take, None)]
        self.machine.write(2, EQ_DOORBELL, struct.pack(">I", 1 << 31 | self.eq.consumed))
        return found

    def translate(self, pages):
        """Writes translation entries, and returns the offset of the first."""
        offset = 8 * self.next_mtt
        self.next_mtt += len(pages)
        self.machine.store(self.tables["mtt"] + offset,
                           b"".join(struct.pack(">Q", page | 1) for page in pages))
        return offset

    def buffer(self, size):
        start = self.machine.allocate(-(-size // PAGE))
        return start, self.translate(range(start, start + size, PAGE))

    def _add_region(self, fields):
        index = next(self.regions)
        self.must("SW2HW_MPT", index, words(64, {0x08: index, **fields}))
        return index << 8

    def register(self, pages, start, length, access=ALL_ACCESS, pd=PD):
        return self._add_region({0: 0xf0000100 | access << 10, 0x0c: 3 << 24 | pd, 0x14: start,
                                 0x1c: length, 0x30: self.translate(pages), 0x38: 12})

    def free_region(self, pages):
        """A region for fast registration."""
        return self._add_region({0: 0x30000100, 0x0c: 0x1b << 24 | PD, 0x34: pages,
                                 0x30: self.translate([0] * pages)})

    def registration(self, key, pages, start, length):
        """The segment of a REGISTER request."""
        listed = self.machine.allocate(data=b"".join(struct.pack(">Q", page | 1) for page in pages))
        return struct.pack(">IIQQQII8x", ALL_ACCESS << 27, key, listed, start, length, 0, 12)

    def connected_pair(self, **options):
        a, b = Qp(self, RC, **options), Qp(self, RC)
        return a.start(b), b.start(a)
