"""Elementwise functions against NumPy's, over every pair of types."""

import ctypes as c
import itertools

import numpy as np
import pytest
from command import has_gpus
from libcleave import INVALID, CleaveError
from numbers_for_tests import NUMBERS, assert_equal_numbers, edge_values, operand, random_layout

UNARY = ["negative", "abs", "sqrt", "invert"]
ARITHMETIC = ["add", "subtract", "multiply", "divide", "floor_divide", "remainder", "pow"]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
BITWISE = ["bitwise_and", "bitwise_or", "bitwise_xor"]
BINARY = [*ARITHMETIC, "minimum", "maximum", *COMPARISONS, *BITWISE]
SCALARS = [True, 0, 2, 3, -1, 300, -(2**63), 2**63, 0.1, -2.5, 1e300, float("nan"), 1.5 - 2j]


@pytest.fixture(autouse=True)
def _quiet_numpy():
    with np.errstate(all="ignore"):
        yield


@pytest.fixture(params=["host", "cuda:0"] if has_gpus() else ["host"])
def device(request, start_runtime):
    """A runtime of one device, for what depends on types and not on where the data is."""
    return start_runtime(request.param)


def assert_close(actual, expected, ulps):
    """For what NumPy itself rounds differently from one machine to the next."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    info = np.finfo(expected.dtype)
    wide = expected.astype(np.clongdouble)
    bound = ulps * (np.abs(wide) * info.eps + info.smallest_subnormal)
    wrong = np.isfinite(expected) & ~(np.abs(actual - wide) <= bound)
    assert not wrong.any(), f"{actual[wrong]} should be {expected[wrong]}"


def assert_like_numpy(name, actual, expected, inputs):
    is_complex = any(np.iscomplexobj(each) for each in inputs)
    if name in ("minimum", "maximum"):  # which zero NumPy keeps depends on the processor
        assert_equal_numbers(actual, expected, signed_zeros=False)
    elif is_complex and name in ("multiply", "pow"):
        # Fused multiply-adds decide which products overflow, and powers magnify every rounding.
        sizes = np.broadcast_arrays(*(np.abs(np.asarray(each, np.complex128)) for each in inputs))
        tame = np.all([(size < 20) & ((size > 0.01) | (size == 0)) for size in sizes], axis=0)
        assert_close(actual[tame], expected[tame], 2 if name == "multiply" else 200)
    elif expected.dtype.kind in "fc" and name in (("abs", "sqrt") if is_complex else ("pow",)):
        assert_close(actual, expected, 4)
        special = ~np.isfinite(expected)
        assert_equal_numbers(actual[special], expected[special], signed_zeros=False)
    else:
        assert_equal_numbers(actual, expected)


def check(runtime, name, inputs, views):
    """Both refuse, or both give the same."""
    try:
        expected = getattr(np, name)(*inputs)
    except (TypeError, OverflowError, ValueError):
        with pytest.raises(CleaveError) as refusal:
            runtime.output(name, *views, None)
        assert refusal.value.status == INVALID
        return
    out = runtime.output(name, *views, None)
    try:
        assert_like_numpy(name, runtime.numpy(out), expected, inputs)
    except AssertionError as error:
        types = [getattr(each, "dtype", each) for each in inputs]
        raise AssertionError(f"{name} of {types}") from error
    runtime.call("array_destroy", out)


@pytest.mark.parametrize("name", UNARY)
def test_unary_on_every_type(device, rng, name):
    for dtype in NUMBERS:
        values = edge_values(rng, dtype)
        check(device, name, [values], [device.array(values)])


@pytest.mark.parametrize("name", BINARY)
def test_binary_on_every_pair_of_types(device, rng, name):
    columns = [edge_values(rng, dtype)[:, None] for dtype in NUMBERS]
    rows = [edge_values(rng, dtype) for dtype in NUMBERS]
    rows = [(row, device.array(row)) for row in rows]
    for a in columns:
        a_view = device.array(a)
        for b, b_view in rows:
            if name == "pow" and np.result_type(a, b).kind == "i" and b.dtype.kind == "i":
                check(device, name, [a, b[b >= 0]], [a_view, device.array(b[b >= 0])])
            else:
                check(device, name, [a, b], [a_view, b_view])


@pytest.mark.parametrize("name", ["add", "divide", "pow", "maximum", "less", "bitwise_and"])
def test_scalars_take_the_precision_of_the_array(device, rng, name):
    for dtype in NUMBERS:
        values = edge_values(rng, dtype)
        view = device.array(values)
        for value in SCALARS:
            if name == "less" and dtype == "?" and value == 2**63:
                continue  # NumPy overflows here, though for no integer type
            scalar = operand(device, value)
            check(device, name, [values, value], [view, scalar])
            if name != "pow":
                check(device, name, [value, values], [scalar, view])


@pytest.mark.parametrize("name", [*ARITHMETIC, "minimum", "equal"])
def test_edge_values_as_scalars(device, rng, name):
    scalars = [0.0, -0.0, 0.5, -0.5, 1, -1.0, np.inf, -np.inf, 2**63 - 1, 2**60 + 2**36 + 1]
    for dtype, value in itertools.product(["i1", "i8", "u8", "f2", "f4", "f8"], scalars):
        values = edge_values(rng, dtype)
        view, scalar = device.array(values), operand(device, value)
        check(device, name, [values, value], [view, scalar])
        if name != "pow" or values.dtype.kind == "f":
            check(device, name, [value, values], [scalar, view])


def test_a_single_exponent_of_a_half_takes_a_square_root(device):
    for dtype in ["f2", "f4", "f8"]:
        values = np.array([-np.inf, -0.0], dtype)
        for exponent in (0.5, np.array(0.5, dtype), np.full(2, 0.5, dtype)):
            view = operand(device, 0.5) if np.isscalar(exponent) else device.array(exponent)
            out = device.output("pow", device.array(values), view, None)
            is_root = dtype != "f2" and np.ndim(exponent) == 0
            expected = np.array([np.nan, -0.0] if is_root else [np.inf, 0], dtype)
            assert_equal_numbers(device.numpy(out), expected)


def test_complex_powers_of_special_values(device):
    parts = [0.0, 1, -1, 0.5, -3, 4, np.inf, -np.inf, np.nan]
    values = np.array([complex(*pair) for pair in itertools.product(parts, parts)])
    a, b = (each.ravel() for each in np.meshgrid(values, values))
    actual = device.numpy(device.output("pow", device.array(a), device.array(b), None))
    expected = np.power(a, b)
    special = ~np.isfinite(expected) | (expected == 0)
    assert_equal_numbers(actual[special], expected[special], signed_zeros=False)
    assert_close(actual, expected, 200)
    tiny = np.array([5e-324 + 5e-324j])
    out = device.output("pow", device.array(tiny), operand(device, 0.5), None)
    assert_close(device.numpy(out), np.sqrt(tiny), 2000)


def test_where_on_every_pair_of_types(device, rng):
    samples = [rng.choice(edge_values(rng, dtype), 40) for dtype in NUMBERS]
    arrays = [(values, device.array(values)) for values in samples]
    choices = arrays + [(value, operand(device, value)) for value in (True, 7, 0.1, 2j)]
    for i, pair in enumerate(itertools.product(choices, choices)):
        inputs, views = zip(arrays[i % len(arrays)], *pair, strict=True)
        check(device, "where", inputs, views)


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
def test_cast_between_every_pair_of_types(device, rng):
    for source, target in itertools.product(NUMBERS, NUMBERS):
        values = edge_values(rng, source)
        if values.dtype.kind in "fc" and np.dtype(target).kind in "iu":
            limits, real = np.iinfo(target), values.real.astype(np.longdouble)
            values = values[(real > limits.min - 1) & (real <= limits.max)]  # the rest is undefined
        out = device.output("cast", device.array(values), device.dtype(target), None)
        assert_equal_numbers(device.numpy(out), values.astype(target))


@pytest.mark.parametrize("wide", ["f4", "f8"])
def test_float16_rounds_correctly_around_every_value_and_tie(device, wide):
    halves = np.arange(2**16, dtype="u2").view("f2")
    widened = device.output("cast", device.array(halves), device.dtype(wide), None)
    assert_equal_numbers(device.numpy(widened), halves.astype(wide))
    ordered = np.append(halves[:0x7C00].astype(wide), np.array(65536, wide))
    ties = (ordered[1:] + ordered[:-1]) / 2
    values = np.concatenate([ordered, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    values = np.concatenate([values, -values])
    narrowed = device.output("cast", device.array(values), device.dtype("f2"), None)
    assert_equal_numbers(device.numpy(narrowed), values.astype("f2"))


def test_an_existing_output_receives_what_numpy_would_give_it(device, rng):
    for source, target in itertools.product(NUMBERS, NUMBERS):
        a, b = (rng.choice(edge_values(rng, source), 30) for _ in range(2))
        out, expected = device.empty((2, 30), target), np.empty((2, 30), target)
        arguments = ("add", c.byref(out), device.array(a), device.array(b), None)
        if np.can_cast(source, target, "same_kind"):
            device.call(*arguments)
            assert_equal_numbers(device.numpy(out), np.add(a, b, out=expected))
        else:
            with pytest.raises(CleaveError, match="cannot receive"):
                device.call(*arguments)


def random_window(runtime, rng, base, view, shape):
    """The same view of both, with any steps and order of axes, that broadcasts to `shape`."""
    axes = rng.permutation(3).tolist()
    base, view = base.transpose(axes), runtime.view("transpose", view, (c.c_int * 3)(*axes))
    for axis, length in enumerate(shape):
        step = int(rng.choice([1, 1, -1, 2]))
        reach = (length - 1) * abs(step) + 1
        begin = int(rng.integers(base.shape[axis] - reach + 1))
        base = base[(slice(None),) * axis + (slice(begin, begin + reach),)]
        base = base[(slice(None),) * axis + (slice(None, None, step),)]
        view = runtime.view("range", view, axis, begin, begin + reach)
        view = runtime.view("index", view, ":," * axis + f"::{step}")
    return base, view


@pytest.mark.parametrize("budget", [0, 16384])
def test_overlapping_views_of_differently_split_arrays(devices, start_runtime, rng, budget):
    runtime = start_runtime(devices, device_memory=budget)
    for dtypes in (["f8", "f8"], ["f4", "i2"], ["i4", "u1"], ["c8", "f2"]):
        bases = [rng.integers(0, 9, (24, 24, 24)).astype(dtype) for dtype in dtypes]
        bases[1] = np.asfortranarray(bases[1])
        arrays = [(base, runtime.array(base, **random_layout(rng, 3))) for base in bases]
        for name in ["add", "subtract", "maximum"] * 2:
            shape = rng.integers(1, 13, 3).tolist()
            out, out_view = random_window(runtime, rng, *arrays[0], shape)
            a, a_view = random_window(runtime, rng, *arrays[0], shape)
            smaller = [1 if rng.random() < 0.3 else length for length in shape]
            b, b_view = random_window(runtime, rng, *arrays[rng.integers(2)], smaller)
            if rng.random() < 0.3:
                a, a_view = out, out_view
            runtime.call(name, c.byref(out_view), a_view, b_view, None)
            getattr(np, name)(a.copy(), b.copy(), out=out)
        assert_equal_numbers(runtime.numpy(arrays[0][1]), bases[0])


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_one_divisor_or_exponent_for_a_whole_row(device, rng, dtype):
    info = np.iinfo(dtype)
    random = rng.integers(info.min, info.max, 150, dtype) >> rng.integers(0, info.bits, 150, dtype)
    powers = np.array([1 << bit for bit in range(info.bits - 1)], dtype)
    values = np.concatenate([edge_values(rng, dtype), random, powers, powers + 1, ~powers, -powers])
    values = np.arange(256).astype(dtype) if info.bits == 8 else values
    column = values[:, None]
    view, column_view = device.array(values), device.array(column)
    for name in ("floor_divide", "remainder"):
        check(device, name, [values, column], [view, column_view])
        square = np.tile(column, len(values))
        check(device, name, [values, square], [view, device.array(square)])
    exponents = column[values >= 0]
    check(device, "pow", [values, exponents], [view, device.array(exponents)])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_remainders_are_exact_beside_whole_quotients(device, rng, dtype):
    b = (rng.normal(size=3000) * 2.0 ** rng.integers(-20, 20, 3000)).astype(dtype)
    wholes = np.floor(2 ** rng.uniform(0, np.finfo(dtype).nmant + 3, 3000)).astype(dtype)
    a = np.stack([b * wholes, np.nextafter(b * wholes, 0), np.nextafter(b * wholes, np.inf)])
    for name in ("floor_divide", "remainder"):
        for divisor in (b, -b):
            check(device, name, [a, divisor], [device.array(a), device.array(divisor)])


def test_complex_lengths_are_those_of_the_maths_library(start_runtime, rng):
    host = start_runtime("host")
    parts = (rng.normal(size=(3000, 2)) * 10.0 ** rng.integers(-30, 30, (3000, 1))).astype("f4")
    parts[1000] = np.inf, np.nan
    parts[2000] = 3 * (2**22 - 1), 4 * (2**22 - 1)  # halfway between two floats
    out = host.output("abs", host.array(parts.view("c8")[:, 0]), None)
    assert_equal_numbers(host.numpy(out), np.hypot(*parts.astype("f8").T).astype("f4"))


@pytest.mark.parametrize("source", ["f4", "f8"])
def test_one_large_float_among_small_ones_is_cast_right(device, rng, source):
    for large in (2.0**31, -(2.0**31) - 256, 2.0**40 + 2.0**20):
        values = rng.normal(0, 1000, 300).astype(source)
        values[rng.integers(300)] = large
        for target in ("i2", "u4", "i8"):
            out = device.output("cast", device.array(values), device.dtype(target), None)
            assert_equal_numbers(device.numpy(out), values.astype("i8").astype(target))


def test_any_byte_but_zero_is_true(device, rng):
    a, b = rng.choice(np.array([0, 1, 2, 128, 255], "u1"), (2, 200))
    views = [device.empty(a.shape, "?") for _ in range(2)]
    for view, values in zip(views, (a, b), strict=True):
        device.call("write", view, c.c_void_p(values.ctypes.data), values.nbytes)
    for name in ["add", "multiply", "minimum", "maximum", *COMPARISONS, *BITWISE]:
        actual = device.numpy(device.output(name, *views, None))
        assert_equal_numbers(actual.view("u1"), getattr(np, name)(a != 0, b != 0).view("u1"))


@pytest.mark.parametrize("shape", [(333, 517), (1500, 3), (70, 3, 90), (2, 9000)], ids=str)
def test_operands_in_any_orders(device, rng, shape):
    """Large enough for whole squares of cache lines, and for several patches of the wider types."""
    for first, second in [("u1", "u1"), ("i2", "i1"), ("f4", "f4"), ("i4", "f8"), ("c16", "u2")]:
        a, b = (rng.integers(0, 100, shape).astype(dtype) for dtype in (first, second))
        seconds = [b, np.asfortranarray(b), b[:1], b[..., :1]]
        a_view, views = device.array(np.asfortranarray(a)), [*map(device.array, seconds)]
        outs = [device.empty(shape, np.result_type(a, b), fortran) for fortran in (False, True)]
        for (values, view), out in itertools.product(zip(seconds, views, strict=True), outs):
            device.call("subtract", c.byref(out), a_view, view, None)
            assert_equal_numbers(device.numpy(out), a - values)
        device.call("where", c.byref(outs[1]), views[0], outs[1], views[0], None)
        assert_equal_numbers(device.numpy(outs[1]), np.where(b, a - seconds[-1], b))
        backwards = device.view("index", a_view, "::-1")
        for view, values in ((a_view, a), (backwards, a[::-1])):
            out = device.output("cast", view, device.dtype("c8"), None)
            assert_equal_numbers(device.numpy(out), values.astype("c8"))
