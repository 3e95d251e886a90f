# SPDX-License-Identifier: GPL-2.0
"""What `make deb` builds, and the main job after an install that cannot see the checkout."""
import re
import subprocess

import pytest

import demo
from lab import debs, kernels, layers, packages, root
from lab.cache import CHECKOUT, TREE, emptied, files_below
from lab.lab import Lab, tool
from lab.report import step
from lab.spec import Options

pytestmark = pytest.mark.slow


def contents(name, folder):
    deb, = debs.folder().glob(f"{name}_*.deb")
    listing = tool(["sh", "-c", 'dpkg-deb --fsys-tarfile "$0" | tar -t', deb]).splitlines()
    return {line.removeprefix(f"./{folder}/") for line in listing
            if line.startswith(f"./{folder}/") and not line.endswith("/")}


def tracked(*names):
    return set(subprocess.check_output(
        ["git", "-c", f"safe.directory={CHECKOUT}", "ls-files", "--", *names], cwd=CHECKOUT,
        text=True).splitlines())


def test_lintian_finds_nothing():
    changes, = debs.folder().glob("*.changes")
    assert step("running lintian", root.inside(
        ["lintian", "--allow-root", str(changes)],
        packages.layers(debs.BUILDERS))) == ""


def test_the_packages_hold_the_source_and_the_sdk():
    version = re.search(r"^PACKAGE_VERSION=(.*)", (CHECKOUT / "dkms.conf").read_text(), re.M)[1]
    assert [file.name.split("_")[1] for file in debs.files()] == [version] * 3
    assert contents("linof-dkms", f"usr/src/linof-{version}") == tracked(
        "Kbuild", "dkms.conf", "drivers", "include", "install", "net")
    assert contents("linof-dev", "usr/src/linof") == tracked(
        "include", "samples", ":!include/linof/mlx*")
    assert contents("linof-dev", "usr/include") == {"linof/sdp.h"}


@pytest.mark.lab(" ".join(demo.NODES), bare=True, deb=True)
def test_main_job_from_the_packages(lab):
    a = lab["a"]
    demo.main_job(lab)
    assert {"ib_mlx4", "ib_ipoib", "ib_srp"} <= set(a.out("grep '(O' /proc/modules").split())
    assert "driver_origin=LinOF" in a.out("/usr/bin/vstat")
    assert "/linof/libsdp.so" in a.out("LD_PRELOAD=libsdp.so cat /proc/self/maps")


def test_main_job_from_a_clone(no_lab):
    """This tests what is committed."""
    kernel = kernels.get(kernels.DEFAULT)
    with emptied(TREE / "clone") as clone:
        step("cloning", ["git", "clone", "--depth=1", CHECKOUT.as_uri(), str(clone),
                         "--upload-pack=git -c 'safe.directory=*' upload-pack"])
    layer = layers.administer(
        "cloned", "running dkms install in a clone",
        f"cd {clone} && dkms install . -k {kernel.release}", [kernel.layer],
        files_below(*(path for path in sorted(clone.iterdir()) if path.name != ".git")))
    with Lab.up(demo.NODES, Options(bare=True, machines={"a": layers.Machine((layer,))})) as lab:
        demo.main_job(lab)
        loaded = lab["a"].out("grep '(O' /proc/modules").split()
        assert {"ib_mlx4", "ib_ipoib", "ib_srp"} <= set(loaded)
        assert lab.new_problems() == []
