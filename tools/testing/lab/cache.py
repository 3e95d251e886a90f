# SPDX-License-Identifier: GPL-2.0
"""Where the lab keeps what it builds: outside the checkout, named by its inputs."""
import contextlib
import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from .report import LabError, say

LAB = Path(__file__).resolve().parent
CHECKOUT = LAB.parents[2]
CACHE = Path(os.environ.get("IBLAB_CACHE", "/var/cache/iblab")).resolve()
GIB = 1 << 30


def digest(*inputs: Path | str) -> str:
    """A short name for the contents of files and for strings."""
    state = hashlib.sha256()
    for item in inputs:
        state.update(item.read_bytes() if isinstance(item, Path) else item.encode())
        state.update(b"\0")
    return state.hexdigest()[:10]


def files_below(*folders: Path) -> list[Path]:
    paths = (path for folder in folders for path in sorted([folder, *folder.rglob("*")]))
    return [path for path in paths if path.is_file()]


# The builds and the running lab of this checkout.
TREE = CACHE / "trees" / digest(str(CHECKOUT))


def try_lock(path: Path) -> IO[bytes] | None:
    """The locked file, or None if another process has it. Closing it unlocks."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def lock(path: Path, waiting_for: str = "") -> IO[bytes]:
    file = try_lock(path)
    if not file:
        if waiting_for:
            say(f"waiting for {waiting_for}")
        file = path.open("ab")
        fcntl.flock(file, fcntl.LOCK_EX)
    return file


@contextlib.contextmanager
def emptied(folder: Path) -> Iterator[Path]:
    """An empty folder that is removed if the block fails."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        yield folder
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def cached(name: str, build: Callable[[Path], object], needs_gib: int) -> Path:
    """The folder NAME, which `build` fills once. An interrupted build starts anew."""
    folder = CACHE / name
    done = folder / "done"
    if done.exists():
        return folder
    with lock(CACHE / f"{name}.lock", f"another process to set up {name}"):
        if not done.exists():
            if shutil.disk_usage(CACHE).free < needs_gib * GIB:
                raise LabError(f"setting up {name} needs {needs_gib} GiB free in {CACHE}; "
                               "make room, or set IBLAB_CACHE to another folder")
            with emptied(folder):
                build(folder)
                done.touch()
    return folder
