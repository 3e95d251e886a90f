# SPDX-License-Identifier: GPL-2.0
"""What ib_mlx_common does for every card: the firmware's version, and the kinds of interrupt."""
import re

import pytest

from labs import alone

CARD = "/sys/bus/pci/devices/0000:01:00.0"

# The lowest supported version of each card, and one just below it.
FIRMWARE = {
    "connectx": ("2.5.000", "2.4.999"),
    "connectx3": ("2.5.000", "2.4.999"),
    "infinihost": ("3.5.000", "3.4.000"),
    "infinihost3-ex-mem": ("4.8.200", "4.8.199"),
    "infinihost3-ex": ("5.3.000", "5.2.900"),
    "infinihost3-lx": ("1.2.000", "1.1.000"),
}

each_card = pytest.mark.parametrize("card", list(map(alone, FIRMWARE)))


def serve_a_subnet(lab, *faults):
    """Loads the driver, runs OpenSM and a pair of programs. Returns the log and the interrupts."""
    a = lab["a"]
    for fault in faults:
        lab.fabric.ask(f"fault {fault}")
    log = a.mark_log()
    a.run(f"modprobe -a $(cat {CARD}/modalias) ib_umad ib_uverbs && start-opensm")
    lab.wait_active()
    a.run("""set -e
        ibv_rc_pingpong -e -n 20 &
        until ss -Hltn 'sport = :18515' | grep -q .; do sleep 0.1; done
        ibv_rc_pingpong -e -n 20 localhost
        wait $!""")
    found = log(), a.out("grep -E 'ib_(mlx4|mthca)' /proc/interrupts")
    a.run("""set -e
        kill $(cat /run/opensm.pid)
        while pgrep -x opensm; do sleep 0.1; done
        modprobe -r mlx4_core
        unload-linof""")
    lab.fabric.ask("fault clear")
    return found


@each_card
def test_old_firmware_and_lost_msi_x_are_told_once_and_survived(lab, card):
    lowest, older = FIRMWARE[card]
    log, interrupts = serve_a_subnet(lab, f"firmware a {older}", "msix a")
    assert re.findall(r"firmware (\S+) is older than ([\d.]+)", log) == [(older, lowest)]
    assert log.count("MSI-X interrupts are not delivered; falling back to INTx") == 1
    assert re.fullmatch(r"\d+:.* [1-9]\d* .*IO-APIC.*", interrupts)


@pytest.mark.slow
@each_card
def test_the_lowest_firmware_draws_no_warning_and_msi_x_is_used(lab, card):
    log, interrupts = serve_a_subnet(lab, f"firmware a {FIRMWARE[card][0]}")
    assert f"with firmware {FIRMWARE[card][0]}," in log
    assert not re.search("older than|falling back", log)
    assert interrupts.count("MSIX") == 3
