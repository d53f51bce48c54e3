"""The sections on whole arrays: the machine's limits, gathers, reductions and applications."""

import math
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.race import Contestant, race
from benchmarks.table import Row

LOOP = "OpenMP loop"
DEVICES = ("host", "emu:4")
GOALS = {"host": 0.9, "emu:4": 0.7}  # for any row length and index pattern
SHORT_RUNS = 9  # in a turn, where one takes milliseconds
JACOBI_STEPS = 20


def readers(b: Bench, ways: list[tuple[int, int]]) -> dict[str, Contestant]:
    return {
        f"read {streams} {ahead}": b.native("read", count=b.size, streams=streams, ahead=ahead)
        for streams, ahead in ways
    }


def fastest_reader(b: Bench) -> dict[str, Contestant]:
    """The way of reading that suits this processor: streams for each thread, and prefetching."""
    field = readers(b, [(1, 0), (2, 0), (4, 0), (8, 0), (1, 2048), (4, 1024)])
    seconds = b.seconds(field, burst=SHORT_RUNS)
    return {"read": field[min(seconds, key=seconds.__getitem__)]}


def limits(b: Bench) -> Iterator[Row]:
    field = {name: b.native(name, count=b.size) for name in ("copy", "random-read")}
    t = b.seconds(fastest_reader(b) | field, b.rounds)
    yield Row("read", None, "fastest of six loops", 8 * b.size / t["read"], unit="B/s")
    yield Row("copy, bytes written", None, "`memcpy`", 8 * b.size / t["copy"], unit="B/s")
    yield Row("random reads", None, "prefetching loop", b.size / t["random-read"], unit="1/s")


def gathers(b: Bench) -> Iterator[Row]:
    def cleave(devices: str, **settings: int) -> Contestant:
        return b.native("cleave-gather", **{"rows": b.size, "devices": devices, **settings})

    loop = b.native("openmp-gather", rows=b.size)
    for devices, raw_goal, plan_goal in (("host", 2.5, 4), ("emu:4", 1.5, 2.5)):
        t = b.seconds(
            {"raw": cleave(devices), "plan": cleave(devices, plan=1), LOOP: loop}, b.rounds, burst=2
        )
        yield Row(f"gather on {devices}, raw indices", t["raw"], LOOP, t[LOOP], raw_goal)
        yield Row(f"gather on {devices}, kept plan", t["plan"], LOOP, t[LOOP], plan_goal)

    cold_loop = b.native("openmp-gather", rows=b.size, cold=1)
    t = b.seconds({"cold": cleave("host", cold=1), LOOP: loop, "cold loop": cold_loop}, b.rounds)
    yield Row("gather on host, cold first call", t["cold"], LOOP, t[LOOP], 1)
    yield Row("gather on host, cold first call", t["cold"], "the loop, cold too", t["cold loop"])

    field = {"NumPy, one thread": b.library("numpy-gather", rows=b.size)}
    if b.with_jax_and_dask:
        field["JAX"] = b.library("jax-gather", rows=b.size)
    t = b.seconds({"raw": cleave("host"), **field})
    yield from (Row("gather on host, raw indices", t["raw"], peer, t[peer]) for peer in field)
    if not b.with_jax_and_dask:
        return
    jax = b.library("jax-gather", rows=b.size, devices=4)
    t = b.seconds({"raw": cleave("emu:4"), "JAX": jax})
    yield Row("gather on emu:4, raw indices", t["raw"], "JAX, four devices", t["JAX"])
    rows = max(b.size // 16, 4)  # Dask would take minutes over all of them
    ways = {i: b.library("dask-gather", rows=rows, devices=4, index=i) for i in ("numpy", "dask")}
    t = b.seconds({"raw": cleave("emu:4", rows=rows), **ways})
    yield Row(
        "gather on emu:4, a sixteenth the size",
        t["raw"],
        "Dask, four chunks",
        min(map(t.__getitem__, ways)),
    )


def reductions(b: Bench) -> Iterator[Row]:
    reader = fastest_reader(b)
    for devices, count in zip(DEVICES, (1, 4), strict=True):
        ours = {
            op: b.native("cleave-reduce", count=b.size, op=op, devices=devices)
            for op in ("sum", "min", "argmax")
        }
        peers = {LOOP: b.native("openmp-sum", count=b.size)}
        t = b.seconds({**ours, **reader, **peers}, burst=SHORT_RUNS, rounds=3 * b.rounds)
        yield from (Row(f"{op} on {devices}", t[op], "reading", t["read"], 0.97) for op in ours)
        yield Row(f"sum on {devices}", t["sum"], LOOP, t[LOOP], 0.95 if count == 1 else None)

        peers = {"NumPy, one thread": b.library("numpy-sum", count=b.size)} if count == 1 else {}
        if b.with_jax_and_dask:
            peers["JAX" if count == 1 else "JAX, four devices"] = b.library(
                "jax-sum", count=b.size, devices=count
            )
        if b.with_jax_and_dask and count > 1:
            peers["Dask, four chunks"] = b.library("dask-sum", count=b.size, devices=count)
        if peers:
            t = b.seconds({"sum": ours["sum"], **peers}, burst=SHORT_RUNS)
            yield from (Row(f"sum on {devices}", t["sum"], peer, t[peer]) for peer in peers)


def applications(b: Bench) -> Iterator[Row]:
    side = math.isqrt(b.size)
    field: dict[str, Contestant] = {
        "jacobi": b.command(
            "jacobi", "--size", side, "--steps", JACOBI_STEPS, "--repeat", 1, devices="emu:4"
        ),
        LOOP: b.native("openmp-jacobi", side=side, steps=JACOBI_STEPS),
    }
    t = b.seconds(field)
    yield Row(f"jacobi on emu:4, {JACOBI_STEPS} steps", t["jacobi"], LOOP, t[LOOP], 0.9)

    field = {
        "sort": b.command("sort", "--size", b.size, "--repeat", 1),
        "NumPy": b.library("numpy-sort", count=b.size),
    }
    t = b.seconds(field)
    yield Row("sort on host", t["sort"], "NumPy, one thread", t["NumPy"], 1.3)

    field = {"cholesky": b.command("cholesky", "--size", side)}
    field |= {half: b.library("lapack-cholesky", side=side, triangle=half) for half in "LU"}
    t = b.seconds(field)
    yield Row("cholesky on host", t["cholesky"], "threaded `dpotrf`", min(t["L"], t["U"]), 0.9)


def traffic(b: Bench) -> Iterator[Row]:
    field = {
        "gather": b.command("permute", "--size", b.size, devices="emu:4"),
        "sum": b.command("reduce", "--size", b.size, "--op", "sum", devices="emu:4"),
    }
    gather, total = race(field, rounds=1).values()
    between, peak = gather["bytes_between_devices"], gather["peak_device_bytes"]
    yield Row("gather, between devices, per element", between / b.size, "limit", 10, 1, "B")
    yield Row("gather, peak of one device", peak, "half of all three arrays", 12 * b.size, 1, "B")
    yield Row("sum, between devices", total["bytes_between_devices"], "limit", 1 << 20, 1, "B")


def cliffs(b: Bench) -> Iterator[Row]:
    """A quarter of the usual bytes, since there are many cases."""
    cases = [
        (f"rows of {n:,} bytes", "gather", n, "random") for n in (4, 12, 16, 32, 64, 256, 4096)
    ]
    cases += [(f"{p} indices", "gather", 8, p) for p in ("sorted", "reversed", "blocked", "skewed")]
    cases += [("scatter", "scatter", 8, "random")]
    for label, work, row_bytes, pattern in cases:
        given = {
            "rows": max(2 * b.size // row_bytes, 1),
            "row_bytes": row_bytes,
            "pattern": pattern,
        }
        field = {d: b.native(f"cleave-{work}", devices=d, **given) for d in DEVICES}
        t = b.seconds({**field, LOOP: b.native(f"openmp-{work}", **given)})
        yield from (
            Row(f"{label}, {devices}", t[devices], LOOP, t[LOOP], GOALS[devices])
            for devices in field
        )
