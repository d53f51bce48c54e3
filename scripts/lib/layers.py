"""Checks that the given files include only what their layer may. Paths start at the root."""

import posixpath
import re
import sys
from pathlib import Path

LAYERS = (
    "include",
    "core",
    "device",
    "coherence",
    "scheduler",
    "ranks",
    "runtime",
    "ops",
    "interop",
    "apps",
    "tests",
)
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')
CUDA_HEADER = re.compile(r"(cuda|nccl)(_\w+)?\.h$|(cub|thrust|cuda)/")


def layer_of(path: str) -> str:
    return path.partition("/")[0]


def objection(path: str, header: str) -> str | None:
    """Why the file at `path` may not include `header`, if it may not."""
    if header.startswith("."):
        header = posixpath.normpath(posixpath.join(posixpath.dirname(path), header))
    own, used = layer_of(path), layer_of(header)
    if own not in LAYERS or own == "tests":
        return None
    if used in LAYERS and LAYERS.index(used) > LAYERS.index(own):
        return f"{used}/ lies above {own}/"
    if own == "apps":
        # Benchmarks use StarPU and CUDA directly, as Cleave's peers.
        private = used in LAYERS and used not in ("include", "apps")
        return "applications use the public headers only" if private else None
    if header.startswith("starpu") and own != "scheduler":
        return "StarPU stays in scheduler/"
    if header == "uthash.h" and own == "include":
        return "public headers hide uthash"
    in_cuda_code = path.startswith("device/cuda/") or path.endswith((".cu", ".cuh"))
    if CUDA_HEADER.match(header) and (own == "include" or not in_cuda_code):
        return "CUDA stays in device/cuda/ and in kernel files"
    return None


def main() -> int:
    status = 0
    for path in sys.argv[1:]:
        for number, line in enumerate(Path(path).read_text(encoding="utf-8").splitlines(), 1):
            if (include := INCLUDE.match(line)) and (reason := objection(path, include[1])):
                print(f"{path}:{number}: includes {include[1]}, but {reason}")
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
