"""Scatter with operators, several indices and indexing along an axis, against NumPy."""

import os

import numpy as np
import pytest
from compare import assert_same, random_array
from libcleave import INDEX, INVALID, UNSUPPORTED, CleaveError, View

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
