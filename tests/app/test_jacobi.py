"""cleave jacobi against NumPy."""

import numpy as np
import pytest
from compare import assert_same


def jacobi(grid, steps):
    u = grid.copy()
    for _ in range(steps):
        u[1:-1, 1:-1] = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4
    return u


@pytest.mark.parametrize(
    ("shape", "dtype", "order", "steps", "options"),
    [
        ((37, 300), "f8", "C", 9, []),
        ((301, 45), "f4", "C", 2, ["--parts", 2]),
        ((20, 11), "f4", "F", 4, ["--parts", 3, "--repeat", 1]),
        ((5, 6), "f8", "C", 3, ["--parts", 9, "--policy", "random"]),
        ((90, 64), "f8", "C", 3, ["--device-memory", "16K"]),
        ((4, 4), "f8", "C", 0, []),
        ((2, 5), "f8", "C", 2, []),
        ((5, 1), "f4", "C", 2, []),
        ((0, 3), "f8", "C", 2, []),
    ],
)
def test_same_bits_as_numpy(cleave, rng, shape, dtype, order, steps, options):
    grid = np.array(rng.normal(size=shape), dtype, order=order)
    assert_same(cleave.result("jacobi", grid, "--steps", steps, *options), jacobi(grid, steps))


def test_only_halo_rows_move_after_the_first_steps(cleave, rng):
    if cleave.target == "host":
        pytest.skip("nothing moves on the host")
    grid = rng.random((64, 40))
    few, many = (cleave.stats("jacobi", grid, "--steps", n, "-o", "out.npy") for n in (4, 14))
    halo_rows = 2 * (len(many["devices"]) - 1)
    grown = {name: many[name] - few[name] for name in many if name.startswith("bytes_")}
    assert grown.pop("bytes_between_devices") == 10 * halo_rows * grid[0].nbytes
    assert not any(grown.values()), grown
    assert many["bytes_to_host"] == grid.nbytes


def test_generated_input_is_checked(cleave):
    assert "2500 cells match" in cleave("jacobi", "--size", 50, "--steps", 5)


def test_sample(cleave, samples):
    path = samples / "65x65-float32.npy"
    assert_same(cleave.result("jacobi", path, "--steps", 6), jacobi(np.load(path), 6))


@pytest.mark.parametrize(
    ("grid", "steps", "status", "says"),
    [
        (np.zeros(5), 1, 1, "expected 2 dimensions, not 1"),
        (np.zeros((3, 3), "i4"), 1, 1, "expected float32 or float64, not int32"),
        (np.zeros((3, 3)), -1, 2, "--steps"),
    ],
)
def test_bad_input_is_named(cleave_host, grid, steps, status, says):
    cleave_host.fails("jacobi", grid, "--steps", steps, "-o", "out.npy", status=status, says=says)


def test_a_part_too_large_for_the_cache(cleave_host):
    assert "cells match" in cleave_host("jacobi", "--size", 1501, "--steps", 3, "--parts", 1)
