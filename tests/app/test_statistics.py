"""Reductions along several axes, statistics and dot products, against NumPy."""

import ctypes as c
import warnings

import numpy as np
import pytest
from compare import assert_same, random_array
from libcleave import CleaveError, options

ALL_AXES = -(2**31)
OPERATORS = {
    "and": (8, np.bitwise_and.reduce),
    "or": (9, np.bitwise_or.reduce),
    "xor": (10, np.bitwise_xor.reduce),
    "any": (11, np.any),
    "all": (12, np.all),
    "count_nonzero": (13, np.count_nonzero),
    "var": (14, np.var),
    "std": (15, np.std),
    "norm": (16, np.linalg.vector_norm),
}
DTYPES = ["?", "i1", "u2", "i8", "f2", "f4", "f8", "c8", "c16"]


def modest(rng, shape, dtype):
    """With zeros among them, and squares that no type overflows on."""
    values = rng.integers(0, 9, shape) * (rng.random(shape) < 0.9)
    if np.dtype(dtype).kind in "fc":
        values = values * (rng.random(shape) + 1j * rng.random(shape))
    return np.asarray(values if np.dtype(dtype).kind == "c" else np.real(values)).astype(dtype)


def assert_like(actual, function, *operands, **keywords):
    """Has NumPy's dtype and shape, and the value that NumPy finds in double precision."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = np.asarray(function(*operands, **keywords))
        if expected.dtype.kind in "biu":
            assert_same(actual, expected)
            return
        wide = [each.astype("c16" if each.dtype.kind == "c" else "f8") for each in operands]
        exact = function(*wide, **keywords)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    limits = np.finfo(actual.dtype)
    np.testing.assert_allclose(actual, exact, max(limits.eps, 1e-13), max(limits.tiny, 1e-13))


@pytest.mark.parametrize("name", OPERATORS)
def test_every_operator_along_any_axes(runtime, rng, name):
    number, function = OPERATORS[name]
    for dtype in DTYPES[: 4 if number <= 10 else None]:
        for shape in [(5, 3, 140), (), (2, 0, 3)]:
            data = modest(rng, shape, dtype)
            axes = tuple(int(d) for d in rng.permutation(len(shape))[: rng.integers(4)])
            keeps, ddof = bool(rng.integers(2)), int(rng.integers(2)) * (name in ("var", "std"))
            if name == "norm" and (data.size == 0 or not axes):
                continue  # which NumPy's cannot do
            listed = (c.c_int * len(axes))(*axes)
            keywords = options(keep_dims=keeps, correction=ddof)
            out = runtime.output(
                "reduce_axes", runtime.array(data), number, listed, len(axes), keywords
            )
            extra = {"ddof": ddof} if ddof else {}
            assert_like(runtime.numpy(out), function, data, axis=axes, keepdims=keeps, **extra)


@pytest.mark.parametrize(
    ("first", "second", "axis"),
    [((5000,), (5000,), 0), ((7, 1, 30), (4, 30), -1), ((600, 3), (600,), 0), ((2, 0), (0,), -1)],
)
def test_vecdot(runtime, rng, first, second, axis):
    for dtype in DTYPES:
        a, b = modest(rng, first, dtype), modest(rng, second, rng.choice([dtype, *DTYPES[::2]]))
        if np.result_type(a, b) == "f2":
            a = (a / 64).astype("f2")
        keeps = bool(rng.integers(2))
        views = runtime.array(a), runtime.array(b, parts=3)
        out = runtime.output("vecdot", *views, axis, options(keep_dims=keeps))
        assert_like(runtime.numpy(out), np.vecdot, a, b, axis=axis, keepdims=keeps)


def test_vecdot_of_all_axes_is_vdot(runtime, rng):
    a, b = np.asfortranarray(modest(rng, (90, 100), "c8")), modest(rng, (9000,), "c16")
    out = runtime.output("vecdot", runtime.array(a), runtime.array(b), ALL_AXES, None)
    assert_like(runtime.numpy(out), np.vdot, a, b)
    for axis, complaint in [(ALL_AXES, "equal counts"), (-1, "equal lengths"), (1, "axis 1")]:
        with pytest.raises(CleaveError, match=complaint):
            runtime.output("vecdot", runtime.array(a), runtime.array(b[:1]), axis, None)


def test_a_variance_keeps_its_digits_beside_a_large_mean(runtime, rng):
    noise = (1e9 + rng.standard_normal((700, 30))) - 1e9
    for axis in [None, 0, 1]:
        along = ALL_AXES if axis is None else axis
        out = runtime.output("reduce", runtime.array(noise + 1e9), 14, along, None)
        np.testing.assert_allclose(runtime.numpy(out), noise.var(axis), rtol=1e-11)


def test_the_command_takes_axes_and_keywords(cleave, rng):
    data = modest(rng, (30, 4, 25), "f4")
    for name, words, keywords in [
        ("any", ["--axis", "0,2"], {"axis": (0, 2)}),
        ("std", ["--axis", "-1,0", "--keep-dims"], {"axis": (0, 2), "keepdims": True}),
        ("var", ["--ddof", 1], {"ddof": 1}),
    ]:
        result = cleave.result("reduce", data, "--op", name, *words)
        assert_like(result, OPERATORS[name][1], data, **keywords)


def test_the_command_finds_the_variance_of_a_pipe(cleave_emu, rng):
    data = np.asfortranarray(random_array(rng, (900, 3), "i2"))
    piped = cleave_emu.save(data).read_bytes()
    printed = cleave_emu("reduce", "/dev/stdin", "--op", "var", input=piped, text=False)
    assert float(printed) == pytest.approx(data.var(), rel=1e-14)


def test_the_command_checks_and_refuses(cleave_host):
    for name in ["all", "count_nonzero", "std", "norm"]:
        done = cleave_host.run("reduce", "--size", 100_003, "--op", name)
        assert done.returncode == 0 and "matches a serial loop" in done.stdout + done.stderr
    data = np.zeros((2, 3))
    for axes in ["0,", "x", "0;1", ""]:
        cleave_host.fails("reduce", data, "--op", "sum", "--axis", axes, status=2, says="--axis")
    cleave_host.fails("reduce", data, "--op", "sum", "--axis", "1,-1", says="listed twice")
    cleave_host.fails("reduce", data, "--op", "sum", "--ddof", 1, status=2, says="--ddof")
    cleave_host.fails("reduce", data, "--op", "xor", says="integers")
