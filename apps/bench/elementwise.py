"""Elementwise functions on host beside NumPy's: elementwise.py LIBRARY SIDE RUNS FAMILY.

Prints a line of JSON for each case, with the least CPU and wall time of either, on square arrays.
It needs tests/app on PYTHONPATH, for the binding.
"""

import ctypes
import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from libcleave import Runtime, View
from numbers_for_tests import operand


@dataclass
class Case:
    label: str
    function: str
    dtype: str
    scalar: float | None = None  # in place of the second array
    order: str = "C"
    is_new: bool = False  # the output


LOOPS = [
    Case("boolean `and`", "bitwise_and", "?"),
    Case("uint8 add", "add", "u1"),
    Case("float64 `pow(x, 0.5)`", "pow", "f8", 0.5),
    Case("int32 `// 7`", "floor_divide", "i4", 7),
    Case("int64 `// 7`", "floor_divide", "i8", 7),
    Case("float64 Fortran plus Fortran", "add", "f8", order="F"),
    Case("float64 Fortran plus Fortran, new output", "add", "f8", order="F", is_new=True),
    Case("uint8 Fortran plus Fortran, new output", "add", "u1", order="F", is_new=True),
    Case("float32 `pow(x, y)`", "pow", "f4"),
    Case("float32 `pow(x, -1)`", "pow", "f4", -1),
    Case("complex64 `abs`", "abs", "c8"),
]
ELEMENTARY = [
    Case(f"{np.dtype(dtype)} `{name}`", name, dtype)
    for name in ("exp", "log", "sin", "tanh")
    for dtype in ("f4", "f8")
]
FAMILIES = {"loops": LOOPS, "elementary": ELEMENTARY}


def least_times(run: Callable[[], Any], runs: int) -> dict[str, float]:
    cpu, wall = [], []
    for _ in range(1 + runs):
        started = time.process_time(), time.perf_counter()
        run()
        wall.append(time.perf_counter() - started[1])
        cpu.append(time.process_time() - started[0])
    return {"cpu": min(cpu[1:]), "wall": min(wall[1:])}


def measure(runtime: Runtime, case: Case, side: int, runs: int) -> dict[str, Any]:
    def draw(seed: int) -> Any:
        values: Any = np.resize(np.random.default_rng(seed).uniform(0.5, 20, 100_003), (side, side))
        values = values > 10 if case.dtype == "?" else values.astype(case.dtype)
        return values.T if case.order == "F" else values

    function = getattr(np, case.function)
    inputs: list[Any] = [
        draw(k) if k == 0 or case.scalar is None else case.scalar for k in range(function.nin)
    ]
    views = [runtime.array(x) if np.ndim(x) else operand(runtime, x) for x in inputs]
    expected = function(*inputs)
    out = runtime.empty(expected.shape, expected.dtype, case.order == "F")

    def ours() -> None:
        nonlocal out
        if case.is_new:
            runtime.call("array_destroy", out)
            out = View()
        runtime.call(case.function, ctypes.byref(out), *views, None)
        runtime.call("wait", runtime.handle)

    found = {
        "label": case.label,
        "ours": least_times(ours, runs),
        "theirs": least_times(
            lambda: function(*inputs, out=None if case.is_new else expected), runs
        ),
    }
    actual = runtime.numpy(out)
    if not np.array_equal(actual, expected) and not np.allclose(actual, expected, 1e-6, 0):
        sys.exit(f"the result of {case.label} is wrong")
    for view in (out, *views):
        if view.ndim:
            runtime.call("array_destroy", view)
    return found


def main() -> None:
    runtime = Runtime(Path(sys.argv[1]), "host")
    for case in FAMILIES[sys.argv[4]]:
        print(json.dumps(measure(runtime, case, int(sys.argv[2]), int(sys.argv[3]))))
    runtime.close()


if __name__ == "__main__":
    main()
