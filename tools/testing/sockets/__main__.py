# SPDX-License-Identifier: GPL-2.0
"""Records what TCP does, or compares another kind of socket with that record."""
import argparse
import contextlib
import fnmatch
import functools
import json
import os
import signal
import sys
from pathlib import Path

from . import closing, connecting, descriptors, options, transfer  # noqa: F401
from .sequences import random_calls
from .trial import SCENARIOS, Trial


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m sockets", description=__doc__)
    parser.add_argument("mode", choices=["record", "compare"])
    parser.add_argument("file", type=Path)
    parser.add_argument("--sdp", action="store_true", help="open SDP sockets")
    parser.add_argument("--address", default="127.0.0.1", help="one of this host's")
    parser.add_argument("--seeds", type=int, default=10, help="how many random sequences")
    parser.add_argument("--only", default="*", help="patterns of scenarios, with commas between")
    parser.add_argument("--skip", default="", help="the same, of those to leave out")
    args = parser.parse_args()

    def matches(name: str, patterns: str) -> bool:
        return any(fnmatch.fnmatch(name, pattern) for pattern in patterns.split(","))

    for seed in range(args.seeds):
        SCENARIOS[f"random_{seed}"] = functools.partial(random_calls, seed=seed)
    chosen = [name for name in SCENARIOS
              if matches(name, args.only) and not matches(name, args.skip)]
    records = json.loads(args.file.read_text()) if args.mode == "compare" else {}
    differing = 0
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    for name in chosen:
        trial = Trial(args.address, args.sdp, records[name] if args.mode == "compare" else None)
        with contextlib.closing(trial):
            trial.run(SCENARIOS[name])
        records[name] = trial.record
        if trial.differences:
            differing += 1
            print(f"{name}:", *trial.differences, sep="\n    ", flush=True)
    if args.mode == "record":
        args.file.write_text(json.dumps(records, indent=0))
    steps = sum(len(records[name]) for name in chosen)
    print(f"{len(chosen)} scenarios, {steps} results, {differing} scenarios differ", flush=True)
    # A thread may be stuck in a call that hangs.
    os._exit(bool(differing) or not chosen)


sys.exit(main())
