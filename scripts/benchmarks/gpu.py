"""The section for a machine with a GPU: the table of workloads beside CUB, CuPy and PyTorch."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import ROOT, Bench
from benchmarks.table import Row
from benchmarks.workloads import Record, choose_rows, records_of

CHECKED_SIZE = 1 << 18
SIZE_STEP = 1 << 16  # the longest row


def python_peers(checked: list[Record], timed: list[Record]) -> dict[str, list[Record]]:
    script = [os.environ.get("PYTHON", "python3"), ROOT / "apps/bench/gpu/peers.py"]
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "checked"), Path(folder, "timed")
        for file, records in zip(files, (checked, timed), strict=True):
            file.write_text("".join(f"{json.dumps(each)}\n" for each in records), encoding="utf-8")
        found = {name: records_of([*script, name, *files]) for name in ("CuPy", "PyTorch")}
    for name in (name for name, records in found.items() if not records):
        print(f"bench: {name} did not run; $PYTHON names another Python", file=sys.stderr)
    return found


def gpus(b: Bench) -> Iterator[Row]:
    if "\ncuda:" not in b.listing:
        return
    names = [row["name"] for row in choose_rows(b.build / "bench/workloads", b.workloads)]

    def run(program: str, mode: str, size: int) -> list[Record]:
        words = [b.build / "bench" / program, mode, size, *names]
        return records_of(words, CLEAVE_DEVICES="cuda:0")

    size = max(b.size // SIZE_STEP, 1) * SIZE_STEP
    checked, timed = run("workloads", "check", CHECKED_SIZE), run("workloads", "run", size)
    peers = {"CUB": run("cub", "run", size), **python_peers(checked, timed)}
    for ours in timed:
        for peer, records in peers.items():
            for theirs in (r for r in records if r["name"] == ours["name"] and "seconds" in r):
                goal = None if peer == "CUB" else 1
                yield Row(
                    f"{ours['name']} on cuda:0", ours["seconds"], peer, theirs["seconds"], goal
                )
