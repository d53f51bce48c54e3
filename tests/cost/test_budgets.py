"""Every GPU workload gives the host's result on the double, within its budget of counts."""

import os
import subprocess
from pathlib import Path

import pytest
from benchmarks import budgets
from benchmarks.workloads import ONE_GPU, Double, nodes_of

DOUBLE = Double(Path(os.environ["CLEAVE_BUILD"]))
PTXAS = Path(os.environ["CUDA_BIN"], "ptxas")
CASES = {f"{row['name']} on {n.name}": (row, n) for row in DOUBLE.rows() for n in nodes_of(row)}


def spills(ptx, folder):
    (folder / "kernel.ptx").write_bytes(ptx)
    words = [PTXAS, "-arch=sm_90", "--warn-on-spills", "kernel.ptx"]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True)
    return done.stderr


@pytest.fixture(scope="module")
def double(tmp_path_factory):
    """With an empty cache, which then holds the kernels that today's code compiles at run time."""
    return Double(DOUBLE.build, tmp_path_factory.mktemp("kernels"))


@pytest.mark.parametrize("case", CASES)
def test_the_counts_are_within_budget(double, case):
    row, node = CASES[case]
    advice = f"if that is meant, run: scripts/bench gpu-budgets --rows {row['name']}"
    recorded = budgets.read(row["family"]).get((row["name"], node.name))
    assert recorded, f"the row is new; {advice}"
    assert not list(budgets.objections(budgets.count(double, row["name"], node), recorded)), advice


def test_no_kernel_compiled_at_run_time_spills_registers(double, tmp_path):
    budgets.count(double, "add/float32", ONE_GPU)  # in case this test runs alone
    images = [file.read_bytes() for file in double.kernel_cache.iterdir()]
    assert images
    for image in images:
        assert not spills(image[image.index(b"\n.version ") :].partition(b"\0")[0], tmp_path)


@pytest.mark.parametrize("key", budgets.ROOM)
def test_each_count_can_break_its_budget(key):
    recorded = dict.fromkeys(budgets.ROOM, 100)
    assert not list(budgets.objections(recorded, recorded))
    for value, verb in ((130, "rose"), (0, "fell")):
        found = list(budgets.objections(recorded | {key: value}, recorded))
        assert found == [f"{key} {verb} from 100 to {value}"]
