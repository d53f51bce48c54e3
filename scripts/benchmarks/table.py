"""The results: one row for each comparison, as Markdown and as CSV."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

UNITS = {
    "s": ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")),
    "B": ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB"), (1, "B")),
    "B/s": ((1e9, "GB/s"),),
    "1/s": ((1e6, "million/s"),),
}


@dataclass
class Row:
    """Both figures are costs, so a ratio above 1 is in Cleave's favour.

    A row about the machine has no figure of Cleave's.
    """

    work: str
    ours: float | None
    peer: str
    theirs: float
    goal: float | None = None
    unit: str = "s"

    @property
    def ratio(self) -> float | None:
        return self.theirs / self.ours if self.ours else None

    @property
    def misses(self) -> bool:
        return self.goal is not None and self.ratio is not None and self.ratio < self.goal


Results = dict[str, list[Row]]  # by the section's title


def three_digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}" if value else "0"


def amount(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    scale, name = next((s for s in UNITS[unit] if value >= s[0]), UNITS[unit][-1])
    return f"{three_digits(value / scale)} {name}"


def line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cells) + " |"


HEADING = (
    line(["Work", "Cleave", "Beside", "", "Ratio", "Goal"])
    + "\n"
    + line(["---", "--:", "---", "--:", "--:", "---"])
)


def title_line(title: str, remark: str = "") -> str:
    return line([f"**{title}**", "", remark, *[""] * 3])


def row_line(row: Row) -> str:
    ratio = "" if row.ratio is None else three_digits(row.ratio)
    goal = "" if row.goal is None else f"{row.goal:g}, " + ("**missed**" if row.misses else "met")
    figures = amount(row.ours, row.unit), row.peer, amount(row.theirs, row.unit)
    return line([row.work, *figures, ratio, goal])


def write_csv(results: Results, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(
            ["section", "work", "cleave", "peer", "peer_value", "unit", "ratio", "goal"]
        )
        for title, rows in results.items():
            for r in rows:
                writer.writerow([title, r.work, r.ours, r.peer, r.theirs, r.unit, r.ratio, r.goal])
