# SPDX-License-Identifier: GPL-2.0
"""The SDK: its headers' kernel-doc, and the example, built as docs/sdk.md says on the packages."""
import ipaddress
import re
import secrets
import subprocess
import textwrap

import pytest

from lab import debs, kernels, layers, root
from lab.cache import CHECKOUT

HEADERS = [path.relative_to(CHECKOUT) for path in sorted(CHECKOUT.glob("include/linof/*.h"))
           if not path.name.startswith("mlx")]

# ib_fmr_pool registers by work request on a, and by FMR on b.
PACKAGED = pytest.mark.lab("a=connectx:linof b=infinihost3-ex:linof", deb=True)


def kernel_doc(*words):
    kernel = kernels.get(kernels.DEFAULT)
    argv = root.inside([kernel.headers / "scripts/kernel-doc", *words], [kernel.layer])
    return subprocess.run(argv, capture_output=True, text=True)


def declared(header):
    """The names of a header's functions, macros with arguments and types."""
    code = re.sub(r"/\*.*?\*/", "", (CHECKOUT / header).read_text(), flags=re.S)
    return {name for pattern in (r"^(?:struct|union|enum) (\w+) \{", r"^#define (\w+)\(",
                                 r"^typedef .*\(\*(\w+)\)\(", r"^(?:\w[\w *]*[ *])?(\w+)\(")
            for name in re.findall(pattern, code, re.M)}


def test_kernel_doc_is_clean_and_covers_every_declaration():
    done = kernel_doc("-rst", "-sphinx-version", "3.1", "-Wall", "-Werror", *HEADERS)
    assert (done.returncode, done.stderr) == (0, "")
    documented = set(re.findall(r"^\.\. c:\w+:: .*?(\w+)(?: \(.*)?$", done.stdout, re.M))
    assert documented == {name for header in HEADERS for name in declared(header)}
    assert {"linof_sa_get_path", "linof_fmr_pool_create", "linof_pnp_ops"} <= documented


def build_example():
    """In a root with the packages and no checkout. Returns the layer that the build left."""
    kernel = kernels.get(kernels.DEFAULT)
    section = (CHECKOUT / "docs/sdk.md").read_text().partition("### Building\n")[2]
    commands = textwrap.dedent(re.search(r"(^    .*\n)+", section, re.M)[0])
    script = "cd /root; export KBUILD_EXTRA_WARN=1 KCFLAGS=-Werror\n" + commands
    return layers.administer("sdk-example", "building the SDK's example",
                             script.replace("$(uname -r)", kernel.release),
                             [debs.installed(kernel).upper, kernel.layer])


@pytest.mark.slow
def test_each_installed_header_compiles_by_itself():
    kernel = kernels.get(kernels.DEFAULT)
    layer = layers.administer("sdk-headers", "compiling the SDK's headers", f"""
        cp -r /usr/src/linof/samples/hello /root/each; cd /root/each
        sed -i /^obj-m/d Kbuild
        for name in $(basename -s .h /usr/src/linof/include/linof/*); do
            echo "#include <linof/$name.h>" >"$name.c"
            set -- "$@" "$name.o"
        done
        make -C {kernel.headers} M=$PWD KCFLAGS=-Werror "$@" """,
                              [debs.installed(kernel).upper, kernel.layer])
    assert {path.stem for path in layer.upper.glob("root/each/*.o")} == {h.stem for h in HEADERS}


@pytest.fixture
def nodes(lab):
    """Each has the example, not loaded. Unloading it must leave no verbs object behind."""
    module = (build_example().upper / "root/hello/linof_hello.ko").read_bytes()
    for node in lab.nodes:
        node.run("modprobe -a ib_sa ib_cm ib_fmr_pool && cat >/run/linof_hello.ko", module)
    yield lab
    for node in lab.nodes:
        node.run("[ ! -d /sys/module/linof_hello ] || rmmod linof_hello")
        assert "linof_hello" not in node.out("for x in pd cq qp; do rdma resource show $x; done")


def gid(node):
    return ipaddress.ip_address(node.out("cat /sys/class/infiniband/*/ports/1/gids/0"))


def load(node, parameters=""):
    """Returns a function that waits until the example has logged so many lines, and gives them."""
    log = node.mark_log()
    before = int(node.out("dmesg | grep -c ': hello: ' || true"))
    node.run(f"insmod /run/linof_hello.ko {parameters}")

    def lines(count):
        node.until(f"[ $(dmesg | grep -c ': hello: ') -ge {before + count} ]")
        return re.findall(r": hello: (.*)", log())

    return lines


@pytest.mark.slow
@PACKAGED
@pytest.mark.parametrize("server, client", ["ab", "ba"])
def test_example_moves_its_text(nodes, server, client):
    server, client, text = nodes[server], nodes[client], secrets.token_hex(256)
    heard = load(server)
    said = load(client, f"peer={gid(server)} text={text}")
    assert said(1) == [f"greeted {gid(server)}"]
    assert heard(1) == [f'{gid(client)} says "{text}"']
    assert {"ib_al", "ib_sa", "ib_cm", "ib_fmr_pool"} <= set(
        client.out("modinfo -F depends /run/linof_hello.ko").split(","))


@pytest.mark.slow
@PACKAGED
def test_example_greets_again_when_its_port_returns(nodes):
    a, b = nodes["a"], nodes["b"]
    heard = load(b)
    said = load(a, f"peer={gid(b)}")
    said(1)
    nodes.fabric.link("a:1", "down")
    a.until("grep -q DOWN /sys/class/infiniband/*/ports/1/state")
    nodes.fabric.link("a:1", "up")
    nodes.wait_active()
    assert said(2) == [f"greeted {gid(b)}"] * 2
    assert heard(2) == [f'{gid(a)} says "Hello"'] * 2


@pytest.mark.slow
@PACKAGED
def test_example_says_why_it_failed(nodes):
    a, b = nodes["a"], nodes["b"]
    for parameter in "peer=nonsense", "text=" + "x" * 513:
        refusal = a.run(f"insmod /run/linof_hello.ko {parameter}", check=False)
        assert "Invalid parameters" in refusal.stderr
    assert load(b, f"peer={gid(a)}")(1) == [f"cannot greet {gid(a)}: -ECONNREFUSED"]
    assert load(a, "peer=fe80::dead")(1)[0].startswith("no path to fe80::dead: ")
