"""Histograms and indexing on host beside NumPy's, in one process: counting.py LIBRARY COUNT RUNS.

Prints a line of JSON for each case, as elementwise.py does.
"""

import ctypes
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from elementwise import least_times
from libcleave import Runtime, View, options

BINS = 256
MINIMUM = 3  # CLEAVE_MIN

# A label, a step that writes to the view that it is given, and NumPy's way.
Case = tuple[str, Callable[[Any], Any], Callable[[], Any]]


def histograms(runtime: Runtime, x: Any, on_x: View) -> Iterator[Case]:
    def case(label: str, bins: Any, on_bins: View, span: Any, weighs: bool = False) -> Case:
        bounds, weights = span and (ctypes.c_double * 2)(*span), ctypes.byref(on_x)
        arguments = (None, on_x, weights if weighs else None, on_bins, bounds, None)
        return (
            f"`histogram`, {label}",
            lambda out: runtime.call("histogram", out, *arguments),
            lambda: np.histogram(x, bins, span, weights=x if weighs else None)[0],
        )

    edges, even = np.linspace(0, 1, BINS + 1) ** 2, runtime.raw(View, "int", BINS)
    yield case(f"{BINS} bins over a range", BINS, even, (0, 1))
    yield case(f"{BINS} bins over the values", BINS, even, None)
    yield case(f"{BINS} uneven bins", edges, runtime.array(edges), None)
    yield case(f"{BINS} bins, weighted", BINS, even, (0, 1), weighs=True)


def by_keys(runtime: Runtime, x: Any, on_x: View, bins: int) -> Iterator[Case]:
    keys = np.random.default_rng(1).integers(0, bins, len(x))
    on_keys, on_ones = runtime.array(keys), runtime.array(np.ones(bins))

    def our_minima(out: Any) -> None:
        runtime.call("copy", out, on_ones, None)
        unplanned = options(no_plan_cache=True)
        runtime.call("scatter_reduce", out.contents, on_keys, on_x, MINIMUM, 0, unplanned)

    def their_minima() -> Any:
        out = np.ones(bins)
        np.minimum.at(out, keys, x)
        return out

    yield (
        f"`bincount`, {bins:,} bins",
        lambda out: runtime.call("bincount", out, on_keys, None, 0, None),
        lambda: np.bincount(keys),
    )
    yield f"scatter-min into {bins:,} rows", our_minima, their_minima
    runtime.call("array_destroy", on_keys)


def measure(runtime: Runtime, case: Case, runs: int) -> dict[str, Any]:
    label, step, theirs = case
    out = View()

    def ours() -> None:
        nonlocal out
        runtime.call("array_destroy", out)
        out = View()
        step(ctypes.pointer(out))
        runtime.call("wait", runtime.handle)

    found = {"label": label, "ours": least_times(ours, runs), "theirs": least_times(theirs, runs)}
    if not np.allclose(runtime.numpy(out), theirs(), 1e-10, 0):
        sys.exit(f"the result of {label} is wrong")
    runtime.call("array_destroy", out)
    return found


def cases(runtime: Runtime, count: int) -> Iterator[Case]:
    x = np.random.default_rng(0).random(count)
    on_x = runtime.array(x)
    yield from histograms(runtime, x, on_x)
    for bins in (BINS, max(count // 4, 1)):
        yield from by_keys(runtime, x, on_x, bins)


def main() -> None:
    runtime = Runtime(Path(sys.argv[1]), "host")
    for case in cases(runtime, int(sys.argv[2])):
        print(json.dumps(measure(runtime, case, int(sys.argv[3]))))
    runtime.close()


if __name__ == "__main__":
    main()
