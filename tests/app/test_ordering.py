"""The library's searches and general sorts against NumPy."""

import ctypes as c
import os

import numpy as np
import pytest
from compare import assert_same, random_array
from libcleave import INVALID, UNSUPPORTED, CleaveError, View, options

PACKED = np.dtype([("a", "i1"), ("b", "f4"), ("c", "S3"), ("d", "u2")])
DTYPES = ["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8", "M8[s]", "c8", "c16", "S11", "U3", PACKED]
LAYOUTS = [{}, {"parts": 7}, {"block": 3}, {"replicated": True}]
# More rounds widen the comparison.
ROUNDS = int(os.environ.get("CLEAVE_ORDERING_ROUNDS", "1"))
SHAPES = [(0,), (1,), (700,), (3, 0), (40, 9), (5, 70), (3, 1, 130), (2, 5, 4)]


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
    """A view of `values`, which may run backwards, in an array of any layout."""
    if values.ndim == 0:
        return runtime.array(values)
    layout = dict(LAYOUTS[rng.integers(len(LAYOUTS))], axis=rng.integers(values.ndim))
    if "block" in layout:
        layout["block"] = max(3, values.shape[layout["axis"]] // 90)
    if rng.integers(3) > 0:
        return runtime.array(values.copy(order=rng.choice(["C", "F"])), **layout)
    return runtime.view("index", runtime.array(values[..., ::-1], **layout), "..., ::-1")


def views(*members):
    return (View * len(members))(*members)


def stable_order(keys, axis, descending):
    ranks = [np.unique(key, return_inverse=True)[1] for key in keys]
    for key, rank in zip(keys, ranks, strict=True):
        if key.dtype.kind == "c":  # unique has merged the NaNs
            rank[...] = np.searchsorted(np.sort(key, None), key)
    return np.lexsort([-rank if descending else rank for rank in reversed(ranks)], axis)


def check_search(runtime, table, values, table_view, values_view):
    for side in ("left", "right"):
        out = runtime.output("searchsorted", table_view, values_view, options(right=side != "left"))
        assert_same(runtime.numpy(out), np.searchsorted(table, values, side))


def test_searchsorted(runtime, rng):
    for dtype in DTYPES:
        for length, shape in [(0, (3,)), (1, ()), (40, (5, 70)), (500, (9,))]:
            both = draw(rng, length + int(np.prod(shape)), dtype, 40)
            table, values = np.sort(both[:length]), both[length:].reshape(shape)
            placings = placed(runtime, rng, table), placed(runtime, rng, values)
            check_search(runtime, table, values, *placings)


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
    years, days = (runtime.array(np.zeros(2, code)) for code in ("m8[Y]", "m8[D]"))
    for table, values, says in [
        (matrix, matrix, "one dimension"),
        (text, matrix, "cannot search for the float64"),
        (years, days, "vary in length"),
    ]:
        with pytest.raises(CleaveError, match=says) as error:
            runtime.output("searchsorted", table, values, None)
        assert error.value.status == INVALID


def cases(rng):
    for dtype in DTYPES * 2 * ROUNDS:
        shape = SHAPES[rng.integers(len(SHAPES))]
        yield dtype, shape, int(rng.integers(-len(shape), len(shape))), bool(rng.integers(2))


def check_sorts(runtime, rng, keys, payloads, axis, descending):
    given, how = [placed(runtime, rng, key) for key in keys], options(descending=descending)
    order = stable_order(keys, axis, descending)
    found = runtime.output("argsort_by", views(*given), len(keys), axis, how)
    assert_same(runtime.numpy(found), order)

    carried = views(given[0], *(placed(runtime, rng, payload) for payload in payloads))
    outs = carried if rng.integers(2) else views(*(View() for _ in carried))
    runtime.call("sort_by", outs, carried, len(carried), views(*given), len(keys), axis, how)
    for out, payload in zip(outs, [keys[0], *payloads], strict=True):
        index = order.reshape(order.shape + (1,) * (payload.ndim - order.ndim))
        assert_same(runtime.numpy(out), np.take_along_axis(payload, index, axis % order.ndim))

    alone = placed(runtime, rng, keys[0])
    runtime.call("sort_axis", c.byref(alone), alone, axis, how)
    expected = np.take_along_axis(keys[0], stable_order(keys[:1], axis, descending), axis)
    np.testing.assert_array_equal(runtime.numpy(alone), expected)


def test_sorts_by_any_keys_along_any_axis(runtime, rng):
    for dtype, shape, axis, descending in cases(rng):
        others = [DTYPES[i] for i in rng.integers(len(DTYPES), size=rng.choice([0, 0, 1, 2]))]
        keys = [draw(rng, shape, each) for each in [dtype, *others]]
        payloads = [
            random_array(rng, shape + (3,) * int(rng.integers(4) == 0), DTYPES[i])
            for i in rng.integers(len(DTYPES), size=rng.integers(3))
        ]
        check_sorts(runtime, rng, keys, payloads, axis, descending)


def check_top_k(runtime, rng, data, k, axis):
    values, positions = View(), View()
    given = placed(runtime, rng, data)
    runtime.call("top_k", c.byref(values), c.byref(positions), given, k, axis, None)
    order = stable_order([data], axis, k > 0).take(np.arange(abs(k)), axis)
    assert_same(runtime.numpy(positions), order)
    assert_same(runtime.numpy(values), np.take_along_axis(data, order, axis))


def test_top_k(runtime, rng):
    for dtype, shape, axis, is_largest in cases(rng):
        k = int(rng.integers(shape[axis] + 1) // rng.choice([1, 10]))
        check_top_k(runtime, rng, draw(rng, shape, dtype, 50), k if is_largest else -k, axis)


def check_unique(runtime, rng, data):
    values, first, inverse, counts = np.unique(data, True, True, True)
    outs = [View() if wanted else None for wanted in rng.permutation([1, *rng.integers(2, size=3)])]
    pointers = [None if out is None else c.byref(out) for out in outs]
    runtime.call("unique", *pointers, placed(runtime, rng, data), None)
    for out, expected in zip(outs, [values, counts, first, inverse], strict=True):
        if out is not None:
            np.testing.assert_array_equal(runtime.numpy(out), expected, strict=True)


def test_unique(runtime, rng):
    for dtype, shape, _, are_few in [*cases(rng), ("i4", (), 0, True)]:
        check_unique(runtime, rng, draw(rng, shape, dtype, 12 if are_few else 600))


@pytest.mark.parametrize(("where", "budget"), [("host", 0), ("emu:3", 300_000), ("emu:2", 3000)])
def test_long_lines_within_a_budget(start_runtime, rng, where, budget):
    runtime = start_runtime(where, budget)
    for shape in [(70_000,), (2, 33_000)] * ROUNDS:
        data, payload = draw(rng, shape, "i4", 9000), random_array(rng, shape, "f4")
        keys = [data, draw(rng, shape, "f8")][: len(shape)]
        check_sorts(runtime, rng, keys, [payload], -1, True)
        check_top_k(runtime, rng, data, int(rng.choice([-7, 600, 20_000])), -1)
        check_unique(runtime, rng, data if len(shape) == 1 else data % 30)


def test_mistakes_are_named(start_runtime):
    runtime = start_runtime("host")
    a, b, out = runtime.array(np.zeros(3)), runtime.array(np.zeros(4)), View()
    long, to = runtime.empty((2,), "S70000"), c.byref(out)
    for status, says, name, *arguments in [
        (INVALID, r"has shape \(4", "argsort_by", to, views(a, b), 2, 0),
        (INVALID, "one key or more", "argsort_by", to, views(a), 0, 0),
        (UNSUPPORTED, "at most 32 keys", "argsort_by", to, views(*[a] * 33), 33, 0),
        (INVALID, "payload .* has shape", "sort_by", to, views(b), 1, views(a), 1, 0),
        (INVALID, "overlap", "sort_by", views(a, a), views(a, a), 2, views(a), 1, 0),
        (UNSUPPORTED, "longer than 65536 bytes", "sort_axis", to, long, 0),
        (INVALID, "k is -4", "top_k", to, None, a, -4, 0),
        (INVALID, "NULL", "top_k", None, None, a, 1, 0),
        (INVALID, "NULL", "unique", None, None, None, None, a),
        (INVALID, r"the result is int64 of \(1", "unique", to, c.byref(b), None, None, a),
    ]:
        with pytest.raises(CleaveError, match=says) as error:
            runtime.call(name, *arguments, None)
        assert error.value.status == status
        assert out.array is None
