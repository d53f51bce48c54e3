"""Runs contestants in turns. Each is a process of its own, which checks its result."""

import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

Figures = dict[str, float]

# Threads spin for a while after their work, and must not do so into another's timed run.
SETTLING_SECONDS = 0.02


class BenchError(Exception):
    """Ends the run with one line."""


class Contestant(Protocol):
    def take_turn(self, runs: int) -> list[Figures]:
        """Times the work, after warming up, and checks the result."""

    def stop(self) -> None: ...


def peak_memory(pid: int) -> float:
    """The most bytes that a live process has had resident; 0 once it has ended."""
    with contextlib.suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return 1024.0 * int(found[1])
    return 0.0


def failure(words: Sequence[str], status: int, messages: str) -> BenchError:
    reason = (messages.strip().splitlines() or [f"exit status {status}"])[-1]
    return BenchError(f"{reason} (from {' '.join(words)})")


class Server:
    """A program that prepares its input and then takes orders: see apps/bench/main.c.

    It starts afresh for each turn, because speed depends on which pages a process happens to get.
    One that is slow to prepare `stays` instead. A `cold` one does not warm up.
    """

    def __init__(self, words: Sequence[Any], stays: bool = False, cold: bool = False) -> None:
        self.words, self.stays, self.cold = [str(word) for word in words], stays, cold
        self.process: subprocess.Popen[str] | None = None
        self.files = contextlib.ExitStack()

    def start(self) -> None:
        self.messages = self.files.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        self.process = subprocess.Popen(
            self.words,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.messages,
            text=True,
        )
        self.order("")

    def order(self, line: str) -> Figures:
        assert self.process and self.process.stdin and self.process.stdout
        if line:
            with contextlib.suppress(BrokenPipeError):
                os.write(self.process.stdin.fileno(), f"{line}\n".encode())
        if answer := self.process.stdout.readline():
            return dict(json.loads(answer), memory=peak_memory(self.process.pid))
        status = self.process.wait()
        self.messages.seek(0)
        raise failure(self.words, status, self.messages.read())

    def take_turn(self, runs: int) -> list[Figures]:
        if not self.process:
            self.start()
            if not self.cold:
                self.order("run")
        time.sleep(SETTLING_SECONDS)
        found = [self.order("run") for _ in range(runs)]
        self.order("check")
        if not self.stays:
            self.stop()
        return found

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.communicate()
        self.process = None
        self.files.close()


@dataclass
class Command:
    """A run of the `cleave` command, which warms up and checks by itself. Gives its --stats."""

    words: Sequence[Any]
    watches_memory: bool = False

    def run(self) -> Figures:
        with tempfile.TemporaryDirectory() as folder:
            stats, memory = Path(folder, "stats.json"), 0.0
            words = [*map(str, self.words), "--stats", str(stats)]
            start = time.perf_counter()
            with subprocess.Popen(
                words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
            ) as process:
                # The kernel's own total would count this script's memory, from before the exec.
                while self.watches_memory and process.poll() is None:
                    memory = max(memory, peak_memory(process.pid))
                    time.sleep(0.005)
                messages = process.communicate()[1]
            whole = time.perf_counter() - start
            if process.returncode != 0:
                raise failure(words[:-2], process.returncode, messages)
            found = json.loads(stats.read_text())
        found |= found.get("dry_run", {})
        figures = {key: value for key, value in found.items() if isinstance(value, int | float)}
        return figures | {"memory": memory, "process_seconds": whole}

    def take_turn(self, runs: int) -> list[Figures]:
        return [self.run() for _ in range(runs)]

    def stop(self) -> None:
        pass


@contextlib.contextmanager
def status_line(text: str) -> Iterator[None]:
    shows = sys.stderr.isatty()
    print(f"\r{text[:78]}\033[K" if shows else "", end="", file=sys.stderr, flush=True)
    try:
        yield
    finally:
        print("\r\033[K" if shows else "", end="", file=sys.stderr, flush=True)


def race(field: Mapping[str, Contestant], rounds: int, burst: int = 1) -> dict[str, Figures]:
    """The median of each contestant's figures. A turn is a `burst` of runs."""
    runs: dict[str, list[Figures]] = {name: [] for name in field}
    with contextlib.ExitStack() as stack:
        stack.enter_context(status_line("Timing " + ", ".join(field)))
        for contestant in field.values():
            stack.callback(contestant.stop)
        for _ in range(rounds):
            for name, contestant in field.items():
                runs[name] += contestant.take_turn(burst)
    return {
        name: {key: statistics.median(run[key] for run in found) for key in found[0]}
        for name, found in runs.items()
    }
