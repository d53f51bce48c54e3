"""Scatter with operators, several indices, along an axis, repeat and histograms, against NumPy."""

import ctypes as c
import os

import numpy as np
import pytest
from compare import assert_same, random_array
from libcleave import INDEX, INVALID, UNSUPPORTED, CleaveError, View, options

TRIALS = int(os.environ.get("INDEXING_TRIALS", "25"))
ASSIGN, ALL_AXES = 0, -(2**31)
OPERATORS = {
    "sum": (1, np.add),
    "prod": (2, np.multiply),
    "min": (3, np.minimum),
    "max": (4, np.maximum),
    "and": (8, np.bitwise_and),
    "or": (9, np.bitwise_or),
    "xor": (10, np.bitwise_xor),
}
DTYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "c8", "c16"]


def views(*listed):
    return (View * len(listed))(*listed), len(listed)


def numbers(rng, shape, dtype, op):
    """Extremes meet NaN and both zeros. Complex products are exact, since NumPy may fuse them."""
    kind = np.dtype(dtype).kind
    if kind in "biu":
        values = random_array(rng, shape, dtype)
        return values | 1 if op == "prod" and kind != "b" else values
    if kind == "c" and op == "prod":
        return np.asarray(rng.choice([1 + 1j, 0.5 - 0.5j, -1 + 1j, -0.5 - 0.5j], shape), dtype)
    real = rng.normal(1, 0.1, shape) if op == "prod" else rng.normal(size=shape)
    if op in ("min", "max"):
        real = np.where(rng.random(shape) < 0.02, np.nan, np.round(real))
        real = real + 0.0 if dtype == "f2" else real  # NumPy breaks that tie the other way
    return np.asarray(real + 1j * rng.normal(size=shape) if kind == "c" else real, dtype)


def laid_out(runtime, rng, values):
    """A view that holds the values, of an array with a random order, layout, margin and steps."""
    if values.ndim == 0:
        return runtime.array(values)
    steps = rng.choice([1, -1, 2], values.ndim) if rng.random() < 0.4 else [1] * values.ndim
    shape = [n * abs(step) for n, step in zip(values.shape, steps, strict=True)]
    layout = {"axis": int(rng.integers(values.ndim)), "parts": int(rng.integers(1, 6))}
    whole = runtime.empty(
        shape, values.dtype, rng.random() < 0.3, **(layout if rng.random() < 0.5 else {})
    )
    view = runtime.view("index", whole, ", ".join(f"::{step}" for step in steps))
    runtime.write(view, values)
    return view


def any_index(rng, length, shape):
    dtype = rng.choice(["i2", "u2", "i4", "i8", "u8"])
    return rng.integers(0 if "u" in dtype else -length, length, shape).astype(dtype)


def any_operator(rng):
    return [(ASSIGN, None), *OPERATORS.values()][rng.integers(8)]


def apply_at(data, where, values, ufunc):
    if ufunc:
        ufunc.at(data, where, values)
    else:
        data[where] = values


def fails(status, says, action):
    with pytest.raises(CleaveError, match=says) as caught:
        action()
    assert caught.value.status == status


@pytest.mark.parametrize("op", OPERATORS)
def test_every_operator_and_dtype(runtime, rng, op):
    code, ufunc = OPERATORS[op]
    for dtype in DTYPES[:9] if code > 4 else DTYPES:
        rows, count = [(3, 2500), (40, 90), (3000, 9)][rng.integers(3)]
        row = [(), (3,)][rng.integers(2)]
        data, values = numbers(rng, (rows, *row), dtype, op), numbers(rng, (count, *row), dtype, op)
        index, target = any_index(rng, rows, count), laid_out(runtime, rng, data)
        on_index, on_values = runtime.array(index), runtime.array(values)
        runtime.call("scatter_reduce", target, on_index, on_values, code, 0, None)
        with np.errstate(all="ignore"):
            ufunc.at(data, index, values)
        assert_same(runtime.numpy(target), data)


@pytest.mark.parametrize(("op", "kept"), [("sum", -0.0), ("prod", complex(np.inf, 1))])
def test_any_order_leaves_the_rows_that_no_index_names(runtime, op, kept):
    data = np.array([kept, 0])
    target, index = runtime.array(data), runtime.array(np.ones(100, "i8"))
    arguments = target, index, runtime.raw(View, "int", 0), OPERATORS[op][0], 0
    runtime.call("scatter_reduce", *arguments, options(any_order=1))
    assert runtime.numpy(target).tobytes() == data.tobytes()


def test_the_command(cleave, rng):
    data, index = rng.integers(-99, 99, (500, 2)), rng.integers(-20, 20, 500)
    for op in ("prod", "min", "xor"):
        expected = np.zeros_like(data)
        OPERATORS[op][1].at(expected, index, data)
        assert_same(cleave.result("permute", "--scatter", "--op", op, data, index), expected)


def test_the_command_refuses(cleave_host):
    words = ["permute", np.ones(3), np.arange(3), "-o", "o.npy", "--op"]
    cleave_host.fails(*words, "min", status=2, says="needs --scatter")
    cleave_host.fails(*words, "or", "--scatter", says="float64")


@pytest.mark.parametrize("budget", [0, 16384])
def test_several_indices(start_runtime, devices, rng, budget):
    runtime = start_runtime(devices, budget)
    for _ in range(TRIALS):
        shape = rng.integers(1, rng.choice([5, 16]), rng.integers(2, 5))
        count = int(rng.integers(2, len(shape) + 1))
        axis = int(rng.integers(len(shape) - count + 1))
        common = rng.integers(0, rng.choice([3, 12]), rng.integers(3))
        indices = [
            any_index(rng, n, np.where(rng.random(len(common)) < 0.3, 1, common)[rng.integers(2) :])
            for n in shape[axis : axis + count]
        ]
        data, where = random_array(rng, shape, "i4"), (slice(None),) * axis + tuple(indices)
        on_data = laid_out(runtime, rng, data)
        listed = views(*(laid_out(runtime, rng, index) for index in indices))
        taken = runtime.output("gather_nd", on_data, *listed, axis, None)
        assert_same(runtime.numpy(taken), data[where])
        values, (code, ufunc) = random_array(rng, taken.shape, "i4"), any_operator(rng)
        on_values = laid_out(runtime, rng, values)
        runtime.call("scatter_nd", on_data, *listed, on_values, code, axis, None)
        apply_at(data, where, values, ufunc)
        assert_same(runtime.numpy(on_data), data)


@pytest.mark.parametrize("budget", [0, 16384])
def test_along_an_axis(start_runtime, devices, rng, budget):
    runtime = start_runtime(devices, budget)
    for _ in range(TRIALS):
        shape = rng.integers(1, rng.choice([4, 20]), rng.integers(1, 4))
        axis = int(rng.integers(-len(shape), len(shape)))
        index_shape = [rng.choice([n, n, 1]) if n > 1 else rng.integers(4) for n in shape]
        index_shape[axis] = rng.integers(12)
        data, index = random_array(rng, shape, "i8"), any_index(rng, shape[axis], index_shape)
        on_data, on_index = laid_out(runtime, rng, data), laid_out(runtime, rng, index)
        taken = runtime.output("take_along_axis", on_data, on_index, axis, None)
        assert_same(runtime.numpy(taken), np.take_along_axis(data, index, axis))
        values = random_array(rng, taken.shape, "i8")
        runtime.call("put_along_axis", on_data, on_index, runtime.array(values), ASSIGN, axis, None)
        np.put_along_axis(data, index, values, axis)
        assert_same(runtime.numpy(on_data), data)
        flat = any_index(rng, data.size, 7)
        taken = runtime.output("take_along_axis", on_data, runtime.array(flat), ALL_AXES, None)
        assert_same(runtime.numpy(taken), np.take_along_axis(data, flat, None))


@pytest.mark.parametrize(
    ("bad", "says"),
    [
        (4, "index 4 at position 2 is out of range for axis 2, of length 4"),
        (-5, "index -5 at position 2 is out of range for axis 2"),
        (-(2**63), "the index at position 2 is out of range for axis 2"),
    ],
)
def test_each_index_is_checked_against_its_own_axis(runtime, bad, says):
    data = np.arange(24).reshape(2, 3, 4)
    on_data = runtime.array(np.asfortranarray(data))
    listed = views(runtime.array(np.array([0, 1, 1, 7])), runtime.array(np.array([1, 2, bad, 0])))
    runtime.call("scatter_nd", on_data, *listed, runtime.raw(View, "int", 9), ASSIGN, 1, None)
    fails(INDEX, says, lambda: runtime.call("wait", runtime.handle))
    runtime.call("clear_failure", on_data, None)
    assert_same(runtime.numpy(on_data), data)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "i8"])
@pytest.mark.parametrize("axis", [0, 1])
def test_taking_from_lanes_that_no_part_cuts(runtime, rng, dtype, axis):
    data, index = random_array(rng, (9, 9), dtype), rng.integers(-9, 9, (9, 9), "i2")
    on_data = runtime.array(data, axis=1 - axis, parts=3)
    taken = runtime.output("take_along_axis", on_data, runtime.array(index), axis, None)
    assert_same(runtime.numpy(taken), np.take_along_axis(data, index, axis))
    index[4, 7], index[5, 1], index[5, 6] = -10, 9, 11
    on_index = runtime.array(np.asfortranarray(index))
    runtime.call("take_along_axis", c.byref(taken), on_data, on_index, axis, None)
    says = f"index -10 at position 43 is out of range for axis {axis}, of length 9"
    fails(INDEX, says, lambda: runtime.numpy(taken))
    fails(INDEX, says, lambda: runtime.call("wait", runtime.handle))


def test_refusals(start_runtime):
    runtime = start_runtime("host")
    table, text = runtime.array(np.zeros((3, 4), "i4")), runtime.array(np.zeros(3, "S2"))
    two, three, real = (
        runtime.array(np.zeros(*form)) for form in ((2, "i8"), (3, "i8"), (3, "f8"))
    )
    half = runtime.raw(View, "float", 0.5)
    for status, says, name, *arguments in [
        (INVALID, "operator", "scatter_reduce", table, two, table, 5, 0),
        (INVALID, "a float", "scatter_reduce", table, two, half, 3, 0),
        (INVALID, "float64", "scatter_reduce", real, two, half, 8, 0),
        (UNSUPPORTED, "minimum", "scatter_reduce", text, three, text, 3, 0),
        (INDEX, "broadcast", "scatter_nd", table, *views(two, three), half, ASSIGN, 0),
        (INDEX, "too many", "scatter_nd", table, *views(two, two), half, ASSIGN, 1),
        (INDEX, "integers", "scatter_nd", table, *views(three, real), half, ASSIGN, 0),
        (INVALID, "list", "scatter_nd", table, None, 2, half, ASSIGN, 0),
        (INVALID, "number of axes", "put_along_axis", table, two, half, ASSIGN, 0),
    ]:
        fails(status, says, lambda n=name, a=arguments: runtime.call(n, *a, None))


@pytest.mark.parametrize("budget", [0, 16384])
def test_repeat(start_runtime, devices, rng, budget):
    runtime = start_runtime(devices, budget)
    for _ in range(TRIALS):
        shape = rng.integers(0, 6, rng.integers(4)) if rng.random() < 0.5 else rng.integers([3000])
        data = random_array(rng, shape, rng.choice(["u1", "f2", "f4", "i8", "c8", "S3"]))
        axis = int(rng.integers(data.ndim)) if data.ndim and rng.random() < 0.7 else None
        length = data.size if axis is None else data.shape[axis]
        counts = rng.integers(0, 11, [length, length, 1, ()][rng.integers(4)])
        counts = np.asarray(counts * (rng.random(counts.shape) < 0.6), rng.choice(DTYPES[:7] * 2))
        if counts.size > 1 and rng.random() < 0.3:
            counts = counts.astype("i8")
            counts[rng.integers(counts.size)] = 40000 // max(data.size // length, 1)
        scalar = counts.ndim == 0 and rng.random() < 0.8
        given = runtime.raw(View, "int", int(counts)) if scalar else laid_out(runtime, rng, counts)
        expected = np.repeat(data, counts, axis)
        out = View() if rng.random() < 0.5 else laid_out(runtime, rng, np.zeros_like(expected))
        along = ALL_AXES if axis is None else axis
        runtime.call("repeat", c.byref(out), laid_out(runtime, rng, data), given, along, None)
        assert_same(runtime.numpy(out), expected)


@pytest.mark.parametrize("shape", [(3,), (3, 2)])
def test_counts_that_do_not_suit(runtime, shape):
    data, out = runtime.array(np.ones(shape)), runtime.array(np.zeros((4, *shape[1:])))
    for counts, says in [([1, 1, 1], "add up to 3"), ([3, -1, 2], "negative")]:
        runtime.call("repeat", c.byref(out), data, runtime.array(np.array(counts)), 0, None)
        fails(INVALID, says, lambda: runtime.call("wait", runtime.handle))
        runtime.call("clear_failure", out, None)
        assert not runtime.numpy(out).any()
    for counts, says in [([2**63 - 1, 2**63 - 1, 6], "2\\^48"), ([1, 1], "suit"), ([1.0], "float")]:
        given = runtime.array(np.array(counts))
        fails(INVALID, says, lambda g=given: runtime.output("repeat", data, g, 0, None))


def optional(runtime, rng, values):
    return None if values is None else c.byref(laid_out(runtime, rng, values))


def any_weights(rng, shape):
    """Small multiples of a quarter, whose sums are exact in any order."""
    weights = (rng.integers(-8, 9, shape) / 4).astype(rng.choice(["f8", "f4", "i2"]))
    return weights if rng.random() < 0.3 else None


@pytest.mark.parametrize("budget", [0, 16384])
def test_bincount(start_runtime, devices, rng, budget):
    runtime = start_runtime(devices, budget)
    for _ in range(TRIALS):
        dtype = rng.choice(["?", "u1", "i2", "i4", "u4", "i8", "i8"])
        data = rng.integers(0, rng.choice([3, 200, 20000]), rng.choice([1, 50, 9000])).astype(dtype)
        weights, minlength = any_weights(rng, data.shape), int(rng.choice([0, 30]))
        expected = np.bincount(data, weights, minlength)
        out = View() if rng.random() < 0.5 else laid_out(runtime, rng, np.ones_like(expected))
        on_data, on_weights = laid_out(runtime, rng, data), optional(runtime, rng, weights)
        runtime.call("bincount", c.byref(out), on_data, on_weights, minlength, None)
        assert_same(runtime.numpy(out), expected)


def histogram_of(runtime, data, bins, span=None, weights=None):
    counts, edges = View(), View()
    on_bins = runtime.raw(View, "int", bins) if isinstance(bins, int) else runtime.array(bins)
    bounds = span and (c.c_double * 2)(*span)
    runtime.call("histogram", c.byref(counts), c.byref(edges), data, weights, on_bins, bounds, None)
    return runtime.numpy(counts), runtime.numpy(edges)


@pytest.mark.parametrize("budget", [0, 16384])
def test_histogram(start_runtime, devices, rng, budget):
    """Half the values are on an edge, or next to one."""
    runtime = start_runtime(devices, budget)
    for _ in range(TRIALS):
        dtype = np.dtype(rng.choice(["u1", "i2", "i4", "u8", "i8", "f2", "f4", "f4", "f8", "f8"]))
        data = rng.uniform(0, 100, rng.choice([0, 1, 60, 5000])).astype(dtype)
        bins = int(rng.choice([1, 7, 100] if dtype == "f2" else [1, 7, 100, 5000]))
        span = [None, (10, 90), (0.1, 77.7)][rng.integers(3)]
        if rng.random() < 0.4:
            bins, span = (
                np.sort(rng.uniform(5, 95, bins + 1)).astype(rng.choice(DTYPES[1:12])),
                None,
            )
        try:
            edges = np.histogram_bin_edges(data, bins, span)
        except ValueError:
            continue
        near = rng.choice(edges, data.size // 2).astype(dtype)
        if dtype.kind == "f" and (span or not isinstance(bins, int)):
            near = np.nextafter(near, near + rng.integers(-1, 2, near.size).astype(dtype))
            near[:3] = [np.nan, np.inf, -np.inf][: near.size]
        data[: near.size] = near
        data = data.reshape(-1, 20) if data.size > 1 else data
        weights = any_weights(rng, data.shape)
        on_data, on_weights = laid_out(runtime, rng, data), optional(runtime, rng, weights)
        actual = histogram_of(runtime, on_data, bins, span, on_weights)
        for ours, theirs in zip(
            actual, np.histogram(data, bins, span, weights=weights), strict=True
        ):
            assert_same(ours, theirs)


@pytest.mark.parametrize(
    ("data", "edges"),
    [
        (2**62 + np.arange(9), 2**62 + np.array([1, 3, 3, 7])),
        (np.array([0, 2**63, 2**64 - 1], "u8"), np.array([0, 2**63 + 1, 2**64 - 1], "u8")),
        (np.array([-np.inf, -3e38, 0, 3e38, np.inf], "f4"), np.array([-1e300, 0, 1e300])),
        (np.array([-np.inf, -0.0, 1, np.inf, np.nan]), np.array([-np.inf, 0, np.inf, np.inf])),
    ],
)
def test_edges_at_the_ends_of_their_types(runtime, data, edges):
    assert_same(histogram_of(runtime, runtime.array(data), edges)[0], np.histogram(data, edges)[0])


@pytest.mark.parametrize(
    "edges",
    [
        np.geomspace(1e-30, 1e30, 60),
        np.linspace(-1, 1, 61) ** 3,
        np.array([-np.inf, -np.inf, -1e308, -0.0, 0, 5e-324, 1, 1, 1, 1e308, np.inf, np.inf]),
        np.array([0, 1, 2, 3, 5, 8, 1e300]),
        2**62 + np.arange(40) ** 2,
    ],
)
def test_many_values_on_and_beside_uneven_edges(start_runtime, edges):
    runtime = start_runtime("host")
    if edges.dtype.kind == "f":
        beside = np.nextafter(edges, -np.inf), np.nextafter(edges, np.inf), [np.nan]
    else:
        beside = edges - 1, edges + 1
    data = np.tile(np.concatenate([edges, -edges, *beside]), 50)
    assert_same(histogram_of(runtime, runtime.array(data), edges)[0], np.histogram(data, edges)[0])


def test_values_and_edges_without_bins(runtime):
    def later(status, says, action):
        fails(status, says, action)
        fails(status, says, lambda: runtime.call("wait", runtime.handle))

    ones, odd = runtime.array(np.ones(3, "f4")), runtime.array(np.array([1, np.nan]))
    fails(INVALID, "not 0", lambda: histogram_of(runtime, ones, 0))
    fails(INVALID, "fall", lambda: histogram_of(runtime, ones, 3, (2, 1)))
    fails(INVALID, "integers", lambda: runtime.output("bincount", ones, None, 0, None))
    later(INVALID, "not finite", lambda: histogram_of(runtime, odd, 3))
    later(INVALID, "cannot cut", lambda: histogram_of(runtime, ones, 99, (1, 1.000001)))
    later(INVALID, "position 2", lambda: histogram_of(runtime, ones, np.array([0, 2, 1])))
    signed = runtime.array(np.array([2, -1, 0]))
    counts = runtime.output("bincount", signed, None, 0, None)
    later(INDEX, "1 of the values", lambda: runtime.numpy(counts))
