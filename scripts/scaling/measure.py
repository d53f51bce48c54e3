"""Takes one measurement, and checks that it is the one that was asked for."""

import argparse
import json
import statistics
import tempfile
from pathlib import Path
from typing import Any

from scaling.launch import output_of
from scaling.plan import Case, SweepError

Stats = dict[str, Any]

MOVED = ("bytes_to_device", "bytes_to_host", "bytes_between_devices", "bytes_between_ranks")


def seconds_of(stats: Stats) -> float:
    return float(stats["dry_run"]["estimated_seconds"] if "dry_run" in stats else stats["seconds"])


def read_stats(folder: Path, case: Case) -> Stats:
    """A program with several runtimes leaves a file for each. The longest stands for it."""
    try:
        found = [dict(json.loads(path.read_bytes())) for path in sorted(folder.glob("stats*.json"))]
        if found:
            return max(found, key=seconds_of)
    except (ValueError, KeyError, TypeError):
        raise SweepError("the statistics do not give a number of seconds") from None
    question = "does the program create a runtime, and " if case.program else ""
    raise SweepError(f"no statistics; {question}can rank 0 reach the output folder?")


def check(stats: Stats, case: Case, options: argparse.Namespace) -> None:
    if case.is_estimate and "dry_run" not in stats:
        raise SweepError("it was not a dry run; does it load this version of Cleave?")
    if "dry_run" in stats and not case.is_estimate:
        raise SweepError("it was a dry run; unset CLEAVE_DRY_RUN, and pass --estimate for those")
    if stats.get("ranks", 1) != case.ranks:
        raise SweepError("the processes did not join as ranks; srun needs --mpi=pmix")
    if not case.program:
        return
    if "devices" in stats and len(stats["devices"]) != case.total:
        used = f"it ran on {len(stats['devices'])} devices, not {case.total}"
        raise SweepError(f"{used}; leave cleave_config.devices unset, or pass it {{devices}}")
    if options.sweeps_policies and stats.get("policy", case.policy) != case.policy:
        used = f"it ran with the policy {stats['policy']}"
        raise SweepError(f"{used}; leave cleave_config.policy unset, or pass it {{policy}}")


def run_once(case: Case, options: argparse.Namespace) -> Stats:
    # Rank 0 may be on another machine, which has other temporary files.
    with tempfile.TemporaryDirectory(prefix=".run-", dir=options.output.absolute()) as folder:
        output_of(case.words(str(options.cleave), f"{folder}/stats.json"), options.timeout)
        stats = read_stats(Path(folder), case)
    check(stats, case, options)
    return stats


def bytes_moved(stats: Stats) -> int:
    return sum(stats.get(key, 0) for key in MOVED)


def combine(runs: list[Stats]) -> Stats:
    """Gives whole runs of a program the keys that the command gives to repeats of an operation.
    Those that the program has set itself stay."""
    first, last = runs[0], runs[-1]
    defaults = {
        "first_seconds": first["seconds"],
        "first_bytes_moved": bytes_moved(first),
        "last_bytes_moved": bytes_moved(last),
        "first_bytes_between_ranks": first.get("bytes_between_ranks"),
    }
    seconds = statistics.median(run["seconds"] for run in runs[1:] or runs)
    return defaults | last | {"seconds": seconds}


def stats_of(case: Case, options: argparse.Namespace) -> Stats:
    """The command repeats its operation by itself, and a program's estimate needs no repeats."""
    if not case.program or case.is_estimate:
        return run_once(case, options)
    return combine([run_once(case, options) for _ in range(1 + case.repeat)])
