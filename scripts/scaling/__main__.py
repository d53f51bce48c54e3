"""Runs a sweep: measures what the output folder lacks, then writes the table and the plots."""

import argparse
import importlib.util
import itertools
import os
import platform
import re
import signal
import sys
import time
from pathlib import Path
from typing import Any

from scaling.journal import Journal, replace_file
from scaling.launch import hosts_of
from scaling.machine import choose_gpus, describe_machine, describe_programs, note_on
from scaling.measure import seconds_of, stats_of
from scaling.options import parse_options
from scaling.plan import Case, SweepError, plan, ranks_per_machine
from scaling.table import Row, as_csv, rows_of

INTERRUPTED = 130


def say(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)


def measure(case: Case, options: argparse.Namespace, hosts: tuple[str, ...]) -> dict[str, Any]:
    """The application's --stats, or why there are none; and where and when it ran."""
    try:
        outcome: dict[str, Any] = {"stats": stats_of(case, options)}
    except SweepError as error:
        outcome = {"error": str(error)}
    return outcome | {
        "host": " ".join(dict.fromkeys(hosts)),
        "ranks_per_machine": ranks_per_machine(hosts),
        "date": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
    }


def measure_missing(
    cases: list[Case],
    journal: Journal,
    options: argparse.Namespace,
    hosts: dict[int, tuple[str, ...]],
) -> None:
    distinct = {case.name: case for case in cases}
    missing = [case for name, case in distinct.items() if not journal.has_result(name)]
    done = len(distinct) - len(missing)
    if done:
        say(f"Resuming: {done} of {len(distinct)} measurements are in {journal.path}")
    for number, case in enumerate(missing, done + 1):
        say(f"[{number}/{len(distinct)}] {case.command}", end=": ")
        run = measure(case, options, hosts[case.ranks])
        journal.record(case.name, run)
        estimated = ", estimated" if case.is_estimate else ""
        say(run.get("error") or f"{seconds_of(run['stats']) * 1e3:.3f} ms{estimated}")


def write_plots(rows: list[Row], folder: Path) -> None:
    # matplotlib is slow to load, and --help has no use for it.
    from scaling.plot import as_png, comparison_of, figure_of, with_labels

    figures = {}
    successes = with_labels([row for row in rows if not row["error"]])
    for _, group in itertools.groupby(successes, lambda row: (row["app"], row["mode"])):
        series = list(group)
        words = [*re.findall("[A-Za-z0-9]+", series[0]["label"][:100]), series[0]["mode"]]
        name = "-".join(words + ["estimate"] * successes[0]["estimate"])
        while name in figures:
            name += "_"
        figures[name] = (figure_of, series)
    if len({row["app"] for row in successes}) > 1:
        figures["efficiency" + "-estimate" * successes[0]["estimate"]] = (comparison_of, successes)
    for name, (draw, its_rows) in figures.items():
        replace_file(folder / f"{name}.png", as_png(draw, its_rows))
        print(folder / f"{name}.png")


def find_hosts(options: argparse.Namespace) -> dict[int, tuple[str, ...]]:
    if not options.launcher:
        return dict.fromkeys(options.ranks or [1], (platform.node(),))
    return {n: hosts_of(options.launcher, n, options.timeout) for n in options.ranks}


def introduce(cases: list[Case], options: argparse.Namespace, hosts: tuple[str, ...]) -> None:
    if note := note_on(cases[-1], ranks_per_machine(hosts)):
        say(f"{note}.")
    programs = [case for case in cases if case.program]
    if programs:
        unless = "marks its steps" if options.estimate else "sets the statistic 'seconds'"
        say(f"A program is timed from the start of its runtime to the end, unless it {unless}.")
    if any(case.size for case in programs):
        sizes = (
            "" if options.sizes else f" {{size}} starts at {programs[0].application.default_size};"
        )
        growth = f"Its work is taken to grow as size^{options.work_exponent:g};"
        say(f"{growth}{sizes} see --work-exponent and --sizes.")
    if not options.no_plots and not importlib.util.find_spec("matplotlib"):
        say("There will be no plots; for those, install matplotlib and run the command again.")
        options.no_plots = True


def drop_variables() -> None:
    """Every run would be slowed by a trace, and overwrite the same files. An estimate would play
    those devices in place of GPUs."""
    os.environ.pop("CLEAVE_DEVICES", None)
    for name in ("CLEAVE_STATS", "CLEAVE_TRACE", "CLEAVE_COPIES"):
        if os.environ.pop(name, None):
            say(f"${name} is not passed on to the measurements.")


def sweep(options: argparse.Namespace) -> int:
    drop_variables()
    gpus = [] if options.estimate else choose_gpus(options.cleave, options.kind, options.gpus)
    hosts = find_hosts(options)
    cases = plan(options, gpus, hosts)
    if options.dry_run:
        print(*dict.fromkeys(case.command for case in cases), sep="\n")
        return 0
    programs = describe_programs(cases)
    machine = describe_machine(options.cleave, gpus, options.is_installed)
    journal = Journal(options.output, machine, programs, options.restart)
    options.output.mkdir(parents=True, exist_ok=True)
    introduce(cases, options, hosts[cases[-1].ranks])
    try:
        measure_missing(cases, journal, options, hosts)
    finally:
        rows = rows_of(cases, journal)
        replace_file(options.output / "results.csv", as_csv(rows))
    print(options.output / "results.csv")
    if not options.no_plots:
        write_plots(rows, options.output)
    if failures := {case.name for case in cases if not journal.has_result(case.name)}:
        raise SweepError(f"{len(failures)} of the measurements failed; a new run retries them")
    return 0


def main(installed_command: Path | None = None) -> int:
    """`installed_command` is the `cleave` beside `cleave-scale`, outside a checkout."""
    name = "cleave-scale" if installed_command else "scale"
    # A batch system ends a job with SIGTERM, and must not leave a measurement running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        return sweep(parse_options(name, installed_command))
    except KeyboardInterrupt:
        say(f"\n{name}: interrupted; run the command again, without --restart, to resume")
        return INTERRUPTED
    except (SweepError, OSError) as error:
        say(f"{name}: {error}")
        return 1


if __name__ == "__main__":
    sys.exit(main())
