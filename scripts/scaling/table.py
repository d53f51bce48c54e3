"""Turns measurements into rows of results, and rows into CSV."""

import csv
import io
from dataclasses import replace
from typing import Any

from scaling.journal import Journal
from scaling.machine import note_on
from scaling.measure import seconds_of
from scaling.plan import Case

Row = dict[str, Any]

OF_CASE = ("app", "mode", "base_size", "policy", "ranks", "count", "devices", "size", "repeat")
OF_STATS = (
    "seconds",
    "first_seconds",
    "first_bytes_moved",
    "last_bytes_moved",
    "first_bytes_between_ranks",
    "peak_device_bytes",
    "peak_process_bytes",
)
DERIVED = ("efficiency", "least_bytes", "bytes_over_least", "memory_over_even")
OF_RANKS = ("least_bytes_between_ranks", "bytes_between_ranks_over_least", "rank_memory_over_one")
OF_RUN = ("error", "host", "ranks_per_machine", "date")
OF_MACHINE = ("commit", "processor", "cores", "gpu")
OF_DRY_RUN = ("host_seconds", "messages", "bytes_sent", "peak_device_bytes")
COLUMNS = (
    *(*OF_CASE, *OF_STATS, *DERIVED, *OF_RANKS, "note", *OF_RUN, "launcher", *OF_MACHINE),
    *("work_exponent", "estimate", "played_rank", "host_seconds", "messages", "bytes_sent"),
    *("limited_by", "estimated_machine", "assumptions"),
)


def ratio(a: float | None, b: float | None) -> float | None:
    return a / b if a is not None and b else None


def least_bytes(case: Case, memories: int) -> int | None:
    bound = case.application.least_bytes
    return round(bound(case.size, memories, case.app)) if bound else None


def derive(case: Case, stats: Row, base: Case, base_stats: Row) -> Row:
    """Compares a measurement with `base`, the one of its series on the fewest devices."""
    application = case.application
    devices, growth = case.total / base.total, case.size / base.size if base.size else 1
    ideal_seconds = base_stats["seconds"] * growth**application.work_exponent / devices
    even_memory = (
        (base_stats["peak_device_bytes"] or 0) * growth**application.data_exponent / devices
    )
    least = least_bytes(case, case.total)
    return {
        "efficiency": ratio(ideal_seconds, stats["seconds"]),
        "least_bytes": least,
        "bytes_over_least": ratio(stats.get("first_bytes_moved"), least),
        "memory_over_even": ratio(stats["peak_device_bytes"], even_memory),
    }


def derive_for_ranks(case: Case, stats: Row, alone: Row) -> Row:
    """`alone` is the measurement of one rank with as many devices as each has here, or empty."""
    least = least_bytes(case, case.ranks)
    peak = "peak_process_bytes"
    return {
        "least_bytes_between_ranks": least,
        "bytes_between_ranks_over_least": ratio(stats.get("first_bytes_between_ranks"), least),
        "rank_memory_over_one": ratio(stats.get(peak), alone.get(peak)),
    }


def figures_of(stats: Row) -> Row:
    """A dry run's own times and totals say nothing of the job that it plays."""
    if "dry_run" not in stats:
        return {name: stats.get(name) for name in (*OF_STATS, "messages")}
    dry = stats["dry_run"]
    return {name: dry[name] for name in OF_DRY_RUN} | {
        "seconds": seconds_of(stats),
        "limited_by": dry.get("bound"),
        "estimated_machine": dry.get("machine"),
        "assumptions": " ".join(dry.get("assumptions", [])),
    }


def describe_case(case: Case) -> Row:
    """The plots use the last three, which are not columns."""
    return {name: getattr(case, name) for name in (*OF_CASE, "launcher", "played_rank")} | {
        "size": case.size or None,
        "base_size": case.base_size or None,
        "estimate": case.is_estimate,
        "work_exponent": case.application.work_exponent,
        "data_exponent": case.application.data_exponent,
        "label": case.label,
        "is_program": case.program is not None,
    }


def rows_of(cases: list[Case], journal: Journal) -> list[Row]:
    """A row for each case that has been tried. Within a series, counts and ranks must ascend."""
    rows = []
    bases: dict[Case, tuple[Case, Row]] = {}
    alone: dict[Case, Row] = {}
    for case in cases:
        if not (run := journal.runs.get(case.name)):
            continue
        row = describe_case(case)
        row |= {name: journal.machine[name] for name in OF_MACHINE}
        row |= {name: run.get(name) for name in OF_RUN}
        row["note"] = note_on(case, run.get("ranks_per_machine", 1))
        if "stats" in run:
            stats = figures_of(run["stats"])
            row["policy"] = run["stats"].get("policy", case.policy)
            any_ranks = replace(case, ranks=0, devices="", played_rank=None)
            if case.ranks == 1:
                alone[any_ranks] = stats
            base = bases.setdefault(replace(any_ranks, count=0), (case, stats))
            row |= stats | derive(case, stats, *base)
            row |= derive_for_ranks(case, stats, alone.get(any_ranks, {}))
        rows.append(row)
    return rows


def cell(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.6g}"
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value


def as_csv(rows: list[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(COLUMNS)
    writer.writerows([cell(row.get(column)) for column in COLUMNS] for row in rows)
    return text.getvalue().encode(errors="replace")
