# SPDX-License-Identifier: GPL-2.0
"""Lints and type-checks the checkout, or the files and folders that are named."""
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab import build, kernels, root
from lab.cache import CHECKOUT, TREE, cached, digest
from lab.cli import guarded
from lab.report import LabError, step

Files = Sequence[Path]

KERNEL_FOLDERS = ("drivers/", "include/", "net/", "samples/", "tools/testing/fuzz/kernel/",
                  "tools/testing/modules/")
SETTINGS = "tools/testing/setup.cfg"


def checkout_files(below: Sequence[str] = ()) -> list[Path]:
    names = subprocess.check_output(
        ["git", "-c", f"safe.directory={CHECKOUT}", "ls-files", "-z", "--cached", "--others",
         "--exclude-standard", "--", *below], cwd=CHECKOUT, text=True)
    return [Path(name) for name in names.split("\0") if (CHECKOUT / name).is_file()]


def _findings(argv: Sequence[str | Path], files: Files, split: bool = False) -> str:
    def run(share: Files) -> str:
        done = subprocess.run(root.inside([*argv, *share]), stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True)
        return (done.stdout or f"{argv[0]} failed\n") if done.returncode else ""

    count = len(os.sched_getaffinity(0)) if split else 1
    with ThreadPoolExecutor(count) as pool:
        return "".join(pool.map(run, filter(None, (files[n::count] for n in range(count)))))


def _written_in(language: str, suffix: str, files: Files) -> list[Path]:
    def named_by_first_line(file: Path) -> bool:
        line = (CHECKOUT / file).read_bytes().partition(b"\n")[0]
        return line.startswith(b"#!") and language.encode() in line

    return [file for file in files if file.suffix == suffix or named_by_first_line(file)]


def _kernel_code(files: Files) -> list[Path]:
    return [file for file in files
            if file.suffix in (".c", ".h") and str(file).startswith(KERNEL_FOLDERS)]


def _unpack_checkpatch(folder: Path) -> None:
    step("unpacking checkpatch", root.inside(
        ["sh", "-c", 'tar -xf /usr/src/linux-source-*.tar.xz -C "$0" --strip-components=2 '
         '--wildcards "$@"', folder, "*/scripts/checkpatch.pl", "*/scripts/spelling.txt",
         "*/scripts/const_structs.checkpatch"]))


def checkpatch(files: Files) -> str:
    folder = cached(f"checkpatch-{digest(str(root.tree()))}", _unpack_checkpatch, needs_gib=1)
    return _findings([folder / "checkpatch.pl", "--no-tree", "--terse", "--no-summary",
                      "--show-types", "--file"], _kernel_code(files), split=True)


def sparse(files: Files) -> str:
    """W=1, and sparse with byte order. Its status hides its findings, so any word counts."""
    if not _kernel_code(files):
        return ""
    try:
        return build.modules(kernels.get(kernels.DEFAULT), ["C=2"], TREE / "sparse")
    except LabError as error:
        return str(error)


def clang_tidy(files: Files) -> str:
    sources = [file for file in files if file.suffix == ".c" and file not in _kernel_code([file])]
    return _findings(["clang-tidy", "--quiet"], sources, split=True)


def flake8(files: Files) -> str:
    return _findings(["flake8", "--config", SETTINGS], _written_in("python", ".py", files))


def mypy(files: Files) -> str:
    sources = [file for file in _written_in("python", ".py", files)
               if file.parent.name not in ("tests", "guest")]
    return _findings(["mypy", "--config-file", SETTINGS, f"--cache-dir={TREE}/mypy"], sources)


def shellcheck(files: Files) -> str:
    sourced = [f for f in files if f.name == "dkms.conf" or "initramfs-tools/scripts" in str(f)]
    scripts = _written_in("sh", ".sh", files) + sourced
    return _findings(["shellcheck", "--format=gcc"], scripts)


def mandoc(files: Files) -> str:
    pages = [file for file in files if file.suffix[1:].isdigit()]
    return _findings(["mandoc", "-T", "lint", "-W", "warning"], pages)


LINTERS: list[Callable[[Files], str]] = [checkpatch, clang_tidy, flake8, mypy, shellcheck, mandoc,
                                         sparse]


def main() -> int:
    files = checkout_files(sys.argv[1:])
    if not files:
        raise LabError(f"no file of the checkout is at {' '.join(sys.argv[1:])}")
    failed = 0
    for linter in LINTERS:
        findings = linter(files)
        print(f"{findings}{linter.__name__}: {'FAILED' if findings else 'ok'}", flush=True)
        failed |= bool(findings)
    return failed


if __name__ == "__main__":
    sys.exit(guarded(main))
