# SPDX-License-Identifier: GPL-2.0
"""What the tests of failing cards share."""
import contextlib
from concurrent.futures import ThreadPoolExecutor

LINUX_MODULE = "/lib/modules/$(uname -r)/kernel/drivers/infiniband/hw/mthca/ib_mthca.ko*"
ADDRESS = "0000:00:10.0"
NEVER = 1 << 30  # as the N of a fault


def at_once(nodes, scenario):
    """Runs scenario(node) for all nodes together, since most of one is waiting."""
    with ThreadPoolExecutor(len(nodes)) as pool:
        return list(pool.map(scenario, nodes))


def under_test(lab):
    """All nodes but b, which is the peer."""
    return [node for node in lab.nodes if node.name != "b"]


def driver(node):
    return "ib_mlx4" if node.spec.card.startswith("connectx") else "ib_mthca"


def rebind(node):
    node.run(f"cd /sys/bus/pci/drivers/{driver(node)} && echo {ADDRESS} >unbind && "
             f"echo {ADDRESS} >bind")


def rejoin(lab, node):
    """Does what a network manager does for a new ib0, and reaches b through it."""
    node.run(f"start-ib0 {node.ip}")
    node.until(f"ping -c1 -W1 {lab['b'].ip}")


@contextlib.contextmanager
def replaced(lab, node):
    """What happens inside must end in a new ib0 that works. Gives the kernel's log."""
    log, index = node.mark_log(), node.out("cat /sys/class/net/ib0/ifindex")
    yield log
    node.until(f"read index </sys/class/net/ib0/ifindex && [ $index -ne {index} ]", 120)
    rejoin(lab, node)


@contextlib.contextmanager
def restarted(lab, node):
    """What happens inside must end in a restart, which ib0 outlasts unaided."""
    ib0 = "ip -4 -o address show dev ib0"
    log, before = node.mark_log(), node.out(ib0)
    count = "$(dmesg | grep -c 'the card has been restarted')"
    restarts = node.out(f"echo {count}")
    yield log
    node.run(f"until [ {count} -gt {restarts} ]; do sleep 0.5; done")
    assert node.out(ib0) == before
    node.until(f"ping -c1 -W1 {lab['b'].ip}")


def log_in(lun):
    """A script that logs in by port 1, and sets $disk."""
    return f"""modprobe ib_srp
        echo {lun},queue_size=16 >$(echo /sys/class/infiniband_srp/srp-m*0-1)/add_target
        until set -- /sys/class/scsi_disk/*/device/block/*
              disk=/dev/${{1##*/}}; [ -b "$disk" ]; do sleep 0.1; done"""


LOG_OUT = """for port in /sys/class/srp_remote_ports/port-*; do
        [ ! -e $port ] || echo 1 >$port/delete
    done
    until set -- /sys/class/srp_remote_ports/port-*; [ ! -e "$1" ]; do sleep 0.1; done"""


def keep_pinging(node):
    """A guest with the debug kernel would do little else at the usual rate."""
    return f"ping -q -i {0.5 if node.spec.kernel == 'debug' else 0.05} -s 4000 {node.ip}"


def keep_reading(disk):
    return f"while dd if={disk} of=/dev/null iflag=direct bs=4k status=none; do :; done"


@contextlib.contextmanager
def in_use(lab, node, lun):
    """IPoIB, SRP and a process use the card. The process must hear of its end, and outlive it."""
    disk = node.out(f"set -e; {log_in(lun)}; echo $disk; : >/run/held")
    with lab["b"].start(keep_pinging(node)), node.start(keep_reading(disk)), \
            node.start(f"ADDRESS={node.ip} exec verbs_faults hold >/run/held 2>&1"):
        node.until("[ -s /run/held ]", 180)
        assert node.out("cat /run/held") == "holding"
        yield disk
        node.until("grep told /run/held")
        node.run("pgrep -x verbs_faults")
    node.run(LOG_OUT)
