# SPDX-License-Identifier: GPL-2.0
"""Cards that fail, leave or lose interrupts while they are in use."""
import re

import pytest

from cards import (LOG_OUT, NEVER, at_once, driver, in_use, keep_pinging, keep_reading, log_in,
                   rebind, rejoin, replaced, restarted, under_test)
from labs import FAMILIES, FAMILIES_DEBUG, FAMILIES_IOMMU

pytestmark = pytest.mark.slow
LABS = {"usual": FAMILIES, "debug": FAMILIES_DEBUG, "iommu": FAMILIES_IOMMU}
STATES = "cat /sys/class/infiniband/*/ports/*/state"


def on(*names):
    return pytest.mark.parametrize("kind", [pytest.param(name, marks=LABS[name]) for name in names])


@on("iommu")
def test_cards_work_behind_an_iommu_with_bars_above_4_gib(lab, lun, kind):
    def scenario(node):
        card = "/sys/class/infiniband/*/device"
        assert node.out(f"cat {card}/iommu_group/type") == "DMA"
        starts = [int(line.split()[0], 16) for line in node.out(f"cat {card}/resource").split("\n")]
        assert starts[0] >> 32 and starts[2] >> 32 and not 0 < starts[4] < 1 << 32
        node.run(f"""set -e; {log_in(lun)}
            head -c 1M /dev/urandom >/run/sent
            dd if=/run/sent of=$disk oflag=direct bs=256k seek={4 * node.number}
            dd if=$disk iflag=direct bs=256k skip={4 * node.number} count=4 | cmp - /run/sent
            {LOG_OUT}
            ping -c3 -i 0.2 -s 30000 -w 30 {lab['b'].ip}
            for case in reuse_qp resize_cq srq_events multicast; do verbs_features $case; done""")
        assert "DMAR: [DMA" not in node.out("dmesg")

    at_once(under_test(lab), scenario)


@on("usual", "debug", "iommu")
def test_a_cq_overrun_hurts_only_its_owner(lab, kind):
    def scenario(node):
        log = node.mark_log()
        node.run("verbs_faults overrun")
        node.until(f"ping -c1 -W1 {lab['b'].ip}")
        assert "stopping the card" not in log()

    at_once(under_test(lab), scenario)


@on("usual", "debug", "iommu")
def test_one_refused_query_does_not_hide_a_port(lab, kind):
    def scenario(node):
        log = node.mark_log()
        lab.fault(f"fail-command {node.name} 1 MAD_IFC")
        assert node.out(STATES).count("ACTIVE") == 2
        assert "the card refused MAD_IFC: an internal error" in log()

    at_once(under_test(lab), scenario)


@on("usual", "debug", "iommu")
def test_a_card_returns_after_a_fatal_error(lab, lun, kind):
    def scenario(node):
        identity = "ls /sys/class/infiniband; cat /sys/class/infiniband/*/ports/*/gids/0"
        before = node.out(identity)
        with in_use(lab, node, lun) as disk:
            with restarted(lab, node) as log:
                lab.fault(f"fatal {node.name}")
            node.until(f"dd if={disk} of=/dev/null iflag=direct bs=4k count=1")
        assert re.search("stopping the card: its firmware reports the fatal error 05000001.*"
                         "the card has been restarted", log(), re.S)
        assert node.out(identity) == before
        node.run("verbs_features reuse_qp")

    at_once(under_test(lab), scenario)


@on("usual", "debug", "iommu")
def test_a_card_that_keeps_memory_is_reset_at_work(lab, lun, kind):
    def scenario(node):
        with in_use(lab, node, lun), restarted(lab, node) as log:
            lab.fault(f"fail-command {node.name} 1 HW2SW_CQ")
            node.run("verbs_features query_qp")
        assert "stopping the card: it refused HW2SW_CQ" in log()

    at_once(under_test(lab), scenario)


@on("usual", "debug")
@pytest.mark.parametrize("how", ["asked", "surprise"])
def test_unplug_waits_for_no_process(lab, lun, kind, how):
    def scenario(node):
        with in_use(lab, node, lun), replaced(lab, node) as log:
            lab.fault(f"unplug {node.name} {'surprise' if how == 'surprise' else ''}")
            assert node.out("lspci -d 15b3:; cd /sys/class; ls infiniband; ls srp_remote_ports; "
                            "ls -d net/ib? || :") == ""
            lab.fault(f"plug {node.name}")
        assert ("stopping the card: it has left the bus" in log()) == (how == "surprise")

    at_once(under_test(lab), scenario)


@on("usual", "debug", "iommu")
def test_unload_waits_for_no_process(lab, lun, kind):
    def scenario(node):
        with in_use(lab, node, lun), replaced(lab, node) as log:
            node.run(f"rmmod {driver(node)} ib_mlx_common && modprobe {driver(node)}")
        assert "stopping the card" not in log()

    at_once(under_test(lab), scenario)


@on("usual", "debug", "iommu")
def test_a_restart_outlasts_a_slow_reset_and_a_failed_start(lab, kind):
    def scenario(node):
        with restarted(lab, node) as log:
            for fault in "slow-reset {} 1500", "fail-command {} 1 RTR2RTS_QP", "fatal {}":
                lab.fault(fault.format(node.name))
        assert re.search("refused RTR2RTS_QP.*cannot open port 1 for management.*"
                         "cannot start the card.*has been restarted", log(), re.S)

    at_once(under_test(lab), scenario)
    lab.fault("clear")


@on("usual", "debug", "iommu")
def test_ib0_goes_with_the_driver_of_a_card_that_will_not_start(lab, kind):
    def refusals(node):
        return lab.fabric.stats(node.name).get("fault_commands", 0)

    def scenario(node):
        refuse = f"fail-command {node.name} 1 INIT_HCA"
        with replaced(lab, node):
            before = refusals(node)
            lab.fault(refuse)
            lab.fault(f"fatal {node.name}")
            # With a third refusal in store, the card is down for 6 s at least.
            for count in 1, 2:
                lab.wait_for("a failed start", lambda: refusals(node) >= before + count)
                lab.fault(refuse)
            node.run(f"""set -e
                [ -z "$(ls /sys/class/infiniband)" ] && [ -e /sys/class/net/ib0 ] || exit 1
                ip link add link ib0 name ib9 type ipoib && exit 2
                rmmod {driver(node)}
                [ ! -e /sys/class/net/ib0 ]""")
            lab.fault(f"fail-command {node.name} {NEVER}")
            node.run(f"modprobe {driver(node)}")

    at_once(under_test(lab), scenario)
    lab.fault("clear")


@on("usual", "debug", "iommu")
def test_lost_interrupts_only_slow_the_card(lab, lun, kind):
    def scenario(node):
        log = node.mark_log()
        for percent in 100, 20:
            before = lab.fabric.stats(node.name).get("fault_lost_interrupts", 0)
            lab.fault(f"interrupts {node.name} {percent}")
            # The last login may still be on its way out.
            node.run(f"""set -e; {log_in(f'{lun},initiator_ext={percent:016x}')}
                dd if=$disk of=/dev/null iflag=direct bs=4k count=30
                ping -c3 -i 0.2 -w 30 {lab['b'].ip}
                {LOG_OUT}""")
            assert lab.fabric.stats(node.name)["fault_lost_interrupts"] > before
        assert "stopping the card" not in log()
        assert "an interrupt was lost or is late" in node.out("dmesg")

    at_once(under_test(lab), scenario)
    lab.fault("clear")


@on("usual", "debug")
def test_a_stalled_command_ends_in_a_restart(lab, kind):
    def scenario(node):
        with restarted(lab, node) as log:
            lab.fault(f"stall-command {node.name} 1 QUERY_QP")
            assert node.run("verbs_features query_qp", check=False).status
        assert "stopping the card: it did not answer" in log()

    at_once(under_test(lab), scenario)


@on("usual", "debug")
def test_a_card_that_stays_stopped_is_down_until_it_is_bound_again(lab, kind):
    """The ConnectX does not return from its reset in time; the others are told not to."""
    def scenario(node):
        parameter = "/sys/module/ib_mthca/parameters/catas_reset_disable"
        with replaced(lab, node) as log:
            if driver(node) == "ib_mlx4":
                lab.fault(f"slow-reset {node.name} 11000")
            else:
                node.run(f"echo 1 >{parameter}")
            lab.fault(f"fatal {node.name}")
            lab.wait_for("the driver to give up", lambda: "the card stays stopped" in log())
            assert node.out(STATES).count("DOWN") == 2
            assert ("did not come back from its reset" in log()) == (driver(node) == "ib_mlx4")
            lab.fault(f"slow-reset {node.name} 0")
            node.until("! od -An -tx2 -N2 /sys/class/infiniband/*/device/config | grep ffff")
            node.run(f"[ ! -e {parameter} ] || echo 0 >{parameter}")
            rebind(node)

    at_once(under_test(lab), scenario)


# What a module would leave behind, beside memory.
TRACES = r"""sed 's/^ *[0-9]*:[ 0-9]*//' /proc/interrupts | grep -i -e pci -e ib_; cat /proc/iomem
    grep -c ioremap /proc/vmallocinfo; ps -eo comm | grep kworker/R | sort
    ls /sys/class/net /sys/class/scsi_host /sys/class/infiniband*"""


def cycle(lab, node, lun, count):
    """Loads LinOF, and unloads it under traffic, so many times."""
    node.run(f"""set -e
        for cycle in $(seq {count}); do
            modprobe {driver(node)}
            start-ib0 {node.ip}
            {log_in(lun)}
            {keep_reading('$disk')} 2>/dev/null &
            until ping -c1 -W1 {lab['b'].ip} >/dev/null; do :; done
            rmmod {driver(node)}
            wait
            until unload-linof 2>/dev/null; do sleep 0.1; done
        done""", timeout=120 * count)


@on("usual", "debug")
@pytest.mark.parametrize("name", "acd")
def test_load_cycles_under_traffic_leave_nothing(lab, lun, kind, name):
    """Fifty of them. The debug kernel needs few, since kmemleak sees a single leak."""
    node = lab[name]
    first, others = (1, 2) if kind == "debug" else (3, 47)
    with lab["b"].start(keep_pinging(node)):
        cycle(lab, node, lun, first)
        traces, memory = node.out(TRACES), int(node.out("kernel-memory"))
        cycle(lab, node, lun, others)
    growth = int(node.out("kernel-memory")) - memory
    print(f"{name}: kernel memory grew by {growth} KiB in {others} cycles")
    assert node.out(TRACES) == traces
    # KASAN holds freed memory back.
    assert kind == "debug" or growth < 4096
    node.run(f"modprobe -a {driver(node)} rdma_ucm")
    rejoin(lab, node)


@FAMILIES_DEBUG
def test_nothing_leaked(lab):
    report = "".join(at_once(under_test(lab), lambda node: node.leaks()))
    assert not report, report


@on("usual", "debug")
def test_a_card_moves_to_a_network_namespace_and_back(lab, kind):
    """ib_core closes and opens its MAD layer for each move, and the driver is not told."""
    def scenario(node):
        name = node.out("ls /sys/class/infiniband")
        node.until("rdma system set netns exclusive")
        with replaced(lab, node):
            node.run(f"ip netns add box && rdma dev set {name} netns box")
            assert node.out("rdma dev show") == ""
            node.until(f"ip netns exec box rdma link show {name}/1 | grep ACTIVE")
            node.run("ip netns delete box")
        assert lab["b"].out(f"smpquery nodedesc {lab.fabric.ports()[f'{node.name}:1'][1]}")
        node.until("rdma system set netns shared")
        with replaced(lab, node):
            rebind(node)

    at_once(under_test(lab), scenario)


@on("usual", "debug")
def test_a_card_leaves_amid_management_queries(lab, kind):
    for node in under_test(lab):
        lid = lab.fabric.ports()[f"{node.name}:1"][1]
        queries = f"while :; do smpquery -t 100 nodedesc {lid}; perfquery -t 100 {lid} 1; done"
        with lab["b"].start(f"({queries}) >/run/answers 2>/dev/null"):
            lab["b"].until("grep PortXmitData /run/answers")
            with replaced(lab, node):
                rebind(node)
        lab["b"].run("rm /run/answers")
