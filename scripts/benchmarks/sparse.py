"""The section on indexing that touches little of a table, or exceeds the devices' memory."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.out_of_core import growth_beyond_budget
from benchmarks.race import race
from benchmarks.table import Row

TABLES = {
    "evicted": "a table beyond the budget",
    "blocks": "a table in blocks of 256",
    "columns": "half of a table's columns",
    "field": "a field of records",
    "flat": "a flat view",
}


def at_two_sizes(b: Bench, name: str, rows: int, **settings: str) -> list[dict[str, float]]:
    field = {f"{n}": b.native(name, rows=n * rows, **settings) for n in (1, 10)}
    return list(race(field, rounds=1, burst=9).values())


def lookups(b: Bench) -> Iterator[Row]:
    rows = b.scaled(200_000, least=2000)
    for form, label in TABLES.items():
        small, large = at_two_sizes(b, "cleave-lookup", rows, form=form)
        work = f"256 rows read and added to, in {label}"
        yield Row(work, small["bytes"], "limit", 1e6, 1, "B")
        yield Row(
            "the same in ten times the rows",
            large["seconds"],
            "twice the time",
            2 * small["seconds"],
            1,
        )


def dense_indices(b: Bench) -> Iterator[Row]:
    for name, work, rows, limit in (
        ("cleave-columns", "x[col] for a band matrix", 200_000, 4e3),
        ("cleave-bins", "scatter-add of int32 into 16 bins", 2_000_000, 64e3),
    ):
        small, large = at_two_sizes(b, name, b.scaled(rows, least=4000))
        yield Row(work, small["bytes"], "limit", limit, 1, "B")
        yield Row("the same at ten times the size", large["bytes"], "limit", limit, 1, "B")

    rows = b.scaled(1 << 24, least=4000)
    ways = {f"{r}": b.native("cleave-columns", rows=rows, random=1, replay=r) for r in (0, 1)}
    t = b.seconds(ways, rounds=1, burst=5)
    yield Row("a random gather, replayed", t["1"], "from a kept plan", t["0"], 0.9)


def sparse(b: Bench) -> Iterator[Row]:
    yield from lookups(b)
    yield from dense_indices(b)
    yield growth_beyond_budget(b, "gather", "permute")
    yield growth_beyond_budget(b, "scatter", "permute", "--scatter")
