"""cleave sort against NumPy."""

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


@pytest.mark.parametrize("options", [[], ["--argsort", "--policy", "random"]])
def test_generated_input_is_checked(cleave, options):
    assert "in order" in cleave("sort", "--size", 5000, "--repeat", 1, *options)


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (np.zeros((2, 3)), "has shape (2, 3)"),
        (np.array(1.0), "has shape ()"),
        (np.zeros(3, "c16"), "cannot sort complex128"),
        (np.zeros(3, "S4"), "cannot sort S4"),
    ],
)
def test_bad_input_is_named(cleave_emu, data, says):
    cleave_emu.fails("sort", data, "-o", "out.npy", says=says)
