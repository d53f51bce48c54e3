"""Runs the `cleave` command of the build in $CLEAVE_BUILD, by default build/."""

import functools
import itertools
import json
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

BUILD = Path(os.environ.get("CLEAVE_BUILD", Path(__file__).parents[2] / "build")).resolve()
PROGRAM = BUILD / "bin" / "cleave"
PROGRAM_ON_DOUBLE = BUILD / "tests" / "cleave-on-double"
TIMEOUT = 120

# Each target's program and devices. The double runs the CUDA code on the CPU.
TARGETS = {
    "host": (PROGRAM, "host"),
    "emu": (PROGRAM, "emu:4"),
    "double": (PROGRAM_ON_DOUBLE, "cuda"),
    "gpu": (PROGRAM, "cuda"),
    "gpu-shared": (PROGRAM, "cuda:0,0,0,0"),
}


@functools.cache
def has_gpus() -> bool:
    words = [str(PROGRAM), "devices", "--devices", "cuda"]
    return subprocess.run(words, capture_output=True, timeout=TIMEOUT, check=False).returncode == 0


def available_targets() -> list[str]:
    double = ["double"] if PROGRAM_ON_DOUBLE.exists() else []
    targets = ["host", "emu", *double, *(["gpu", "gpu-shared"] if has_gpus() else [])]
    wanted = os.environ.get("CLEAVE_TEST_TARGETS", "").split()
    return [target for target in targets if target in wanted] or targets


class Command:
    """The command on one target, working in `folder`.

    An argument that is a NumPy array is saved, and replaced by its path. A test's own --devices
    overrides the target's. Keywords go to subprocess.run.
    """

    def __init__(self, target: str, folder: Path) -> None:
        self.target = target
        self.program, self.devices = TARGETS[target]
        self.folder = folder
        self._numbers = itertools.count()

    def save(self, array: np.ndarray) -> Path:
        path = self.folder / f"input{next(self._numbers)}.npy"
        np.save(path, array)
        return path

    def words(self, *arguments: Any) -> list[str]:
        given = (self.save(a) if isinstance(a, np.ndarray) else a for a in arguments)
        return [str(self.program), "--devices", self.devices, *map(str, given)]

    def run(self, *arguments: Any, **keywords: Any) -> subprocess.CompletedProcess[Any]:
        """Checks nothing."""
        defaults: dict[str, Any] = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
            "cwd": self.folder,
            "timeout": TIMEOUT,
        }
        return subprocess.run(self.words(*arguments), check=False, **(defaults | keywords))

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """Returns the stdout of a run that succeeds without a message."""
        done = self.run(*arguments, **keywords)
        assert done.returncode == 0 and not done.stderr, (done.args, done.returncode, done.stderr)
        return done.stdout

    def result(self, *arguments: Any, **keywords: Any) -> np.ndarray:
        """Adds -o, and returns the array that is written."""
        path = self.folder / "result.npy"
        path.unlink(missing_ok=True)
        self(arguments[0], "-o", path, *arguments[1:], **keywords)
        return np.asarray(np.load(path, max_header_size=1 << 21))

    def stats(self, *arguments: Any, **keywords: Any) -> dict[str, Any]:
        """Adds --stats, and returns what that holds."""
        path = self.folder / "stats.json"
        done = self.run("--stats", path, *arguments, **keywords)
        assert done.returncode == 0, (done.args, done.stderr)
        return dict(json.loads(path.read_text()))

    def fails(self, *arguments: Any, status: int = 1, says: str = "", **keywords: Any) -> str:
        """Returns the one line of a run that fails, which must leave the folder as it was."""
        given = [self.save(a) if isinstance(a, np.ndarray) else a for a in arguments]
        before = self.snapshot()
        done = self.run(*given, **keywords)
        assert done.returncode == status, (done.args, done.returncode, done.stderr)
        assert done.stderr.count("\n") == 1 and says in done.stderr, done.stderr
        assert not done.stdout
        assert self.snapshot() == before
        return str(done.stderr)

    def snapshot(self) -> dict[Path, tuple[int, int, int]]:
        """Changes when any file in the folder comes, goes, or is written or replaced."""
        found = {path: path.lstat() for path in self.folder.rglob("*") if not path.is_dir()}
        return {path: (s.st_ino, s.st_size, s.st_mtime_ns) for path, s in found.items()}


class Node:
    """The command on `gpus` GPUs of the double, which are peers in groups of `peers`."""

    def __init__(self, gpus: int, peers: int, folder: Path) -> None:
        self.gpus = gpus
        self._command = Command("double", folder)
        self._report = folder / "report.json"
        self._environment = os.environ | {
            "CUDA_DOUBLE_GPUS": str(gpus),
            "CUDA_DOUBLE_PEERS": str(peers),
            "CUDA_DOUBLE_REPORT": str(self._report),
        }

    def result_and_counts(self, *arguments: Any) -> tuple[np.ndarray, dict[str, Any]]:
        """The array that is written, and the double's report."""
        result = self._command.result(*arguments, env=self._environment)
        return result, dict(json.loads(self._report.read_text()))
