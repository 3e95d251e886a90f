# SPDX-License-Identifier: GPL-2.0
"""Each card model uses what it has cached until SYNC_TPT, and says so. No guest runs here."""
import contextlib
import struct

import pytest

import connectx_driver
import infinihost_driver
from connectx_driver import WRITE, gather, remote
from model_rig import REMOTE_ACCESS, START, broken_rules
from vfio_machine import Machine, PAGE

pytest_plugins = ["own_fabric"]

STALE = {"stale-translation"}


class Region:
    """Four bytes that one queue pair of a card writes through another."""

    def __init__(self, card):
        self.card, self.writer = card, card.connected_pair()[0]
        source = card.machine.allocate(data=b"data")
        self.source = gather(0, 4, card.register([source], 0, 4))
        self.page = card.machine.allocate()
        self.key = card.register([self.page], START, 4)
        self.mtt = 8 * card.next_mtt - 8
        assert self.write() == 0

    def write(self):
        return self.writer.run(WRITE, remote(START, self.key) + self.source)

    def edit(self, table, offset, data):
        if isinstance(self.card, infinihost_driver.Card):
            self.card.store_in(table, offset, data)
        else:
            self.card.machine.store(self.card.tables[table.replace("mpt", "dmpt")] + offset, data)

    def close(self):
        rotated = getattr(self.card, "mem_free", True)
        self.edit("mpt", 64 * (self.key >> 8 if rotated else self.key), b"\xf0")

    def holds_data(self, page):
        return self.card.machine.load(page + START % PAGE, 4) == b"data"


@pytest.fixture(params=["connectx", "infinihost", "infinihost3-ex"])
def region(request, fabric):
    fabric.ask(f"card c {request.param} c.card")
    fabric.ask("cable c:1 c:2")
    with contextlib.closing(Machine(fabric.socket.with_name("c.card"))) as machine:
        card = (connectx_driver.Card(machine) if request.param == "connectx" else
                infinihost_driver.Card(machine, mem_free=request.param != "infinihost"))
        card.run_firmware()
        card.open()
        yield Region(card)
    assert fabric.new_violations() == []


def test_a_closed_key_works_until_the_sync(fabric, region):
    region.close()
    assert region.write() == 0 and broken_rules(fabric) == STALE
    region.card.must("SYNC_TPT")
    assert region.write() == REMOTE_ACCESS


def test_a_key_keeps_its_old_page_until_the_sync(fabric, region):
    other = region.card.machine.allocate()
    region.edit("mtt", region.mtt, struct.pack(">Q", other | 1))
    assert region.write() == 0 and broken_rules(fabric) == STALE
    assert not region.holds_data(other)
    region.card.must("SYNC_TPT")
    assert region.write() == 0 and region.holds_data(other)
