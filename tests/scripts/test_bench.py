"""scripts/bench at tiny sizes. Nothing here depends on how long anything takes."""

import csv
import json
import os
import subprocess
from pathlib import Path

import pytest
from benchmarks.bench import ROOT, Bench
from benchmarks.gpu import gpus
from benchmarks.large_jobs import large_jobs
from benchmarks.messages import messages
from benchmarks.npb import nas_benchmarks
from benchmarks.race import BenchError, Server, race
from benchmarks.runtime import half_efficient
from benchmarks.table import Row, row_line

BUILD = Path(os.environ.get("CLEAVE_BUILD", ROOT / "build"))


@pytest.fixture
def bench(tmp_path, monkeypatch):
    if not (BUILD / "bench/cleave-bench").exists():
        pytest.skip("cleave-bench needs OpenMP and an optimised build")
    monkeypatch.setenv("STARPU_PERF_MODEL_DIR", str(tmp_path))
    return Bench(BUILD, size=4096, rounds=1, with_jax_and_dask=False)


def run_script(*arguments):
    words = [ROOT / "scripts/bench", "--build", BUILD, "--no-jax-dask", *arguments]
    return subprocess.run(words, capture_output=True, text=True, timeout=120, check=False)


def test_the_table_the_csv_and_the_plot_agree(bench, tmp_path):
    table, plot = tmp_path / "rows.csv", tmp_path / "plot.svg"
    sections = ("tasks", "gather", "traffic")
    done = run_script(*sections, "--size=4K", "--rounds=1", "--csv", table, "--plot", plot)
    assert done.returncode == 0, done.stderr
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert len({row["section"] for row in rows}) == len(sections)
    for row in rows:
        assert f"| {row['work']} | " in done.stdout
        assert float(row["ratio"]) == pytest.approx(float(row["peer_value"]) / float(row["cleave"]))
    assert "emu:4, kept plan / OpenMP loop" in plot.read_text()


@pytest.mark.parametrize(
    "name",
    [
        *("read", "copy", "random-read", "serial-tasks", "starpu-tasks", "numpy-gather"),
        *(f"openmp-{work}" for work in ("gather", "scatter", "sum", "jacobi", "tasks")),
        *(f"cleave-{work}" for work in ("gather", "scatter", "reduce", "submit")),
        *(f"openmp-npb-{kernel}" for kernel in ("is", "cg", "mg", "ep", "ft")),
        *("cleave-matrix", "cleave-groupby", "numpy-groupby"),
    ],
)
def test_a_wrong_result_is_caught(bench, name):
    make = bench.library if name.startswith("numpy") else bench.native
    server = make(name, rows=1001, count=1001, side=9, width=3, steps=5, slices=7)
    try:
        server.start()
        server.order("run")
        server.order("check")
        server.order("clear")
        with pytest.raises(BenchError, match=f"the result of {name} is wrong"):
            server.order("check")
    finally:
        server.stop()


def test_the_nas_benchmarks_race_in_a_class_that_suits_the_size(bench):
    row = next(nas_benchmarks(bench))
    assert row.work == "IS, class S" and row.ratio > 0 and row.goal == 0.91


def test_messages_race_plain_mpi(bench):
    if not (BUILD / "bench/cleave-bench-messages").exists():
        pytest.skip("Cleave was built without MPI")
    row = next(messages(bench))
    assert row.work.startswith("8 bytes") and row.peer == "plain MPI" and row.ratio > 0


def test_a_large_job_is_compared_with_a_small_one(bench):
    row = next(large_jobs(bench))
    assert row.work == "a stencil step, first rank" and row.ratio > 0 and row.goal == 0.5


def test_a_turn_ends_with_the_check(bench):
    class Forgetful(Server):
        def order(self, line):
            return super().order("clear" if line == "run" else line)

    with pytest.raises(BenchError, match="is wrong"):
        race({"forgetful": Forgetful(bench.native("read").words)}, rounds=1)


def test_gpu_peers_are_read_and_missing_ones_left_out(program, tmp_path, monkeypatch):
    def prints(*records):
        return "printf '%s\\n' " + " ".join(f"'{json.dumps(each)}'" for each in records)

    program("bin/cleave", r"printf 'DEVICE\ncuda:0\n'")
    program("bench/workloads", prints(*({"name": n, "family": "f", "seconds": 2} for n in "ab")))
    program("bench/cub", prints({"name": "a", "seconds": 3}, {"name": "b"}))
    peer = f"[[ $2 == CuPy ]] || exit 77; {prints({'name': 'b', 'seconds': 1})}"
    monkeypatch.setenv("PYTHON", str(program("python", peer)))
    rows = gpus(Bench(tmp_path, size=64, rounds=2, with_jax_and_dask=False))
    assert [(row.work, row.peer, row.ratio, row.misses) for row in rows] == [
        ("a on cuda:0", "CUB", 1.5, False),
        ("b on cuda:0", "CuPy", 0.5, True),
    ]


def test_a_missed_goal_is_marked():
    assert row_line(Row("a", 0.002, "b", 0.003, 2)).endswith("3.00 ms | 1.50 | 2, **missed** |")
    assert row_line(Row("a", 0.002, "b", 0.004, 2)).endswith("| 2.00 | 2, met |")


def test_half_efficiency_lies_between_the_last_two_points():
    assert half_efficient([(0.5, 0.1), (1, 0.4), (4, 0.6)]) == pytest.approx(2)
    assert half_efficient([(3, 0.7)]) == pytest.approx(3)


def test_wrong_usage():
    done = run_script("gathers")
    assert done.returncode == 2 and "no section named 'gathers'" in done.stderr
