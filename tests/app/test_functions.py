"""Rounding, classifying and the elementary functions against NumPy's, on every type.

The suite's `elementary` holds real results to their stated accuracy, on every device.
"""

import itertools

import numpy as np
import pytest
from command import has_gpus
from libcleave import INVALID, CleaveError
from numbers_for_tests import NUMBERS, assert_equal_numbers, edge_values, operand

ROUNDING = ["ceil", "floor", "trunc", "round"]
TESTS = ["isnan", "isinf", "isfinite", "signbit", "logical_not"]
PARTS = ["real", "imag", "conj", "positive", "sign", "square", "reciprocal"]
CIRCULAR = ["sin", "cos", "tan", "asin", "acos", "atan"]
ELEMENTARY = ["exp", "expm1", "log", "log1p", "log2", "log10", *CIRCULAR]
ELEMENTARY += [f"{name}h" for name in CIRCULAR]
SHIFTS = ["bitwise_left_shift", "bitwise_right_shift"]
LOGICAL = ["logical_and", "logical_or", "logical_xor"]
ROUNDED_PAIRS = ["atan2", "hypot", "logaddexp"]
BINARY = [*SHIFTS, *LOGICAL, "copysign", "nextafter", *ROUNDED_PAIRS]


@pytest.fixture(autouse=True)
def _quiet_numpy():
    with np.errstate(all="ignore"):
        yield


@pytest.fixture(params=["host", "cuda:0"] if has_gpus() else ["host"])
def device(request, start_runtime):
    return start_runtime(request.param)


def assert_within(actual, exact, places, least_size=0):
    """In units of the last place of the magnitude. What overflows or is NaN must do so too."""
    info, rounded = np.finfo(actual.dtype), exact.astype(actual.dtype)
    size = np.maximum(np.abs(exact), max(least_size, info.smallest_normal))
    unit = np.ldexp(np.longdouble(info.eps), np.frexp(size)[1] - 1)
    for part in (np.real, np.imag):
        is_same = (part(actual) == part(rounded)) | np.isnan(part(actual)) & np.isnan(part(rounded))
        errors = np.abs(part(actual) - part(exact)) / unit
        wrong = ~is_same & ~(errors <= places)
        assert not wrong.any(), f"at {np.argwhere(wrong)[:5]}: {actual[wrong]}, not {exact[wrong]}"


def precisely(name, inputs, dtype):
    """NumPy's result in long doubles, which only the C library's functions compute."""
    wide = np.clongdouble if dtype.kind == "c" else np.longdouble
    first, *rest = (np.asarray(each).astype(dtype).astype(wide) for each in inputs)
    if dtype.kind == "c" and name == "log1p":  # NumPy's loses every digit of a small number
        small = np.log1p(first.real * (2 + first.real) + first.imag**2) / 2
        shifted = first.copy()
        shifted.real += 1
        result = np.log(shifted)
        result.real = np.where(np.abs(first) < 0.25, small, result.real)
        return result
    if dtype.kind == "c" and name == "expm1":  # NumPy's multiplies infinity by zero
        return np.where(np.isfinite(first) & (first.real < 1), np.expm1(first), np.exp(first) - 1)
    return getattr(np, name)(first, *rest)


def assert_like_numpy(name, actual, expected, inputs):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    is_complex = expected.dtype.kind == "c"
    if name in ELEMENTARY + ROUNDED_PAIRS or (name == "sign" and is_complex):
        exact = precisely(name, inputs, expected.dtype)
        assert_within(actual, exact, 4, least_size=1 if name == "logaddexp" else 0)
        is_defined = np.isfinite(inputs[0]) & np.isfinite(exact)  # else C leaves some signs open
        for part in (np.real, np.imag):
            checked = is_defined & (part(exact) == 0)
            assert_equal_numbers(
                np.signbit(part(actual))[checked], np.signbit(part(exact))[checked]
            )
    elif name == "square" and is_complex:  # NumPy fuses a product with a sum where it can
        tame = np.abs(inputs[0]) < 20
        assert_within(actual[tame], expected[tame], 2)
    elif name == "clip" and is_complex:  # NumPy's lets some bounds with a NaN lose
        has_nan = np.isnan(inputs[0]) | np.isnan(inputs[1]) | np.isnan(inputs[2])
        assert np.array_equal(np.isnan(actual), has_nan)
        assert_equal_numbers(actual[~has_nan], expected[~has_nan], signed_zeros=False)
    elif expected.dtype.kind == "m":
        assert actual.tobytes() == expected.tobytes()
    elif name == "reciprocal" and expected.dtype.kind == "i":
        assert_equal_numbers(actual, np.where(inputs[0] == 0, 0, expected))
    else:
        assert_equal_numbers(actual, expected, signed_zeros=name not in ("clip", "nextafter"))


def check(runtime, name, *operands):
    """Both refuse, or both give the same. Each operand is a value and its view."""
    inputs, views = zip(*operands, strict=True)
    try:
        expected = getattr(np, name)(*inputs)
    except (TypeError, OverflowError):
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


def both(runtime, value):
    return value, runtime.array(value) if np.ndim(value) else operand(runtime, value)


def test_unary_on_every_type(device, rng):
    for dtype in NUMBERS:
        values = edge_values(rng, dtype)
        if values.dtype.kind in "fc":
            values = np.append(values, np.array([-2.5, -0.5, 0.49999997, 1.5, 2**23 - 0.5], dtype))
        if values.dtype.kind == "c":
            exchanged = values.copy()
            exchanged.real, exchanged.imag = values.imag, values.real
            values = np.concatenate([values, values.conj(), exchanged])
        given = both(device, values)
        for name in ROUNDING + TESTS + PARTS + ELEMENTARY:
            check(device, name, given)


def test_binary_on_every_pair_of_types(device, rng):
    columns = [both(device, edge_values(rng, dtype)[:20, None]) for dtype in NUMBERS]
    rows = [both(device, edge_values(rng, dtype)[:20]) for dtype in NUMBERS]
    for name, a, b in itertools.product(BINARY, columns, rows):
        check(device, name, a, b)


def test_binary_with_scalars(device, rng):
    scalars = [both(device, value) for value in (True, 0, 3, -1, 300, 1e-300, np.nan, 2j)]
    for dtype in ["?", "i1", "u2", "i8", "f2", "f4", "c8"]:
        array = both(device, edge_values(rng, dtype))
        for name, scalar in itertools.product(BINARY, scalars):
            check(device, name, array, scalar)
            check(device, name, scalar, array)


def test_shifts_by_every_count(device, rng):
    for name, dtype in itertools.product(SHIFTS, NUMBERS[1:9]):
        counts = np.arange(-2, 67).astype(dtype)[:, None]
        check(device, name, both(device, edge_values(rng, dtype)), both(device, counts))


def test_clip_between_arrays_and_scalars(device, rng):
    arrays = [both(device, rng.choice(edge_values(rng, dtype), 70)) for dtype in NUMBERS]
    for i, (values, low) in enumerate(itertools.product(arrays, arrays)):
        if i % 3 == 0 or values is low:
            check(device, "clip", values, low, arrays[rng.integers(len(arrays))])
    check(device, "clip", *(arrays[NUMBERS.index(dtype)] for dtype in ("i1", "u1", "f2")))
    bounds = [(0, 1), (5, 2), (-300, 300), (300, 400), (-400, -300), (-1, 2.5), (np.nan, 1)]
    for values, (low, high) in itertools.product(arrays, bounds):
        check(device, "clip", values, both(device, low), both(device, high))


def test_functions_of_times(device):
    counts = np.array([-(2**63), -3, 0, 5, 4000])
    for kind in "Mm":
        values = both(device, counts.view(f"{kind}8[s]"))
        for name in ("isnan", "isinf", "isfinite", "positive", "sign", "exp", "floor"):
            check(device, name, values)
        low, high = counts[:, None].view(f"{kind}8[ms]"), counts[:, None, None].view(f"{kind}8[m]")
        out = device.output("clip", values[1], device.array(low), device.array(high), None)
        actual, expected = device.numpy(out), np.minimum(np.maximum(values[0], low), high)
        assert (actual.dtype, actual.tobytes()) == (expected.dtype, expected.tobytes())


@pytest.mark.parametrize(("dtype", "places"), [("c8", 1), ("c16", 8)])
def test_complex_results_have_their_stated_accuracy(device, rng, dtype, places):
    info, count = np.finfo(dtype), 300
    exponents = [rng.uniform(-3, 3, (count, 2)), rng.uniform(-60, 10, (count, 2))]
    exponents.append(rng.uniform(info.minexp - info.nmant, info.maxexp - 1, (count, 2)))
    parts = 2 ** np.concatenate(exponents) * rng.choice([-1, 1], (3 * count, 2))
    values = parts.view("c16")[:, 0]
    near = values[count : 2 * count]
    overflow = np.log(info.max) + rng.uniform(-1, 3, count) + 1j * near.imag
    circle = np.exp(1j * rng.uniform(-4, 4, count))
    groups = [values, near + 1, near - 1, near + 1j, overflow, 1j * overflow, circle, circle - 1]
    values, view = both(device, np.concatenate(groups).astype(dtype))
    for name in [*ELEMENTARY, "sign"]:
        actual = device.numpy(device.output(name, view, None))
        assert_within(actual, precisely(name, [values], values.dtype), places)
