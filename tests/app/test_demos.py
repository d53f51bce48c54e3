"""The demos with NumPy and pyarrow. scripts/gpu-check runs them with CuPy and Numba."""

import subprocess
import sys
from pathlib import Path

import pytest
from command import TIMEOUT

DEMOS = Path(__file__).parents[2] / "apps" / "demos"

pytestmark = pytest.mark.usefixtures("library_path")


def run(demo, *arguments):
    words = [sys.executable, "-B", DEMOS / f"{demo}.py", "--library", "numpy", *arguments]
    return subprocess.run(words, capture_output=True, text=True, timeout=TIMEOUT, check=False)


def lines(demo, *arguments):
    done = run(demo, *arguments)
    assert done.returncode == 0 and not done.stderr, done.stderr
    return done.stdout.splitlines()


def test_stock_means_of_its_own_file():
    assert lines("stock_means")[:-1] == ["ALDR 42.375", "BIRCH 117.875", "ELM 8.25"]


def test_stock_means_gives_cudfs_figures(samples):
    figures = ["MSFT 229.4119995", "GOOG 2052.242017", "AMZN 2999.566016", "AAPL 120.211998"]
    assert lines("stock_means", samples / "4stock_5day.csv")[:-1] == figures


@pytest.mark.parametrize(
    ("content", "ending"),
    [
        (b"Company,Close\nA,high\n", "line 2, column 2: 'high' is not a number"),
        (b"Company,Close\n\x81,1\n", "its encoding is unknown"),
        (b'Company,Close\nA,"1,234"\n', "may have three decimals or be in the thousands"),
        (b"Company,Close,;Company;Close\n", "the header fits two delimiters"),
    ],
)
def test_stock_means_explains_a_bad_file_and_suggests_no_option(tmp_path, content, ending):
    (tmp_path / "bad.csv").write_bytes(content)
    done = run("stock_means", tmp_path / "bad.csv")
    assert done.returncode == 1
    assert done.stderr.endswith(ending + "\n")


def test_a_gpu_library_that_breaks_on_import_is_passed_over(tmp_path, monkeypatch):
    for library in ("cupy", "numba"):
        (tmp_path / f"{library}.py").write_text("raise AttributeError('row_stack')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert lines("shared_sum", "--library", "auto")[-1].startswith("they now add up")
    done = run("shared_sum", "--library", "numba")
    assert done.returncode == 77 and "row_stack" in done.stderr


def test_shared_sum():
    assert lines("shared_sum")[-1] == "they now add up to 1.000000000000"
