# SPDX-License-Identifier: GPL-2.0
"""Kernels other than 6.12, other architectures, and kernels that LinOF refuses."""
import re
import subprocess

import pytest

import lint
import rdmap_rig
import sdp_rig
import verbs_rig
from lab import build, kernels, root
from lab.cache import CHECKOUT
from lab.report import step
from srp_rig import ADD_TARGET, Host, log_out

# Each kernel meets each family of cards. Node b runs Linux's own stack on 6.12.
_LAB = "a={}:linof:6.1 c={}:linof:latest b=connectx:intree"
_NO_PAUSE = "ib_mlx_common.settle_ms=0"
LABS = {card: pytest.mark.lab(_LAB.format(card, card), append=_NO_PAUSE)
        for card in ("connectx", "infinihost")}
ON_EACH = pytest.mark.parametrize("name, other", [
    pytest.param(*names, marks=[mark, pytest.mark.slow], id=f"{kernel}-{card}")
    for card, mark in LABS.items() for kernel, names in (("6.1", "ac"), ("latest", "ca"))])

ELF_MACHINES = {"arm64": 183, "i386": 3}

# Both run in a root whose changes are dropped. They damage the headers, then try to install.
REFUSED_KERNELS = {
    "it lacks timer_shutdown_sync().":
        "sed -i s/timer_shutdown_sync/timer_gone/ source/include/linux/timer.h",
    "it lacks CONFIG_PAGE_POOL, CONFIG_SCSI_SRP_ATTRS.":
        "sed -i '/CONFIG_PAGE_POOL /d; /CONFIG_SCSI_SRP_ATTRS/d' "
        "build/include/generated/autoconf.h",
    "its headers do not compile": "rm source/include/rdma/ib_cm.h",
}
TRY_TO_INSTALL = """
    files() { find /etc /usr/lib/modules /usr/lib/modprobe.d /usr/lib/udev -type f -ls; }
    files >/tmp/before
    dkms install /src -k $0 && echo INSTALLED
    cat /var/lib/dkms/linof/*/build/make.log
    files | diff /tmp/before - && echo UNCHANGED"""


def test_only_include_compat_asks_about_the_kernel():
    asking = re.compile(r"LINUX_VERSION_CODE|KERNEL_VERSION|KERNEL_HAS_")
    files = lint.checkout_files(["Kbuild", "drivers", "include", "net", "tools/testing/modules"])
    found = {file.parts[:2] for file in files if asking.search((CHECKOUT / file).read_text())}
    assert found == {("include", "compat")}


def test_each_probed_feature_is_used_and_each_used_one_is_probed():
    compat = CHECKOUT / "include/compat"
    used = {name for header in compat.rglob("*.h")
            for name in re.findall(r"KERNEL_HAS_(\w+)", header.read_text())}
    assert used == set(re.findall(r"^has (\w+)", (compat / "features").read_text(), re.M))


@pytest.mark.parametrize("reason", REFUSED_KERNELS, ids=["function", "options", "header"])
@pytest.mark.slow
def test_an_unsupported_kernel_is_refused_by_name_and_left_alone(reason):
    kernel = kernels.get(kernels.DEFAULT)
    script = f"(cd /usr/lib/modules/$0 && {REFUSED_KERNELS[reason]}) || exit\n{TRY_TO_INSTALL}"
    output = subprocess.run(root.inside(["sh", "-c", script, kernel.release], [kernel.layer]),
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
    assert f"LinOF does not support Linux {kernel.release}: {reason}" in output
    assert "CC [M]" not in output and "INSTALLED" not in output
    assert output.endswith("UNCHANGED\n")


@pytest.mark.parametrize("name", ["6.1", "latest"])
@pytest.mark.slow
def test_builds_without_a_word(name):
    assert build.modules(kernels.get(name)) == ""


@pytest.mark.parametrize("name", ["6.1", "latest"])
@pytest.mark.slow
def test_the_sdks_example_builds(name):
    kernel = kernels.get(name)
    build.modules(kernel)
    script = f"""cp -r samples/hello /tmp && make -s -C {kernel.headers} M=/tmp/hello \
        KCFLAGS=-Werror CONFIG_DEBUG_INFO_BTF_MODULES= LINOF=/src LINOF_SYMVERS="$0/Module.symvers"
        modinfo -F vermagic /tmp/hello/linof_hello.ko"""
    said = step("building the SDK's example",
                root.inside(["sh", "-ec", script, build.module_folder(kernel)], [kernel.layer]))
    assert said.split()[0] == kernel.release


@pytest.mark.parametrize("name", kernels.FOREIGN)
@pytest.mark.slow
def test_builds_for_another_architecture(name):
    kernel = kernels.foreign(name)
    assert build.modules(kernel) == ""
    for kbuild in build.product_kbuilds():
        [module] = (build.module_folder(kernel) / kbuild.parent.relative_to(CHECKOUT)).glob("*.ko")
        assert int.from_bytes(module.read_bytes()[18:20], "little") == ELF_MACHINES[name]


@ON_EACH
def test_ping(lab, name, other):
    node, peer = lab[name], lab[other]
    assert node.out("uname -r") == kernels.get(node.spec.kernel).release
    ours = re.findall(r"^(\w+) .*\(OE?\)$", node.out("cat /proc/modules"), re.M)
    assert {"ib_mlx_common", "ib_cm", "ib_ipoib"} <= set(ours)
    node.until(f"ping -c1 -W1 {lab['b'].ip}")
    assert " 0% packet loss" in node.out(f"ping -c3 -i0.2 -s 20000 {lab['b'].ip}")

    verbs_rig.on_each(lab, [name, other], "ip link set ib0 type ipoib mode connected && "
                                          "ip link set ib0 mtu 65520")
    node.until(f"ping -c1 -W1 -M do -s 60000 {peer.ip}")
    verbs_rig.on_each(lab, [name, other], "ip link set ib0 type ipoib mode datagram")


@ON_EACH
def test_a_child_interface_is_made_or_refused_with_a_reason(lab, name, other):
    node = lab[name]
    assert "pkey 0x8001" in node.out("""set -e
        ip link add link ib0 name child type ipoib pkey 0x8001
        ip -d link show child | tr -s ' '; ip link del child""")
    refusal = node.run("ip link add link lo name child type ipoib", check=False)
    assert "must name a port's own IPoIB interface" in refusal.stderr


@ON_EACH
def test_a_lun_is_written_and_read(lab, lun, name, other):
    node = lab[name]
    node.run(f"modprobe -a sd_mod ib_srp && echo {lun} >{ADD_TARGET}")
    assert node.out("cat /sys/module/ib_srp/taint").startswith("O")
    disk = Host(node).disk()
    written = node.out(f"""set -e; head -c 4M /dev/urandom >/tmp/data
        dd if=/tmp/data of={disk} bs=1M oflag=direct conv=fsync; sha256sum </tmp/data""")
    assert lab["b"].out("head -c 4M /run/luns/0 | sha256sum") == written
    assert node.out(f"dd if={disk} bs=1M count=4 iflag=direct | sha256sum") == written
    log_out(node)


@ON_EACH
def test_sdp_with_the_other_kernel(lab, name, other):
    node, server = lab[name], lab[other]
    verbs_rig.on_each(lab, [name, other], "modprobe ib_sdp")
    with sdp_rig.serve(server, "serve") as job:
        sdp_rig.play(node, "sdp_pairs", f"converse {server.ip}")
        job.wait()
    sdp_rig.play(node, "sdp_pairs", "zero_copy")
    sdp_rig.until_all_is_released(node)
    node.until("rmmod ib_sdp")


@ON_EACH
def test_rdmap_with_siw_in_both_roles(lab, name, other):
    node, b = lab[name], lab["b"]
    for end, kind in (node, "rdmap"), (b, "siw"):
        end.run(f"modprobe {kind} && rdma link add iw0 type {kind} netdev eth0")
    rdmap_rig.rping(node, b)
    rdmap_rig.configure(node, crc=1)
    rdmap_rig.rping(b, node)
    node.run("rmmod rdmap")
    b.run("rmmod siw")


@ON_EACH
def test_user_verbs_and_the_kernels_rdma_cm_on_our_ib_cm(lab, name, other):
    verbs_rig.rping(lab, name, "b")
    verbs_rig.rping(lab, "b", name)
    lab[name].run("verbs_features resize_cq")
    verbs_rig.probe(lab[name], "resize")


@ON_EACH
def test_everything_unloads_and_comes_back(lab, name, other):
    node = lab[name]
    node.run("unload-linof")
    assert "(O" not in node.out("cat /proc/modules")
    lab.load_drivers()
    lab.wait_active()
    node.run(f"start-ib0 {node.ip}")
    node.until(f"ping -c1 -W1 {lab['b'].ip}")
