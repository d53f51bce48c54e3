"""gpu-check's own logic, in a bundle whose programs are stand-ins. No GPU is involved."""

import os
import re
import shutil
import subprocess
import sys
import tarfile

import pytest

CLEAVE = """
if [[ $1 == devices ]]; then
    printf 'cuda:0 80 GiB 72 GiB Stand-in; no peer links\\nNCCL 2.28.9\\n'
fi"""

# Stands in for the programs workloads and cub, with each row's seconds in the array `times`.
ROWS = r"""
if [[ $1 == list ]]; then
    printf '{"name": "%s", "on_eight": %s}\n' copy/float64 false sum/float64 true gather/f8 false
    exit
fi
for row in "${@:3}"; do
    printf '{"name": "%s", "arrays": []' "$row"
    [[ ${times[$row]} != fails ]] || { echo "$row is wrong" >&2; exit 1; }
    echo "${times[$row]:+, \"seconds\": ${times[$row]}}}"
done"""
ESTIMATES = """
| gather/f8 | 9.00 s | outside the estimates |
<!-- estimates -->
| On one GPU | Estimate | Over the least time |
| sum/float64 | 1,000 µs | 1.04 (goal 1.25, met) |
| gather/f8 | 6.00 ms, one warp's | 2.00 |
| sum/float64, 2 peers | 1.50 ms | 7.00 |
<!-- end of estimates -->
| sum/float64 | 9.00 s | outside the estimates |
"""


def rows(**times):
    names = {"copy": "copy/float64", "sum": "sum/float64", "gather": "gather/f8"}
    entries = " ".join(f"[{names[row]}]={time}" for row, time in times.items())
    return f"declare -A times=({entries}){ROWS}"


@pytest.fixture
def check(scripts, program, tmp_path):
    """check(tests, arguments...) runs gpu-check. `tests` maps a name to its program's body."""
    shutil.copytree(scripts, tmp_path / "scripts")
    (tmp_path / "BUNDLE").write_text("Stand-ins\n")
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/performance.md").write_text(ESTIMATES, encoding="utf-8")
    program("build/bin/cleave", CLEAVE)
    program("build/bench/workloads", rows(copy=0.002, sum=0.002, gather=0.004))
    program("build/bench/cub", rows(copy=0.002, sum=0.001))

    def run(tests, *arguments, timeout=60, **environment):
        lines = []
        for number, (name, body) in enumerate(tests.items()):
            program(f"build/tests/t{number}", body)
            lines.append(f"{name}\tCLEAVE_DEVICES={name.partition('/')[2]}\t./tests/t{number}\n")
        (tmp_path / "build/gpu-tests.txt").write_text("".join(lines))
        return subprocess.run(
            [tmp_path / "scripts/gpu-check", *arguments],
            cwd=tmp_path,
            env=os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"} | environment,
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
        )

    return run


def test_without_a_gpu_nothing_passes(check, program):
    program("build/bin/cleave", "echo 'no CUDA device is available' >&2; exit 1")
    done = check({"a/cuda": ""})
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == "gpu-check: nothing was checked: no CUDA device is available\n"


def test_each_outcome_is_reported(check, tmp_path):
    tests = {
        "good/cuda:0,0": "[[ $CLEAVE_DEVICES == cuda:0,0 ]] && echo '[  SKIPPED ] two_gpus'",
        "bad/cuda": "echo 3 is not 4; exit 1",
        "killed/cuda": "kill -9 $$",
        "absent/cuda": "echo needs NVLink; exit 77",
    }
    done = check(tests, "suite")
    assert done.returncode == 1
    assert re.search(r"ok +good/cuda:0,0 .* but it skipped: two_gpus\n", done.stdout)
    assert "FAILED   bad/cuda: exit status 1" in done.stdout and "| 3 is not 4" in done.stdout
    assert "FAILED   killed/cuda: exit status 137" in done.stdout
    assert "skipped  absent/cuda: needs NVLink" in done.stdout
    assert done.stdout.endswith("\n17 passed, 2 failed, 1 skipped\n")
    assert (tmp_path / "gpu-check-results/report.txt").read_text() == done.stdout


def test_what_does_not_fit_the_time_is_listed(check):
    tests = {"a/cuda": "", "slow/cuda": "exec sleep 50", "late/cuda": ""}
    done = check(tests, "suite", "--seconds", "3")
    assert done.returncode == 0
    assert "slow/cuda: stopped unfinished" in done.stdout
    assert "late/cuda: out of time" in done.stdout


def test_skips_alone_are_no_success(check):
    done = check({}, "demos", PYTHON="absent")
    assert done.returncode == 1 and "stock_means with cupy: absent is missing" in done.stdout


def cells(output, row):
    return [line.split()[1:] for line in output.splitlines() if line.startswith(f"{row} ")]


def test_timings_are_compared(check, program):
    peers = """
        [[ $* != *torch* ]] || { echo no torch; exit 1; }
        [[ $1 != -B ]] || echo '{"name": "gather/f8", "seconds": 0.003}'"""
    done = check({}, "timings", PYTHON=str(program("python", peers)))
    assert done.returncode == 0
    absent = ["-", "-"]
    ours, estimate = ["2.000"], ["1.000", "0.50"]
    assert cells(done.stdout, "sum/float64") == [ours + estimate + ["1.000", "0.50"] + 2 * absent]
    ours, estimate = ["4.000"], ["6.000", "1.50"]
    assert cells(done.stdout, "gather/f8") == [
        ours + estimate + absent + ["3.000", "0.75"] + absent
    ]
    assert "sum runs at 50% of the copy bandwidth" in done.stdout
    assert "(goal none):\n  gather/f8, CuPy\n" in done.stdout
    assert re.search("skipped  time PyTorch: .* cannot import torch: no torch", done.stdout)


def test_several_gpus_are_timed_beside_estimates_for_that_size(check, program):
    program("build/bin/cleave", r"printf 'cuda:0\ncuda:1\n'")
    done = check({}, "timings", "--size", str(2**26), PYTHON="absent")
    assert cells(done.stdout, "sum/float64")[1] == ["2.000", "0.750", "2.00"]


def test_a_row_that_fails_loses_no_other(check, program):
    program("build/bench/workloads", rows(copy=0.002, sum="fails", gather=0.004))
    done = check({}, "timings", PYTHON="absent")
    assert done.returncode == 1 and "sum/float64 is wrong" in done.stdout
    assert [len(cells(done.stdout, row)) for row in ("copy/float64", "sum/float64")] == [1, 0]
    assert cells(done.stdout, "gather/f8")[0][0] == "4.000"


def test_the_timings_come_first_and_everything_is_packed(check, tmp_path):
    folder = tmp_path / "my results"
    folder.mkdir()
    (folder / "older.log").write_text("")
    done = check({"a/cuda": "echo fine"}, "--output", folder, PYTHON="absent")
    stages = re.findall("^=== (.*)", done.stdout, re.MULTILINE)
    assert stages == ["timings", "suite", "demos", "sanitizer", "summary"]
    with tarfile.open(folder / "results.tar.gz") as archive:
        packed = {each.name.partition("/")[2]: archive.extractfile(each).read() for each in archive}
    assert set(packed) == {file.name for file in folder.iterdir()} - {"older.log", "results.tar.gz"}
    assert packed["report.txt"].decode() == done.stdout and packed["a-cuda.log"] == b"fine\n"


def test_stages_that_hang_end_on_time(check, program):
    program("build/bench/cub", "exec sleep 50")
    python = program("python", "[[ $1 != -c ]] || exec sleep 50")
    done = check({"a/cuda": "exec sleep 50"}, "--seconds", "4", PYTHON=str(python), timeout=20)
    assert "time CUB: stopped unfinished" in done.stdout and cells(done.stdout, "sum/float64")


@pytest.mark.parametrize("failure", ["raise AttributeError('row_stack')", "import os; os.abort()"])
def test_a_demo_whose_library_fails_to_import_is_skipped(check, tmp_path, failure):
    (tmp_path / "site/numba").mkdir(parents=True)
    (tmp_path / "site/numba/cuda.py").write_text(failure)
    done = check({}, "demos", PYTHON=sys.executable, PYTHONPATH=str(tmp_path / "site"))
    assert re.search("skipped  shared_sum with numba: .* cannot import numba.cuda", done.stdout)
    assert "FAILED" not in done.stdout


def test_libraries_are_found_in_wheels(check, tmp_path):
    files = {"nccl": "nccl", "cublas": "cublas", "cu13": "cusolver", "cuda_nvrtc": "nvrtc"}
    files |= {"cufft": "cufft"}
    for wheel, library in (files | {"cudnn": "cudnn"}).items():
        (tmp_path / f"site/nvidia/{wheel}/lib").mkdir(parents=True)
        (tmp_path / f"site/nvidia/{wheel}/lib/lib{library}.so.99").write_text("")
    settings = {"PYTHONPATH": str(tmp_path / "site"), "LD_LIBRARY_PATH": "/own"}
    check({"a/cuda": "echo $LD_LIBRARY_PATH"}, "suite", PYTHON=sys.executable, **settings)
    folders = (tmp_path / "gpu-check-results/a-cuda.log").read_text().strip().split(":")
    assert folders[:6] == ["/own", *(f"{tmp_path}/site/nvidia/{wheel}/lib" for wheel in files)]


def test_a_sanitizer_finding_fails(check, program):
    program("bin/compute-sanitizer", '[[ $* != *"memcheck ./tests/t1" ]]')
    done = check({"a/cuda": "", "a/cuda:0,0,0,0": ""}, "sanitizer")
    assert done.returncode == 1 and "FAILED   memcheck a/cuda:0,0,0,0" in done.stdout
    assert done.stdout.endswith("\n18 passed, 1 failed, 0 skipped\n")


@pytest.mark.parametrize("arguments", [["--seconds", "x"], ["--size"], ["--output"], ["all"]])
def test_wrong_usage(check, arguments):
    done = check({}, *arguments)
    assert done.returncode == 2 and done.stderr.count("\n") == 1
