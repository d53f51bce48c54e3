"""Scans and segmented reductions against NumPy."""

import numpy as np
import pytest
from compare import assert_same, random_array
from libcleave import options

ALL_AXES = -(2**31)
UFUNCS = {1: np.add, 2: np.multiply, 3: np.minimum, 4: np.maximum}
BITWISE = {8: np.bitwise_and, 9: np.bitwise_or, 10: np.bitwise_xor}


def exact_values(rng, shape, dtype):
    """Their sums and products are the same in any order."""
    if np.dtype(dtype).kind in "fc":
        return rng.choice([1, -1, 2, 0.5], shape, p=[0.45, 0.45, 0.05, 0.05]).astype(dtype)
    return random_array(rng, shape, dtype)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8", "c8", "m8[s]"])
def test_types_and_operators(start_runtime, rng, dtype):
    runtime, data = start_runtime("emu:3"), exact_values(rng, (9, 40), dtype)
    ufuncs = UFUNCS | BITWISE if data.dtype.kind in "biu" else UFUNCS
    if data.dtype.kind in "fcm":
        data[2, 30] = "NaT" if data.dtype.kind == "m" else np.nan
    view = runtime.view("index", runtime.array(data, tile=(4, 15)), "::-1, 1:")
    offsets = np.array([0, 1, 20, 21, 39], "u1")
    for op, ufunc in ufuncs.items():
        if data.dtype.kind == "m" and op < 3:
            continue
        with np.errstate(invalid="ignore"):
            scanned = ufunc.accumulate(data[::-1, 1:], 1)
            reduced = ufunc.reduceat(data[::-1, 1:], offsets[:-1], 1)
        for found, expected in (
            (runtime.output("scan", view, op, -1, None), scanned),
            (runtime.output("reduce_segments", view, op, runtime.array(offsets), 1, None), reduced),
        ):
            np.testing.assert_array_equal(runtime.numpy(found), expected, strict=True)


def test_running_sums_of_weights_never_fall(runtime, rng):
    """And a weight of zero changes nothing, so the sums can be searched to draw samples."""
    weights = (
        rng.random(200_000) * 10.0 ** rng.integers(-18, 0, 200_000) * (rng.random(200_000) < 0.7)
    )
    view = runtime.array(weights, parts=3)
    sums = runtime.numpy(runtime.output("scan", view, 1, 0, None))
    steps = np.diff(sums, prepend=0)
    assert (steps >= 0).all() and not steps[weights == 0].any()
    np.testing.assert_allclose(sums, np.cumsum(weights), rtol=1e-11)
    shifted = runtime.output("scan", view, 1, 0, options(exclusive=True))
    assert_same(runtime.numpy(shifted), np.r_[0, sums[:-1]])


def test_broadcasts_fields_and_nothing(runtime, rng):
    records = random_array(rng, (5, 6), [("tag", "u1"), ("value", "i4")])
    field = runtime.view("field", runtime.array(records, axis=1), "value")
    repeated = runtime.view("broadcast", runtime.array(np.arange(4.0)), 2, [30, 4])
    for view, axis, expected in (
        (field, ALL_AXES, np.cumsum(records["value"])),
        (repeated, 0, np.cumsum(np.broadcast_to(np.arange(4.0), (30, 4)), 0)),
        (runtime.array(np.array(7, "i2")), ALL_AXES, np.array([7])),
        (runtime.array(np.zeros((3, 0), "f4")), 0, np.zeros((3, 0), "f4")),
    ):
        assert_same(runtime.numpy(runtime.output("scan", view, 1, axis, None)), expected)


def test_the_command(cleave, rng):
    data = rng.integers(-9, 9, (30, 7), "i2")
    assert_same(cleave.result("scan", data, "--op", "sum", "--parts", 5), np.cumsum(data))
    peaks = cleave.result("scan", data, "--op", "max", "--axis", -2, "--exclusive")
    assert_same(peaks[1:], np.maximum.accumulate(data)[:-1])
    assert (peaks[0] == -(2**15)).all()


def test_generated_input_is_checked(cleave_emu):
    assert "match a serial loop" in cleave_emu("scan", "--size", 300_000, "--op", "min")


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_long_sums_meet_infinities(runtime, dtype):
    data = np.ones(2000, dtype)
    data[[1500, 700]] = np.inf, -np.inf
    view = runtime.view("index", runtime.array(data), "::-1")
    expected = np.r_[1:500, [np.inf] * 800, [np.nan] * 701].astype(dtype)
    assert_same(runtime.numpy(runtime.output("scan", view, 1, 0, None)), expected)
