"""The section on scans and segmented reductions, beside a copy of as many bytes."""

import math
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.table import Row


def scans(b: Bench) -> Iterator[Row]:
    side = math.isqrt(b.size)
    # The work, its bytes read and written for each element, its settings and its goal.
    cases: list[tuple[str, float, dict[str, int | str], float | None]] = [
        ("float64", 16, {"rows": b.size}, 0.8),
        ("float32", 8, {"rows": b.size, "dtype": "float32"}, 0.8),
        ("int64", 16, {"rows": b.size, "dtype": "int64"}, 0.8),
        ("down the columns of a square", 16, {"rows": side, "columns": side}, None),
        ("down 4 columns", 16, {"rows": b.size // 4, "columns": 4}, None),
        ("along rows of 8", 16, {"rows": b.size // 8, "columns": 8, "axis": 1}, None),
        ("segments of about 27", 8 + 12 / 27, {"rows": b.size, "segment": 27}, None),
    ]
    for work, moved, settings, goal in cases:
        field = {
            "ours": b.native("cleave-scan", **settings),
            "copy": b.native("copy", count=int(b.size * moved / 16)),
        }
        t = b.seconds(field, burst=3)
        yield Row(f"sums, {work}", t["ours"], "`memcpy`", t["copy"], goal)
