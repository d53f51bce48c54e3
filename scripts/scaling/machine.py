"""What a sweep ran on: the hardware, and the version of Cleave."""

import hashlib
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from scaling.plan import Case, SweepError, users_settings

NOT_SPEED_UP = "bytes and balance are the result, not speed-up"
ESTIMATE = "Estimates from dry runs of one rank. No GPU or network was measured"


def ask(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, errors="replace", check=False
    )


def choose_gpus(cleave: Path, kind: str, asked: list[int] | None) -> list[int]:
    """The GPUs' ordinals; none for a sweep on emulated devices."""
    if kind == "emu":
        return []
    listing = ask(cleave, "devices", "--devices", "cuda")
    if listing.returncode != 0 and (kind == "cuda" or asked):
        raise SweepError(listing.stderr.strip())
    present = list(range(len(re.findall("^cuda:", listing.stdout, re.MULTILINE))))
    if absent := set(asked or []) - set(present):
        raise SweepError(f"--gpus names GPU {min(absent)}, but there are {len(present)}")
    return asked or present


def commit_of(cleave: Path) -> str:
    """The commit of the checkout that holds the command, with a digest of any changes to it."""
    git = ("git", "-C", str(cleave.resolve().parent))
    try:
        head = ask(*git, "rev-parse", "HEAD")
    except FileNotFoundError:
        return "unknown"
    if head.returncode != 0:
        return "unknown"
    changes = ask(*git, "diff", "HEAD").stdout.encode()
    digest = f"-changed-{hashlib.sha256(changes).hexdigest()[:8]}" if changes else ""
    return head.stdout.strip() + digest


def processor() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return model[1] if model else platform.machine()


def digest_of(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()[:16]


def describe_settings() -> str:
    """A variable that names a file stands for its contents."""
    return " ".join(
        f"{name}={digest_of(value) if os.path.isfile(value) else value}"
        for name, value in users_settings().items()
    )


def is_executable(path: str) -> bool:
    """On some file systems every file has the permission, results too."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK | os.X_OK):
        return False
    with open(path, "rb") as file:
        return file.read(4).startswith((b"\x7fELF", b"#!"))


def describe_programs(cases: list[Case]) -> dict[str, str]:
    """A digest of each, and of the executables among its arguments, as in `env A=1 ./solver`."""
    paths = {}
    for name, *arguments in (case.program_words() for case in cases if case.program):
        if "=" in name:  # which `env` would take for a variable
            raise SweepError(f"{name!r} holds '='; to set a variable, write 'env {name} PROGRAM'")
        if not (path := shutil.which(name)):
            raise SweepError(f"{name!r} is not a program that can be run")
        paths[name] = path
        paths |= {word: word for word in arguments if "/" in word and is_executable(word)}
    return {name: digest_of(path) for name, path in paths.items()}


def describe_machine(cleave: Path, gpus: list[int], is_installed: bool) -> dict[str, Any]:
    listing = ask(cleave, "devices", "--devices", "cuda" if gpus else "emu:1")
    if listing.returncode != 0:
        raise SweepError(listing.stderr.strip() or f"{cleave} failed")
    models = re.findall(r"^cuda:\d+ +\S+ \S+ +\S+ \S+ +([^;\n]*)", listing.stdout, re.MULTILINE)
    return {
        "commit": "unknown" if is_installed else commit_of(cleave),
        "settings": describe_settings(),
        "version": ask(cleave, "--version").stdout.strip(),
        "processor": processor(),
        "cores": len(os.sched_getaffinity(0)),
        "gpu": ", ".join(sorted(set(models))),
        "memory_bytes": os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
        "system": platform.platform(),
        "cleave_devices": listing.stdout.splitlines(),
    }


def caveat(devices: str, ranks_per_machine: int = 1) -> str:
    """Why times on these devices say little or nothing of speed-up, if they do."""
    kind, _, ordinals = devices.partition(":")
    shared = ["Ranks on one machine share its cores"] if ranks_per_machine > 1 else []
    if kind == "emu":
        shared.append("Emulated devices share the host's cores")
    elif len(set(ordinals.split(","))) <= ordinals.count(","):
        shared.append("Logical devices share a GPU")
    else:
        return f"{shared[0]}, and use no network" if shared else ""
    return f"{'. '.join(shared)}: {NOT_SPEED_UP}"


def note_on(case: Case, ranks_per_machine: int) -> str:
    return ESTIMATE if case.is_estimate else caveat(case.devices, ranks_per_machine)
