# SPDX-License-Identifier: GPL-2.0
"""QEMU's command lines. Paths without a folder are in the lab's run folder."""
import json
import os
from collections.abc import Sequence
from pathlib import Path

from . import build, debs, kernels, packages, root
from .layers import Machine
from .spec import ETHERNET_CARD, NodeSpec, Options

QEMU = ["qemu-system-x86_64", "-nodefaults", "-no-user-config", "-display", "none"]

# Level 5 puts warnings on the console, where the lab looks for them.
COMMAND_LINE = ("console=ttyS0 loglevel=5 panic=-1 mitigations=off no_timer_check "
                "cryptomgr.notests kunit.enable=0")
# Each unmapping takes effect at once, and bus addresses need more than 32 bits.
IOMMU_COMMAND_LINE = "intel_iommu=on iommu.strict=1 iommu.forcedac=1"
# The model has no Ethernet data path.
NO_MLX4_EN = "modprobe.blacklist=mlx4_en"


def _unix_netdev(name: str, path: str, server: bool) -> list[str]:
    return ["-netdev", f"stream,id={name},server={'on' if server else 'off'},"
                       f"addr.type=unix,addr.path={path}"]


def ethernet_hub(nodes: Sequence[NodeSpec]) -> list[str]:
    """A QEMU without a machine, which repeats each Ethernet frame to the other guests."""
    argv = [*QEMU, "-M", "none"]
    for index, node in enumerate(nodes):
        argv += _unix_netdev(f"link{index}", f"{node.name}.eth", server=True)
        argv += ["-netdev", f"hubport,id=port{index},hubid=0,netdev=link{index}"]
    return argv


def _processors(counted: bool) -> list[str]:
    if counted:
        return ["-smp", "1", "-accel", "tcg", "-icount", "shift=0,sleep=on"]
    # KVM is by request: a nested one can open and yet fail to run a guest.
    return ["-smp", "2", "-accel", os.environ.get("IBLAB_ACCEL", "tcg")]


def _disks(node: NodeSpec, kernel: kernels.Kernel, options: Options) -> list[Path]:
    disks = [kernel.boot_files / "image", *packages.disks(options.packages), root.image()]
    if kernel.name == kernels.DEFAULT:
        disks.insert(0, kernels.siw(kernel))
    if node.name in options.machines:
        disks[:0] = [layer.image for layer in options.machines[node.name].layers]
    elif node.stack == "linof" and options.deb:
        disks.insert(0, debs.installed(kernel).image)
    elif node.stack == "linof":
        disks.insert(0, (build.dkms_install if options.dkms else build.quick_install)(kernel))
    return disks


def _card_devices(node: NodeSpec, options: Options) -> list[str]:
    devices = ["intel-iommu,caching-mode=on,intremap=off,aw-bits=39"] if options.iommu else []
    if options.high_bars:
        # The firmware moves BARs up when they do not all fit.
        devices.append("pci-testdev,membar=4G")
    devices.append(json.dumps({"driver": "vfio-user-pci", "id": "card", "addr": "10.0",
                               "socket": {"type": "unix", "path": f"{node.name}.card"}}))
    return [word for device in devices for word in ("-device", device)]


def _share(folder: str) -> list[str]:
    """Owners, modes, devices and links that a guest makes are only attributes on the host."""
    path = str(root.host_path(folder)).replace(",", ",,")
    return ["-fsdev", f"local,id=share,path={path},security_model=mapped-xattr,"
                      "fmode=0644,dmode=0755,multidevs=remap",
            "-device", "virtio-9p-pci,fsdev=share,mount_tag=share"]


def guest(node: NodeSpec, number: int, options: Options) -> list[str]:
    """Builds whatever the guest boots from, and returns the command that boots it."""
    kernel = kernels.get(node.kernel)
    machine = options.machines.get(node.name, Machine())
    # The newer processor models are several times slower without KVM.
    argv = [*QEMU, "-no-reboot", "-cpu", "Nehalem", *_processors(node.name in options.counted),
            "-M", "q35,memory-backend=ram,sata=off,smbus=off,i8042=off",
            "-m", str(options.memory_mib),
            "-object", f"memory-backend-memfd,id=ram,size={options.memory_mib}M,share=on",
            "-kernel", str(machine.vmlinuz or kernel.boot_files / "vmlinuz"),
            "-initrd", str(machine.initramfs or kernel.boot_files / "initramfs"),
            "-append", f"{COMMAND_LINE} {IOMMU_COMMAND_LINE if options.iommu else ''} "
                       f"hostname={node.name} {options.append} {machine.append} "
                       f"{NO_MLX4_EN if node.card == ETHERNET_CARD else ''}",
            *(_card_devices(node, options) if node.has_card else []),
            "-chardev", f"file,id=console,path={node.name}.console,append=on",
            "-serial", "chardev:console",
            "-qmp", f"unix:{node.name}.qmp,server=on,wait=off",
            "-chardev", f"socket,id=agent,path={node.name}.agent",
            "-device", "virtio-serial-pci,max_ports=2",
            "-device", "virtserialport,chardev=agent,nr=1",
            *_unix_netdev("eth", f"{node.name}.eth", server=False),
            "-device", f"virtio-net-pci,netdev=eth,mac=02:00:00:00:00:{number:02x},romfile="]
    for disk in _disks(node, kernel, options):
        argv += ["-drive", f"file={disk},format=raw,if=virtio,readonly=on"]
    for tag, folder in ("src", root.SRC), ("programs", build.programs()):
        argv += ["-virtfs", f"local,path={folder},mount_tag={tag},security_model=none,readonly=on"]
    if node.name in options.tallied:
        what = "instructions" if node.name in options.counted else "moves"
        argv += ["-plugin", f"{build.plugin()},{what}={node.name}.tally"]
    if options.share:
        argv += _share(options.share)
    return argv
