"""The section on exp, log and their like, beside NumPy's."""

import math
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.loops import PEER, race_numpy
from benchmarks.table import Row


def elementary(b: Bench) -> Iterator[Row]:
    for case in race_numpy(b, "elementary", math.isqrt(b.size), b.few_rounds):
        goal = 1.5 if case["label"].endswith(("`exp`", "`log`")) else None
        yield Row(case["label"], case["ours"]["wall"], PEER, case["theirs"]["wall"], goal)
