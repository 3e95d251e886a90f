# SPDX-License-Identifier: GPL-2.0
"""Fixtures that give an InfiniHost model to a scripted driver."""
import contextlib

import pytest

from infinihost_driver import Card
from vfio_machine import Machine

TAVOR, MEM_FREE = "infinihost", "infinihost3-ex"
NOP = 0


@pytest.fixture(params=[TAVOR, MEM_FREE])
def model(request):
    return request.param


@pytest.fixture
def cold_card(fabric, model):
    """A card as at power-on, with its ports cabled together if it has two."""
    fabric.ask(f"card c {model} c.card")
    if model != "infinihost3-lx":
        fabric.ask("cable c:1 c:2")
    with contextlib.closing(Machine(fabric.socket.with_name("c.card"))) as machine:
        yield Card(machine, mem_free=model in (MEM_FREE, "infinihost3-lx"))
    assert fabric.new_violations() == []
