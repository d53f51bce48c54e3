"""What every section is given: the sizes, and ways to name contestants and race them."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmarks.race import BenchError, Command, Contestant, Server, race

ROOT = Path(__file__).resolve().parents[2]
FULL_SIZE = 1 << 26


@dataclass
class Bench:
    build: Path
    size: int  # float64 values in an array; all other sizes follow it
    rounds: int
    with_jax_and_dask: bool
    workloads: Sequence[str] = ()  # patterns for the rows of the GPU section; default all

    @cached_property
    def listing(self) -> str:
        """What `cleave devices` prints."""
        words = [str(self.build / "bin/cleave"), "devices", "--devices", "auto"]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise BenchError(done.stderr.strip())
        return done.stdout

    @property
    def threads(self) -> int:
        """Every core, even if StarPU's build allows Cleave fewer workers."""
        return len(os.sched_getaffinity(0))

    def scaled(self, full: int, least: int = 1) -> int:
        return max(min(full * self.size // FULL_SIZE, full), least)

    def native(self, name: str, **settings: Any) -> Server:
        words = [self.build / "bench/cleave-bench", name, *self.spell(settings)]
        if not name.startswith(("cleave", "starpu")):  # their threads would inherit one core
            words = ["env", "OMP_PROC_BIND=true", *words]
        return Server(words, cold=bool(settings.get("cold")))

    def library(self, name: str, **settings: Any) -> Server:
        words = [sys.executable, ROOT / "apps/bench/libraries.py", name, *self.spell(settings)]
        return Server(words, stays=True)

    def spell(self, settings: dict[str, Any]) -> list[str]:
        return [f"{key}={value}" for key, value in {**settings, "threads": self.threads}.items()]

    def command(self, *words: Any, devices: str = "host", memory: bool = False) -> Command:
        return Command([self.build / "bin/cleave", *words, "--devices", devices], memory)

    @property
    def few_rounds(self) -> int:
        """For the races that are slow or many."""
        return min(self.rounds, 3)

    def seconds(
        self, field: Mapping[str, Contestant], rounds: int | None = None, burst: int = 1
    ) -> dict[str, float]:
        found = race(field, rounds or self.few_rounds, burst)
        return {name: figures["seconds"] for name, figures in found.items()}
