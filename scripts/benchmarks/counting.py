"""The section on histograms, bincount and scatter with an operator, beside NumPy's."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.loops import PEER, cases_of
from benchmarks.table import Row


def counting(b: Bench) -> Iterator[Row]:
    for case in cases_of(b, "counting.py", b.size, b.few_rounds):
        goal = 2 if case["label"].startswith("`histogram`") else None
        yield Row(case["label"], case["ours"]["wall"], PEER, case["theirs"]["wall"], goal)
