"""Checks the layout: layers.py BUILD FILE..., with paths that start at the root.

The files may include, and the build's objects may call, only their own folder or one below it.
No files may call one another in a circle.
"""

import graphlib
import json
import posixpath
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

# From the bottom up. A folder within one of these counts as part of it, unless it is listed too.
FOLDERS = (
    "include",
    "core",
    "device",
    "coherence",
    "scheduler/starpu",
    "scheduler/placement",
    "scheduler/trace",
    "scheduler/estimate",
    "scheduler/graph",
    "scheduler/execute",
    "ranks",
    "runtime",
    "ops/base",
    "ops/map",
    "ops/copy",
    "ops/feed",
    "ops/operator",
    "ops/elementwise",
    "ops/reduce",
    "ops/expression",
    "ops/create",
    "ops/manipulate",
    "ops/scan",
    "ops/sort",
    "ops/groupby",
    "ops/histogram",
    "ops/index",
    "ops/order",
    "ops/lowering",
    "ops/kernel",
    "interop/base",
    "interop/npy",
    "interop/arrow",
    "interop/dlpack",
    "apps",
    "tests",
)
TOP_FOLDERS = {folder.partition("/")[0] for folder in FOLDERS}
# The library and the command. Other programs have a `main` each, and would be taken for one.
CHECKED_TARGETS = ("cleave_objects", "cleave_kernels", "cleave_command_objects")
INSIDES_OF_RANKS = ("ranks/cluster.h", "ranks/membership.h", "ranks/network.h")

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
CUDA_HEADER = re.compile(r"(cuda|nccl|nvrtc)(_\w+)?\.h$|(cub|thrust|cuda)/")
OBJECT = re.compile(r" -o (\S*CMakeFiles/([^/]+)\.dir/\S+)")

# For each source file, the symbols that it takes from each other one.
Calls = Mapping[str, Mapping[str, list[str]]]


def folder_of(path: str) -> str | None:
    return max((f for f in FOLDERS if path.startswith(f + "/")), key=len, default=None)


def lies_above(used: str, user: str) -> str | None:
    """Says so if the file `used` lies above the file `user`."""
    high, low = folder_of(used), folder_of(user)
    if high and low and FOLDERS.index(high) > FOLDERS.index(low):
        return f"{high}/ lies above {low}/"
    return None


def objection(path: str, header: str) -> str | None:
    """Why the file at `path` may not include `header`, if it may not."""
    if header.startswith("."):
        header = posixpath.normpath(posixpath.join(posixpath.dirname(path), header))
    own = folder_of(path)
    if own in (None, "tests"):
        return None
    if reason := lies_above(header, path):
        return reason
    if own == "apps":
        # Benchmarks use StarPU and CUDA directly, as Cleave's peers.
        private = folder_of(header) not in (None, "include", "apps")
        return "applications use the public headers only" if private else None
    if header.startswith("starpu") and own != "scheduler/starpu":
        return "StarPU stays in scheduler/starpu/"
    if header in INSIDES_OF_RANKS and own != "ranks" and not path.endswith("/ranks.c"):
        return "the insides of ranks stay in ranks/ and in files named ranks.c"
    if header == "uthash.h" and own == "include":
        return "public headers hide uthash"
    in_cuda_code = path.startswith("device/cuda/") or path.endswith((".cu", ".cuh"))
    if CUDA_HEADER.match(header) and (own == "include" or not in_cuda_code):
        return "CUDA stays in device/cuda/ and in kernel files"
    return None


def include_faults(paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        if not folder_of(path) and path.partition("/")[0] in TOP_FOLDERS:
            yield f"{path}: its folder has no place in FOLDERS, in scripts/lib/layers.py"
        for number, line in enumerate(Path(path).read_text(encoding="utf-8").splitlines(), 1):
            if (include := INCLUDE.match(line)) and (reason := objection(path, include[1])):
                yield f"{path}:{number}: includes {include[1]}, but {reason}"


def objects_of(build: Path) -> dict[str, Path]:
    """The object file of each source of the checked targets, but for generated ones."""
    objects = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source, output = Path(entry["file"]).resolve(), OBJECT.search(entry["command"])
        if output and output[2] in CHECKED_TARGETS and not source.is_relative_to(build):
            objects[str(source.relative_to(Path.cwd()))] = Path(entry["directory"], output[1])
    return objects


def calls_among(objects: Mapping[str, Path]) -> Calls:
    """Reads the linker's symbols. Taking a function's address or using a variable counts too."""
    homes: dict[str, str] = {}
    needed: list[tuple[str, str]] = []
    for source, file in objects.items():
        listing = subprocess.check_output(["nm", "--extern-only", "--portability", file], text=True)
        for symbol, kind, *_ in map(str.split, listing.splitlines()):
            if kind == "U":
                needed.append((source, symbol))
            elif kind not in "VvWw":  # weak ones are C++'s inline code, which every user has
                homes[symbol] = source
    calls: dict[str, dict[str, list[str]]] = {source: {} for source in objects}
    for source, symbol in needed:
        if symbol in homes:
            calls[source].setdefault(homes[symbol], []).append(symbol)
    return calls


def call_faults(calls: Calls) -> Iterator[str]:
    # x.c and x.cu are two halves of one module.
    modules: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for caller, callees in calls.items():
        for callee, symbols in callees.items():
            if reason := lies_above(callee, caller):
                yield f"{caller}: uses {', '.join(symbols)} of {callee}, but {reason}"
            user, used = posixpath.splitext(caller)[0], posixpath.splitext(callee)[0]
            if user != used:
                modules.add(user, used)
    try:
        modules.prepare()
    except graphlib.CycleError as error:
        yield "a circle of calls: " + " -> ".join(reversed(error.args[1]))


def main() -> int:
    objects = objects_of(Path(sys.argv[1]).resolve())
    faults = [*include_faults(sys.argv[2:]), *call_faults(calls_among(objects))]
    if not objects:
        faults.append(f"{sys.argv[1]} has no objects of {', '.join(CHECKED_TARGETS)}")
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
