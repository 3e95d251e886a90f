# SPDX-License-Identifier: GPL-2.0
"""What a command changes in the root, kept as a layer for later commands and a disk for guests."""
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import root
from .cache import LAB, TREE, digest, emptied, lock
from .kernels import SCRIPTS
from .report import step


@dataclass(frozen=True)
class Layer:
    folder: Path

    @property
    def upper(self) -> Path:
        """For root.inside()."""
        return self.folder / "upper"

    @property
    def image(self) -> Path:
        return self.folder / "image"

    @property
    def log(self) -> str:
        """What the command printed."""
        return (self.folder / "log").read_text()


@dataclass(frozen=True)
class Machine:
    """What a guest boots: layers over its kernel's, topmost first, and maybe a /boot of theirs."""
    layers: tuple[Layer, ...] = ()
    vmlinuz: Path | None = None
    initramfs: Path | None = None
    append: str = ""


def _stamp(layer: Path) -> str:
    """A layer that is made anew keeps its path."""
    key = layer.with_name("key")
    return f"{layer} {key.read_text() if key.exists() else ''}"


def make(name: str, doing: str, argv: Sequence[str | Path], below: Sequence[Path],
         inputs: Sequence[Path] = (), online: bool = False) -> Layer:
    """Runs the command, unless it has run on the same layers and the same input files."""
    layer = Layer(TREE / name)
    key = digest(*map(_stamp, [*below, root.tree()]), *map(str, [*argv, *inputs]), *inputs)
    done = layer.folder / "key"
    with lock(TREE / f"{name}.lock"):
        if not done.exists() or done.read_text() != key:
            with emptied(layer.folder):
                log = step(doing, root.inside(argv, below, changes=layer.folder, online=online))
                (layer.folder / "log").write_text(log)
                step("packing the installed files",
                     root.inside(["mkfs.erofs", layer.image, layer.upper]), quiet=True)
                done.write_text(key)
    return layer


def as_administrator(script: str) -> list[str]:
    """The command for what an administrator types on a machine that has no checkout."""
    return ["sh", str(SCRIPTS / "administer.sh"), str(root.host_path("/etc/resolv.conf")), script]


def administer(name: str, doing: str, script: str, below: Sequence[Path],
               inputs: Sequence[Path] = (), online: bool = False) -> Layer:
    return make(name, doing, as_administrator(script), below,
                [LAB / "administer.sh", LAB / "cached-make", *inputs], online)
