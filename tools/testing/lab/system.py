# SPDX-License-Identifier: GPL-2.0
"""A machine that boots as Debian does, with its initramfs, udev and systemd, through its life.

Each stage is a layer over the one before. Packages are installed on the host, since a guest would
take hours to compile. The machine must be a lab's first node, whose address the folder `system`
gives it.
"""
import functools
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import debs, kernels, layers, root
from .cache import LAB, files_below
from .layers import Layer, Machine

# What the lab's root has for other tests, and what would only redo the work of its installation.
MASKED = """
    e2scrub_reap getty@ kea-dhcp4-server ldconfig multipathd nginx nvmefc-boot-connections
    nvmf-autoconnect opensm redis-server serial-getty@ ssh sshd-keygen systemd-hwdb-update
    systemd-journal-catalog-update timers.target
""".split()

SECOND_KERNEL = "linux-image-rt-amd64 linux-headers-rt-amd64"


@dataclass(frozen=True)
class Stage:
    layers: tuple[Layer, ...]  # topmost first
    release: str               # of the kernel to boot

    @property
    def below(self) -> list[Path]:
        """For root.inside()."""
        return [*(layer.upper for layer in self.layers), kernels.get(kernels.DEFAULT).layer]

    def boot_file(self, kind: str) -> Path:
        paths = (layer / "boot" / f"{kind}-{self.release}" for layer in self.below)
        return next(path for path in paths if path.is_file())

    @property
    def machine(self) -> Machine:
        return Machine(self.layers, self.boot_file("vmlinuz"), self.boot_file("initrd.img"),
                       "boot=iblab rw")

    def then(self, layer: Layer, release: str = "") -> "Stage":
        return Stage((layer, *self.layers), release or self.release)


@functools.cache
def in_service() -> Stage:
    """Before LinOF: it has an address on InfiniBand, and mounts the LUN labelled `lun`."""
    kernel = kernels.get(kernels.DEFAULT)
    script = f"""
        cp -r {shlex.quote(str(root.host_path(LAB / "system/etc")))} /
        systemctl mask {" ".join(MASKED)}
        systemctl enable iblab-agent systemd-networkd
        update-initramfs -c -k {kernel.release}"""
    return Stage((layers.administer("system", "making a machine that boots with systemd", script,
                                    [kernel.layer], files_below(LAB / "system")),), kernel.release)


@functools.cache
def installed() -> Stage:
    return in_service().then(debs.install("system-installed", in_service().below))


def _leave_out(patterns: Sequence[str]) -> str:
    return " ".join(f"-o 'DPkg::Options::=--path-exclude=/usr/lib/modules/*/kernel/{pattern}/*'"
                    for pattern in (pattern.rstrip("/") for pattern in patterns))


@functools.cache
def upgraded() -> Stage:
    """Has a second kernel from apt, and nothing was typed for LinOF."""
    script = f"""
        apt-get -qq update --error-on=any
        apt-get -qq install --no-install-recommends -o "DPkg::Path=$PATH" \
            {_leave_out(kernels.UNUSED_MODULES.split())} {SECOND_KERNEL}
        apt-get clean
        rm -r /var/lib/apt/lists/*"""
    layer = layers.administer("system-upgraded", "installing a second kernel", script,
                              installed().below, online=True)
    image, = (layer.upper / "boot").glob("vmlinuz-*")
    return installed().then(layer, image.name.removeprefix("vmlinuz-"))


@functools.cache
def purged() -> Stage:
    """Boots the first kernel, whose initramfs no trigger of dpkg's would refresh."""
    layer = layers.administer("system-purged", "purging LinOF's packages",
                              shlex.join(["dpkg", "--purge", *debs.NAMES]), upgraded().below)
    return upgraded().then(layer, in_service().release)
