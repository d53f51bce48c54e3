"""cleave sort and cleave unique against NumPy."""

import numpy as np
import pytest
from compare import assert_same, random_array


def check_both(cleave, data, *options):
    result = cleave.result("sort", data, *options)
    assert result.dtype == data.dtype.newbyteorder("=")
    np.testing.assert_array_equal(result, np.sort(data))
    order = cleave.result("sort", data, "--argsort", *options)
    assert_same(order, np.argsort(data, kind="stable"))


@pytest.mark.parametrize("dtype", ["?", "i1", ">u2", "i8", "f2", "f4", "f8", "M8[s]"])
def test_types(cleave_emu, rng, dtype):
    data = random_array(rng, 3000, dtype)
    if data.dtype.kind == "f":
        data[::7] = rng.choice([0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan], data[::7].size)
    if data.dtype.kind == "M":
        data[::7] = np.datetime64("NaT")
    with np.errstate(invalid="ignore"):
        check_both(cleave_emu, data, "--parts", 5)


def test_more_parts_than_elements(cleave):
    check_both(cleave, np.array([2, np.nan, -5, np.nan, 9]), "--parts", 8)


def test_nothing(cleave_emu):
    check_both(cleave_emu, np.zeros(0))


def test_within_a_budget(cleave, rng):
    data = rng.normal(size=50_000)
    stats = cleave.stats("sort", data, "--device-memory", "300K", "-o", "out.npy")
    assert_same(np.load(cleave.folder / "out.npy"), np.sort(data))
    assert stats["peak_device_bytes"] <= 300 * 1024


def test_no_size_is_too_large_for_the_budget(cleave_emu, rng):
    data = rng.normal(size=100_000)
    assert_same(cleave_emu.result("sort", data, "--device-memory", "1K"), np.sort(data))


@pytest.mark.parametrize("data", [np.ones(100_000), np.arange(100_000.0)], ids=["equal", "sorted"])
def test_keys_in_order_stay_where_they_are(cleave_emu, data):
    stats = cleave_emu.stats("sort", data, "-o", "out.npy")
    assert stats["bytes_between_devices"] < data.nbytes / 100


@pytest.mark.parametrize("options", [[], ["--argsort", "--descending", "--policy", "random"]])
def test_generated_input_is_checked(cleave, options):
    assert "in order" in cleave("sort", "--size", 5000, "--repeat", 1, *options)


def test_along_an_axis(cleave, rng):
    data = rng.integers(-9, 9, (30, 17)).astype("f4")
    assert_same(cleave.result("sort", data), np.sort(data))
    order = cleave.result("sort", data, "--axis", 0, "--descending", "--argsort")
    assert_same(order, np.argsort(-data, 0, kind="stable"))


def test_records_by_some_fields(cleave_emu, rng):
    data = random_array(rng, 500, [("id", "u4"), ("name", "U2"), ("at", [("p", ">i2", 2)])])
    data["name"] = rng.choice(["b", "ab", "é"], 500)
    data["at"]["p"] %= 3
    order = np.lexsort([*data["at"]["p"].T[::-1], data["name"]])
    assert_same(cleave_emu.result("sort", data, "--field", "name,at.p"), data[order])
    assert_same(
        cleave_emu.result("sort", data["name"], "--descending"), np.sort(data["name"])[::-1]
    )


def test_unique(cleave_emu, rng):
    data = rng.choice([2.5, np.nan, -1, 7], (40, 9))
    values, inverse, counts = np.unique(data, return_inverse=True, return_counts=True)
    found = cleave_emu.result("unique", data, "--counts", "counts.npy", "--inverse", "inverse.npy")
    assert_same(found, values)
    assert_same(np.load(cleave_emu.folder / "counts.npy"), counts)
    assert_same(np.load(cleave_emu.folder / "inverse.npy"), inverse)
    assert "match a serial loop" in cleave_emu("unique", "--size", 5000, "--repeat", 1)


@pytest.mark.parametrize(
    ("data", "options", "says"),
    [
        (np.zeros((2, 3)), ["--axis", 2], "axis 2"),
        (np.array(1.0), [], "has shape ()"),
        (np.zeros(3, [("a", "f4")]), ["--field", "a,b"], "'b'"),
    ],
)
def test_bad_input_is_named(cleave_emu, data, options, says):
    cleave_emu.fails("sort", data, *options, "-o", "out.npy", says=says)
