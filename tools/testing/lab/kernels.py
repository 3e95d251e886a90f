# SPDX-License-Identifier: GPL-2.0
"""The kernels that guests boot. Each is a layer over the root: image, modules and headers."""
import functools
import shutil
from dataclasses import dataclass
from pathlib import Path

from . import root
from .cache import LAB, cached, digest
from .report import step

SCRIPTS = root.SRC / "tools/testing/lab"

# The suite that carries each of Debian's kernels, and what selects its packages.
DEBIAN = {
    "6.12": (root.SUITE, ""),
    "6.1": ("bookworm", ""),
    "latest": (root.SUITE, f"/{root.SUITE}-backports"),
}
NAMES = [*DEBIAN, "debug"]
DEFAULT = "6.12"

# Kernels to compile for, which no guest boots: suite, architecture, flavour and cross compiler.
# Debian 12 is the last with a kernel for 32-bit x86.
FOREIGN = {
    "arm64": (root.SUITE, "arm64", "arm64", "gcc-aarch64-linux-gnu"),
    "i386": ("bookworm", "i386", "686-pae"),
}

KERNEL_FILES = ["boot/*", "usr/lib/modules", "usr/src/linux-headers-*", "usr/lib/linux-kbuild-*"]

# Modules for hardware that no guest has; they would only slow depmod down.
UNUSED_MODULES = """
    sound arch/x86/kvm net/bluetooth net/mac80211 net/wireless fs/bcachefs fs/btrfs fs/ocfs2 fs/smb
    drivers/accel drivers/ata drivers/bluetooth drivers/comedi drivers/gpu drivers/hid
    drivers/hwmon drivers/iio drivers/input drivers/isdn drivers/media drivers/mmc drivers/mtd
    drivers/net/can drivers/net/usb drivers/net/wireless drivers/net/ethernet/[!m]*
    drivers/platform drivers/scsi/[!d]*/ drivers/staging drivers/usb drivers/video drivers/watchdog
"""


@dataclass(frozen=True)
class Kernel:
    name: str
    layer: Path
    release: str
    boot_files: Path

    @property
    def headers(self) -> Path:
        """The folder to build modules against, in a root that has the layer."""
        return Path("/usr/lib/modules") / self.release / "build"


def _release(layer: Path) -> str:
    return next((layer / "usr/lib/modules").iterdir()).name


def _unpack_debian(name: str, folder: Path) -> None:
    suite, selector = DEBIAN[name]
    tree, layer = folder / "tree", folder / "layer"
    root.bootstrap(f"fetching Debian's kernel ({name})", suite,
                   [f"linux-{part}-amd64{selector}" for part in ("image", "headers")], tree,
                   "extract")
    if name == "6.1":  # packaged before /lib moved into /usr
        (tree / "lib/modules").rename(tree / "usr/lib/modules")
    for pattern in KERNEL_FILES:
        for path in list(tree.glob(pattern)):
            target = layer / path.relative_to(tree)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)
    shutil.rmtree(tree)
    modules = layer / "usr/lib/modules" / _release(layer) / "kernel"
    for pattern in UNUSED_MODULES.split():
        for path in list(modules.glob(pattern)):
            if path.is_dir():
                shutil.rmtree(path)
    step("indexing its modules", root.inside(["depmod", "-b", layer / "usr", _release(layer)]))


def _build_debug(folder: Path) -> None:
    step("building the debug kernel, which takes about 25 processor minutes",
         root.inside(["sh", SCRIPTS / "debug-kernel.sh", folder]))


def _pack(layer: Path, folder: Path) -> None:
    step("packing the kernel for guests",
         root.inside(["sh", SCRIPTS / "pack-kernel.sh", layer, _release(layer), folder], [layer]))


@functools.cache
def get(name: str) -> Kernel:
    root.tree()
    if name == "debug":
        key = digest(LAB / "debug.config", LAB / "debug-kernel.sh")
        folder = cached(f"kernel-debug-{key}", _build_debug, needs_gib=4)
    else:
        folder = cached(f"kernel-{name}-{digest(UNUSED_MODULES)}",
                        functools.partial(_unpack_debian, name), needs_gib=2)
    layer = folder / "layer"
    key = digest(folder.name, LAB / "pack-kernel.sh", LAB / "guest/init")
    packed = cached(f"boot-{name}-{key}", functools.partial(_pack, layer), needs_gib=1)
    return Kernel(name, layer, _release(layer), packed)


@functools.cache
def foreign(name: str) -> Kernel:
    """A layer with headers and a compiler. It has nothing to boot."""
    def fetch(folder: Path) -> None:
        step(f"fetching Debian's kernel headers for {name}", root.inside(
            ["sh", SCRIPTS / "fetch-headers.sh", root.host_path("/etc/resolv.conf"),
             *FOREIGN[name]], changes=folder, online=True))

    key = digest(str(root.tree()), LAB / "fetch-headers.sh", *FOREIGN[name])
    folder = cached(f"headers-{name}-{key}", fetch, needs_gib=1)
    return Kernel(name, folder / "upper", _release(folder / "upper"), folder)


def siw(kernel: Kernel) -> Path:
    """A disk with Linux's siw. The root has the source for the default kernel only."""
    def build(folder: Path) -> None:
        step("building Linux's siw", root.inside(
            ["sh", SCRIPTS / "siw.sh", kernel.release, folder / "image"], [kernel.layer]))

    key = digest(str(kernel.layer), kernel.release, LAB / "siw.sh")
    return cached(f"siw-{key}", build, needs_gib=1) / "image"
