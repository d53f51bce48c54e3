"""The section that races `cleave npb` against the same algorithms in plain OpenMP."""

from collections.abc import Iterator

from benchmarks.bench import FULL_SIZE, Bench
from benchmarks.race import Contestant
from benchmarks.table import Row

KERNELS = ("is", "cg", "mg", "ep", "ft")
MOST_TIME = 1.1  # as a multiple of OpenMP's


def nas_benchmarks(b: Bench) -> Iterator[Row]:
    """Both sides time their second run, and verify it."""
    size_class = "A" if b.size >= FULL_SIZE else "W" if b.size >= FULL_SIZE // 16 else "S"
    for kernel in KERNELS:
        field: dict[str, Contestant] = {
            "Cleave": b.command("npb", kernel, "--class", size_class, "--repeat", 1),
            "OpenMP": b.native(f"openmp-npb-{kernel}", **{"class": size_class}),
        }
        t = b.seconds(field, b.rounds)
        work = f"{kernel.upper()}, class {size_class}"
        yield Row(work, t["Cleave"], "the same in OpenMP", t["OpenMP"], round(1 / MOST_TIME, 2))
