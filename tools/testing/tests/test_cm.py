# SPDX-License-Identifier: GPL-2.0
"""ib_cm under Linux's own rdma_cm and ib_srpt. Node a has our CM, and node b has Linux's."""
import contextlib
import re
from collections import Counter
from dataclasses import dataclass

import pytest

from fabric_rig import decoded
from lab.node import Node
from labs import DEBUG, MIXED

BOTH_ROLES = pytest.mark.parametrize("server, client", ["ab", "ba"],
                                     ids=["we-listen", "we-connect"])

NO_LISTENER = 8
CM_SUPPORTED = 1 << 16


@dataclass
class End:
    """A node, as one kind of link reaches it."""
    node: Node
    ip: str
    device: str

    def counters(self):
        lines = self.node.out(f"cd /sys/class/infiniband/{self.device}/ports/1; grep -r . cm_*")
        return Counter({name: int(count) for name, count in re.findall(r"(.*):(\d+)", lines)})

    @contextlib.contextmanager
    def counting(self):
        """Yields a Counter that holds, after the block, how far each counter rose."""
        before, risen = self.counters(), Counter()
        yield risen
        risen.update(self.counters() - before)

    @contextlib.contextmanager
    def serving(self, command):
        with self.node.start(command) as job:
            self.node.until(f"rdma resource show cm_id | grep 'LISTEN.* {self.ip}:'")
            yield job


@pytest.fixture
def infiniband(lab):
    return {node.name: End(node, node.ip, "mlx4_0") for node in lab.nodes}


@pytest.fixture
def roce(lab):
    for job in [node.start("modprobe rdma_rxe && rdma link add rxe0 type rxe netdev eth0")
                for node in lab.nodes]:
        job.wait()
    for node in lab.nodes:
        node.until("grep 0000:ffff:c633 /sys/class/infiniband/rxe0/ports/1/gids/1")
    yield {node.name: End(node, node.eth_ip, "rxe0") for node in lab.nodes}
    for node in lab.nodes:
        node.run("[ ! -e /sys/class/infiniband/rxe0 ] || rdma link delete rxe0")


@pytest.fixture
def fault(lab):
    yield lambda words: lab.fabric.ask(f"fault {words}")
    lab.fabric.ask("fault clear")


def rping(server, client):
    with server.serving(f"rping -s -a {server.ip} -V -C 3") as job:
        output = client.node.out(f"rping -c -a {server.ip} -V -v -C 3")
        job.wait()
    assert output.count("ping data") == 3


def converse(program, server, client, connections=1):
    """Runs ucmatose, which connects and disconnects, or udaddy, which uses SIDR."""
    options = f"-c {connections} -C 2"
    with server.serving(f"{program} -b {server.ip} {options}") as job:
        outputs = [client.node.out(f"{program} -s {server.ip} {options}", timeout=240),
                   job.wait(timeout=240).stdout]
    for output in outputs:
        assert "data transfers complete" in output and "return status 0" in output


def refusal(client, arguments):
    """The reason that a REJ gives."""
    output = client.node.run(f"ucmatose {arguments}", check=False).stdout
    return int(re.search(r"RDMA_CM_EVENT_REJECTED, error: (\d+)", output)[1])


def use_stock_programs(server, client):
    rping(server, client)
    converse("ucmatose", server, client, connections=3)
    converse("udaddy", server, client)
    assert refusal(client, f"-s {server.ip} -p 9") == NO_LISTENER


@MIXED
def test_stock_modules_run_on_ours(lab, infiniband):
    a = lab["a"]
    assert "ib_cm" in a.out("ls /sys/module/ib_al/holders").split()
    assert "rdma_cm" in a.out("ls /sys/module/ib_cm/holders").split()
    assert "/kernel/drivers/" in a.out("modinfo -n rdma_cm")
    assert set(infiniband["b"].counters()) < set(infiniband["a"].counters())
    assert int(a.out("cat /sys/class/infiniband/mlx4_0/ports/1/cap_mask"), 0) & CM_SUPPORTED


@MIXED
@BOTH_ROLES
def test_over_infiniband(infiniband, server, client):
    use_stock_programs(infiniband[server], infiniband[client])


@MIXED
def test_over_roce(roce):
    use_stock_programs(roce["a"], roce["b"])
    use_stock_programs(roce["b"], roce["a"])


@MIXED
def test_to_itself(infiniband):
    rping(infiniband["a"], infiniband["a"])


@MIXED
@BOTH_ROLES
def test_duplicates_make_no_second_connection(infiniband, fault, server, client):
    fault("duplicate 100 cm")
    with infiniband["a"].counting() as ours:
        converse("ucmatose", infiniband[server], infiniband[client], connections=3)
    first, answer = ("req", "rep") if server == "a" else ("rep", "rtu")
    assert ours[f"cm_rx_duplicates/{first}"] >= 3
    assert ours[f"cm_tx_msgs/{answer}"] - ours[f"cm_tx_retries/{answer}"] == 3


@MIXED
def test_lost_request_is_sent_again(lab, infiniband, fault):
    a, b = infiniband["a"], infiniband["b"]
    with b.serving(f"rping -s -a {b.ip} -C 1") as server, a.counting() as ours:
        sent = a.counters()["cm_tx_msgs/req"]
        fault("drop 100 cm")
        with a.node.start(f"rping -c -a {b.ip} -C 1") as client:
            lab.wait_for("the first REQ", lambda: a.counters()["cm_tx_msgs/req"] > sent)
            fault("clear")
            client.wait()
        server.wait()
    assert ours["cm_tx_retries/req"] >= 1
    assert ours["cm_tx_msgs/rtu"] == 1


@pytest.mark.slow
@MIXED
@BOTH_ROLES
def test_every_fifth_packet_lost(infiniband, fault, server, client):
    fault("drop 20 cm 1")
    with infiniband["a"].counting() as ours:
        converse("ucmatose", infiniband[server], infiniband[client], connections=30)
    assert ours["cm_tx_retries/rep" if server == "a" else "cm_tx_retries/req"] > 0


@MIXED
def test_tshark_reads_our_messages_as_it_reads_linuxs(lab, infiniband, tmp_path):
    a, b = infiniband["a"], infiniband["b"]
    capture = tmp_path / "cm.pcap"
    with lab.fabric.capture(capture):
        for server, client in (a, b), (b, a):
            converse("ucmatose", server, client)
            refusal(client, f"-s {server.ip} -p 9")

    # All but what names a node, a QP or a connection.
    fields = """req.serviceid.dport req.responderres req.initdepth req.remoteresptout
        req.transpsvctype req.e2eflowctrl req.localresptout req.retrcount req.pkey req.pppmtu
        req.rnrretrcount req.maxcmretr req.srq req.prim_pktrate req.prim_hoplim req.prim_sl
        req.prim_subnetlocal req.prim_localacktout rep.respres rep.initdepth rep.tgtackdelay
        rep.e2eflowctrl rep.rnrretrcount rep.srq rej.msgrej rej.reason""".split()
    rows = decoded(capture, "infiniband.mad.mgmtclass == 7", "infiniband.lrh.slid", "_ws.malformed",
                   "infiniband.mad.attributeid", *(f"infiniband.cm.{name}" for name in fields))
    assert not any(row[1] for row in rows)
    lid = int(a.node.out("cat /sys/class/infiniband/mlx4_0/ports/1/lid"), 0)
    ours = {tuple(row[2:]) for row in rows if int(row[0], 0) == lid}
    linuxs = {tuple(row[2:]) for row in rows if int(row[0], 0) != lid}
    assert {int(row[0], 0) for row in ours} == {0x10, 0x12, 0x13, 0x14, 0x15, 0x16}
    assert ours == linuxs


@MIXED
def test_tracepoint_tells_the_story(infiniband):
    a = infiniband["a"].node
    switch = "events/ib_cm/cm_transition/enable"
    a.run(f"cd /sys/kernel/debug/tracing; : >trace; echo 1 >{switch}")
    rping(infiniband["b"], infiniband["a"])
    trace = a.out(f"cd /sys/kernel/debug/tracing; echo 0 >{switch}; cat trace")
    story = [step for step in re.findall(r"\w+ \+ \w+ -> \w+", trace) if "TIME_UP" not in step]
    assert story[:4] == ["IDLE + SEND_REQ -> REQ_SENT", "REQ_SENT + GOT_REP -> REP_RCVD",
                         "REP_RCVD + SEND_MRA -> MRA_REP_SENT",
                         "MRA_REP_SENT + SEND_RTU -> ESTABLISHED"]


REMOVE_TARGET = """
    cd /sys/kernel/config/target
    for group in srpt/*/tpgt_1; do
        echo 0 >$group/enable
        rm $group/acls/*/lun_*/lun $group/lun/lun_*/store
        rmdir $group/acls/*/lun_* $group/acls/* $group/lun/lun_* $group ${group%/*}
    done
    rmdir srpt core/fileio_0/lun* core/fileio_0
    cd /; rm -r /run/luns; rmmod ib_srpt
"""


@MIXED
def test_srp_target(lab, infiniband):
    a, b = lab["a"], lab["b"]
    login = lab.serve_lun("a", "1M")
    add_target = "/sys/class/infiniband_srp/srp-mlx4_0-1/add_target"
    b.run("modprobe -a ib_srp sd_mod")

    with infiniband["a"].counting() as ours:
        stranger = re.sub(r"id_ext=\w+", "id_ext=1", login)
        assert b.run(f"echo {stranger} >{add_target}", check=False).status
    assert ours["cm_tx_msgs/rej"] == 1
    # The reason comes in the REJ's private data: "unable to associate channel".
    assert "REJECTED, reason 0x00010003" in b.out("dmesg | tail")

    b.run(f"echo {login} >{add_target}")
    b.until("ls /sys/class/scsi_disk/*/device/block/*")
    disk = "/dev/" + b.out("ls /sys/class/scsi_disk/*/device/block")
    b.until(f"test -b {disk}")
    digest = b.out(f"head -c 64K /dev/urandom | tee {disk} | md5sum; sync {disk}")
    assert a.out("head -c 64K /run/luns/0 | md5sum") == digest

    b.run("rmmod ib_srp")
    a.run(REMOVE_TARGET)


@pytest.mark.slow
@DEBUG
def test_device_goes_while_connected(roce):
    a, b = roce["a"], roce["b"]
    with a.serving(f"rping -s -a {a.ip}"), b.node.start(f"rping -c -a {a.ip}"):
        a.node.until("rdma resource show qp | grep 'rxe0.* RC .*RTS'")
        a.node.run("rdma link delete rxe0")
    assert "rxe0" not in a.node.out("ls /sys/class/infiniband")


UNLOAD = """
    unload() {
        for holder in $(ls /sys/module/$1/holders); do
            [ ! -e /sys/module/$holder ] || unload $holder
        done
        rmmod $1
    }
    unload ib_cm
"""


@DEBUG
def test_unload_while_requests_arrive(lab, infiniband):
    a, b = infiniband["a"], infiniband["b"]
    refused = a.counters()["cm_tx_msgs/rej"]
    with b.node.start(f"while :; do timeout 2 ucmatose -s {a.ip} -c 2; done >/dev/null"):
        lab.wait_for("requests", lambda: a.counters()["cm_tx_msgs/rej"] > refused)
        a.node.run(UNLOAD)
    assert "cm_" not in a.node.out("ls /sys/class/infiniband/mlx4_0/ports/1")
    a.node.run(f"modprobe rdma_ucm && start-ib0 {a.ip}")
    b.node.run("ip neighbour flush dev ib0")
    # Not rping: it registers one page twice, which DMA debugging reports in any driver.
    converse("ucmatose", a, b)
