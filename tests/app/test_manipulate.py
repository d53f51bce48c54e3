"""Joining, rolling, tiling, differences and spaced values against NumPy."""

import ctypes as c

import numpy as np
import pytest
from libcleave import INVALID, CleaveError, View, options
from numbers_for_tests import operand, random_layout

ALL_AXES = -(2**31)


def laid_out(runtime, rng, values):
    """The values as a view of a random array: plain, in Fortran order, or reversed."""
    kind, layout = rng.integers(3), random_layout(rng, values.ndim) if values.ndim else {}
    if kind == 0 or values.ndim == 0:
        return runtime.array(values, **layout)
    if kind == 1:
        return runtime.array(np.asfortranarray(values), **layout)
    return runtime.view("index", runtime.array(values[::-1].copy(), **layout), "::-1")


def check(runtime, rng, expected, name, *arguments):
    """Into a new output and into an existing one."""
    existing = laid_out(runtime, rng, np.zeros_like(expected))
    runtime.call(name, c.byref(existing), *arguments, None)
    for out in (runtime.output(name, *arguments, None), existing):
        np.testing.assert_array_equal(runtime.numpy(out), expected, strict=True)


def listed(views):
    return (View * len(views))(*views), len(views)


def draw(rng, shape, dtype):
    return rng.integers(0, 100, shape).astype(dtype)


@pytest.mark.parametrize("dtypes", ["i4 i4 i4", "u1 i1 f2", "? c8", "S5 S5", "M8[s]"])
def test_concat_and_stack(runtime, rng, dtypes):
    for axis in (0, -1, None):
        shapes = [[6, 5] for _ in dtypes.split()]
        for shape in shapes[1:]:
            shape[axis or 0] = rng.integers(0, 9)
        arrays = [draw(rng, s, d) for s, d in zip(shapes, dtypes.split(), strict=True)]
        views = listed([laid_out(runtime, rng, a) for a in arrays])
        expected = np.concatenate(arrays, axis)
        check(runtime, rng, expected, "concat", *views, ALL_AXES if axis is None else axis)
    for shape, axis in [((), 0), ((7, 3), 1), ((9,), -1)]:
        arrays = [draw(rng, shape, d) for d in dtypes.split()]
        views = listed([laid_out(runtime, rng, np.asarray(a)) for a in arrays])
        check(runtime, rng, np.stack(arrays, axis), "stack", *views, axis)


def test_outputs_may_overlap_inputs(runtime):
    values = np.arange(12).reshape(6, 2)
    a = runtime.array(values, parts=3)
    halves = listed([runtime.view("index", a, part) for part in ("4:", ":4")])
    runtime.call("concat", c.byref(a), *halves, 0, None)
    runtime.call("roll", c.byref(a), a, 3, ALL_AXES, None)
    values = np.roll(np.roll(values, 2, 0), 3)
    np.testing.assert_array_equal(runtime.numpy(a), values)
    runtime.call("tile", c.byref(a), runtime.view("index", a, "1:3, 1:"), [3, 2], 2, None)
    np.testing.assert_array_equal(runtime.numpy(a), np.tile(values[1:3, 1:], (3, 2)))


@pytest.mark.parametrize("shape", [(), (0, 3), (11,), (5, 4, 3)])
def test_roll_and_tile(runtime, rng, shape):
    values = np.asarray(draw(rng, shape, "U2"))
    for axis in (None, *range(len(shape))):
        shift = int(rng.choice([0, 1, -2, 47, -(2**63)]))
        arguments = laid_out(runtime, rng, values), shift, ALL_AXES if axis is None else axis
        check(runtime, rng, np.roll(values, shift, axis), "roll", *arguments)
    for repeats in ([], [3], [2, 1, 3], [2, 2, 0, 1]):
        view = laid_out(runtime, rng, values)
        check(runtime, rng, np.tile(values, repeats), "tile", view, repeats, len(repeats))


def test_tiling_every_one_of_many_axes(start_runtime, rng):
    values = draw(rng, (2,) * 9, "u1")
    runtime = start_runtime("emu:2")
    check(runtime, rng, np.tile(values, [2] * 9), "tile", runtime.array(values), [2] * 9, 9)


def test_tiles_of_parts_on_one_device_are_spread(start_runtime):
    runtime = start_runtime("emu:2")
    pair = runtime.array(np.arange(2, dtype="u1"), parts=2, devices=1)
    out = runtime.output("tile", pair, [8], 1, None)
    halves = [runtime.view("index", out, half) for half in (":8", "8:")]
    assert [runtime.raw(c.c_uint64, "home", half) for half in halves] == [1, 2]
    with pytest.raises(CleaveError, match="all of the job's memory"):
        runtime.output("tile", out, [2**42], 1, None)


@pytest.mark.parametrize("dtype", ["?", "u1", "f4", "M8[D]"])
def test_diff(runtime, rng, dtype):
    values = (rng.integers(0, 2, (7, 5)) * rng.uniform(1, 90, (7, 5)).astype(int)).astype(dtype)
    for n, axis in [(0, 0), (1, -1), (4, 0), (5, 1), (9, 0)]:
        view = laid_out(runtime, rng, values)
        check(runtime, rng, np.diff(values, n, axis), "diff", view, n, axis)


@pytest.mark.parametrize(
    ("shape", "dtype"), [((6,), "?"), ((9, 4), "u1"), ((2, 3, 8), "c8"), ((0, 3), "f2")]
)
def test_triangles_and_eye(runtime, rng, shape, dtype):
    values = draw(rng, shape, dtype)
    for k in (0, 2, -3, 2**63 - 1, -(2**63)):
        near = max(-99, min(k, 99))
        for name in ("tril", "triu"):
            expected = getattr(np, name)(values, near)
            check(runtime, rng, expected, name, laid_out(runtime, rng, values), k)
        out = laid_out(runtime, rng, expected)
        runtime.call("eye", out, k, None)
        assert (runtime.numpy(out) == np.eye(*expected.shape[-2:], near)).all()


@pytest.mark.parametrize(
    ("start", "stop", "dtype"),
    [(0.1, 7, "f8"), (3, -1e4, "f4"), (-20, 13, "i2"), (0, 2e-323, "f8"), (1j, 3 - 2j, "c16")],
)
def test_linspace(runtime, start, stop, dtype):
    for count, exclusive in [(0, False), (1, False), (1, True), (50, False), (49, True)]:
        out = runtime.empty((count,), dtype, parts=3)
        ends = operand(runtime, start), operand(runtime, stop)
        runtime.call("linspace", out, *ends, options(exclusive=exclusive))
        expected = np.linspace(start, stop, count, not exclusive, dtype=dtype)
        np.testing.assert_array_equal(runtime.numpy(out), expected, strict=True)


def test_refusals_name_their_cause(start_runtime):
    runtime = start_runtime("host")
    a, b, text = (runtime.empty(s, d) for s, d in [((2, 3), "f4"), ((3, 2), "f4"), ((2, 3), "S1")])
    for cause, name, *arguments in [
        ("at least one", "concat", None, 0, 0),
        (r"input 1 has shape \(3, 2\)", "concat", *listed([a, b]), 0),
        (r"input 1 has shape \(3, 2\)", "stack", *listed([a, b]), 0),
        ("cannot join float32 .* to S1", "concat", *listed([a, text]), 0),
        ("axis 2", "roll", a, 1, 2),
        ("repeated -1 times", "tile", a, [-1], 1),
        ("-1 times", "diff", a, -1, 0),
        ("not a matrix of numbers", "tril", text, 0),
        ("S1", "diff", text, 1, 0),
    ]:
        out = View()
        with pytest.raises(CleaveError, match=cause) as refusal:
            runtime.call(name, c.byref(out), *arguments, None)
        assert not out.array
        assert refusal.value.status == INVALID or cause == "S1"
