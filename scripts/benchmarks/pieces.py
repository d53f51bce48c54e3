"""The section on many parts, tiles and pieces."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.table import Row

MOST_GROWTH = 15


def pieces(b: Bench) -> Iterator[Row]:
    def growth(what: str, name: str, small: dict[str, int], large: dict[str, int]) -> Row:
        t = b.seconds({"small": b.native(name, **small), "large": b.native(name, **large)})
        limit = f"{MOST_GROWTH} times a tenth of them"
        return Row(what, t["large"], limit, MOST_GROWTH * t["small"], 1)

    side, rows = b.scaled(1024, least=64), b.scaled(100000, least=100)
    yield growth(
        "transposing in 500 parts",
        "cleave-transpose",
        {"side": side, "parts": 50},
        {"side": side, "parts": 500},
    )
    yield growth(
        f"transposing in {side // 2} dealt blocks",
        "cleave-transpose",
        {"side": side, "block": 20},
        {"side": side, "block": 2},
    )
    yield growth(
        "`a.reshape(n, n).T` of 99,856 values, within half their size",
        "cleave-fold",
        {"side": 100},
        {"side": 316},
    )
    flat = b.seconds({"flat": b.native("cleave-flat", rows=rows)})["flat"]
    yield Row(f"`a.reshape(-1) += 1` on {rows:,} rows, split by columns", flat, "limit", 0.02, 1)
    yield growth("the same, for its rows", "cleave-flat", {"rows": rows // 10}, {"rows": rows})
    yield growth("halos of 1,024 pencils", "cleave-pencils", {"side": 80}, {"side": 256})
