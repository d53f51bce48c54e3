"""The record of a sweep, saved after each measurement so that an interruption loses only one."""

import json
from pathlib import Path
from typing import Any

from scaling.plan import SweepError

# Measurements are comparable while these stay the same. A batch job may resume on another node.
MUST_MATCH = ("commit", "version", "processor", "cores", "gpu")


def replace_file(path: Path, content: bytes) -> None:
    """Readers, and a later run, see the old file or the new one and never a part."""
    draft = path.with_name(f".{path.name}.part")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class Journal:
    def __init__(
        self, folder: Path, machine: dict[str, Any], programs: dict[str, str], restart: bool
    ) -> None:
        self.path = folder / "sweep.json"
        self.machine = machine
        self.programs = programs  # a digest of each
        self.runs: dict[str, dict[str, Any]] = {}
        if self.path.exists() and not restart:
            self.resume()

    def resume(self) -> None:
        advice = "pass --restart to discard it, or another --output"
        try:
            saved = json.loads(self.path.read_bytes())
            earlier = {key: saved["machine"][key] for key in MUST_MATCH}
            earlier["settings"] = saved["machine"].get("settings", "")
            programs = dict(saved.get("programs", {}))
            self.runs = {command: dict(run) for command, run in saved["runs"].items()}
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise SweepError(f"{self.path} is not the record of a sweep; {advice}") from error
        for key, value in earlier.items():
            if value != self.machine[key]:
                change = f"{key} {value!r}, not {self.machine[key]!r}"
                raise SweepError(f"{self.path} was measured with {change}; {advice}")
        for name, digest in self.programs.items():
            if programs.get(name, digest) != digest:
                raise SweepError(f"{self.path} was measured with another build of {name}; {advice}")
        self.programs = programs | self.programs

    def has_result(self, command: str) -> bool:
        return "stats" in self.runs.get(command, {})

    def record(self, command: str, run: dict[str, Any]) -> None:
        self.runs[command] = run
        record = {"machine": self.machine, "programs": self.programs, "runs": self.runs}
        replace_file(self.path, json.dumps(record, indent=1).encode())
