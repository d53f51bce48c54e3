"""The section on elementwise loops beside NumPy's, and on sorting beyond the devices' memory."""

import json
import math
import os
import subprocess
import sys
from collections.abc import Iterator

from benchmarks.bench import ROOT, Bench
from benchmarks.race import failure
from benchmarks.table import Row

PEER = "NumPy, one thread"


def elementwise(b: Bench, count: int, runs: int) -> Iterator[Row]:
    side = math.isqrt(count)
    script, library = ROOT / "apps/bench/elementwise.py", b.build / "lib/libcleave.so"
    words = [*map(str, (sys.executable, script, library, side, runs))]
    # OpenBLAS's idle threads would count as CPU time.
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests/app"), "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(words, capture_output=True, text=True, check=False, env=environment)
    if done.returncode != 0:
        raise failure(words, done.returncode, done.stderr)
    for case in map(json.loads, done.stdout.splitlines()):
        for clock, name in (("cpu", "CPU"), ("wall", "wall")):
            work = f"{case['label']}, {side:,}²: {name} time"
            yield Row(work, case["ours"][clock], PEER, case["theirs"][clock], 1)


def sorts(b: Bench) -> Iterator[Row]:
    small = b.scaled(400_000)
    for name, options in (("sort", []), ("argsort", ["--argsort"])):
        words = ["sort", *options, "--repeat", 1, "--device-memory", "1M", "--size"]
        t = b.seconds({f"{n}": b.command(*words, n * small, devices="emu:4") for n in (1, 10)})
        work = f"{name} of {10 * small:,} on emu:4, with a budget of 1 MiB"
        yield Row(work, t["10"], "20 times a tenth of the size", 20 * t["1"], 1)


def loops(b: Bench) -> Iterator[Row]:
    yield from elementwise(b, b.scaled(1 << 20, least=16), 4 * b.rounds)
    yield from elementwise(b, b.scaled(1 << 24, least=64), b.few_rounds)
    yield from sorts(b)
