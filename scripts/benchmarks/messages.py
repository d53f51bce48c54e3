"""The section on messages between two ranks of this machine."""

import json
import os
import statistics
import subprocess
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.race import failure, status_line
from benchmarks.table import Row

LARGE_GOAL = 0.7
# Open MPI keeps to shared memory, whatever network the machine has. Other MPIs ignore these.
OPEN_MPI = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}


def hop_seconds(b: Bench, size: int, hops: int) -> tuple[float, float]:
    """The medians for Cleave and for plain MPI, which take turns in one job."""
    launcher = (b.build / "bench/mpiexec.txt").read_text(encoding="utf-8").strip()
    program = b.build / "bench/cleave-bench-messages"
    words = [str(word) for word in (launcher, "-n", 2, program, size, hops, b.rounds)]
    with status_line(f"Timing messages of {size:,} bytes"):
        done = subprocess.run(
            words, capture_output=True, text=True, check=False, env=OPEN_MPI | dict(os.environ)
        )
    if done.returncode != 0:
        own = [line for line in done.stderr.splitlines() if line.startswith(program.name)]
        raise failure(words, done.returncode, "\n".join(own) or done.stderr)
    rounds = [json.loads(line) for line in done.stdout.splitlines()]
    ours, theirs = (statistics.median(r[key] for r in rounds) for key in ("cleave", "mpi"))
    return ours, theirs


def spell(size: int) -> str:
    unit = min((size.bit_length() - 1) // 10, 2)
    return f"{size / 1024**unit:g} {('bytes', 'KiB', 'MiB')[unit]}"


def messages(b: Bench) -> Iterator[Row]:
    """Nothing, in a build without MPI."""
    if not (b.build / "bench/cleave-bench-messages").exists():
        return
    for size, hops, goal in (
        (8, 2000, None),
        (b.scaled(1 << 20, least=8), 400, None),
        (b.scaled(1 << 24, least=8), 40, LARGE_GOAL),
        (b.scaled(1 << 28, least=8), 6, LARGE_GOAL),
    ):
        ours, theirs = hop_seconds(b, size, b.scaled(hops, least=2))
        yield Row(f"{spell(size)} from one task to the next", ours, "plain MPI", theirs, goal)
