"""The section on a rank's own time in a large job, from dry runs."""

import math
import os
from collections.abc import Callable, Iterator
from typing import Any

from benchmarks.bench import Bench
from benchmarks.race import Command, race
from benchmarks.table import Row

GPUS_EACH = 8
FEW_RANKS, MANY_RANKS = 2, 128
ON_A_GPU = 1 << 28
GOAL = 0.5


def large_jobs(b: Bench) -> Iterator[Row]:
    """The first rank is the root of trees, and one in the middle has neighbours on both sides."""
    steps = b.scaled(100, least=2)
    # On more, threads that spin for the lock would hide the work that is to be compared.
    one_core = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]

    def stencil(elements: int) -> list[Any]:
        return ["jacobi", "--size", math.isqrt(elements), "--steps", steps, "--repeat", 5]

    def total(elements: int) -> list[Any]:
        return ["reduce", "--op", "sum", "--size", elements, "--repeat", steps]

    def play(words: Callable[[int], list[Any]], ranks: int, rank: int) -> Command:
        job = f"CLEAVE_DRY_RUN={ranks}x{GPUS_EACH}:{rank}"
        command = [b.build / "bin/cleave", *words(ranks * GPUS_EACH * ON_A_GPU)]
        return Command(["env", job, *one_core, *command])

    for name, words, each in (("a stencil step", stencil, steps), ("a sum", total, 1)):
        field = {
            f"{name}, small": play(words, FEW_RANKS, 0),
            f"{name}, first rank": play(words, MANY_RANKS, 0),
            f"{name}, middle rank": play(words, MANY_RANKS, MANY_RANKS // 2),
        }
        found = {what: figures["host_seconds"] for what, figures in race(field, b.rounds).items()}
        small = found.pop(f"{name}, small")
        for what, seconds in found.items():
            yield Row(what, seconds / each, "the first rank with 16 devices", small / each, GOAL)
