# SPDX-License-Identifier: GPL-2.0
"""Builds the fuzz targets, runs them, and reads their figures."""
import codecs
import functools
import re
import resource
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lab import kernels, root
from lab.build import MAKE
from lab.cache import CHECKOUT, TREE, cached, digest, lock
from lab.report import LabError, step, tail

HERE = Path("tools/testing/fuzz")
BUILT = TREE / "fuzz"
NAMES = sorted(file.stem.removesuffix("_fuzz") for file in (CHECKOUT / HERE).glob("*/*_fuzz.c"))

# The helpers that the parsers call are Linux's real ones, from Debian's source.
LINUX_FILES = """
    lib/ctype.c lib/hexdump.c lib/kstrtox.c lib/kstrtox.h lib/string_helpers.c net/core/utils.c
    net/ipv6/addrconf_core.c drivers/scsi/scsi_common.c drivers/infiniband/core/packer.c
    drivers/infiniband/core/sa_query.c drivers/infiniband/core/*.h
""".split()

LONGEST_INPUT = 4096
PROGRESS = r"(?m)^(#\d+\t|INFO:|\tNEW_FUNC|stat::|Base64:| *0x).*\n| \(BuildId: \w+\)"


@dataclass
class Run:
    executions: int
    processor_seconds: float


def _unpack_linux(folder: Path) -> None:
    step("unpacking Linux's helpers", root.inside(
        ["sh", "-c", 'tar -xf /usr/src/linux-source-*.tar.xz -C "$0" --strip-components=1 '
         '--wildcards --no-wildcards-match-slash "$@"', folder,
         *(f"*/{name}" for name in LINUX_FILES)]))


@functools.cache
def build() -> None:
    kernel = kernels.get(kernels.DEFAULT)
    linux = cached(f"fuzz-{digest(str(root.tree()), *LINUX_FILES)}", _unpack_linux, needs_gib=1)
    with lock(TREE / "fuzz.lock"):
        BUILT.mkdir(exist_ok=True)
        step("building the fuzz targets",
             root.inside([*MAKE, "-k", "-C", HERE, f"O={BUILT}", f"LINUX={linux}",
                          f"MODULES={kernel.headers.parent}"], [kernel.layer]),
             quiet=any(BUILT.iterdir()))


def seeds(name: str) -> list[bytes]:
    """A seed is a line of hexadecimal bytes and "quoted text"; indented lines continue it."""
    text = re.sub(r"(?m)^#.*\n", "", (CHECKOUT / HERE / "seeds" / name).read_text())

    def decode(word: re.Match[str]) -> bytes:
        if word["hex"]:
            return bytes.fromhex(word["hex"]) * int(word["times"] or 1)
        return codecs.decode(word["text"], "unicode_escape").encode("latin-1")

    words = re.compile(r'"(?P<text>(\\.|[^"\\])*)"|(?P<hex>\w+)(\*(?P<times>\d+))?')
    return [b"".join(map(decode, words.finditer(seed)))
            for seed in re.split(r"\n(?=\S)", text) if seed.strip()]


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _tool(argv: Sequence[str | Path], folder: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(root.inside(argv, cwd=folder), stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, errors="replace")


def run(name: str, folder: Path, *options: str) -> Run:
    """Fuzzes from the seeds and from folder/corpus, which grows. The folder is in the cache."""
    build()
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(name)):
        (corpus / f"seed-{number}").write_bytes(seed)
    used = _processor_seconds()
    # Addresses enter the comparisons that guide the search, so they must not vary.
    done = _tool(["setarch", "-R", BUILT / name, f"-max_len={LONGEST_INPUT}", "-timeout=120",
                  "-reload=0", "-use_value_profile=1", "-print_final_stats=1", *options, "corpus"],
                 folder)
    (folder / "log").write_text(done.stdout)
    executions = re.search(r"stat::number_of_executed_units: (\d+)", done.stdout)
    if done.returncode or not executions:
        found = re.search(r"Test unit written to (\S+)", done.stdout)
        again = f"\nTo repeat it: ./iblab tool {BUILT / name} {folder / found[1]}" if found else ""
        raise LabError(f"{name} failed; its log is {folder}/log:\n"
                       + tail(re.sub(PROGRESS, "", done.stdout)) + again)
    return Run(int(executions[1]), _processor_seconds() - used)


def coverage(name: str, folder: Path) -> dict[str, tuple[int, int]]:
    """The lines that the last run reached, and all lines, of each of the product's C files."""
    source = [f"--ignore-filename-regex={HERE}|\\.h$", "--instr-profile=profile", f"{BUILT}/{name}"]
    step("merging the profile", root.inside(
        ["llvm-profdata", "merge", "-o", "profile", "default.profraw"], cwd=folder), quiet=True)
    (folder / "lines").write_text(_tool(["llvm-cov", "show", *source], folder).stdout)
    report = _tool(["llvm-cov", "export", "--format=lcov", "--summary-only", *source], folder)
    return {file: (int(reached), int(lines)) for file, lines, reached in re.findall(
        r"(?s)SF:(\S+).*?LF:(\d+)\nLH:(\d+)", report.stdout)}
