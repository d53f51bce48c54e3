"""The contestants from NumPy, JAX, Dask and LAPACK: libraries.py CONTESTANT [NAME=VALUE...].

They take the orders that main.c describes. As there, values follow from their positions.
"""

import ctypes
import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

PERIOD = 1000003  # the values are whole numbers up to this, which add up exactly in any order
SETTINGS = dict(word.split("=", 1) for word in sys.argv[2:])


def setting(name: str) -> int:
    return int(SETTINGS.get(name, 1))


@dataclass
class Contestant:
    run: Callable[[], Any]  # returns the finished result
    is_right: Callable[[Any], Any]
    clear: Callable[[], Any] = lambda: None


def value_at(positions: Any) -> Any:
    return (positions % PERIOD + 1).astype(np.float64)


def gather_input() -> tuple[Any, Any, Callable[[Any], Any]]:
    index = np.random.default_rng(0).permutation(setting("rows"))
    data = value_at(np.arange(index.size))
    return data, index, lambda out: np.array_equal(np.asarray(out), value_at(index))


def sum_input(count: int) -> tuple[Any, Callable[[Any], Any]]:
    periods, rest = divmod(count, PERIOD)
    total = periods * sum(range(PERIOD + 1)) + sum(range(rest + 1))
    return value_at(np.arange(count)), lambda found: float(found) == total


def numpy_gather() -> Contestant:
    data, index, is_right = gather_input()
    out = np.empty_like(data)
    # The default mode would go through a buffer.
    return Contestant(lambda: data.take(index, out=out, mode="clip"), is_right, lambda: out.fill(0))


def numpy_sum() -> Contestant:
    data, is_right = sum_input(setting("count"))
    return Contestant(data.sum, is_right)


def numpy_groupby() -> Contestant:
    data, is_total = sum_input(setting("rows"))
    groups = setting("groups")
    keys = np.random.default_rng(0).integers(groups, size=data.size)
    return Contestant(lambda: np.bincount(keys, data, groups), lambda sums: is_total(sums.sum()))


def numpy_sort() -> Contestant:
    data = np.random.default_rng(0).normal(size=setting("count"))
    out = np.empty_like(data)

    def run() -> Any:
        out[:] = data
        out.sort()
        return out

    def is_right(found: Any) -> Any:
        same_bits = found.view(np.uint64).sum() == data.view(np.uint64).sum()
        return same_bits and (found[:-1] <= found[1:]).all()

    return Contestant(run, is_right, lambda: out.fill(0))


def start_jax() -> tuple[Any, Any]:
    """JAX, and the sharding that splits a vector over its CPU devices."""
    os.environ["JAX_PLATFORMS"] = "cpu"
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_num_cpu_devices", setting("devices"))
    mesh = jax.sharding.Mesh(np.array(jax.devices()), ("parts",))
    return jax, jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("parts"))


def jax_gather() -> Contestant:
    jax, split = start_jax()
    data, index, is_right = gather_input()
    arrays = jax.device_put((data, index), split)
    gather = jax.jit(lambda a, i: a.at[i].get(mode="promise_in_bounds"), out_shardings=split)
    return Contestant(lambda: gather(*arrays).block_until_ready(), is_right)


def jax_sum() -> Contestant:
    jax, split = start_jax()
    data, is_right = sum_input(setting("count"))
    array = jax.device_put(data, split)
    add_up = jax.jit(jax.numpy.sum)
    return Contestant(lambda: add_up(array).block_until_ready(), is_right)


def dask_array(values: Any) -> Any:
    import dask.array

    dask.config.set(scheduler="threads", num_workers=setting("threads"))
    return dask.array.from_array(values, chunks=-(-values.size // setting("devices"))).persist()


def dask_gather() -> Contestant:
    data, index, is_right = gather_input()
    array = dask_array(data)
    indices = dask_array(index) if SETTINGS.get("index") == "dask" else index

    def run() -> Any:
        return array[indices].persist()

    return Contestant(run, is_right)


def dask_sum() -> Contestant:
    data, is_right = sum_input(setting("count"))
    array = dask_array(data)
    return Contestant(lambda: array.sum().compute(), is_right)


def lapack_cholesky() -> Contestant:
    """The very library that `cleave cholesky` loads, here with threads of its own."""
    lapack = ctypes.CDLL(os.environ.get("CLEAVE_LAPACK") or "libopenblas.so.0")
    if hasattr(lapack, "openblas_set_num_threads"):
        lapack.openblas_set_num_threads(setting("threads"))
    n, triangle = setting("side"), SETTINGS.get("triangle", "L")
    matrix = np.random.default_rng(0).random((n, n))
    np.fill_diagonal(matrix, n)
    factor = np.empty_like(matrix)

    def run() -> Any:
        side, flaw = ctypes.byref(ctypes.c_int(n)), ctypes.byref(ctypes.c_int())
        address = ctypes.c_void_p(factor.ctypes.data)
        lapack.dpotrf_(triangle.encode(), side, address, side, flaw, ctypes.c_size_t(1))
        return factor

    def is_right(found: Any) -> Any:
        lower, given = (np.tril(a.T if triangle == "L" else a) for a in (found, matrix))
        x = np.linspace(1, 2, n)
        return np.allclose(lower @ (x @ lower), given @ x + x @ given - n * x, rtol=1e-11)

    return Contestant(run, is_right, lambda: np.copyto(factor, matrix))


CONTESTANTS = {
    "numpy-gather": numpy_gather,
    "numpy-sum": numpy_sum,
    "numpy-groupby": numpy_groupby,
    "numpy-sort": numpy_sort,
    "jax-gather": jax_gather,
    "jax-sum": jax_sum,
    "dask-gather": dask_gather,
    "dask-sum": dask_sum,
    "lapack-cholesky": lapack_cholesky,
}


def main() -> None:
    name = sys.argv[1] if len(sys.argv) > 1 else ""
    if name not in CONTESTANTS:
        sys.exit(f"there is no contestant named '{name}'")
    contestant, result = CONTESTANTS[name](), None
    print("{}", flush=True)
    for order in map(str.strip, sys.stdin):
        answer = {}
        if order in ("clear", "run"):
            result = None
            contestant.clear()
        elif order != "check":
            sys.exit(f"'{order}' is not clear, run or check")
        elif result is None or not contestant.is_right(result):
            sys.exit(f"the result of {name} is wrong")
        if order == "run":
            start = time.perf_counter()
            result = contestant.run()
            answer["seconds"] = time.perf_counter() - start
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
