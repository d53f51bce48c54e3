"""cleave kmeans against NumPy."""

import numpy as np
import pytest


def lloyd(points, start, steps):
    points, centres = points.astype("f8"), start.copy()
    for _ in range(steps):
        nearest = ((points[:, None] - centres[None]) ** 2).sum(axis=2).argmin(axis=1)
        for cluster in np.unique(nearest):
            centres[cluster] = points[nearest == cluster].mean(axis=0)
    return centres


def check(cleave, points, start, steps, *options):
    result = cleave.result("kmeans", points, "--init", start, "--steps", steps, *options)
    tolerance = 100 * np.finfo(start.dtype).eps
    expected = lloyd(points, start, steps)
    np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance, strict=True)
    return result


@pytest.mark.parametrize(
    ("count", "clusters", "dimensions", "dtype", "order", "steps", "options"),
    [
        (1000, 5, 3, "f8", "C", 6, []),
        (300, 4, 2, "f4", "F", 3, ["--parts", 3, "--repeat", 1]),
        (6, 2, 1, "f8", "C", 2, ["--parts", 9, "--policy", "random"]),
        (3000, 3, 4, "f8", "C", 2, ["--device-memory", "16K"]),
        (700, 40, 33, "f4", "C", 2, []),
        (200, 70, 64, "f8", "C", 1, []),  # more sums than a GPU block's shared memory holds
        (10, 3, 2, "f8", "C", 0, []),
        (0, 3, 2, "f8", "C", 2, []),
        (7, 2, 0, "f8", "C", 2, []),
    ],
)
def test_centres(cleave, rng, count, clusters, dimensions, dtype, order, steps, options):
    points, start = (
        np.array(rng.normal(size=(n, dimensions)), dtype, order=order) for n in (count, clusters)
    )
    check(cleave, points, start, steps, *options)


def test_ties_go_to_the_first_and_an_empty_cluster_stays(cleave):
    points = np.array([[1], [4], [6]], "f4")
    start = np.array([[0], [2], [2], [99]], "f8")
    assert check(cleave, points, start, 1).tolist() == [[1], [5], [2], [99]]


@pytest.mark.parametrize("types", ["ff", "fd", "df", "dd"])
@pytest.mark.parametrize("dimensions", [3, 300])  # a GPU's two variants
def test_the_points_and_the_centres_each_have_their_own_type(cleave, rng, types, dimensions):
    points, start = (rng.random((n, dimensions), t) for n, t in zip((20, 3), types, strict=True))
    check(cleave, points, start, 2)


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1e6, 1), (0, 1e-25), (0, 1e25)])
def test_gaps_too_fine_for_float32_decide(cleave, rng, offset, scale):
    start = rng.normal(size=(20, 3))
    first, second = start[rng.integers(0, 20, (2, 2000))]
    share = 0.5 + rng.choice([-1, 1], (2000, 1)) * 10.0 ** rng.uniform(-7, -4, (2000, 1))
    points = first + share * (second - first)
    points, start = points * scale + offset, start * scale + offset
    result = cleave.result("kmeans", points, "--init", start, "--steps", 1)
    np.testing.assert_allclose(result, lloyd(points, start, 1), 0, 1e-12 * (scale + offset))


def test_one_part_adds_its_points_in_order(cleave_host, rng):
    points = rng.normal(size=(500, 8))
    result = check(cleave_host, points, points[:1], 1, "--parts", 1)
    assert (result == points.cumsum(axis=0)[-1] / len(points)).all()


def test_nan_spreads_as_in_numpy(cleave):
    check(cleave, np.array([[1], [np.nan], [6]]), np.array([[5.0], [2.0]]), 2)


def test_the_points_move_once(cleave, rng):
    points = rng.random((4000, 4))
    stats = cleave.stats("kmeans", points, "--init", points[:3], "--steps", 8, "-o", "out.npy")
    moved = sum(stats[f"bytes_{way}"] for way in ("to_device", "to_host", "between_devices"))
    once = 0 if cleave.target == "host" else points.nbytes
    assert once <= moved < once + points.nbytes / 8


def test_generated_input_is_checked(cleave):
    options = ["--size", 700, "--clusters", 5, "--dimensions", 2, "--steps", 4]
    assert "5 centres of 700 points match" in cleave("kmeans", *options)


@pytest.mark.parametrize(
    ("points", "start", "says"),
    [
        (np.zeros(5), np.zeros((2, 1)), "expected 2 dimensions, not 1"),
        (np.zeros((5, 2)), np.zeros((2, 2), "i8"), "expected float32 or float64, not int64"),
        (np.zeros((5, 3)), np.zeros((2, 2)), "have 3 coordinates, but the centres have 2"),
        (np.zeros((5, 2)), np.zeros((0, 2)), "holds no centres"),
    ],
)
def test_bad_input_is_named(cleave_host, points, start, says):
    cleave_host.fails("kmeans", points, "--init", start, "--steps", 1, "-o", "out.npy", says=says)
