"""Rewrites the generated parts of docs/performance.md, and leaves the rest as it is."""

import re
from collections.abc import Sequence

from benchmarks import table
from benchmarks.race import BenchError

TITLE = re.compile(r"\| \*\*(.*?)\*\*")


def block(page: str, name: str) -> re.Match[str]:
    found = re.search(f"(?<=<!-- {name} -->\n).*(?=<!-- end of {name} -->)", page, re.DOTALL)
    if not found:
        raise BenchError(f"docs/performance.md has no place marked for the {name}")
    return found


def with_block(page: str, name: str, text: str) -> str:
    found = block(page, name)
    return f"{page[: found.start()]}\n{text}\n\n{page[found.end() :]}"


def sections_in(page: str) -> dict[str, list[str]]:
    """The lines of the table of results, by their section's title. The first is the title's own."""
    sections: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in block(page, "results")[0].splitlines():
        if title := TITLE.match(line):
            lines = sections[title[1]] = []
        if line:
            lines.append(line)
    return sections


def check_machine(page: str, machine: str, titles: Sequence[str]) -> None:
    """The table has one caption, so sections that stay must be from the same machine."""
    if set(sections_in(page)) - set(titles) and machine not in block(page, "results")[0]:
        raise BenchError("the page is from another machine or size; --docs needs every section")


def with_results(
    page: str, results: table.Results, order: Sequence[str], machine: str, commit: str
) -> str:
    """Of the sections in `order`, those without results keep their lines."""
    sections = sections_in(page)
    for title, rows in results.items():
        sections[title] = [table.title_line(title, commit), *map(table.row_line, rows)]
    lines = [line for title in order for line in sections.get(title, [])]
    return with_block(page, "results", "\n".join([f"{machine}.", "", table.HEADING, *lines]))


def rows_with_goals(page: str) -> table.Results:
    """As much of the table as the plot needs: the costs are given as their ratio."""
    results: table.Results = {}
    for title, lines in sections_in(page).items():
        for line in lines[1:]:
            work, _, peer, _, ratio, goal = (cell.strip() for cell in line.split("|")[1:-1])
            if goal:
                figures = float(ratio.replace(",", "")), float(goal.partition(",")[0])
                results.setdefault(title, []).append(table.Row(work, 1, peer, *figures))
    return results
