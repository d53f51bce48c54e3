"""The section on elementwise loops beside NumPy's, and on sorting beyond the devices' memory."""

import json
import math
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from benchmarks.bench import ROOT, Bench
from benchmarks.out_of_core import growth_beyond_budget
from benchmarks.race import failure
from benchmarks.table import Row

PEER = "NumPy, one thread"


def cases_of(b: Bench, script: str, *arguments: Any) -> list[Any]:
    """What a script in apps/bench prints, which calls the library and NumPy in one process."""
    path, library = ROOT / "apps/bench" / script, b.build / "lib/libcleave.so"
    words = [*map(str, (sys.executable, path, library, *arguments))]
    # OpenBLAS's idle threads would count as CPU time.
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests/app"), "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(words, capture_output=True, text=True, check=False, env=environment)
    if done.returncode != 0:
        raise failure(words, done.returncode, done.stderr)
    return [json.loads(line) for line in done.stdout.splitlines()]


def race_numpy(b: Bench, family: str, side: int, runs: int) -> list[Any]:
    return cases_of(b, "elementwise.py", side, runs, family)


def elementwise(b: Bench, count: int, runs: int) -> Iterator[Row]:
    side = math.isqrt(count)
    for case in race_numpy(b, "loops", side, runs):
        for clock, name in (("cpu", "CPU"), ("wall", "wall")):
            work = f"{case['label']}, {side:,}²: {name} time"
            yield Row(work, case["ours"][clock], PEER, case["theirs"][clock], 1)


def loops(b: Bench) -> Iterator[Row]:
    yield from elementwise(b, b.scaled(1 << 20, least=16), 4 * b.rounds)
    yield from elementwise(b, b.scaled(1 << 24, least=64), b.few_rounds)
    yield growth_beyond_budget(b, "sort", "sort", where=" on emu:4")
    yield growth_beyond_budget(b, "argsort", "sort", "--argsort", where=" on emu:4")
