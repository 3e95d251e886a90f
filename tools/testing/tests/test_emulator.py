# SPDX-License-Identifier: GPL-2.0
"""The emulator, judged by what is proven on real cards: Linux's own stack and the usual tools."""
import contextlib
import re
import socket
import struct
import time
from pathlib import Path

import pytest

from fabric_rig import counting, faults, fields
from lab import build
from lab.lab import tool
from lab.report import LabError
from labs import INTREE
from verbs_rig import run_pair

LISTENING = "ss -Hltn 'sport = :18515' | grep -q ."


def rping(lab, count, size):
    """Sends, Reads and Writes over rdma_cm, comparing the data."""
    options = f"-V -C {count} -S {size} -a {lab['b'].ip}"
    with lab["b"].start(f"rping -s {options}") as server:
        lab["b"].until("rdma resource show cm_id | grep -q 'LISTEN.*rping'")
        output = lab["a"].out(f"rping -c -v {options} | cut -c -40")
        server.wait()
    assert output.count("ping data: rdma-ping-") == count


def lid(lab, port):
    return int(lab.fabric.ports()[port][1])


@contextlib.contextmanager
def srp_disk(node, lun):
    node.run("modprobe -a sd_mod ib_srp")
    node.run(f"echo {lun} >/sys/class/infiniband_srp/srp-mlx4_0-1/add_target")
    try:
        find = "ls /sys/class/srp_remote_ports/*/device/../target*/*:0/block"
        node.until(f"test -b /dev/$({find})", timeout=30)
        yield "/dev/" + node.out(find)
    finally:
        node.run("rmmod ib_srp")


def write_and_read_back(lab, disk, mebibytes):
    """Through the fabric both ways, and compared with the target's own file too."""
    sums = lab["a"].out(f"""
        set -e
        head -c {mebibytes}M /dev/urandom >/run/pattern
        dd if=/run/pattern of={disk} bs=256K oflag=direct status=none
        dd if={disk} bs=256K count={4 * mebibytes} iflag=direct status=none | cksum
        cksum </run/pattern
        rm /run/pattern""").splitlines()
    assert sums == 2 * [lab["b"].out(f"head -c {mebibytes}M /run/luns/0 | cksum")]


def test_unit_tests():
    lines = tool([*build.MAKE, "-C", "tools/testing/emulator", f"O={build.emulator().parent}",
                  "check"]).splitlines()
    assert lines and all(line.startswith("ok ") for line in lines)


@INTREE
def test_control_socket_outlives_bad_requests(lab):
    with pytest.raises(LabError, match="at most 8192 bytes"):
        lab.fabric.ask("stats " + 20000 * "a")
    with pytest.raises(LabError, match="the models are:.* connectx"):
        lab.fabric.ask("card c connectx9 c.card")
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(str(lab.fabric.socket))
        link.sendall(b"\xff\0\r\nports\r\nhalf a li")
    assert len(lab.fabric.ports()) == 8


@INTREE
def test_opensm_configures_the_subnet_without_error(lab):
    assert len({lid for _, lid in lab.fabric.ports().values()}) == 5
    assert "SMINFO_MASTER" in lab["a"].out("sminfo")
    log = lab["b"].out("cat /var/log/opensm.log")
    assert "SUBNET UP" in log
    assert not re.findall(r".*ERR \w{4}.*", log.partition("SUBNET UP")[0])


@INTREE
def test_ibstat(lab):
    text = lab["a"].out("ibstat")
    for line in "State: Active", "Physical state: LinkUp", "Rate: 40", f"SM lid: {lid(lab, 'b:1')}":
        assert text.count(line) == 2
    assert re.findall(r"Base lid: (\d+)", text) == [str(lid(lab, port)) for port in ("a:1", "a:2")]


@INTREE
def test_ibnetdiscover_finds_every_cable(lab):
    result = lab["a"].run("ibnetdiscover -p")
    cables = re.findall(r"^CA +(\d+) +\d+ \S+ 4x QDR - SW +\d+ +(\d+)", result.stdout, re.MULTILINE)
    assert {(int(card), int(port)) for card, port in cables} == {
        (lid(lab, card), port) for port, card in enumerate(["a:1", "a:2", "b:1", "b:2"], 1)}
    assert not result.stderr


@INTREE
def test_ibtracert_follows_the_forwarding_table(lab):
    text = lab["a"].out(f"ibtracert {lid(lab, 'a:1')} {lid(lab, 'b:2')}")
    assert re.search(r"^\[1\] -> switch port .*\[1\].*\n\[4\] -> ca port .*\[2\]", text, re.M)


@INTREE
def test_perfquery_counts_and_clears(lab):
    ports = [f"{lid(lab, 'a:1')} 1", f"{lid(lab, 'sw-1:3')} 3"]
    lab["a"].run("; ".join(f"perfquery -R {port}; perfquery -xR {port}" for port in ports))
    run_pair(lab, "b", "a", "ibv_rc_pingpong -e -n 50 -s 8192 -m 1024")
    for port in ports:
        for view in "", "-x":
            counters = fields(lab["a"].out(f"perfquery {view} {port}"))
            assert 400 <= int(counters["PortXmitPkts"]) < 1000
            assert 50 * 8192 < 4 * int(counters["PortXmitData"]) < 2 * 50 * 8192


@INTREE
@pytest.mark.parametrize("command", [
    "rc_pingpong -c", "rc_pingpong -c -g 0 -s 100000", "uc_pingpong -c", "ud_pingpong -c",
    "srq_pingpong -c -q 4"])
def test_pingpong(lab, command):
    assert "40 iters in" in run_pair(lab, "b", "a", f"ibv_{command} -e -n 40")


@INTREE
def test_rping(lab):
    rping(lab, 10, 30000)


@INTREE
@pytest.mark.parametrize("command, size", [
    ("ib_send_bw -e", 65536), ("ib_write_bw", 65536), ("ib_read_bw -e", 65536),
    ("ib_atomic_bw -e", 8)])
def test_perftest(lab, command, size):
    output = run_pair(lab, "b", "a", f"{command} -F -n 100")
    assert re.search(rf"^ {size} +100 ", output, re.MULTILINE)


@INTREE
def test_ipoib_carries_icmp_ipv6_multicast_and_tcp(lab):
    a, b = lab["a"], lab["b"]
    # IPoIB holds only three packets while it looks up a path.
    a.until(f"ping -c 1 -W 1 {b.ip}")
    assert " 0% packet loss" in a.out(f"ping -c 3 -i 0.1 -s 9000 {b.ip}")
    a.until("ping -6 -L -c 1 -W 1 ff02::1%ib0")
    with b.start("socat -u TCP-LISTEN:18515,reuseaddr - | cksum") as server:
        b.until(LISTENING)
        with counting(lab, "a") as risen:
            a.run(f"socat -b 65536 -u /usr/bin/perl TCP:{b.ip}:18515")
            assert server.wait().stdout.strip() == a.out("cksum </usr/bin/perl")
    assert risen["lso_wqes"] > 0


@INTREE
def test_srp_keeps_data_intact_with_and_without_loss(lab, lun):
    with srp_disk(lab["a"], lun) as disk:
        with counting(lab, "b") as risen:
            write_and_read_back(lab, disk, 4)
        assert risen["retransmissions"] == 0
        with counting(lab, "b") as risen, faults(lab, "drop 0.3 data 1", "duplicate 5 data 1"):
            write_and_read_back(lab, disk, 2)
        assert risen["retransmissions"] > 0


@INTREE
def test_rc_recovers_from_loss(lab):
    # Unlike the pingpongs, perftest keeps its QP until the peer has had the last ACK.
    with counting(lab, "a") as sender, counting(lab, "b") as receiver:
        with faults(lab, "drop 3 data 1", "duplicate 3 data 1"):
            output = run_pair(lab, "b", "a", "ib_send_bw -e -F -n 100 -u 10")
    assert re.search(r"^ 65536 +100 ", output, re.MULTILINE)
    assert sender["fault_drops"] and sender["retransmissions"]
    assert receiver["duplicate_requests"] and receiver["sequence_naks_sent"]


@INTREE
def test_link_goes_down_and_comes_back(lab):
    a, b = lab["a"], lab["b"]
    traps = "grep -c 'num:128' /var/log/opensm.log || true"
    traps_before = int(b.out(traps))
    lab.fabric.link("a:1", "down")
    a.until("grep -q DOWN /sys/class/infiniband/*/ports/1/state")
    a.until("grep -q 0 /sys/class/net/ib0/carrier")
    b.until(f"[ $({traps}) -gt {traps_before} ]")
    lab.fabric.link("a:1", "up")
    lab.wait_active()
    a.until(f"ping -c 1 -W 1 {b.ip}")


@INTREE
def test_idle_emulator_sleeps(lab):
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(str(lab.fabric.socket))
        pid, _, _ = struct.unpack("3i", link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))

    def activity():
        status = Path(f"/proc/{pid}/status").read_text()
        return re.findall(r"(?:State|ctxt_switches):\s+(\w+)", status)

    def sleeps_for_a_second():
        before = activity()
        time.sleep(1)
        return before[0] == "S" and activity() == before

    # OpenSM wakes it every ten seconds.
    lab.wait_for("a second without a wake-up", sleeps_for_a_second, timeout=30)


@INTREE
def test_tshark_reads_a_capture(lab, tmp_path):
    file = tmp_path / "a capture.pcap"
    with lab.fabric.capture(file):
        lab["a"].run(f"""
            set -e
            ibnetdiscover; perfquery {lid(lab, 'b:1')}; saquery -N
            ip neighbour flush dev ib0; ping -c 1 {lab['b'].ip}""")
        rping(lab, 1, 10000)
        run_pair(lab, "b", "a", "ibv_uc_pingpong -e -n 1 -g 0")
        run_pair(lab, "b", "a", "ib_atomic_bw -e -F -n 5")

    rows = [line.split("\t") for line in tool([
        "tshark", "-r", file, "-T", "fields", "-e", "infiniband.bth.opcode", "-e",
        "infiniband.mad.mgmtclass", "-e", "frame.protocols", "-e", "_ws.malformed"]).splitlines()]
    opcodes, classes, protocols, malformed = zip(*rows)
    assert not any(malformed)
    # Send; Write, Read and its response in three parts; ACKs; FetchAdd; UC; UD
    assert set(map(int, opcodes)) >= {4, 6, 7, 8, 12, 13, 14, 15, 17, 18, 20, 32, 33, 34, 100}
    assert set(classes) >= {"0x81", "0x03", "0x04", "0x07"}
    assert {"arp", "icmp"} <= set(":".join(protocols).split(":"))
