# SPDX-License-Identifier: GPL-2.0
"""vstat, judged by sysfs, by rdma-core's tools and by the emulator."""
import json
import re

import pytest

from lab import build
from lab.lab import tool
from labs import ALONE, INFINIHOST, MIXED

DEVICE = "/sys/class/infiniband/mlx4_0"


def adapters(node, command="vstat --json"):
    return {each["hca_name"]: each for each in json.loads(node.out(command))["adapters"]}


@MIXED
@pytest.mark.harmless
@pytest.mark.parametrize("name, driver, origin", [("a", "ib_mlx4", "LinOF"),
                                                  ("b", "mlx4_core", "Linux")])
def test_shows_the_card_and_its_owner(lab, name, driver, origin):
    node = lab[name]
    card = adapters(node, "vstat -vc --json")["mlx4_0"]
    devinfo = dict(re.findall(r"(\w+):\s+(\S+)", node.out("ibv_devinfo -v -d mlx4_0 -i 1")))
    assert (card["driver"], card["driver_origin"], card["card"]) == (driver, origin, "ConnectX")
    assert (card["fw_lowest"], card["fw_too_old"]) == ("2.5.000", False)
    assert (card["fw_ver"], card["node_guid"], card["PSID"]) == \
        (devinfo["fw_ver"], devinfo["node_guid"], devinfo["board_id"])
    assert card["limits"]["max_num_qp"] == int(devinfo["max_qp"])
    assert card["MSI-X"].startswith("{ENABLED=1")
    assert [port["port_guid"] for port in card["ports"]] == node.port_guids()
    port = card["ports"][0]
    assert port["port_state"] == "PORT_ACTIVE (4)" and "likely_cause" not in port
    assert port["port_lid"] == int(lab.fabric.ports()[f"{name}:1"][1], 0)
    assert port["rate"] == node.out(f"cut -d' ' -f1 {DEVICE}/ports/1/rate") + " Gbps"
    assert f'"{port["link_partner"]}"' in node.out("ibswitches")
    assert 0 < port["counters"]["port_rcv_pkts"] <= \
        int(node.out(f"cat {DEVICE}/ports/1/counters/port_rcv_packets"))


@INFINIHOST
@pytest.mark.harmless
@pytest.mark.parametrize("name, origin, lowest", [("a", "LinOF", "3.5.000"),
                                                  ("c", "LinOF", "5.3.000"),
                                                  ("b", "Linux", "1.2.000")])
def test_knows_each_infinihost(lab, name, origin, lowest):
    card = adapters(lab[name], "vstat -vc --json")["mthca0"]
    assert (card["driver"], card["driver_origin"]) == ("ib_mthca", origin)
    assert (card["fw_lowest"], card["fw_too_old"]) == (lowest, False)
    assert [port["port_guid"] for port in card["ports"]] == lab[name].port_guids()
    assert card["ports"][0]["counters"]["port_rcv_pkts"] > 0


@MIXED
@pytest.mark.harmless
def test_prints_winofs_lines_for_any_user_and_repeats(lab):
    a = lab["a"]
    text = a.out("vstat -c")
    assert re.search(r"^\tnode_guid=([0-9a-f]{4}:){3}[0-9a-f]{4}$", text, re.M)
    assert re.search(r"^\t\tsm_lid=0x[0-9a-f]{4}$", text, re.M)
    assert re.search(r"^\t\tlink_down_counter=0x", text, re.M)
    assert "max_num_qp" not in text
    plain = a.out("setpriv --reuid=65534 vstat -v")
    assert "\tmax_num_qp=0x" in plain and "link_partner" not in plain
    reports = a.out("vstat --json -p 1 | head -n2").splitlines()
    assert [len(json.loads(line)["adapters"]) for line in reports] == [1, 1]


def with_file(name, text):
    """Runs vstat where one sysfs file has another text."""
    return (f"printf '{text}' >/tmp/fake && unshare -m sh -c "
            f"'mount --bind /tmp/fake {DEVICE}/{name} && vstat -v --json'")


@MIXED
@pytest.mark.harmless
def test_compares_firmware_by_number(lab):
    for version, too_old in ("2.4.999", True), ("2.5.0", False), ("2.10.0", False), ("1.9.0", True):
        card = adapters(lab["a"], with_file("fw_ver", version))["mlx4_0"]
        assert (card["fw_too_old"], "warning" in card) == (too_old, too_old)


@MIXED
@pytest.mark.harmless
def test_a_description_stays_text(lab):
    card = adapters(lab["a"], with_file("node_desc", r'"é\\\033[2J\377'))["mlx4_0"]
    assert card["node_desc"] == '"é\\?[2J?'


@MIXED
def test_shows_a_software_device(lab):
    a = lab["a"]
    a.run("modprobe rdma_rxe && rdma link add rxe0 type rxe netdev eth0")
    soft = adapters(a, "vstat -vc --json")["rxe0"]
    a.run("ip link add left type veth && rdma link add rxe1 type rxe netdev left")
    down = adapters(a)["rxe1"]["ports"][0]
    a.run("rdma link delete rxe0 && rdma link delete rxe1 && ip link delete left")
    port = soft["ports"][0]
    assert soft["driver"] == "software" and "fw_too_old" not in soft
    assert (port["transport"], port["netdev"]) == ("RoCE", "eth0")
    assert port["port_state"] == "PORT_ACTIVE (4)" and "sent_pkts" in port["hw_counters"]
    assert "interface is down" in down["likely_cause"]


@ALONE
def test_names_what_is_missing_at_each_step(lab):
    a = lab["a"]
    nothing = a.run("vstat", check=False)
    assert nothing.status == 1
    assert "the ConnectX at 0000:01:00.0 has no driver" in nothing.stderr
    a.run("modprobe -a ib_mlx4 ib_uverbs ib_umad")
    lab.fabric.link("a:2", "down")
    a.until(f"grep INIT {DEVICE}/ports/1/state && grep Polling {DEVICE}/ports/2/phys_state")
    cabled, pulled = adapters(a, "vstat -v --json")["mlx4_0"]["ports"]
    assert cabled["likely_cause"].startswith("no subnet manager") and cabled["link_partner"]
    assert pulled["likely_cause"].startswith("no cable") and pulled["rate"] == "NA"
    lab.fabric.link("a:2", "up")
    a.run("unload-linof")


def test_refuses_a_bad_command_line():
    for words in "-p 0", "-p 1x", "-p", "-x", "mlx4_0":
        said = tool(["sh", "-c", f'"$0" {words} 2>&1; echo $?', str(build.programs() / "vstat")])
        assert "vstat" in said and said.endswith("\n2\n")


def test_is_installed_with_its_manual():
    files = tool(["sh", "-c", 'make -s install-tools O="$0" DESTDIR="/a b" PREFIX=/usr && '
                  'find "/a b" -type f', str(build.programs())]).splitlines()
    assert {"/a b/usr/bin/vstat", "/a b/usr/share/man/man1/vstat.1",
            "/a b/usr/lib/libsdp.so", "/a b/usr/share/man/man5/libsdp.conf.5"} <= set(files)
