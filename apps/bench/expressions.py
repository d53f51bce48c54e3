"""Fused expressions on host beside numexpr, in one process: expressions.py LIBRARY COUNT RUNS.

Prints a line of JSON for each case, with the least wall time of either. Both have every core, write
to an existing output, and take turns. It needs tests/app on PYTHONPATH, for the binding.
"""

import ctypes
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numexpr
import numpy as np
from libcleave import Runtime, variables

CASES = {
    "f8": [
        "2*a + 3*b",
        "a*b - 4.1*a > 2.5*b",
        "((0.25*a + 0.75)*a - 1.5)*a - 2",
        "sqrt(a*a + b*b) / (1 + abs(a))",
        "where(a > 0, exp(-a) * b, 1)",
        "sin(a)**2 + cos(b)**2",
        "sum(a*b)",
    ],
    "f4": ["a*b + a*a - b"],
    "i4": ["(a*b + 3) % 7"],
}


def least_seconds(contestants: list[Callable[[], Any]], runs: int) -> list[float]:
    seconds: list[list[float]] = [[] for _ in contestants]
    for _ in range(1 + runs):
        for run, found in zip(contestants, seconds, strict=True):
            time.sleep(0.02)  # for the other's threads to stop spinning
            started = time.perf_counter()
            run()
            found.append(time.perf_counter() - started)
    return [min(found[1:]) for found in seconds]


def measure(
    runtime: Runtime, text: str, arrays: dict[str, Any], views: dict[str, Any], runs: int
) -> dict[str, Any]:
    expected = numexpr.evaluate(text, arrays)
    named = variables(views)
    out = runtime.output("eval", text, *named, None)

    def ours() -> None:
        runtime.call("eval", ctypes.byref(out), text, *named, None)
        runtime.call("wait", runtime.handle)

    def theirs() -> None:
        numexpr.evaluate(text, arrays, out=expected if expected.ndim else None)

    seconds = least_seconds([ours, theirs], runs)
    actual = runtime.numpy(out)
    runtime.call("array_destroy", out)
    for at in range(0, actual.size, 1 << 20):
        pieces = [each.reshape(-1)[at : at + (1 << 20)] for each in (actual, expected)]
        if actual.dtype != expected.dtype or not np.allclose(pieces[0], pieces[1], 1e-6, 1e-12):
            sys.exit(f"the result of {text} is wrong")
    return {"label": f"{arrays['a'].dtype} `{text}`", "ours": seconds[0], "theirs": seconds[1]}


def main() -> None:
    runtime, count, runs = Runtime(Path(sys.argv[1]), "host"), int(sys.argv[2]), int(sys.argv[3])
    numexpr.set_num_threads(len(os.sched_getaffinity(0)))
    rng = np.random.default_rng(0)
    for dtype, texts in CASES.items():
        arrays = {n: np.resize(rng.normal(1, 4, 1_000_003).astype(dtype), count) for n in "ab"}
        views = {name: runtime.array(values) for name, values in arrays.items()}
        for text in texts:
            print(json.dumps(measure(runtime, text, arrays, views, runs)), flush=True)
        for view in views.values():
            runtime.call("array_destroy", view)
    runtime.close()


if __name__ == "__main__":
    main()
