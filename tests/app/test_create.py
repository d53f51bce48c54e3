"""Constructors against NumPy's, and random numbers against their distributions."""

import ctypes as c
import math
from collections import Counter

import numpy as np
import pytest
from libcleave import CleaveError, View, options
from numbers_for_tests import NUMBERS, assert_equal_numbers, operand, random_layout

# With fixed seeds these tests always give the same verdict. A good generator stays within this
# many standard deviations in all but one of a million trials.
SIGMAS = 5


@pytest.fixture
def host(start_runtime):
    return start_runtime("host")


def create(runtime, name, *arguments):
    made = View()
    runtime.call(name, *arguments, c.byref(made), None)
    return made


def drawn(runtime, name, shape, dtype, *arguments, **layout):
    view = runtime.empty(shape, dtype, **layout)
    runtime.call(name, view, *arguments, None)
    values = runtime.numpy(view)
    runtime.call("array_destroy", view)
    return values


def assert_uniform(counts):
    """Pearson's test, two-sided: counts that are too even are as wrong as lumpy ones."""
    counts = np.ravel(counts)
    freedom = counts.size - 1
    ratio = ((counts - counts.mean()) ** 2).sum() / counts.mean() / freedom
    spread = math.sqrt(2 / (9 * freedom))  # of the cube root, which is close to normal
    assert abs(np.cbrt(ratio) - 1 + spread**2) < SIGMAS * spread


def assert_independent(x, y, bins=32):
    """Both are uniform in [0, 1)."""
    assert_uniform(np.histogram2d(x, y, bins, [(0, 1), (0, 1)])[0])


@pytest.mark.parametrize("dtype", NUMBERS)
def test_constants(runtime, rng, dtype):
    shape, row = (5, 9), rng.integers(0, 100, 9)
    spec = runtime.spec(shape, dtype, bool(rng.integers(2)), **random_layout(rng, 2))
    first = (runtime.handle, c.byref(spec))
    like = (runtime.empty(shape, "S3", parts=2, axis=1), runtime.dtype(dtype))
    for name, value, more in [
        ("zeros", 0, ()),
        ("ones", 1, ()),
        ("full", 2.75, (operand(runtime, 2.75),)),
        ("full", row, (runtime.array(row),)),
    ]:
        for made in (
            create(runtime, name, *first, *more),
            create(runtime, f"{name}_like", *like, *more),
        ):
            assert_equal_numbers(runtime.numpy(made), np.full(shape, value, dtype))


RANGES = [
    (0, 100, 1),
    (5, 5, 1),
    (7, 3, 1),
    (3, 4, 9),
    (100, 2, -7),
    (0, 3000, 1),
    (0.0, 1.0, 0.1),
    (1, 1.3, 0.1),
    (10.5, 0.25, -0.37),
    (2, 90, 1.5),
    (0, 1e-300, 1e300),
]


@pytest.mark.parametrize("dtype", [None, *NUMBERS[1:]])
def test_arange(runtime, rng, dtype):
    for terms in RANGES[: None if dtype in (None, "f8") else -1]:
        spec = runtime.spec((), dtype or "f8", parts=int(rng.integers(1, 6)))
        spec.dtype = spec.dtype if dtype else None
        scalars = (operand(runtime, term) for term in terms)
        made = create(runtime, "arange", runtime.handle, c.byref(spec), *scalars)
        assert_equal_numbers(runtime.numpy(made), np.arange(*terms, dtype=dtype))


@pytest.mark.parametrize(
    ("name", "dtype", "arguments"),
    [
        *(("random", dtype, ()) for dtype in NUMBERS),
        ("random_integers", "i2", (-5, 1000)),
        ("random_normal", "f4", ()),
        ("random_normal", "c16", ()),
    ],
)
def test_random_values_depend_on_position_alone(runtime, host, rng, name, dtype, arguments):
    expected = drawn(host, name, (23 * 31,), dtype, *arguments, 9).reshape(23, 31)
    for fortran in (False, True):
        layout = random_layout(rng, 2)
        values = drawn(runtime, name, (23, 31), dtype, *arguments, 9, fortran=fortran, **layout)
        assert_equal_numbers(values, expected)


def test_uniform_floats_are_independent_of_neighbours_and_of_other_seeds(host):
    first, second = (drawn(host, "random", (2**18,), "f8", seed) for seed in (0, 1))
    assert_independent(first[0::2], first[1::2])
    assert_independent(first[: 2**17], first[2**17 :])
    assert_independent(first, second)
    assert_independent(first, first * 2**48 % 1)
    assert np.intersect1d(first, second).size == 0
    pairs = drawn(host, "random", (2**17,), "c8", 2)
    assert_independent(pairs.real, pairs.imag)


def test_narrow_floats_never_round_up_to_one(host):
    steps = drawn(host, "random", (2**18,), "f2", 3).astype("f8") * 2**11
    assert_equal_numbers(np.unique(steps), np.arange(2.0**11))
    assert_uniform(np.bincount(steps.astype("i8")))


def test_every_bit_of_an_integer_is_random(host):
    octets = drawn(host, "random", (2**16,), "i8", 4).view("u1").reshape(-1, 8)
    for column in octets.T:
        assert_uniform(np.bincount(column, minlength=256))
    assert_uniform(np.bincount(np.packbits(drawn(host, "random", (2**18,), "?", 4))))


def test_integers_in_a_range_have_no_bias(host):
    small = drawn(host, "random_integers", (2**16,), "i1", -128, 100, 5).astype("i8")
    assert (small.min(), small.max()) == (-128, 99)
    assert_uniform(np.bincount(small + 128))
    # Without rejection, a third of these would be twice as likely as the rest.
    large = drawn(host, "random_integers", (2**16,), "i8", -(2**63), 2**62, 5)
    assert large.max() < 2**62
    assert_uniform(np.bincount(large % 30))


def test_normal_numbers_follow_the_normal_distribution(host):
    pairs = drawn(host, "random_normal", (2**17,), "c16", 6)
    to_uniform = np.vectorize(lambda x: (1 + math.erf(x / math.sqrt(2))) / 2)
    assert_independent(to_uniform(pairs.real), to_uniform(pairs.imag))
    expected_in_tails = pairs.size * math.erfc(3 / math.sqrt(2))
    in_tails = np.count_nonzero(abs(pairs.real) > 3)
    assert abs(in_tails - expected_in_tails) < SIGMAS * math.sqrt(expected_in_tails)


@pytest.mark.parametrize("length", [0, 1, 2, 255, 256, 257, 1023, 1024, 40_000])
def test_a_permutation_has_every_number_once(runtime, host, length):
    values = drawn(runtime, "random_permutation", (length,), "i4", 7, parts=3)
    assert_equal_numbers(np.sort(values), np.arange(length, dtype="i4"))
    assert np.array_equal(values, drawn(host, "random_permutation", (length,), "u8", 7))


def many_permutations(host, count, length):
    table = host.empty((count, length), "i2")
    for seed in range(count):
        host.call("random_permutation", host.view("at", table, 0, seed), seed, None)
    return host.numpy(table)


def test_every_order_of_four_is_as_likely(host):
    counts = Counter(map(tuple, many_permutations(host, 2400, 4)))
    assert len(counts) == 24
    assert_uniform(list(counts.values()))


def test_permutations_of_a_power_of_two_are_as_often_odd_as_even(host):
    later = np.triu(np.ones((256, 256), bool))
    odd = sum(((p[:, None] > p) & later).sum() % 2 for p in many_permutations(host, 400, 256))
    assert abs(odd - 200) < SIGMAS * 10


@pytest.mark.parametrize("length", [2**15, 300_007, 2**20])
def test_a_long_permutation_has_no_pattern(host, length):
    values = drawn(host, "random_permutation", (length,), "i8", 8)
    positions = np.arange(length)
    assert_independent(positions / length, values / length)
    assert_uniform(np.bincount(positions % 32 * 32 + values % 32))
    for lag in (1, 2, 128, 256, 512, 1024):
        differences = (values[lag:] - values[:-lag]) % length
        assert_independent(values[lag:] / length, differences / length)
        assert_uniform(np.bincount((values[lag:] ^ values[:-lag]) % 256))
    assert np.count_nonzero(values == positions) < 10


@pytest.mark.parametrize(
    ("name", "dtype", "arguments"),
    [
        ("random", "f4", ()),
        ("random_normal", "f8", ()),
        ("random_integers", "i2", (-5, 900)),
        ("random_permutation", "i4", ()),
    ],
)
def test_a_seed_array_is_added_to_the_seed(runtime, name, dtype, arguments):
    out = runtime.empty((300,), dtype, parts=5)
    for added in (np.array(2**63 + 1, "u8"), np.array([[-4]], "i1")):
        seed = c.pointer(runtime.array(added))
        runtime.call(name, out, *arguments, 10, options(seed_array=seed))
        expected = drawn(runtime, name, (300,), dtype, *arguments, 10 + added.item())
        np.testing.assert_array_equal(runtime.numpy(out), expected)
    with pytest.raises(CleaveError, match="must be one integer"):
        runtime.call(name, out, *arguments, 10, options(seed_array=c.pointer(out)))
