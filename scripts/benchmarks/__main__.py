"""Measures Cleave beside its peers, and prints the ratios as a Markdown table.

A ratio is the peer's cost over Cleave's. The exit status is 1 if a contestant fails or gives a
wrong result; a missed goal is only marked.

Two further sections use the test double of CUDA. gpu-estimate estimates the GPU workloads' times on
H100s, and runs when it is named or under --docs. gpu-budgets records their counts for tests/cost.
"""

import argparse
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from scaling.machine import commit_of, processor

from benchmarks import (
    arrays,
    budgets,
    counting,
    elementary,
    estimate,
    expressions,
    gpu,
    large_jobs,
    loops,
    manual,
    messages,
    npb,
    ordering,
    partials,
    pieces,
    runtime,
    scans,
    sparse,
    table,
)
from benchmarks.bench import FULL_SIZE, ROOT, Bench
from benchmarks.race import BenchError
from benchmarks.workloads import Double

SECTIONS: dict[str, tuple[str, Callable[[Bench], Iterator[table.Row]]]] = {
    "machine": ("The machine", arrays.limits),
    "tasks": ("Empty tasks on host", runtime.tasks),
    "patterns": ("Other patterns of empty tasks", runtime.patterns),
    "metg": ("Smallest task that keeps half the efficiency", runtime.granularity),
    "placement": ("Placing a skewed graph on unequal devices", runtime.placement),
    "gather": ("Gather", arrays.gathers),
    "counting": ("Histograms, and scatter with an operator", counting.counting),
    "reduce": ("Reductions", arrays.reductions),
    "sparse": ("Indexing little of a table, or beyond the budget, on emu:4", sparse.sparse),
    "loops": ("Elementwise functions, and sorting beyond the budget", loops.loops),
    "elementary": ("Elementary functions", elementary.elementary),
    "expressions": ("Fused expressions", expressions.expressions),
    "partials": ("Reductions in other layouts, and group-by", partials.partial_results),
    "scans": ("Scans and segmented reductions", scans.scans),
    "ordering": ("Unique, searches and sorts by key, on host", ordering.ordering),
    "apps": ("Applications", arrays.applications),
    "npb": ("NAS Parallel Benchmarks on host", npb.nas_benchmarks),
    "startup": ("Start-up", runtime.startup),
    "traffic": ("Bytes on emu:4", arrays.traffic),
    "cliffs": ("Other rows and indices, at a quarter of the size", arrays.cliffs),
    "pieces": ("Many parts and pieces on emu:4", pieces.pieces),
    "growth": ("Ten times as many", runtime.growth),
    "messages": ("Messages between two ranks", messages.messages),
    "large-jobs": ("A rank's host time with 1,024 devices", large_jobs.large_jobs),
    "gpu": ("One GPU", gpu.gpus),
}
ON_THE_DOUBLE = ("gpu-estimate", "gpu-budgets")
PLOTTED = ("tasks", "metg", "gather", "reduce", "apps")
MANUAL = ROOT / "docs/performance.md"


def positive(text: str) -> int:
    found = re.fullmatch(r"(\d+)([KMG]?)", text, re.IGNORECASE)
    if not found or int(found[1]) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a positive number such as 5 or 64M")
    return int(found[1]) << 10 * " KMG".index(found[2].upper() or " ")


def output(text: str) -> Path:
    if not Path(text).parent.is_dir() or Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"'{text}' is not a file in a folder that exists")
    return Path(text)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; default all")
    add("--size", type=positive, default=FULL_SIZE, help="float64 values in an array (64M)")
    add("--rounds", type=positive, default=5, help="turns for each (5; at most 3 in slow races)")
    add("--no-jax-dask", action="store_true", help="neither install nor run JAX and Dask")
    add("--csv", type=output, metavar="FILE", help="also write the rows as CSV")
    add("--plot", type=output, metavar="FILE", help="also plot the ratios, as .png or .svg")
    add("--docs", action="store_true", help="put the results in docs/performance.md")
    add("--rows", nargs="+", default=[], metavar="PATTERN", help="GPU workloads, or their families")
    add("--one-gpu", action="store_true", help="leave out the estimates for eight GPUs")
    add("--build", type=Path, metavar="FOLDER", help="use this finished build")
    add("--needs", action="store_true", help=argparse.SUPPRESS)  # for scripts/bench
    options = parser.parse_args()
    if unknown := set(options.sections) - {*SECTIONS, *ON_THE_DOUBLE}:
        parser.error(f"there is no section named '{min(unknown)}'")
    if options.size % 4 != 0:
        parser.error("--size must be a multiple of 4, for JAX's four devices")
    if options.plot and options.plot.suffix not in (".png", ".svg"):
        parser.error("--plot needs a name that ends in .png or .svg")
    if options.docs and (options.rows or options.one_gpu):
        parser.error("--docs replaces whole sections, and so takes neither --rows nor --one-gpu")
    if not options.sections:
        estimates = ["gpu-estimate"] if options.docs and shutil.which("nvcc") else []
        options.sections = [*SECTIONS, *estimates]
    options.timed = [name for name in options.sections if name in SECTIONS]
    if (options.csv or options.plot) and not options.timed:
        parser.error("--csv and --plot are for the sections that are timed")
    return options


def needs(options: argparse.Namespace) -> Iterator[str]:
    with_jax_and_dask = not options.no_jax_dask and {"gather", "reduce"} & set(options.sections)
    if with_jax_and_dask or "expressions" in options.sections:
        yield "libraries"
    if not options.build and options.timed:
        yield "build"
    if not options.build and set(options.sections) & set(ON_THE_DOUBLE):
        yield "double"
    if "gpu" in options.sections:
        yield "gpu"


def describe_machine(b: Bench) -> str:
    starpu = re.search(r"StarPU [\d.]*\d", b.listing)
    return (
        f"{b.threads} threads of {processor()}; {starpu[0] if starpu else 'StarPU'}; "
        f"arrays of {b.size:,} float64"
    )


def describe_commit(program: Path) -> str:
    commit = commit_of(program)
    return f"commit {commit[:10]}{commit[40:]}"


def measure(b: Bench, sections: list[str]) -> table.Results:
    """Prints each row as it comes."""
    results: table.Results = {}
    print(table.HEADING, flush=True)
    for title, section in map(SECTIONS.__getitem__, sections):
        for row in section(b):
            if title not in results:
                print(table.title_line(title))
            results.setdefault(title, []).append(row)
            print(table.row_line(row), flush=True)
    return results


def plot(results: table.Results, title: str, path: Path) -> None:
    from benchmarks.plot import write_plot  # matplotlib is slow to load

    rows = [row for name in PLOTTED for row in results.get(SECTIONS[name][0], []) if row.goal]
    if not rows:
        raise BenchError(f"there is nothing to plot without one of: {', '.join(PLOTTED)}")
    write_plot(rows, title, path)


def run_races(build: Path, commit: str, options: argparse.Namespace) -> None:
    # StarPU keeps dmda's calibration there.
    os.environ.update(STARPU_PERF_MODEL_DIR=str(build / "bench/models"), STARPU_SILENT="1")
    b = Bench(build, options.size, options.rounds, not options.no_jax_dask, options.rows)
    machine = describe_machine(b)
    titles = [SECTIONS[name][0] for name in options.timed]
    if options.docs:
        manual.check_machine(MANUAL.read_text(encoding="utf-8"), machine, titles)
    print(f"{machine}; {commit}.\n")
    results = measure(b, options.timed)
    if options.csv:
        table.write_csv(results, options.csv)
    if options.plot:
        plot(results, f"{machine}; {commit}.", options.plot)
    if options.docs:
        # A section that found nothing to measure, such as one without its GPU, goes.
        order = [title for title, _ in SECTIONS.values() if title in results or title not in titles]
        page = manual.with_results(MANUAL.read_text("utf-8"), results, order, machine, commit)
        MANUAL.write_text(page, encoding="utf-8")
        plot(manual.rows_with_goals(page), f"{machine}.", MANUAL.with_suffix(".png"))


def run_estimates(double: Double, commit: str, options: argparse.Namespace) -> None:
    lines = [f"{estimate.TITLE}; {commit}.\n"]
    print(lines[0])
    for line in estimate.table_lines(double, options.rows, options.one_gpu):
        print(line, flush=True)
        lines.append(line)
    if options.docs:
        page = manual.with_block(MANUAL.read_text(encoding="utf-8"), "estimates", "\n".join(lines))
        MANUAL.write_text(page, encoding="utf-8")


def main() -> None:
    options = read_options()
    if options.needs:
        print(*needs(options))
        return
    build = (options.build or ROOT / "build").resolve()
    commit = describe_commit(build / "bin")  # before --docs changes the checkout
    if options.timed:
        run_races(build, commit, options)
    if "gpu-estimate" in options.sections:
        run_estimates(Double(build), commit, options)
    if "gpu-budgets" in options.sections:
        budgets.accept(Double(build), options.rows)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
