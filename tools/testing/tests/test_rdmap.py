# SPDX-License-Identifier: GPL-2.0
"""rdmap on node a's eth0: against itself, a scripted peer, and Linux's siw on node b."""
import base64
import contextlib
import re

import pytest

from lab.lab import tool
from labs import DEBUG, MIXED
from rdmap_rig import configure, configured, rping, until_listening, write_and_read_back

# Tests that are slow, or that leave targets behind, have a lab without cards.
APART = pytest.mark.lab("a=none:linof b=none:intree")
COUNTERS = "/sys/class/infiniband/iw0/ports/1/hw_counters"


def slow(test):
    return APART(pytest.mark.slow(test))


def ip6(node):
    return f"2001:db8:5::{node.number}"


def on_both(lab, script):
    with lab["a"].start(script(lab["a"], "rdmap")) as ours:
        lab["b"].run(script(lab["b"], "siw"))
        ours.wait()


@pytest.fixture
def a(lab):
    """Node a with rdmap, and node b with siw. Each device is iw0."""
    on_both(lab, lambda node, kind: f"""set -e; modprobe rdma_ucm; modprobe {kind}
        ip address add {ip6(node)}/64 dev eth0 nodad; rdma link add iw0 type {kind} netdev eth0""")
    yield lab["a"]
    on_both(lab, lambda node, kind: f"rmmod {kind} && ip address del {ip6(node)}/64 dev eth0")


def perftest(server, client, command, count=200):
    command = f"{command} -R -F -d iw0 -n {count}"
    with server.start(command) as serving:
        until_listening(server, 18515)
        assert re.search(rf"^ *\d+ +{count} ", client.out(f"{command} {server.eth_ip}"), re.M)
        serving.wait()


def puppet(node, *lines):
    return node.start("iwarp_puppet", "\n".join(lines).encode())


def play_scripted_peer(node):
    verdicts = node.out(f"iwarp-peer {node.eth_ip}", timeout=600).splitlines()
    assert [line for line in verdicts if not line.startswith("pass ")] == []
    assert len(verdicts) > 70


@MIXED
def test_the_scripted_peer(a):
    play_scripted_peer(a)
    counts = dict(line.split(":") for line in a.out(f"cd {COUNTERS} && grep . *").split())
    assert (counts["bad_handshakes"], counts["terminates_received"]) == ("5", "2")


@MIXED
def test_rping_with_siw_in_both_roles_without_and_with_crc(a, lab):
    b = lab["b"]
    rping(a, b)
    rping(b, a, ip6(b))
    configure(a, crc=1)
    rping(a, b, ip6(a))
    rping(b, a)


@MIXED
def test_a_probe_of_siw_fails_and_says_why(a, lab):
    b, logged = lab["b"], a.mark_log()
    with puppet(b, f"listen {b.eth_ip} 7471", "accept 1 1 -", "event", "event") as serving:
        until_listening(b, 7471)
        # The empty Read waits until siw is fully up. A refusal before that can crash its kernel.
        answers = puppet(a, f"connect {b.eth_ip} 7471 1 1 -", "event", "post read 0 0 0 1 0 0 0",
                         "wc", "post add 0 0 8 1 0 0 0", "wc", "event").wait().stdout.split("\n")
        serving.wait()
    assert answers[3].split()[0] == "0"
    # IBV_WC_REM_INV_REQ_ERR, with the Terminate as the vendor's code.
    assert (answers[5].split()[0], answers[5].split()[5]) == ("9", str(0x0206))
    assert answers[6].startswith("DISCONNECTED")
    assert "received Terminate 0/2/0x06: unexpected opcode; atomics" in logged()


@MIXED
def test_four_connections_add_atomically(a):
    accepts = "accept 100 0 -\\n" * 4
    values = a.out(f"""set -e; cd $(mktemp -d); mkfifo orders
        iwarp_puppet <orders >answers & exec 3>orders
        printf 'listen {a.eth_ip} 7471\\nregion 8 0\\n{accepts}' >&3
        until stag=$(grep . answers); do sleep 0.1; done
        for client in 1 2 3 4; do
            printf 'connect {a.eth_ip} 7471 0 100 -\\nevent\\ncount %s 10000\\n' $stag |
                iwarp_puppet >$client 3>&- & clients="$clients $!"
        done
        wait $clients; echo 'peek 0 8' >&3; exec 3>&-; wait
        tail -qn1 1 2 3 4 answers""").split()
    assert int.from_bytes(bytes.fromhex(values.pop()), "little") == 40000
    assert sorted(map(int, values)) == list(range(40000))


@contextlib.contextmanager
def traffic(node):
    with node.start(f"rping -s -S 2000 -a {node.eth_ip}"):
        until_listening(node, 7174)
        with node.start(f"rping -c -v -S 2000 -a {node.eth_ip} >/run/traffic"):
            node.until("[ -s /run/traffic ]")
            assert node.out("rdma resource show qp link iw0").count("state RTS") == 2
            yield
    node.run("rm /run/traffic")


@DEBUG
@pytest.mark.slow
def test_beside_rxe_and_siw_and_removed_under_traffic(lab):
    a = lab["a"]
    # rdma_cm gives an address to the first device that fits.
    add = "rdma link add iw0 type rdmap netdev eth0 && rdma link add rxe0 type rxe netdev eth0"
    a.run(f"""set -e; {add}; rdma link add siw0 type siw netdev eth0
        for change in 'mtu 1400' down up 'mtu 1500'; do ip link set eth0 $change; done""")
    with traffic(a):
        a.run("rmmod siw && rmmod rdmap")
    assert "rxe0/1 state ACTIVE" in a.out("rdma link")
    a.run(f"rdma link delete rxe0 && {add}")
    with traffic(a):
        a.run("rdma link delete rxe0 && rmmod rdma_rxe")
    assert "iw0" not in a.out("rdma link")
    a.run("rmmod rdmap")


@DEBUG
@pytest.mark.slow
def test_the_scripted_peer_on_the_debug_kernel(a):
    play_scripted_peer(a)


@slow
@pytest.mark.parametrize("settings", [{}, {"crc": 1, "markers": 1}, {"align": 1},
                                      {"mpa_revision": 1}, {"peer_to_peer": 0}], ids=str)
def test_rping_against_itself(a, settings):
    configure(a, **settings)
    rping(a, a)


@slow
def test_two_devices_share_a_wildcard_and_one_loses_its_interface(a, lab):
    a.run("""set -e; ip link add spare type dummy; ip address add 203.0.113.1/24 dev spare
        ip link set spare up; rdma link add iw1 type rdmap netdev spare""")
    rping(a, lab["b"], listen="::")
    rping(a, a, "203.0.113.1", listen="0.0.0.0")
    assert "File exists" in a.run("rdma link add iw2 type rdmap netdev spare", check=False).stderr
    a.run("ip link delete spare")
    a.until("[ ! -e /sys/class/infiniband/iw1 ]")


@slow
@pytest.mark.parametrize("interface, address, make", [
    ("lo", "127.0.0.1", "true"),
    ("other", "203.0.113.1", "ip link add other link eth0 type vlan id 5"),
    ("other", "203.0.113.1", "ip link add other type ipip remote 198.51.100.2")],
    ids=["loopback", "vlan", "tunnel"])
def test_other_kinds_of_interface(a, interface, address, make):
    a.run(f"""set -e; {make}; ip address replace {address}/8 dev {interface}
        ip link set {interface} up; rdma link add iw1 type rdmap netdev {interface}""")
    rping(a, a, address)
    a.run("rdma link delete iw1 && { [ ! -e /sys/class/net/other ] || ip link delete other; }")


@slow
def test_an_interface_with_only_ipv6_is_active(a):
    a.run("""set -e; ip link add other type dummy; ip address add 2001:db8:6::1/64 dev other nodad
        rdma link add iw1 type rdmap netdev other""")
    assert "DOWN" in a.out("cat /sys/class/infiniband/iw1/ports/1/state")
    a.run("ip link set other up")
    a.until("ibv_devinfo -d iw1 | grep PORT_ACTIVE")
    rping(a, a, "2001:db8:6::1")
    a.run("rdma link delete iw1 && ip link delete other")


@slow
def test_silent_peers_make_way_for_one_that_speaks(a):
    configure(a, handshake_timeout=600)
    with a.start(f"rping -s -C 1 -a {a.eth_ip}") as serving:
        until_listening(a, 7174)
        a.run(f"""ulimit -n 2048; python3 -c 'if True:
            import socket, subprocess
            silent = [socket.create_connection(("{a.eth_ip}", 7174)) for _ in range(1100)]
            assert silent[0].recv(1) == b""
            subprocess.check_call("rping -c -C 1 -a {a.eth_ip}".split())'""")
        serving.wait()


@MIXED
def test_perftest_with_the_extensions(a):
    assert re.search(r"atomic_cap:\s+ATOMIC_HCA", a.out("ibv_devinfo -v -d iw0"))
    perftest(a, a, "ib_atomic_bw", 20)
    perftest(a, a, "ib_write_bw --write_with_imm", 20)


@slow
@pytest.mark.parametrize("command", ["ib_send_bw", "ib_write_bw", "ib_read_bw",
                                     "ib_atomic_bw -A CMP_AND_SWAP"])
def test_perftest_against_itself(a, command):
    perftest(a, a, command)


@slow
@pytest.mark.parametrize("crc", [0, 1])
@pytest.mark.parametrize("server, client", ["ab", "ba"])
def test_perftest_with_siw(a, lab, server, client, crc):
    configure(a, crc=crc)
    for command in "ib_send_bw", "ib_write_bw", "ib_read_bw":
        perftest(lab[server], lab[client], command, 20)


@slow
def test_what_passes_of_rdma_cores_suite_on_siw(a, lab):
    passed = re.findall(r"^pass (\S+)", lab["b"].out("rdma-core-tests", timeout=1800), re.M)
    print(f"{len(passed)} pass on siw")
    ours = a.out(f"rdma-core-tests {' '.join(passed)}", timeout=1800).splitlines()
    assert [line for line in ours if not line.startswith("pass ")] == []
    assert len(ours) == len(passed) > 25


@pytest.mark.parametrize("align", [pytest.param(0, marks=MIXED),
                                   pytest.param(1, marks=[APART, pytest.mark.slow])])
def test_tshark_decodes_it(a, tmp_path, align):
    configure(a, crc=1, align=align)
    a.run("ip link set lo mtu 1500")
    with a.start("tcpdump -i lo -B 16384 --immediate-mode -Uw /run/capture 2>/run/capturing"):
        a.until("grep listening /run/capturing")
        rping(a, a)
        perftest(a, a, "ib_atomic_bw", 5)
        a.run(f"ping -c1 {a.eth_ip}")
        a.until("tcpdump -nr /run/capture icmp | grep reply")
    capture = tmp_path / "capture"
    capture.write_bytes(base64.b64decode(a.out(
        "ip link set lo mtu 65536; base64 /run/capture; rm /run/captur*")))
    text = tool(["tshark", "-r", capture, "-o", "tcp.try_heuristic_first:TRUE", "-O",
                 "iwarp_mpa,iwarp_ddp_rdmap", "--disable-protocol", "rpcordma",
                 "--disable-protocol", "smb_direct"])
    lengths = [int(length) for length in re.findall(r"ULPDU length: (\d+)", text)]
    assert text.count("(Good CRC32)") == len(lengths) and "Bad CRC32" not in text
    assert sum(lengths) > 6 * 60000 and (max(lengths) < 1448) == bool(align)
    assert {int(code, 16) for code in re.findall(r"OpCode: .*\((0x\w+)\)", text)} >= {
        0, 1, 2, 3, 10, 11}


@slow
@pytest.mark.parametrize("server, client", ["ab", "ba", "aa"])
def test_nvme_over_fabrics(a, lab, server, client):
    target, host = lab[server], lab[client]
    with configured(target, "loop nvmet_rdma", f"""cd nvmet
            mkdir subsystems/disk subsystems/disk/namespaces/1 ports/1
            echo 1 >subsystems/disk/attr_allow_any_host
            losetup -f --show /run/disk >subsystems/disk/namespaces/1/device_path
            echo 1 >subsystems/disk/namespaces/1/enable
            cd ports/1; echo rdma >addr_trtype; echo ipv4 >addr_adrfam; echo 4420 >addr_trsvcid
            echo {target.eth_ip} >addr_traddr; ln -s ../../subsystems/disk subsystems/disk""",
                    """cd nvmet; rm ports/1/subsystems/disk
            rmdir ports/1 subsystems/disk/namespaces/1 subsystems/disk; losetup -D"""):
        host.run(f"modprobe nvme_rdma && nvme connect -t rdma -n disk -a {target.eth_ip} -s 4420")
        write_and_read_back(host, "/dev/nvme0n1", target, "/run/disk")
        host.run("nvme disconnect -n disk")


@slow
@pytest.mark.parametrize("server", "ab")
def test_our_srp_logs_in_over_it(a, lab, server):
    target = lab[server]
    # ib_srpt listens on the IPv6 wildcard, where siw cannot take IPv4.
    dest = a.eth_ip if target is a else f"[{ip6(target)}]"
    acl = a.eth_ip if target is a else f"2001:0db8:0005:{'0000:' * 4}{target.number:04x}"
    port = "target/srpt/$(cut -d: -f5- /sys/class/infiniband/iw0/ports/1/gids/0)"
    with configured(target, "target_core_file ib_srpt", f"""
            store=$PWD/target/core/fileio_0/disk group=$PWD/{port}/tpgt_1
            mkdir -p $store $group/lun/lun_0 $group/acls/{acl}/lun_0
            echo fd_dev_name=/run/disk,fd_dev_size=16777216 >$store/control; echo 1 >$store/enable
            ln -s $store $group/lun/lun_0/store; ln -s $group/lun/lun_0 $group/acls/{acl}/lun_0/lun
            echo 1 >$group/enable; echo 5555 >target/srpt/discovery_auth/rdma_cm_port""", f"""
            echo 0 >target/srpt/discovery_auth/rdma_cm_port; group={port}/tpgt_1
            echo 0 >$group/enable  # on iWARP, nothing else makes ib_srpt free its channels
            rm $group/acls/*/lun_0/lun; rmdir $group/acls/*/lun_0 $group/acls/*
            rm $group/lun/lun_0/store; rmdir $group/lun/lun_0 $group {port}
            rmdir target/core/fileio_0/disk"""):
        guid = target.out("cut -c3- /sys/module/ib_srpt/parameters/srpt_service_guid")
        a.run(f"""modprobe -a sd_mod ib_srp; echo id_ext={guid},ioc_guid={guid},dest={dest}:5555 \\
                  >/sys/class/infiniband_srp/srp-iw0-1/add_target""")
        write_and_read_back(a, "/dev/sda", target, "/run/disk")
        a.run("echo 1 >$(echo /sys/class/srp_remote_ports/port-*)/delete")
        a.until("[ ! -b /dev/sda ] && ! rdma resource show cm_id | grep -w ib_srp")
