"""peers.py has a spelling of every workload. NumPy stands in for CuPy, so no GPU is involved."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from benchmarks.bench import ROOT
from benchmarks.workloads import Double, records_of

DOUBLE = Double(Path(os.environ["CLEAVE_BUILD"]))
CUPY = """
from types import SimpleNamespace
from numpy import *

asnumpy = array
cuda = SimpleNamespace(is_available=lambda: 1, runtime=SimpleNamespace(deviceSynchronize=lambda: 0))
"""


@pytest.fixture
def run_peer(tmp_path):
    def run(module, names):
        rows = records_of([DOUBLE.program, "describe", 1 << 16, *names], CLEAVE_DEVICES="host")
        (tmp_path / "rows").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        (tmp_path / "cupy.py").write_text(module)
        return subprocess.run(
            [sys.executable, "-B", ROOT / "apps/bench/gpu/peers.py", "CuPy", "rows", "rows"],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(tmp_path)},
            capture_output=True,
            text=True,
            check=False,
        )

    return run


def test_every_row_is_timed(run_peer):
    names = [row["name"] for row in DOUBLE.rows()]
    done = run_peer(CUPY, names)
    assert done.returncode == 0 and "left out" not in done.stderr, done.stderr
    assert [json.loads(line)["name"] for line in done.stdout.splitlines()] == [
        name for name in names if "bfloat16" not in name
    ]


def test_a_wrong_result_fails(run_peer):
    done = run_peer(CUPY + "add = subtract", ["add/float32"])
    assert done.returncode == 1 and "differs from NumPy's result" in done.stderr


def test_a_library_that_breaks_on_import_is_skipped(run_peer):
    done = run_peer("raise AttributeError('row_stack')", ["add/float32"])
    assert done.returncode == 77 and "row_stack" in done.stderr
