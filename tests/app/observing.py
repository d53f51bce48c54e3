"""Runs observed.c under the variables, and reads the files that they ask for."""

import collections
import json
import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from command import BUILD, TIMEOUT

FILES = {"CLEAVE_STATS": "stats.json", "CLEAVE_TRACE": "trace.json", "CLEAVE_COPIES": "copies.txt"}
LINE = re.compile(
    r"task \d+ '(?P<task>.*)' (?P<verb>needed|displaced) (?P<region>\[.*\]) of '(?P<array>.*)', "
    r"(?P<bytes>\d+) bytes from (?P<source>\S+) to (?P<target>\S+): (?P<why>.+)"
)


def observe(
    folder: Path, how: str, launcher: Sequence[str] = (), size: int = 1000, **variables: str
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [*launcher, str(BUILD / "tests/observed"), how, str(size)],
        env=os.environ | {"CLEAVE_DEVICES": "emu:2"} | variables,
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=False,
    )


def names_in(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.iterdir())


def read_json(path: Path) -> Any:
    return json.loads(path.read_text())


def read_report(path: Path) -> tuple[list[list[str]], list[dict[str, str]]]:
    """The paragraphs of its summary, and its copies."""
    summary, _, rest = path.read_text(errors="replace").rpartition("\n#\n")
    matches = [LINE.fullmatch(line) for line in rest.splitlines()]
    assert all(matches) and all(line.startswith("#") for line in summary.splitlines())
    paragraphs = [[line[1:] for line in text.splitlines()] for text in summary.split("\n#\n")]
    return paragraphs, [match.groupdict() for match in matches if match]


def totals(paragraph: list[str]) -> dict[str, list[int]]:
    """Bytes, those between ranks, and copies."""
    rows = (line.split(maxsplit=3) for line in paragraph[2:])
    return {row[3]: [int(number) for number in row[:3]] for row in rows}


def nanoseconds(value: float) -> int:
    return round(value * 1000)


def spans_by_lane(events: list[Any]) -> dict[tuple[int, int], list[Any]]:
    lanes = collections.defaultdict(list)
    for e in events:
        if e["ph"] == "X":
            start = nanoseconds(e["ts"])
            lanes[e["pid"], e["tid"]].append((start, start + nanoseconds(e["dur"]), e))
    return lanes


def arrows(events: list[Any]) -> list[tuple[Any, Any]]:
    """Pairs of the events that each arrow's two ends lie in."""
    lanes = spans_by_lane(events)
    ends: dict[int, dict[str, Any]] = collections.defaultdict(dict)
    for e in events:
        if e["ph"] in "sf":
            at = nanoseconds(e["ts"])
            (inside,) = (x for start, end, x in lanes[e["pid"], e["tid"]] if start <= at < end)
            ends[e["id"]][e["ph"]] = inside
    return [(each["s"], each["f"]) for each in ends.values()]
