"""cleave reduce against NumPy."""

import math
import subprocess
import sys

import numpy as np
import pytest
from compare import assert_same, random_array

OPS = ["sum", "prod", "min", "max", "mean", "argmin", "argmax"]
NESTED = np.dtype([("id", "i2"), ("p", [("x", ">f4"), ("v", "i2", (2,))])])
MIB = 1 << 20


def axis_option(axis):
    return [] if axis is None else ["--axis", axis]


def assert_matches_numpy(actual, data, op, axis):
    with np.errstate(all="ignore"):
        expected = np.asarray(getattr(np, op)(data, axis=axis))
        if op not in ("sum", "prod", "mean") or expected.dtype.kind in "iu":
            assert_same(actual, expected)
            return
        exact = getattr(np, op)(data.astype(np.clongdouble), axis=axis)
    assert (actual.dtype, actual.shape) == (expected.dtype.newbyteorder("="), expected.shape)
    np.testing.assert_allclose(actual, exact, rtol=max(np.finfo(actual.dtype).eps, 1e-13))


def near_one(rng, shape, dtype):
    if np.dtype(dtype).kind in "biu":
        return random_array(rng, shape, dtype)
    values = 1 + rng.uniform(-0.01, 0.01, shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.uniform(-0.01, 0.01, shape)
    return values.astype(dtype)


@pytest.mark.parametrize("dtype", ["?", "i1", ">u2", "f2", ">f8", "c8"])
def test_every_reduction(cleave_emu, rng, dtype):
    data = near_one(rng, (7, 701), dtype)
    for op in OPS:
        axis = [None, 0, -1][rng.integers(3)]
        result = cleave_emu.result("reduce", data, "--op", op, *axis_option(axis), "--parts", 3)
        assert_matches_numpy(result, data, op, axis)


@pytest.mark.parametrize(
    ("shape", "dtype", "op", "axis"),
    [
        ((100_003,), "f8", "sum", None),
        ((30_001, 4), "f4", "sum", 1),
        ((4_500, 33), "f2", "mean", 0),
        ((40, 3_001), "i1", "argmax", 1),
        ((9_000, 7), "c8", "min", None),
    ],
)
def test_nodes_of_the_double_give_numpys_answer_and_the_hosts_bits(
    node, cleave_host, rng, shape, dtype, op, axis
):
    data = near_one(rng, shape, dtype)
    words = ["reduce", data, "--op", op, *axis_option(axis)]
    result, counts = node.result_and_counts(*words)
    assert_matches_numpy(result, data, op, axis)
    assert_same(result, cleave_host.result(*words))
    assert counts["launches"] >= node.gpus and counts["sector_bytes"] >= data.nbytes
    assert counts["instructions"] >= data.size


def test_known_faults(cleave):
    def printed(values, op, dtype=None):
        return cleave("reduce", np.array(values, dtype), "--op", op, "--parts", 9)

    assert [printed([7, 4], op) for op in ("min", "argmin", "mean")] == ["4\n", "1\n", "5.5\n"]
    assert printed([2, np.nan, -5, np.nan, 9], "min") == "nan\n"
    assert printed([2, np.nan, -5, np.nan, 9], "argmax") == "1\n"
    assert printed([100, 100, 100], "sum", "i1") == "300\n"


def test_special_values_follow_numpy(cleave_host):
    for data in [
        np.array([1 + 5j, complex(2, np.nan), complex(np.nan, 0), -3j]),
        np.array([1 + 5j, 1 - 5j, 1 + 5j, 1 - 5j]),
        np.array([np.inf, -np.inf, np.inf], "f2"),
        np.array([2**63, 1, 2**64 - 1], "u8"),
    ]:
        for op in ["min", "argmax"]:
            assert_same(cleave_host.result("reduce", data, "--op", op), getattr(np, op)(data))
    assert_same(cleave_host.result("reduce", np.array([-0.0]), "--op", "sum"), 0.0)


def test_printed_results_read_back_exactly(cleave_host, rng):
    for dtype in ["f2", "f4", "f8", "c8", "c16"]:
        data = random_array(rng, (1, 40, 5), dtype)
        lines = cleave_host("reduce", data, "--op", "max", "--axis", 0).splitlines()
        parse = complex if data.dtype.kind == "c" else float
        values = np.array([[parse(word) for word in line.split()] for line in lines]).astype(dtype)
        np.testing.assert_array_equal(values, data[0])
    for value, text in [
        (np.float32(0.1), "0.1"),
        (np.float32(2e7), "20000000"),
        (np.uint64(2**64 - 1), "18446744073709551615"),
        (np.True_, "True"),
        (np.complex64(1 - 2j), "1-2j"),
    ]:
        assert cleave_host("reduce", np.array(value), "--op", "max") == text + "\n"


def test_sums_are_accurate_and_the_same_everywhere(cleave, cleave_host, rng):
    data = rng.random((3, 9001)) * 10.0 ** rng.integers(-3, 3, (3, 9001))
    expected = cleave_host("reduce", data, "--op", "sum")
    assert float(expected) == pytest.approx(math.fsum(data.flat), rel=1e-15)
    assert cleave("reduce", data.ravel(), "--op", "sum", "--parts", 7, "--repeat", 2) == expected
    budget = ["--device-memory", "128K", "--policy", "random"]
    assert cleave("reduce", np.asfortranarray(data), "--op", "sum", *budget) == expected


def test_fields(cleave, rng):
    data = random_array(rng, (9, 3), NESTED)
    result = cleave.result("reduce", data, "--op", "sum", "--field", "p.v", "--axis", 0)
    assert_same(result, data["p"]["v"].sum(axis=0))
    result = cleave.result("reduce", data, "--op", "argmin", "--field", "p.x")
    assert_same(result, data["p"]["x"].argmin())


def test_empty_arrays(cleave_host):
    empty = np.zeros((0, 3), "i2")
    assert cleave_host("reduce", empty, "--op", "prod", "--axis", 0) == "1\n1\n1\n"
    assert cleave_host("reduce", empty, "--op", "mean") == "nan\n"
    assert_same(cleave_host.result("reduce", empty, "--op", "max", "--axis", 1), empty.max(axis=1))


def test_bad_requests(cleave_host):
    data, out = np.zeros((0, 3)), ["-o", "out.npy"]
    cleave_host.fails("reduce", data, "--op", "min", *out, says="is empty")
    cleave_host.fails("reduce", data, "--op", "sum", "--axis", 2, *out, says="axis 2")
    cleave_host.fails("reduce", np.array(["a"]), "--op", "sum", *out, says="U1")
    cleave_host.fails("reduce", np.zeros(2, NESTED), "--op", "sum", *out, says="record")
    cleave_host.fails("reduce", np.zeros(2, NESTED), "--op", "sum", "--field", "q", says="'q'")
    cleave_host.fails("reduce", data, "--op", "median", status=2, says="median")
    cleave_host.fails("reduce", data, status=2, says="--op")


@pytest.mark.parametrize("op", OPS)
def test_generated_input_is_checked(cleave_emu, op):
    done = cleave_emu.run("reduce", "--size", 100_003, "--seed", 5, "--op", op)
    assert done.returncode == 0 and "matches a serial loop" in done.stdout + done.stderr


def test_little_moves_between_devices(cleave_emu):
    stats = cleave_emu.stats("reduce", "--size", 3_000_001, "--op", "sum")
    assert 0 < stats["bytes_between_devices"] < MIB // 4


@pytest.mark.parametrize(("order", "axis"), [("C", None), ("C", 0), ("F", None), ("F", 0)])
def test_large_files_stream_with_the_same_bits(cleave_emu, rng, order, axis):
    path = cleave_emu.save(np.asarray(rng.random((4200, 1001)), order=order))
    request = ["reduce", path, "--op", "sum", *axis_option(axis)]
    stats = cleave_emu.stats(*request, "--device-memory", "2M", "-o", "streamed.npy")
    assert stats["streamed"] == 1 and stats["peak_device_bytes"] <= 2 * MIB
    assert cleave_emu.stats(*request, "--repeat", 1, "-o", "kept.npy")["streamed"] == 0
    streamed = np.load(cleave_emu.folder / "streamed.npy")
    assert_same(streamed, np.load(cleave_emu.folder / "kept.npy"))
    assert_matches_numpy(streamed, np.load(path), "sum", axis)


def test_a_pipe_is_streamed_and_its_truncation_noticed(cleave, rng):
    data = random_array(rng, (50, 3), "i4")
    whole = cleave.save(data).read_bytes()
    request = ["reduce", "/dev/stdin", "--op", "sum"]
    assert int(cleave(*request, input=whole, text=False)) == data.sum()
    done = cleave.run(*request, input=whole[:-1], text=False)
    assert done.returncode == 1 and b"truncated" in done.stderr and not done.stdout


def peak_memory_and_output(command, *arguments):
    """A process's peak starts from its parent's, so a small shell goes in between."""
    script = '"$@" && exec "$0" -c "import resource as r; print(r.getrusage(-1).ru_maxrss)"'
    words = ["sh", "-c", script, sys.executable, *command.words(*arguments)]
    output, peak = subprocess.run(words, capture_output=True, check=True).stdout.split()
    return int(peak) * 1024, int(output)


def test_memory_does_not_grow_with_the_file(cleave_host):
    def run(length):
        path = cleave_host.folder / "sparse.npy"
        data = np.lib.format.open_memmap(path, "w+", "u1", (length,))
        data[-4] = 3
        data.flush()
        return peak_memory_and_output(cleave_host, "reduce", path, "--op", "argmax")

    small_peak, _ = run(48 * MIB)
    large_peak, position = run(256 * MIB)
    assert position == 256 * MIB - 4
    assert large_peak < small_peak + 64 * MIB


def test_samples(cleave, samples):
    for name in ["4x4x4x4x4-int16.npy", "65x65-float32.npy", "c-order.npy", "f-order.npy"]:
        data = np.load(samples / name)
        for op, axis in [("sum", None), ("argmax", -1)]:
            result = cleave.result("reduce", samples / name, "--op", op, *axis_option(axis))
            assert_matches_numpy(result, data, op, axis)


def test_any_order(cleave_emu):
    """Added in C order these terms give 2, and in the order of their memory 1."""
    data = np.asfortranarray([[2.0**53, 1], [-(2.0**53), 1]])
    words = ("reduce", data, "--op", "sum", "--parts", 1)
    assert cleave_emu.result(*words) == 2
    assert cleave_emu.result(*words, "--any-order") == 1
