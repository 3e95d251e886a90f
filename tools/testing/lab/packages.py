# SPDX-License-Identifier: GPL-2.0
"""More Debian packages, as a layer over the lab's root. The host fetches them; guests never do."""
import re
from collections.abc import Sequence
from pathlib import Path

from . import root
from .cache import LAB, cached, digest
from .kernels import SCRIPTS
from .report import LabError, step

INSTALLER = "add-packages.sh"


def _checked(word: str) -> Path | str:
    if word.endswith(".deb"):
        if not Path(word).is_file():
            raise LabError(f"there is no file {word}")
        return Path(word)
    if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+]([=/][\w.+:~-]+)?", word):
        raise LabError(f"{word!r} is no Debian package; give NAME, NAME/SUITE, NAME=VERSION or "
                       "FILE.deb")
    return word


def _installed(words: Sequence[str]) -> Path:
    wanted = [_checked(word) for word in sorted(set(words))]

    def build(folder: Path) -> None:
        names = [root.host_path(item) if isinstance(item, Path) else item for item in wanted]
        step(f"installing {', '.join(words)}",
             root.inside(["sh", SCRIPTS / INSTALLER, root.host_path("/etc/resolv.conf"), *names],
                         changes=folder, online=True))
        step("packing them for guests",
             root.inside(["mkfs.erofs", folder / "image", folder / "upper"]), quiet=True)

    key = digest(str(root.tree()), LAB / INSTALLER, *wanted)
    return cached(f"packages-{key}", build, needs_gib=2)


def layers(words: Sequence[str]) -> list[Path]:
    """For root.inside()."""
    return [_installed(words) / "upper"] if words else []


def disks(words: Sequence[str]) -> list[Path]:
    return [_installed(words) / "image"] if words else []
