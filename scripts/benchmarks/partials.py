"""The section on partial results: reductions in other layouts, and group-by."""

import math
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.race import race
from benchmarks.table import Row

EMU = "emu:4"
TENTH = "ten times a tenth"


def layouts(b: Bench) -> Iterator[Row]:
    side = math.isqrt(b.size // 4)
    ways: dict[str, dict[str, int]] = {
        "C order": {},
        "Fortran order": {"fortran": 1},
        "tiles": {"tile": 256},
    }
    for op in ("sum", "argmax"):
        field = {
            name: b.native("cleave-matrix", rows=side, columns=side, op=op, **layout)
            for name, layout in ways.items()
        }
        t = b.seconds(field, rounds=min(b.rounds, 2), burst=9)
        for name in ("Fortran order", "tiles"):
            yield Row(f"{op} on host, {name}", t[name], "C order", t["C order"], 0.67)


def moved(b: Bench) -> Iterator[Row]:
    columns, keys = b.scaled(16384), b.scaled(1000)
    for times in (1, 10):
        matrix = {"rows": 256, "columns": times * columns, "single": 1, "by_column": 1}
        sparse = {"rows": times * keys, "groups": times * 200 * keys}
        field = {
            "max": b.native("cleave-matrix", devices=EMU, op="max", **matrix),
            "min": b.native("cleave-groupby", devices=EMU, op="min", **sparse),
        }
        peaks, least = (figures["bytes"] for figures in race(field, rounds=1).values())
        work = f"maximum of {matrix['columns']:,} columns"
        yield Row(work, peaks, "limit", times * 400e3, 1, "B")
        work = f"minimum of {sparse['rows']:,} keys among {sparse['groups']:,} groups"
        yield Row(work, least, "limit", times * 100e3, 1, "B")


def many_groups(b: Bench) -> Iterator[Row]:
    rows = b.scaled(1_000_000, 10)
    field = {
        "small": b.native("cleave-groupby", devices=EMU, rows=rows // 10, groups=rows // 10),
        "ours": b.native("cleave-groupby", devices=EMU, rows=rows, groups=rows),
        "NumPy": b.library("numpy-groupby", rows=rows, groups=rows),
    }
    small, ours, numpy = race(field, b.few_rounds, burst=3).values()
    work, seconds = f"{rows:,} rows in as many groups", ours["cpu_seconds"]
    yield Row(f"{work}, CPU time", seconds, "NumPy's `bincount`", numpy["seconds"], 0.2)
    yield Row(f"{work}, CPU time", seconds, TENTH, 10 * small["cpu_seconds"], 0.5)
    yield Row(f"{work}, more memory", ours["more_memory"], "limit", 100e6, 1, "B")


def out_of_core(b: Bench) -> Iterator[Row]:
    rows = b.scaled(4_000_000, 100)
    for per_group in (1, 10):
        field = {
            name: b.native(
                "cleave-groupby", devices=EMU, rows=n, groups=n // per_group, budget=1 << 20
            )
            for name, n in (("small", rows // 10), ("large", rows))
        }
        small, large = (f["cpu_seconds"] for f in race(field, b.few_rounds, burst=3).values())
        work = f"{rows:,} rows, {per_group} to a group, in 1 MiB, CPU time"
        yield Row(work, large, TENTH, 10 * small, 0.5)


def partial_results(b: Bench) -> Iterator[Row]:
    for rows in (layouts, moved, many_groups, out_of_core):
        yield from rows(b)
