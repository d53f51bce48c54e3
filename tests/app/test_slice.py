"""cleave slice against NumPy."""

import numpy as np
import pytest
from compare import assert_same, random_array

NESTED = np.dtype([("id", "i2"), ("p", [("x", "f4"), ("v", "i2", (2,))])])


def take(array, expression):
    return array[eval(f"np.index_exp[{expression}]") + (() if "..." in expression else (...,))]


@pytest.mark.parametrize("parts", [1, 2, 3, 11])
def test_bounds_and_overlapping_assignment(cleave, parts):
    def sliced(length, *arguments):
        return cleave.result("slice", np.arange(length), "--parts", parts, *arguments).tolist()

    assert sliced(7, "-9::-1") == []
    assert sliced(7, "--", "5:-99:-2") == [5, 3, 1]
    assert sliced(6, "1:", "--assign", ":-1") == [0, 0, 1, 2, 3, 4]
    assert sliced(6, ":", "--assign", "::-1") == [5, 4, 3, 2, 1, 0]


@pytest.mark.parametrize("expression", ["1:-1, ::-2, ...", "-1, 2, -3", "..., None, 0", "()"])
def test_expressions(cleave, rng, expression):
    data = np.asfortranarray(random_array(rng, (5, 6, 7), ">c8"))
    assert_same(cleave.result("slice", data, expression, "--parts", 3), take(data, expression))


@pytest.mark.parametrize("dtype", ["u1", "S6", "c16"])
def test_arrays_large_enough_for_specialised_kernels(cleave, rng, dtype):
    data = np.asfortranarray(random_array(rng, (523, 301), dtype))
    assert_same(cleave.result("slice", data, "1:, ::-1", "--parts", 1), data[1:, ::-1])


def test_fields(cleave, rng):
    data = random_array(rng, (5, 3), NESTED)
    assert_same(cleave.result("slice", data, "::-2", "--field", "p"), data[::-2]["p"])
    # The expression indexes the records, not the field's own dimension.
    assert_same(cleave.result("slice", data, "..., 1", "--field", "p.v"), data[..., 1]["p"]["v"])
    expected = data.copy()
    expected["p"]["x"][1:] = data["p"]["x"][-2]
    arguments = ["1:", "--assign", "-2", "--field", "p.x", "--parts", 7]
    assert_same(cleave.result("slice", data, *arguments), expected)


def test_repeats_assign_once(cleave):
    shifted = cleave.result("slice", np.arange(6), "1:", "--assign", ":-1", "--repeat", 3)
    assert shifted.tolist() == [0, 0, 1, 2, 3, 4]


def test_data_far_larger_than_the_devices(cleave, rng):
    data = random_array(rng, (256, 256), "f8")
    budget = ["--device-memory", "32K", "-o", "out.npy"]
    flipped = data.copy()
    flipped[1:] = data[-2::-1, ::-1]
    for arguments, expected in [
        (["::-1, 1:"], data[::-1, 1:]),
        (["1:", "--assign", "-2::-1, ::-1"], flipped),
    ]:
        stats = cleave.stats("slice", data, *arguments, *budget)
        assert_same(np.load(cleave.folder / "out.npy"), expected)
        assert stats["peak_device_bytes"] <= 32 * 1024


def test_a_view_moves_only_its_own_bytes(cleave_emu, rng):
    data = random_array(rng, (64, 100), "f8")
    stats = cleave_emu.stats("slice", data, "::4, 3::10", "-o", "out.npy")
    assert stats["bytes_to_device"] == stats["bytes_to_host"] == data[::4, 3::10].nbytes
    assert stats["bytes_between_devices"] == 0


@pytest.mark.parametrize("arguments", [["-2::-3"], ["1::2", "--assign", "-2::-2"]])
def test_generated_input_is_checked(cleave, arguments):
    assert "match a serial loop" in cleave("slice", "--size", 1000, *arguments)


def test_samples(cleave, samples):
    paths = sorted(samples.glob("*.npy"))
    assert paths
    for path in paths:
        assert_same(cleave.result("slice", path, "::-1", "--parts", 3), np.load(path)[::-1])


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        (["::0"], 2, "'::0': the step of a slice cannot be zero"),
        (["1:2:3:4"], 2, "unexpected ':4'"),
        (["1.5"], 2, "unexpected '.5'"),
        (["[0, 1]"], 2, "'[0, 1]'"),
        (["..., ..."], 2, "only one ellipsis"),
        ([":", "--assign", "x"], 2, "bad expression 'x'"),
        (["3"], 1, "index 3 is out of range for an axis of length 3"),
        (["-4"], 1, "index -4 is out of range"),
        (["0, 0"], 1, "too many for shape (3,)"),
        ([":", "--field", "p.z"], 1, "no field 'p.z' among x, v"),
        ([":", "--assign", "1:"], 1, "(2,)"),
    ],
)
def test_bad_expressions_are_named(cleave_host, arguments, status, says):
    data = np.zeros(3, NESTED)
    cleave_host.fails("slice", data, *arguments, "-o", "out.npy", status=status, says=says)
