"""The section on fused expressions beside numexpr."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator

from benchmarks.bench import ROOT, Bench
from benchmarks.race import failure
from benchmarks.table import Row


def expressions(b: Bench) -> Iterator[Row]:
    script, library = ROOT / "apps/bench/expressions.py", b.build / "lib/libcleave.so"
    words = [*map(str, (sys.executable, script, library, b.size, b.few_rounds))]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests/app")}
    done = subprocess.run(words, capture_output=True, text=True, check=False, env=environment)
    if done.returncode != 0:
        raise failure(words, done.returncode, done.stderr)
    for case in map(json.loads, done.stdout.splitlines()):
        yield Row(case["label"], case["ours"], "numexpr", case["theirs"], 1.5)
