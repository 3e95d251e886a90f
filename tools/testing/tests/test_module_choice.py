# SPDX-License-Identifier: GPL-2.0
"""/etc/linof/modules.conf: how it is read, what dkms makes of it, and that each choice works."""
import re
import subprocess

import pytest

from lab import build, debs, kernels, layers, root
from lab.cache import CHECKOUT
from lab.lab import Lab, tool
from lab.report import step
from lab.spec import Options

ALL = {re.search(r"^obj-m\s*\+=\s*(\w+)", kbuild.read_text(), re.M)[1]
       for kbuild in build.product_kbuilds()}
SDP = {"ib_al", "ib_fmr_pool", "ib_sa", "ib_sdp"}


@pytest.fixture
def choose(tmp_path):
    def run(text):
        file = tmp_path / "a b=c\\n.conf"
        if text is not None:
            file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return subprocess.run([CHECKOUT / "install/choose-modules", file], capture_output=True,
                              text=True, cwd=tmp_path)
    return run


def test_without_a_file_all_are_chosen(choose):
    assert sorted(choose(None).stdout.split()) == sorted(ALL)


@pytest.mark.parametrize("text", [
    "ib_sdp\nrdmap\n", "ib_sdp rdmap", "\ufeffib_sdp\r\n\r\nrdmap\r\n", "ib_sdp\rrdmap\r",
    "\tIB_SDP,\tRdmap \n\n", "# not ib_srp\nrdmap # für iWARP\nib-sdp\nib_sdp\n"])
def test_spellings_give_the_same_choice(choose, text):
    assert sorted(choose(text).stdout.split()) == sorted(SDP | {"rdmap"})


@pytest.mark.parametrize("text, cause", [
    ("ib_sdp\r\n\r\nib_spd\r\n", 'line 3: there is no module "ib_spd"'),
    ("$(touch${IFS}ran)", 'there is no module "$(touch${IFS}ran)"'),
    ("ib_*", 'there is no module "ib_*"'), ("%s%n", 'there is no module "%s%n"'),
    ("", "names no module"), ("# ib_sdp\n", "names no module"),
    ("ib_sdp\n".encode("utf-16"), "UTF-16")])
def test_a_bad_file_is_refused_with_its_cause(choose, tmp_path, text, cause):
    done = choose(text)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr and "a b=c\\n.conf" in done.stderr
    assert not (tmp_path / "ran").exists()


def test_a_module_brings_all_that_it_links_to(choose):
    kernel = kernels.get(kernels.DEFAULT)
    folder = build.quick_install(kernel).with_name("upper") / "usr/lib/modules" / kernel.release
    for name in ALL:
        needs = set(re.findall(r"updates/dkms/(\w+)", next(
            line for line in (folder / "modules.dep").read_text().splitlines()
            if line.startswith(f"updates/dkms/{name}.ko"))))
        assert needs - {"ib_cm"} <= set(choose(name).stdout.split()), name


def test_files_that_the_administrator_wrote_are_kept():
    said = tool(["sh", "-ec", """
        echo 'options ib_mlx4 enable=0' >/etc/modprobe.d/linof.conf
        install/post-install none /tmp/record ib_mlx4
        test -s /etc/udev/rules.d/76-linof.rules
        install/post-remove none /tmp/record
        test ! -e /etc/udev/rules.d/76-linof.rules
        cat /etc/modprobe.d/linof.conf"""])
    assert "keeping your /etc/modprobe.d/linof.conf" in said
    assert said.endswith("\noptions ib_mlx4 enable=0\n")


def chosen(name):
    return debs.install(f"only-{name}", [kernels.get(kernels.DEFAULT).layer], name)


def after_choosing_ib_cm(script):
    kernel = kernels.get(kernels.DEFAULT)
    return step("changing the choice", root.inside(
        layers.as_administrator(f"""
            release={kernel.release}
            show() {{ echo "has:" $(find /lib/modules/$release/ -path '*/updates/*.ko*' \
                -printf '%f\n' | cut -d. -f1 | sort); }}
            {script}"""), [chosen("ib_cm").upper, kernel.layer]))


@pytest.mark.slow
def test_a_new_choice_waits_for_dpkg_reconfigure_and_loses_no_module_of_linux():
    said = after_choosing_ib_cm("""
        echo ib_sa >/etc/linof/modules.conf
        dkms build --force linof/0.1 -k $release
        dkms install --force linof/0.1 -k $release
        show
        dpkg-reconfigure linof-dkms
        show
        [ "$(modinfo -k $release -F intree ib_cm)" = Y ]""")
    assert re.findall("^has: (.*)", said, re.M) == ["ib_al ib_cm", "ib_al ib_sa"]


@pytest.mark.slow
def test_a_bad_file_stops_the_package_but_no_removal_and_no_kernel_upgrade():
    said = after_choosing_ib_cm("""
        echo ib_spd >/etc/linof/modules.conf
        dkms remove linof/0.1 --all
        [ "$(modinfo -k $release -F intree ib_cm)" = Y ]
        dkms add linof/0.1
        /etc/kernel/postinst.d/dkms $release
        show
        echo reconfiguring
        if dpkg-reconfigure linof-dkms; then exit 1; fi""")
    for part in said.split("reconfiguring"):
        assert 'modules.conf, line 1: there is no module "ib_spd"' in part
    assert "was skipped for module(s) linof" in said and "\nhas:\n" in said


@pytest.mark.slow
def test_a_kernel_whose_build_fails_can_go_without():
    said = after_choosing_ib_cm("""
        dkms unbuild linof/0.1 -k $release
        echo 'MAKE[0]=false' >/etc/dkms/linof.conf
        if /etc/kernel/postinst.d/dkms $release; then exit 1; fi
        echo AUTOINSTALL=no >/etc/dkms/linof-0.1-$release.conf
        /etc/kernel/postinst.d/dkms $release
        show""")
    assert said.endswith("\nhas:\n")


# By node: its card, its choice, and which of our modules it then has.
CHOICES = {
    "cm": ("connectx", "ib_cm", {"ib_al", "ib_cm"}),
    "mlx4": ("connectx", "ib_mlx4", {"ib_al", "ib_mlx_common", "ib_mlx4"}),
    "mthca": ("infinihost3-lx", "ib_mthca", {"ib_al", "ib_mlx_common", "ib_mthca"}),
    "ipoib": ("connectx", "ib_ipoib", {"ib_al", "ib_sa", "ib_ipoib"}),
    "srp": ("connectx", "ib_srp",
            {"ib_al", "ib_sa", "ib_fmr_pool", "ib_srp", "ib_mlx_common", "ib_mthca"}),
    "rdmap": ("connectx", "rdmap", {"ib_al", "rdmap"}),
    "sdp": ("infinihost3-lx", "ib_sdp", SDP),
    "peer": ("connectx", "ib_sdp", SDP),
}


@pytest.mark.slow
def test_each_module_alone_among_those_of_linux(no_lab):
    machines = {node: layers.Machine((chosen(name),)) for node, (_, name, _) in CHOICES.items()}
    nodes = [f"{node}={card}:linof" for node, (card, _, _) in CHOICES.items()]
    with Lab.up(nodes, Options(machines=machines)) as lab:
        peer = lab["peer"]
        lun = lab.serve_lun("peer", "8M")
        for node in lab.nodes:
            _, name, expected = CHOICES[node.name]
            node.run(f"modprobe -a {name} ib_srp $(ls /lib/modules/*/updates/dkms | cut -d. -f1)")
            assert set(re.findall(r"^(\w+) .*\(OE?\)$", node.out("cat /proc/modules"),
                                  re.M)) == expected
            assert ("ib_mlx4" in node.out("lspci -k | grep 'in use'")) == (name == "ib_mlx4")
            assert bool(node.out("find /etc/modprobe.d -name 'linof*'")) == (name == "ib_mlx4")
            node.until(f"ping -c1 -W1 {peer.ip}")
            node.run(f"echo {lun} >/sys/class/infiniband_srp/srp-{node.spec.device}-1/add_target")
            node.until("test -b /dev/sda")
            node.run("""set -e; head -c 1M /dev/urandom >/tmp/data
                dd if=/tmp/data of=/dev/sda bs=256k oflag=direct
                dd if=/dev/sda bs=256k count=4 iflag=direct | cmp - /tmp/data""")

        for server, client in (peer, lab["sdp"]), (lab["sdp"], peer):
            with server.start("exec /usr/bin/sdpconnect server"):
                client.until(f"/usr/bin/sdpconnect pingpong -n 1 {server.ip}")
                said = client.out(f"/usr/bin/sdpconnect client -s 1M -n 2 {server.ip}")
                assert re.search("^SDP: .*, verified$", said, re.M)

        node = lab["rdmap"]
        node.run("rdma link add iwarp0 type rdmap netdev eth0")
        with node.start(f"exec rping -s -P -a {node.eth_ip}"):
            node.until(f"rping -c -V -v -C 3 -a {node.eth_ip} | grep rdma-ping-2")
        assert lab.new_problems() == []
