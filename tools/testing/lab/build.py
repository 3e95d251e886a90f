# SPDX-License-Identifier: GPL-2.0
"""Builds the work tree: the emulator, the programs and the modules."""
import functools
import os
from collections.abc import Sequence
from pathlib import Path

from . import gcov, layers, root
from .cache import CHECKOUT, TREE, files_below, lock
from .kernels import SCRIPTS, Kernel
from .report import step

MAKE = ["make", "-s", f"-j{os.cpu_count()}"]

MODULE_SOURCES = ["Kbuild", "drivers", "include", "net", "tools/testing/modules"]
BUILD_PRODUCTS = ["*.o", "*.ko", "*.mod", "*.mod.c", "*.gcno", ".*.cmd", "modules.order",
                  "Module.symvers"]

# One name for the modules' folder lets all checkouts share the compiler's cache.
# It is a mount because newer kernels resolve a link. cached-make has the same name and flags.
AT_BUILD = ["sh", "-c", 'mount -m --bind "$0" /build && exec "$@"']

PROGRAMS = TREE / "programs"


def _make_folder(doing: str, source: str, out: Path, *words: str) -> None:
    with lock(TREE / "build.lock"):
        out.mkdir(exist_ok=True)
        step(doing, root.inside([*MAKE, "-C", source, f"O={out}", *words]),
             quiet=any(out.iterdir()))


@functools.cache
def emulator() -> Path:
    _make_folder("building the emulator", "tools/testing/emulator", TREE / "emulator")
    return TREE / "emulator/ibemu"


@functools.cache
def plugin() -> Path:
    _make_folder("building QEMU's plugin", "tools/testing/plugin", TREE / "plugin")
    return TREE / "plugin/tally.so"


@functools.cache
def programs() -> Path:
    _make_folder("building the test programs", "tools/testing/programs", PROGRAMS)
    _make_folder("building the users' programs", "tools", PROGRAMS, "WERROR=-Werror")
    return PROGRAMS


def product_kbuilds() -> list[Path]:
    """The Kbuild file of each module that is installed."""
    return sorted([*CHECKOUT.glob("drivers/infiniband/*/*/Kbuild"), *CHECKOUT.glob("net/*/Kbuild")])


def module_folder(kernel: Kernel) -> Path:
    kind = "gcov" if gcov.applies_to(kernel.name) else "modules"
    return TREE / f"{kind}-{kernel.layer.parent.name}"


def modules(kernel: Kernel, make_words: Sequence[str] = (), folder: Path | None = None) -> str:
    """Brings the modules up to date, in a copy of their source. Returns what make printed."""
    out = folder or module_folder(kernel)
    if gcov.applies_to(kernel.name):
        make_words = [*make_words, *gcov.MAKE_WORDS]
    sources = [name for name in MODULE_SOURCES if (CHECKOUT / name).exists()]
    with lock(out.parent / f"{out.name}.lock"):
        step("copying the modules' source",
             root.inside(["rsync", "-rlcR", "--delete", *sources, out,
                          *(f"--exclude={pattern}" for pattern in BUILD_PRODUCTS)]), quiet=True)
        return step(f"building LinOF for {kernel.release}",
                    root.inside([*AT_BUILD, out,
                                 *MAKE, "-k", "-C", kernel.headers, "M=/build", "W=1",
                                 "KCFLAGS=-Werror -g0", "CONFIG_DEBUG_INFO_BTF_MODULES=",
                                 "LINOF_TEST_MODULES=y", *make_words, "modules"], [kernel.layer]))


@functools.cache
def quick_install(kernel: Kernel) -> Path:
    """The incremental build, laid out as dkms would."""
    modules(kernel)
    out = module_folder(kernel)
    built = [(out / line.removeprefix("/build/")).with_suffix(".ko")
             for line in (out / "modules.order").read_text().splitlines()]
    return layers.make(f"quick-{kernel.name}", "installing LinOF",
                       ["sh", SCRIPTS / "quick-install.sh", kernel.release, *built],
                       [kernel.layer], [*built, *files_below(CHECKOUT / "install")]).image


@functools.cache
def dkms_install(kernel: Kernel) -> Path:
    """What the real dkms makes of the checkout. Its output is in `log`, beside the disk."""
    inputs = files_below(*(CHECKOUT / name for name in [*MODULE_SOURCES, "dkms.conf", "install"]))
    return layers.make(f"dkms-{kernel.name}", f"running dkms install for {kernel.release}",
                       ["dkms", "install", root.SRC, "-k", kernel.release], [kernel.layer],
                       inputs).image
