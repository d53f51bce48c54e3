"""The manual's table from NumPy's names to Cleave's is complete, and names what exists."""

import re
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
HEADERS = "".join(path.read_text() for path in ROOT.glob("include/cleave/*.h"))
PAGE = (ROOT / "docs/operations.md").read_text()
TABLE = PAGE.partition("## From NumPy to Cleave")[2].partition("\n## ")[0]
ROWS = re.findall(r"(?m)^\| (`.*?) \| (.*) \|$", TABLE)
STANDARD = """
    abs acos acosh add all any arange argmax argmin argsort asarray asin asinh astype atan atan2
    atanh bitwise_and bitwise_invert bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor
    broadcast_arrays broadcast_to can_cast ceil clip concat conj copysign cos cosh count_nonzero
    cumulative_prod cumulative_sum diff divide empty empty_like equal exp expand_dims expm1 eye
    finfo flip floor floor_divide from_dlpack full full_like greater greater_equal hypot iinfo imag
    isdtype isfinite isinf isnan less less_equal linspace log log10 log1p log2 logaddexp
    logical_and logical_not logical_or logical_xor matmul matrix_transpose max maximum mean
    meshgrid min minimum moveaxis multiply negative nextafter nonzero not_equal ones ones_like
    permute_dims positive pow prod real reciprocal remainder repeat reshape result_type roll round
    searchsorted sign signbit sin sinh sort sqrt square squeeze stack std subtract sum take
    take_along_axis tan tanh tensordot tile tril triu trunc unique_all unique_counts
    unique_inverse unique_values unstack var vecdot where zeros zeros_like
"""


def quoted(text):
    return re.findall(r"`([^`]+)`", text)


def test_every_function_of_the_standard_is_listed():
    names = set(STANDARD.split())
    assert len(names) == 133 and names <= set(dir(np))
    assert not names - {name for theirs, _ in ROWS for name in quoted(theirs)}


def test_every_counterpart_exists():
    named = set()
    for theirs, ours in ROWS:
        named |= {name.lstrip(".") for name in re.findall(r"`((?i:cleave_|\.)\w+)`", ours)}
        if ours.startswith("the same"):
            named |= {f"cleave_{name}" for name in quoted(theirs)}
    assert len(named) > 100
    assert not named - set(re.findall(r"\w+", HEADERS))
