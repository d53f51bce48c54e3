"""Times CuPy or PyTorch on the first GPU, over the rows that the program `workloads` described.

For each row it prints a line of JSON, by the method of workloads/clock.c. Of a library's spellings
of a row the fastest counts, once it has given NumPy's result at the size in CHECKED. The exit
status is 77 if the library cannot be imported or finds no GPU, and 1 after a wrong result.
"""

import argparse
import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from spellings import CuPy, Library, NumPy, PyTorch, Row

SKIPPED = 77
MOST_STEPS = 21
ENOUGH_SECONDS = 0.25
LIBRARIES: dict[str, tuple[str, Callable[[Any], Library]]] = {
    "CuPy": ("cupy", CuPy),
    "PyTorch": ("torch", PyTorch),
}
REFERENCE = NumPy(np)


def random_values(library: Library, shape: list[int], dtype: np.dtype[Any]) -> Any:
    values = library.uniform(shape)
    if dtype.kind == "c":
        return values + 1j * library.uniform(shape)
    if dtype.kind in "iu":
        return values * min(np.iinfo(dtype.name).max, 2**53)
    return values < 0.5 if dtype.kind == "b" else values


def make_array(library: Library, array: Row, bins: int) -> Any:
    """With the contents that workloads/workload.h describes."""
    shape = array["shape"]
    makers: dict[str, Callable[[], Any]] = {
        "random": lambda: random_values(library, shape, np.dtype(array["dtype"])),
        "permutation": lambda: library.permutation(shape[0]),
        "ascending": lambda: library.arange(shape[0]),
        "binned": lambda: library.uniform(shape) * bins,
        "skewed": lambda: library.permutation(shape[0]) * (library.uniform(shape) < 0.5),
        "skewed-bins": lambda: library.uniform(shape) * bins * (library.uniform(shape) < 0.5),
        "zeros": lambda: library.uniform(shape or [1]).reshape(shape) * 0,
    }
    return library.convert(makers[array["contents"]](), array["dtype"])


def gives_numpys_result(library: Library, row: Row, spelling: int) -> bool:
    arrays = [make_array(library, array, row["bins"]) for array in row["arrays"]]
    expected = REFERENCE.spellings(row, [library.download(array) for array in arrays])[0]()
    found = library.download(library.spellings(row, arrays)[spelling]())
    if row["operation"] == "scatter" and row["arrays"][1]["contents"] != "permutation":
        # Neither library says which of the duplicates wins.
        return bool(np.array_equal(found != 0, expected != 0))
    if row["operation"] == "random":
        return bool(np.isclose(found.mean(), expected.mean(), rtol=0.05))
    if found.dtype.kind in "fc":
        return bool(np.allclose(found, expected, rtol=np.finfo(found.dtype).eps ** 0.5, atol=0))
    return bool(np.array_equal(found, expected))


def median_seconds(library: Library, work: Callable[[], Any]) -> float:
    work()
    library.synchronize()
    seconds: list[float] = []
    while len(seconds) < MOST_STEPS and sum(seconds) < ENOUGH_SECONDS:
        start = time.perf_counter()
        work()
        library.synchronize()
        seconds.append(time.perf_counter() - start)
    return statistics.median_low(seconds)


def time_row(library: Library, row: Row, small_row: Row) -> list[float]:
    arrays = [make_array(library, array, row["bins"]) for array in row["arrays"]]
    seconds = []
    for number, work in enumerate(library.spellings(row, arrays)):
        try:
            if not gives_numpys_result(library, small_row, number):
                sys.exit(f"spelling {number} of {row['name']} differs from NumPy's result")
            seconds.append(median_seconds(library, work))
        except (TypeError, NotImplementedError, RuntimeError, MemoryError) as error:
            print(f"spelling {number} of {row['name']} is left out: {error}", file=sys.stderr)
    return seconds


def read_rows(path: Path) -> dict[str, Row]:
    """Without those of bfloat16, which NumPy cannot check."""
    lines = path.read_text(encoding="utf-8").splitlines()
    return {row["name"]: row for row in map(json.loads, lines) if "bfloat16" not in row["name"]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=LIBRARIES)
    parser.add_argument("checked", metavar="CHECKED", type=Path, help="the rows at a small size")
    parser.add_argument("timed", metavar="TIMED", type=Path, help="the rows at the size to time")
    options = parser.parse_args()
    module, wrap = LIBRARIES[options.library]
    try:
        xp = importlib.import_module(module)
    except Exception as error:
        print(f"{sys.executable} cannot import {module}: {error!r}", file=sys.stderr)
        return SKIPPED
    if not xp.cuda.is_available():
        print(f"{options.library} finds no GPU", file=sys.stderr)
        return SKIPPED

    library, small_rows = wrap(xp), read_rows(options.checked)
    for name, row in read_rows(options.timed).items():
        if name in small_rows and (seconds := time_row(library, row, small_rows[name])):
            print(json.dumps({"name": name, "seconds": min(seconds)}), flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
