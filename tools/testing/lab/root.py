# SPDX-License-Identifier: GPL-2.0
"""The Debian 13 tree in which the lab's tools run, and from which guests boot."""
import functools
import os
import platform
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .cache import CACHE, CHECKOUT, LAB, cached, digest
from .report import LabError, step

SUITE = "trixie"
PACKAGES = LAB / "packages.list"

# The checkout, as tools and guests see it.
SRC = Path("/src")

# Whatever ends this command ends all that it started, and takes its mounts along.
CONTAINED = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]

PROXIES = ["http_proxy", "https_proxy", "no_proxy"]

# Backports come from whichever mirror mmdebstrap chose for the suite.
ADD_BACKPORTS = (f'sed -n "/ {SUITE} /{{s/ {SUITE} / {SUITE}-backports /p;q}}" '
                 '"$1/etc/apt/sources.list" >"$1/etc/apt/sources.list.d/backports.list"')

NOT_IN_GUESTS = ("usr/src/linux-source.*|usr/lib/llvm.*|usr/share/qemu|usr/bin/qemu.*|"
                 "usr/lib/x86_64-linux-gnu/lib(LLVM|clang|wireshark).*")


def check_privilege() -> None:
    if os.geteuid():
        raise LabError("the lab needs root, for mounts in namespaces of its own; use sudo")


def check_host() -> None:
    check_privilege()
    if platform.machine() != "x86_64":
        raise LabError(f"the lab needs an x86-64 machine, and this is {platform.machine()}")
    for program, package in ("unshare", "util-linux"), ("mmdebstrap", "mmdebstrap"):
        if not shutil.which(program):
            raise LabError(f"the lab needs {program}; run: apt-get install {package}")
    trial = subprocess.run([*CONTAINED, "--net", "true"], capture_output=True, text=True)
    if trial.returncode:
        raise LabError(f"the lab cannot make namespaces here ({trial.stderr.strip()}); "
                       "a container must be privileged")


def bootstrap(doing: str, suite: str, packages: Sequence[str], tree: Path, variant: str) -> None:
    step(doing, [*CONTAINED, "mmdebstrap", f"--variant={variant}", "--dpkgopt=force-unsafe-io",
                 "--dpkgopt=path-exclude=/usr/share/locale/*", f"--setup-hook={ADD_BACKPORTS}",
                 "--include=" + ",".join(packages), suite, str(tree)])


def _package_names() -> list[str]:
    lines = PACKAGES.read_text().splitlines()
    return [name for line in lines for name in line.partition("#")[0].split()]


@functools.cache
def tree() -> Path:
    def build(folder: Path) -> None:
        bootstrap("installing Debian 13 for the tools and the guests", SUITE, _package_names(),
                  folder / "tree", "apt")

    check_host()
    return cached(f"root-{digest(*_package_names())}", build, needs_gib=3) / "tree"


def image() -> Path:
    """The root as a disk for guests."""
    def build(folder: Path) -> None:
        step("packing the guests' root",
             inside(["mkfs.erofs", f"--exclude-regex=^({NOT_IN_GUESTS})$", folder / "image",
                     tree()]))

    return cached(f"image-{digest(str(tree()), NOT_IN_GUESTS)}", build, needs_gib=2) / "image"


def inside(argv: Sequence[str | Path], layers: Sequence[Path] = (), changes: Path | None = None,
           cwd: Path = SRC, online: bool = False) -> list[str]:
    """The command that runs argv in the root, with no network unless it is `online`.

    `layers` lie over the root. What the command writes to the root is dropped, or is kept in
    changes/upper.
    """
    lower = ":".join(map(str, [*layers, tree()]))
    proxies = [f"{name}={os.environ[name]}" for name in PROXIES if online and name in os.environ]
    words = [LAB / "enter.sh", CACHE, CHECKOUT, lower, changes or "", cwd, *proxies, *argv]
    return [*CONTAINED, *([] if online else ["--net"]), "sh", *map(str, words)]


def host_path(path: Path | str) -> Path:
    """A path of the host, as tools in the root reach it."""
    return Path("/host") / Path(path).resolve().relative_to("/")
