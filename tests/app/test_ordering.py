"""The library's searches and general sorts against NumPy."""

import numpy as np
import pytest
from compare import assert_same, random_array
from libcleave import INVALID, CleaveError, options

PACKED = np.dtype([("a", "i1"), ("b", "f4"), ("c", "S3"), ("d", "u2")])
DTYPES = ["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8", "M8[s]", "c8", "c16", "S11", "U3", PACKED]
LAYOUTS = [{}, {"parts": 7}, {"block": 3}, {"replicated": True}]


def draw(rng, shape, dtype, kinds=12):
    """Many ties, and the values at the ends of the order."""
    pool = random_array(rng, kinds, dtype)
    kind = pool.dtype.kind
    edges = [0.0, -0.0, np.nan, np.inf, -np.inf, 1, -1]
    if kind == "f":
        pool[np.isnan(pool)] = np.nan
        pool[:7] = edges
    elif kind == "c":
        pool.real, pool.imag = rng.choice(edges, (2, kinds))
    elif kind == "M":
        pool[0] = "NaT"
    elif kind in "iu":
        pool[:2] = np.iinfo(pool.dtype).min, np.iinfo(pool.dtype).max
    elif kind in "SU":
        pool[:3] = [pool[3][:length] for length in (0, 1, -1)]
    elif pool.dtype == PACKED:
        pool["a"], pool["b"] = rng.integers(-1, 1, (2, kinds))
    return rng.choice(pool, shape)


def placed(runtime, rng, values):
    layout = LAYOUTS[rng.integers(len(LAYOUTS))] if values.ndim else {}
    return runtime.array(values, axis=rng.integers(max(values.ndim, 1)), **layout)


def check_search(runtime, table, values, table_view, values_view):
    for side in ("left", "right"):
        out = runtime.output("searchsorted", table_view, values_view, options(right=side != "left"))
        assert_same(runtime.numpy(out), np.searchsorted(table, values, side))


def test_searchsorted(runtime, rng):
    for dtype in DTYPES:
        for length, shape in [(0, (3,)), (1, ()), (40, (5, 70)), (500, (9,))]:
            both = draw(rng, length + int(np.prod(shape)), dtype, 40)
            table, values = np.sort(both[:length]), both[length:].reshape(shape)
            views = placed(runtime, rng, table), placed(runtime, rng, values)
            check_search(runtime, table, values, *views)


@pytest.mark.parametrize(
    ("table", "values"),
    [
        (np.arange(5, dtype="i1"), np.array([2.5, -300, 300])),
        (np.arange(5.0), np.array([2, 7], "u1")),
        (np.array(["a", "abcdefgh", "b"], "S8"), np.array(["abcdefgh", "abcdefghi"], "S20")),
        (np.array(["a", "abc", "b"]), np.array(["a", "b"])),
        (np.arange(3).astype("M8[m]"), np.array([59, 60, 61]).astype("M8[s]")),
    ],
)
def test_searchsorted_compares_in_a_common_type(start_runtime, table, values):
    runtime = start_runtime("emu:2")
    check_search(runtime, table, values, runtime.array(table), runtime.array(values))


@pytest.mark.parametrize("budget", [4096, 65536, 300_000])
def test_searchsorted_beyond_the_budget(start_runtime, rng, budget):
    runtime = start_runtime("emu:4", budget)
    table, values = np.sort(rng.integers(0, 9000, 20_000)), rng.integers(-5, 9005, 30_000)
    values[:10_000].sort()
    check_search(runtime, table, values, runtime.array(table), runtime.array(values))


def test_searchsorted_refuses_what_has_no_order(start_runtime):
    runtime = start_runtime("host")
    text, matrix = runtime.array(np.array(["a"])), runtime.array(np.zeros((2, 2)))
    for table, says in [(matrix, "one dimension"), (text, "cannot search for the float64")]:
        with pytest.raises(CleaveError, match=says) as error:
            runtime.output("searchsorted", table, matrix, None)
        assert error.value.status == INVALID
