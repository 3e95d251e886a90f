# SPDX-License-Identifier: GPL-2.0
"""./iblab fault, judged by a scripted driver and by Linux's own."""
import re
import struct

import pytest

from cards import ADDRESS, LINUX_MODULE, at_once, rejoin, replaced, under_test
from connectx_driver import RC, wait_for
from fabric_rig import counting, faults
from infinihost_driver import Qp
from infinihost_rig import NOP, cold_card, model  # noqa: F401
from lab.report import LabError
from labs import FAMILIES, FAMILIES_INTREE, INTREE, alone
from model_rig import COMPLETION, broken_rules
from verbs_rig import run_pair
from vfio_machine import CONFIG_REGION

pytest_plugins = ["own_fabric"]
# flake8: noqa: F811

COMMAND_CONTROL, ERROR_BUFFER, RESET = 0x80698, 0x1f020, 0xf0010
GO, NOP_COMMAND, INTERNAL_ERROR = 1 << 23, 0x31, 1
AWAY = b"\xff" * 4


def register(card, offset):
    return struct.unpack(">I", card.machine.read(0, offset))[0]


def set_register(card, offset, value):
    card.machine.write(0, offset, struct.pack(">I", value))


def test_the_nth_command_fails_and_no_other(fabric, card):
    fabric.ask("fault fail-command c 3")
    assert [card.command(NOP_COMMAND) for _ in range(4)] == [0, 0, INTERNAL_ERROR, 0]
    fabric.ask("fault fail-command c 2 query_fw")
    statuses = [card.command(name) for name in ("QUERY_FW", NOP_COMMAND, "QUERY_FW", "QUERY_FW")]
    assert statuses == [0, 0, INTERNAL_ERROR, 0]
    assert fabric.stats("c")["fault_commands"] == 2


def test_a_stalled_command_keeps_the_register_until_the_fault_is_cleared(fabric, card):
    fabric.ask("fault stall-command c 1")
    set_register(card, COMMAND_CONTROL, GO | NOP_COMMAND)
    assert register(card, COMMAND_CONTROL) & GO
    set_register(card, COMMAND_CONTROL, GO | NOP_COMMAND)
    assert broken_rules(fabric) == {"command-overwritten"}
    fabric.ask("fault clear")
    assert register(card, COMMAND_CONTROL) == NOP_COMMAND


def test_a_fatal_error_lasts_until_a_reset(fabric, card):
    assert register(card, ERROR_BUFFER) == 0
    fabric.ask("fault fatal c")
    fabric.ask("fault clear")
    assert register(card, ERROR_BUFFER) >> 24 == 5
    assert card.command(NOP_COMMAND) == INTERNAL_ERROR
    assert {state for state, _ in fabric.ports().values()} == {"Down"}
    set_register(card, RESET, 1)
    assert register(card, ERROR_BUFFER) == 0


def test_a_slow_reset_keeps_the_card_off_the_bus(fabric, card):
    identity = card.machine.read(CONFIG_REGION, 0)
    fabric.ask("fault slow-reset c 100")
    set_register(card, RESET, 1)
    wait_for(lambda: card.machine.read(CONFIG_REGION, 0) != AWAY)
    assert card.machine.read(CONFIG_REGION, 0) == identity
    fabric.ask("fault slow-reset c 600000")
    set_register(card, RESET, 1)
    assert card.machine.read(CONFIG_REGION, 0) == card.machine.read(0, ERROR_BUFFER) == AWAY


def test_a_card_that_vanishes_returns_reset(fabric, card):
    identity = card.machine.read(CONFIG_REGION, 0)
    fabric.ask("fault fatal c")
    fabric.ask("fault vanish c")
    fabric.ask("fault clear")
    assert card.machine.read(CONFIG_REGION, 0) == card.machine.read(0, ERROR_BUFFER) == AWAY
    fabric.ask("fault appear c")
    assert (card.machine.read(CONFIG_REGION, 0), register(card, ERROR_BUFFER)) == (identity, 0)


def test_a_lost_interrupt_leaves_its_event(fabric, card):
    fabric.ask("fault interrupts c 100")
    qp = Qp(card, RC).start()
    qp.send_cq.arm()
    assert qp.run(NOP) == 0
    assert card.events() == [(COMPLETION, qp.send_cq.number)]
    assert (card.machine.interrupts(), fabric.stats("c")["fault_lost_interrupts"]) == (0, 1)


@pytest.mark.parametrize("words, complaint", [
    ("fail-command c 0", "0 is not a count"), ("fail-command c 1 HALT", "has no command HALT"),
    ("stall-command c", "usage: fault stall-command NAME N"), ("fatal d", "no node named d"),
    ("delay 5 soon", "soon is not a number of milliseconds"), ("interrupts c 101", "percentage"),
    ("corrupt 5 some", "some is neither a kind of packet"), ("melt c", "no such fault")])
def test_a_wrong_fault_is_refused_in_words(fabric, words, complaint):
    fabric.ask("card c connectx c.card")
    with pytest.raises(LabError, match=complaint):
        fabric.ask(f"fault {words}")


@pytest.mark.slow
@INTREE
def test_rc_outlasts_corrupt_and_late_packets(lab):
    with counting(lab, "a") as sender, faults(lab, "corrupt 2 send 1", "delay 2 3 send 1"):
        output = run_pair(lab, "b", "a", "ib_send_bw -e -F -n 20 -u 14")
    assert re.search(r"^ 65536 +20 ", output, re.MULTILINE)
    assert sender["fault_corruptions"] and sender["fault_delays"] and sender["retransmissions"]


@pytest.mark.slow
@FAMILIES_INTREE
def test_linux_finds_the_fatal_error_and_restarts_a_connectx(lab):
    with replaced(lab, lab["a"]) as log:
        lab.fault("fatal a")
    assert "Internal error detected" in log()


@pytest.mark.parametrize("model_name", [alone("infinihost"), alone("infinihost3-ex")])
def test_linux_finds_the_fatal_error_and_restarts_an_idle_infinihost(lab, model_name):
    """Without IPoIB: Linux's driver removes its users before it resets the card, and neither
    detaches their QPs from groups nor completes their MADs once the card has stopped."""
    a = lab["a"]
    a.run(f"modprobe ib_uverbs && insmod {LINUX_MODULE}")
    log = a.mark_log()
    lab.fault("fatal a")
    lab.wait_for("the restart", lambda: f"Initializing {ADDRESS}" in log(), 60)
    assert "Catastrophic error detected: internal parity error" in log()
    # Only firmware that runs again can answer this.
    a.until("cat /sys/class/infiniband/mthca0/ports/1/state")
    a.run("rmmod ib_mthca")


@pytest.mark.slow
@FAMILIES_INTREE
def test_linux_lets_go_of_an_unplugged_card_and_takes_it_again(lab):
    def scenario(node):
        guids = node.port_guids()
        with replaced(lab, node):
            lab.fault(f"unplug {node.name}")
            assert node.out("lspci -d 15b3:; ls /sys/class/infiniband") == ""
            with pytest.raises(LabError, match="has no card plugged in"):
                lab.fault(f"unplug {node.name}")
            lab.fault(f"plug {node.name}")
        assert node.port_guids() == guids

    at_once(under_test(lab), scenario)


@pytest.mark.slow
@FAMILIES
def test_a_frozen_node_answers_nothing_until_it_thaws(lab):
    ping = f"ping -c1 -W1 {lab['a'].ip}"
    for words, heard in ("freeze a", True), ("freeze a card", False):
        lab["b"].until(ping)
        lab.fault(words)
        with counting(lab, "a") as risen:
            assert lab["b"].run(ping, check=False).status
        assert bool(risen["packets_received"]) == heard
        lab.fault("thaw a")
    lab["b"].until(ping)


@pytest.mark.slow
@FAMILIES
def test_a_node_boots_again_after_a_power_cut(lab):
    a = lab["a"]
    boot = a.out("cat /proc/sys/kernel/random/boot_id")
    lab.fault("power-cut a")
    assert lab.fabric.ports()["a:1"][0] == "Down"
    with pytest.raises(LabError, match="a is switched off"):
        lab.fault("freeze a")
    lab.fault("power-on a")
    assert a.out("cat /proc/sys/kernel/random/boot_id") != boot
    rejoin(lab, a)
    a.until(f"ping -c1 -W1 {lab['b'].eth_ip}")
