"""cleave permute on .npy files, through the kernels' PTX on nodes of the double, against NumPy."""

import numpy as np
import pytest
from compare import assert_same, random_array


def permute(node, *arguments):
    """Gives the command's result, and checks that kernels ran and that the GPUs shared them."""
    result, counts = node.result_and_counts("permute", *arguments)
    assert counts["instructions"] > 0
    assert (counts["peer_bytes"] > result.nbytes / 4) == (node.gpus > 1)
    return result


@pytest.mark.parametrize(
    ("shape", "dtype", "index_dtype"),
    [((50_001,), "f8", "i8"), ((30_000, 3), "u1", "i2"), ((2_500, 32), "f4", "u4")],
)
def test_gather_and_scatter(node, rng, shape, dtype, index_dtype):
    data, rows = random_array(rng, shape, dtype), shape[0]
    index = rng.integers(-rows if "i" in index_dtype else 0, rows, rows).astype(index_dtype)
    assert_same(permute(node, data, index), data[index])
    scattered = np.zeros_like(data)
    scattered[index] = data
    assert_same(permute(node, "--scatter", data, index), scattered)
