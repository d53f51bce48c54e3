"""Sorts and searches on host beside NumPy's: ordering.py LIBRARY COUNT RUNS [WORD...].

Prints a line of JSON for each case, or for those whose label has one of the words, with the least
time of either. Both sides make new outputs. It needs tests/app on PYTHONPATH, for the binding.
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

Generator = np.random.Generator
TOP = 100
LONG_SECONDS = 4  # a case that takes NumPy longer runs once


@dataclass
class Case:
    label: str
    make: Callable[[Generator, int], list[Any]]  # the inputs
    ours: Callable[[Runtime, Any, Any], Any]  # is given C arrays of outputs and of inputs
    theirs: Callable[..., Any]  # returns the same outputs
    goal: float | None = 2


def floats(rng: Generator, count: int) -> list[Any]:
    return [rng.normal(size=count)]


def kinds(how_many: int | None) -> Callable[[Generator, int], list[Any]]:
    return lambda rng, count: [rng.integers(how_many or count, size=count) * 1000003]


def rows(length: int) -> Callable[[Generator, int], list[Any]]:
    return lambda rng, count: [rng.normal(size=(max(count // length, 1), length))]


def short_table(rng: Generator, count: int) -> list[Any]:
    return [np.sort(rng.normal(size=1000)), rng.normal(size=count)]


def long_table(rng: Generator, count: int) -> list[Any]:
    """With as many values as the table has, NumPy would take minutes."""
    return [np.sort(rng.normal(size=count)), rng.normal(size=max(count // 8, 1))]


def unique(wanted: str) -> Callable[[Runtime, Any, Any], None]:
    def run(runtime: Runtime, outs: Any, ins: Any) -> None:
        names = ("values", "counts", "first", "inverse")
        given = [
            ctypes.byref(outs[wanted.split().index(n)]) if n in wanted else None for n in names
        ]
        runtime.call("unique", *given, ins[0], None)

    return run


def numpy_unique(wanted: str) -> Callable[[Any], Any]:
    keywords: dict[str, Any] = {f"return_{wanted}": True}
    return lambda a: np.unique(a, **keywords)


def search(runtime: Runtime, outs: Any, ins: Any) -> None:
    runtime.call("searchsorted", outs, ins[0], ins[1], None)


def numpy_search(table: Any, values: Any) -> list[Any]:
    return [np.searchsorted(table, values)]


def sort_by(runtime: Runtime, outs: Any, ins: Any) -> None:
    runtime.call("sort_by", outs, ins, 2, ins, 1, 0, None)


def sort_rows(runtime: Runtime, outs: Any, ins: Any) -> None:
    runtime.call("sort_axis", outs, ins[0], 1, None)


def numpy_sort_by(keys: Any, payload: Any) -> list[Any]:
    """The quicker of NumPy's argsorts, which for distinct keys gives the stable order too."""
    order = np.argsort(keys)
    return [keys[order], payload[order]]


CASES = [
    Case("unique of distinct float64", floats, unique("values"), lambda a: [np.unique(a)]),
    *(
        Case(
            f"unique with {name}, of {label}",
            kinds(how_many),
            unique(f"values {name}"),
            numpy_unique(name),
        )
        for label, how_many in [("many int64", None), ("1,000 kinds of int64", 1000)]
        for name in ("counts", "inverse")
    ),
    Case("searchsorted of an eighth as many values", long_table, search, numpy_search),
    Case("searchsorted in 1,000", short_table, search, numpy_search),
    Case(
        "sort by int64 keys",
        lambda rng, count: [rng.permutation(count) * 1000003, rng.normal(size=count)],
        sort_by,
        numpy_sort_by,
    ),
    Case("sort by float64 keys", lambda *how: floats(*how) + floats(*how), sort_by, numpy_sort_by),
    *(
        Case(f"sort rows of {n:,}", rows(n), sort_rows, lambda a: [np.sort(a)], None)
        for n in (4, 32, 1024)
    ),
    Case(
        f"top {TOP}",
        lambda rng, count: floats(rng, max(count, TOP)),
        lambda runtime, outs, ins: runtime.call("top_k", outs, None, ins[0], TOP, 0, None),
        lambda a: [np.sort(np.partition(a, -TOP)[-TOP:])[::-1]],
        None,
    ),
]


def measure(runtime: Runtime, case: Case, count: int, runs: int) -> dict[str, Any]:
    inputs = case.make(np.random.default_rng(0), count)
    ins = (View * len(inputs))(*map(runtime.array, inputs))
    ours, theirs = [], []
    for _ in range(runs):
        outs = (View * 2)()
        start = time.perf_counter()
        case.ours(runtime, outs, ins)
        runtime.call("wait", runtime.handle)
        middle = time.perf_counter()
        expected = case.theirs(*inputs)
        theirs.append(time.perf_counter() - middle)
        ours.append(middle - start)
        for out, values in zip(outs, expected, strict=False):
            if not np.array_equal(runtime.numpy(out), values):
                sys.exit(f"the result of {case.label} is wrong")
            runtime.call("array_destroy", out)
        del expected, values
        if min(theirs) > LONG_SECONDS:
            break
    for view in ins:
        runtime.call("array_destroy", view)
    return {"label": case.label, "ours": min(ours), "theirs": min(theirs), "goal": case.goal}


def main() -> None:
    runtime = Runtime(Path(sys.argv[1]), "host")
    count, runs = map(int, sys.argv[2:4])
    for case in CASES:
        if any(word in case.label for word in sys.argv[4:] or [""]):
            print(json.dumps(measure(runtime, case, count, runs)), flush=True)
    runtime.close()


if __name__ == "__main__":
    main()
