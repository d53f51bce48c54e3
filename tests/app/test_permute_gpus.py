"""cleave permute on .npy files, through the kernels' PTX on nodes of the double, against NumPy."""

import json
import os

import numpy as np
import pytest
from command import PROGRAM_ON_DOUBLE, Command
from compare import assert_same, random_array

pytestmark = pytest.mark.skipif(not PROGRAM_ON_DOUBLE.exists(), reason="built without CUDA")

# The number of GPUs, and how many of them are peers of each other.
NODES = [(1, 1), (3, 3), (3, 0), (8, 8), (8, 4), (8, 0)]


@pytest.fixture(params=NODES, ids=lambda node: f"{node[0]}-gpus-{node[1]}-peers")
def permute(request, tmp_path):
    """Gives the command's result, and checks that kernels ran and that the GPUs shared them."""
    gpus, peers = request.param
    report = tmp_path / "report.json"
    node = {"CUDA_DOUBLE_GPUS": gpus, "CUDA_DOUBLE_PEERS": peers, "CUDA_DOUBLE_REPORT": report}
    environment = os.environ | {name: str(value) for name, value in node.items()}

    def run(*arguments):
        result = Command("double", tmp_path).result("permute", *arguments, env=environment)
        counts = json.loads(report.read_text())
        assert counts["instructions"] > 0
        assert (counts["peer_bytes"] > result.nbytes / 4) == (gpus > 1)
        return result

    return run


@pytest.mark.parametrize(
    ("shape", "dtype", "index_dtype"),
    [((50_001,), "f8", "i8"), ((30_000, 3), "u1", "i2"), ((2_500, 32), "f4", "u4")],
)
def test_gather_and_scatter(permute, rng, shape, dtype, index_dtype):
    data, rows = random_array(rng, shape, dtype), shape[0]
    index = rng.integers(-rows if "i" in index_dtype else 0, rows, rows).astype(index_dtype)
    assert_same(permute(data, index), data[index])
    scattered = np.zeros_like(data)
    scattered[index] = data
    assert_same(permute("--scatter", data, index), scattered)
