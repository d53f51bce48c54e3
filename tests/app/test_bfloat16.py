"""bfloat16 against NumPy's float32, which is rounded here by another method than the library's."""

import ctypes as c

import numpy as np
import pytest
from libcleave import UNSUPPORTED, CleaveError, View

SUM, PROD, MIN, MAX, MEAN, ARGMIN, ARGMAX = range(1, 8)
ALL_AXES = -(2**31)
SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-40, -3.38e38, 1e10, 65536]


def rounded(values):
    """To 8 significant bits, once, and given as float32."""
    with np.errstate(all="ignore"):
        values = np.asarray(values, np.float64)
        last_place = np.maximum(np.frexp(values)[1], -125) - 8
        return np.ldexp(np.rint(np.ldexp(values, -last_place)), last_place).astype(np.float32)


def numbers(seed, count=300):
    rng = np.random.default_rng(seed)
    return rounded(rng.permutation(np.r_[SPECIAL, rng.standard_normal(count - len(SPECIAL)) * 99]))


def bfloat16(runtime):
    dtype = c.c_void_p()
    runtime.call("dtype_parse", "bfloat16", c.byref(dtype))
    return dtype


def name_of(runtime, view):
    return runtime.raw(c.c_char_p, "dtype_name", c.c_void_p(view.dtype)).decode()


def put(runtime, values):
    return runtime.output("cast", runtime.array(values), bfloat16(runtime), None)


def get(runtime, view):
    assert name_of(runtime, view) == "bfloat16"
    bits = np.zeros(view.shape, np.uint16)
    runtime.call("read", view, c.c_void_p(bits.ctypes.data), bits.nbytes)
    return (bits.astype(np.uint32) << 16).view(np.float32)


def same(found, expected):
    np.testing.assert_array_equal(found, expected)


def test_it_is_no_float_of_two_bytes(runtime):
    dtype, half = bfloat16(runtime), runtime.dtype("f2")
    assert runtime.raw(c.c_void_p, "dtype_number", ord("f"), 2) == half.value
    assert runtime.raw(c.c_int, "dtype_kind", dtype) == ord("E")
    assert runtime.raw(c.c_char_p, "dtype_code", dtype) == b"E2"
    assert not runtime.raw(c.c_bool, "dtype_equal", dtype, half)


def test_casts_round_once_to_even(runtime):
    ties = np.arange(256.0, 300) * np.array([[1], [-(2.0**17)], [2.0**-141]])
    doubles = np.r_[ties.flat, ties.flat[:] * (1 + 2.0**-40), ties.flat[:] * (1 - 2.0**-40), 3.4e38]
    integers = (np.arange(256, 300) << 22) + np.array([[-1], [0], [1]])
    for values in (np.r_[doubles, SPECIAL], ties.astype("f4"), integers, integers.astype("i4")):
        same(get(runtime, put(runtime, values)), rounded(values))
    values = numbers(1)
    same(
        runtime.numpy(runtime.output("cast", put(runtime, values), runtime.dtype("f8"), None)),
        values,
    )


def test_promotion(runtime):
    expected = dict.fromkeys(["?", "i1", "u1"], "bfloat16") | {"c8": "complex64"}
    expected |= dict.fromkeys(["i2", "f2", "f4"], "float32") | dict.fromkeys(
        ["u4", "f8"], "float64"
    )
    a = put(runtime, np.ones(2))
    for other, name in expected.items():
        b = runtime.array(np.ones(2, other))
        assert {
            name_of(runtime, runtime.output("add", *pair, None)) for pair in [(a, b), (b, a)]
        } == {name}
    same(
        get(runtime, runtime.output("add", a, runtime.raw(View, "float", 0.1), None)), rounded(1.1)
    )


@pytest.mark.parametrize(
    "name", ["add", "multiply", "divide", "maximum", "negative", "abs", "sqrt"]
)
def test_arithmetic_is_that_of_float32(runtime, name):
    function = getattr(np, name)
    operands = [numbers(seed) for seed in range(function.nin)]
    found = runtime.output(name, *[put(runtime, values) for values in operands], None)
    with np.errstate(all="ignore"):
        same(get(runtime, found), rounded(function(*operands)))


def test_reductions(runtime):
    values = numbers(2).reshape(20, 15)
    a, wide = put(runtime, values), values.astype(np.float64)
    with np.errstate(all="ignore"):
        for op, function in [(SUM, np.sum), (MEAN, np.mean), (MIN, np.min), (MAX, np.max)]:
            same(get(runtime, runtime.output("reduce", a, op, 1, None)), rounded(function(wide, 1)))
    same(runtime.numpy(runtime.output("reduce", a, ARGMAX, 0, None)), wide.argmax(0))


def test_sort(runtime):
    values = numbers(3)
    same(get(runtime, runtime.output("sort", put(runtime, values), None)), np.sort(values))


def test_groupby(runtime):
    class Grouping(c.Structure):
        _fields_ = (("size", c.c_size_t), ("keys", View), ("groups", c.c_int64))

    values = numbers(5).reshape(15, 20)
    by = Grouping(c.sizeof(Grouping), runtime.array(np.arange(20)), 20)
    for op, function in [(SUM, np.sum), (MEAN, np.mean), (MIN, np.min)]:
        found = runtime.output("groupby", put(runtime, values), op, c.byref(by), None)
        with np.errstate(all="ignore"):
            same(get(runtime, found), rounded(function(values.astype(np.float64), 0)))


def test_scatter_add_rounds_every_sum(runtime):
    terms, index = rounded(np.linspace(0.5, 9, 200)), np.arange(200) % 3
    totals, expected = put(runtime, np.zeros(3)), np.zeros(3, np.float32)
    runtime.call("scatter_add", totals, runtime.array(index), put(runtime, terms), 0, None)
    for at, term in zip(index, terms, strict=True):
        expected[at] = rounded(expected[at] + term)
    same(get(runtime, totals), expected)


def test_creation(runtime):
    a = put(runtime, np.zeros(2000))
    runtime.call("random", a, 1, None)
    assert set(get(runtime, a) * 256) <= set(range(256)) and 0.45 < get(runtime, a).mean() < 0.55
    runtime.call("random_normal", a, 1, None)
    assert 0.9 < get(runtime, a).std() < 1.1
    runtime.call("iota", a, runtime.raw(View, "int", 0), runtime.raw(View, "int", 1), None)
    same(get(runtime, a), rounded(np.arange(2000)))


def test_dlpack_both_ways(runtime):
    values, tensor, back = numbers(4), c.c_void_p(), View()
    runtime.call("dlpack_export", put(runtime, values), -1, None, c.byref(tensor))
    assert c.string_at(tensor.value + 52, 4) == bytes([4, 16, 1, 0])  # kDLBfloat, bits and lanes
    runtime.call("dlpack_import", runtime.handle, tensor, -1, c.byref(back))
    same(get(runtime, back), values)


def test_arrow_refuses_it(runtime):
    class Column(c.Structure):
        _fields_ = (("name", c.c_char_p), ("values", View), ("mask", View))

    column, room = (
        Column(b"a", put(runtime, np.ones(2))),
        [c.create_string_buffer(256) for _ in "ab"],
    )
    with pytest.raises(CleaveError, match="cast it to float32"):
        runtime.call("arrow_export", c.byref(column), 1, None, *room)


def test_npy_refuses_it_and_keeps_the_file(runtime, tmp_path):
    path = tmp_path / "a.npy"
    path.write_bytes(b"earlier")
    with pytest.raises(CleaveError, match="cast it to float32") as refusal:
        runtime.call("npy_save", path, put(runtime, np.ones(2)))
    assert (refusal.value.status, path.read_bytes()) == (UNSUPPORTED, b"earlier")
