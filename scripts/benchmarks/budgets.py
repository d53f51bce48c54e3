"""What each workload may count on the double. tests/cost holds the code to it.

The files in tests/cost/budgets have the counts of one small step, as they were when last accepted.
"""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.bench import ROOT
from benchmarks.workloads import Double, Node, nodes_of

FOLDER = ROOT / "tests/cost/budgets"
SIZE = 1 << 16
# The share by which each count may exceed its record. Another nvcc makes other instructions.
ROOM = {
    "instructions": 0.12,
    "sector_bytes": 0.03,
    "peer_bytes": 0.03,
    "longest_warp_requests": 0.25,
    "launches": 0,
}

Counts = dict[str, int]


def count(double: Double, name: str, node: Node) -> Counts:
    record = double.count(name, node, SIZE, sms=1)
    return {key: record[key] for key in ROOM}


def file_of(family: str) -> Path:
    return FOLDER / f"{family}.csv"


def read(family: str) -> dict[tuple[str, str], Counts]:
    """By row and node."""
    if not file_of(family).exists():
        return {}
    lines = csv.DictReader(file_of(family).read_text(encoding="utf-8").splitlines())
    return {(each["row"], each["node"]): {key: int(each[key]) for key in ROOM} for each in lines}


def objections(counts: Counts, recorded: Counts) -> Iterator[str]:
    """A count far below its record is one too, since that budget no longer guards anything."""
    for key, room in ROOM.items():
        if counts[key] > recorded[key] * (1 + room):
            yield f"{key} rose from {recorded[key]:,} to {counts[key]:,}"
        elif counts[key] < recorded[key] / 2:
            yield f"{key} fell from {recorded[key]:,} to {counts[key]:,}"


def accept(double: Double, patterns: Sequence[str]) -> None:
    """Records today's counts of the chosen rows, and prints what changed beyond its room."""
    chosen = double.rows(patterns)
    for family in dict.fromkeys(row["family"] for row in chosen):
        recorded, lines = read(family), [",".join(["row", "node", *ROOM])]
        for row in double.rows([family]):
            for node in nodes_of(row):
                counts = before = recorded.get((row["name"], node.name))
                if counts is None or row in chosen:
                    counts = count(double, row["name"], node)
                for change in objections(counts, before or counts):
                    print(f"{row['name']} on {node.name}: {change}", flush=True)
                lines.append(",".join([row["name"], node.name, *map(str, counts.values())]))
        file_of(family).write_text("\n".join(lines) + "\n", encoding="utf-8")
