"""Runs the table of workloads in apps/bench/gpu/workloads on a GPU or on the test double."""

import json
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from benchmarks.race import BenchError, failure

SKIPPED = 77
Record = dict[str, Any]  # a line that the program prints


@dataclass(frozen=True)
class Node:
    name: str
    gpus: int
    peers: bool = True


ONE_GPU = Node("1 GPU", 1)
PEERS = Node("8 peers", 8)
NO_PEERS = Node("8 without peers", 8, peers=False)


def records_of(words: Sequence[Any], **settings: Any) -> list[Record]:
    """What a program prints. One that is skipped gives none."""
    command = [str(word) for word in words]
    environment = os.environ | {name: str(value) for name, value in settings.items()}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode not in (0, SKIPPED):
        raise failure(command, done.returncode, done.stderr)
    return [json.loads(line) for line in done.stdout.splitlines()]


def choose_rows(program: Path, patterns: Sequence[str]) -> list[Record]:
    """The rows whose name or family matches any of the shell patterns; without any, all."""
    rows = records_of([program, "list"])

    def matches(row: Record, pattern: str) -> bool:
        return row["family"] == pattern or fnmatchcase(row["name"], pattern)

    for pattern in patterns:
        if not any(matches(row, pattern) for row in rows):
            raise BenchError(f"no row or family matches '{pattern}'")
    return [row for row in rows if not patterns or any(matches(row, p) for p in patterns)]


@dataclass(frozen=True)
class Double:
    build: Path
    kernel_cache: Path | None = None  # by default in the build

    @property
    def program(self) -> Path:
        return self.build / "tests/workloads-on-double"

    def rows(self, patterns: Sequence[str] = ()) -> list[Record]:
        return choose_rows(self.program, patterns)

    def count(self, name: str, node: Node, size: int, sms: int) -> Record:
        """One warm step of a row, in a process of its own, once its result has been checked."""
        [record] = records_of(
            [self.program, "check", size, name],
            CLEAVE_DEVICES="cuda",
            CUDA_DOUBLE_GPUS=node.gpus,
            CUDA_DOUBLE_PEERS=node.gpus if node.peers else 0,
            CUDA_DOUBLE_SMS=sms,
            CLEAVE_JIT="auto",
            CLEAVE_JIT_CACHE=self.kernel_cache or self.build / "tests/kernels",
            STARPU_PERF_MODEL_DIR=os.devnull,  # what earlier runs learnt must not move the counts
        )
        return record


def nodes_of(row: Record) -> tuple[Node, ...]:
    if not row["on_eight"]:
        return (ONE_GPU,)
    return (ONE_GPU, PEERS) if row["family"] == "stream" else (ONE_GPU, PEERS, NO_PEERS)
