"""The section on unique, searchsorted and the general sorts beside NumPy's."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator

from benchmarks.bench import ROOT, Bench
from benchmarks.race import failure
from benchmarks.table import Row


def ordering(b: Bench) -> Iterator[Row]:
    script, library = ROOT / "apps/bench/ordering.py", b.build / "lib/libcleave.so"
    words = [*map(str, (sys.executable, script, library, b.size, min(b.rounds, 2)))]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests/app")}
    done = subprocess.run(words, capture_output=True, text=True, check=False, env=environment)
    if done.returncode != 0:
        raise failure(words, done.returncode, done.stderr)
    for case in map(json.loads, done.stdout.splitlines()):
        yield Row(case["label"], case["ours"], "NumPy, one thread", case["theirs"], case["goal"])
