"""The sections on the runtime's own costs: tasks, start-up, and how they grow."""

import math
from collections.abc import Callable, Iterator, Mapping

from benchmarks.bench import Bench
from benchmarks.race import Contestant, race
from benchmarks.table import Row

WIDTH = 8
STEPS = 25000
PATTERNS = (
    *("trivial", "no_comm", "stencil_1d", "stencil_1d_periodic", "dom", "tree", "fft"),
    *("all_to_all", "nearest", "spread", "random_nearest"),
)
REPLAYED = "replayed"
OPENMP = "OpenMP `task depend`"
# Work that grows exactly with the job would miss a goal of 1 every other time.
GROWTH_GOAL = 0.9


def stencils(b: Bench, steps: int, work: int, width: int) -> dict[str, Contestant]:
    given = {"width": width, "steps": steps, "work": work}
    words = ["bench", "tasks", "--repeat", 1, *(f"--{key}={n}" for key, n in given.items())]
    return {
        "Cleave": b.command(*words),
        REPLAYED: b.command(*words, "--replay"),
        "StarPU lws": b.native("starpu-tasks", policy="lws", **given),
        "StarPU dmda": b.native("starpu-tasks", policy="dmda", **given),
        OPENMP: b.native("openmp-tasks", **given),
        "serial": b.native("serial-tasks", **given),
    }


def half_efficient(points: list[tuple[float, float]]) -> float:
    """Where efficiency reaches a half, between the last two (granularity, efficiency) points."""
    (below, low), (above, high) = points[max(len(points) - 2, 0)], points[-1]
    share = (0.5 - low) / (high - low) if low < 0.5 <= high else 1
    return math.exp(math.log(below) + share * math.log(above / below))


def smallest_efficient_tasks(b: Bench) -> dict[str, float]:
    """Task Bench's METG: the least core time per task at which half of it goes to the kernel."""
    width = max(WIDTH, b.threads)
    points: dict[str, list[tuple[float, float]]] = {}
    done: set[str] = set()
    for work in (128 << doublings for doublings in range(12)):
        steps = b.scaled(max(1500 * 2000 // (2000 + work), 100), least=4)
        field = {name: c for name, c in stencils(b, steps, work, width).items() if name not in done}
        t = b.seconds(field)
        serial = t.pop("serial")
        for name, seconds in t.items():
            core_seconds = seconds * b.threads
            points.setdefault(name, []).append(
                (core_seconds / (width * steps), serial / core_seconds)
            )
        done |= {name for name in t if points[name][-1][1] >= 0.5}
        if done == set(points):
            break
    # One that never gets there needs tasks longer than any that were tried.
    return {name: half_efficient(points[name]) if name in done else math.inf for name in points}


def tasks(b: Bench) -> Iterator[Row]:
    steps = b.scaled(STEPS, least=4)
    t = {name: s / (WIDTH * steps) for name, s in b.seconds(stencils(b, steps, 0, WIDTH)).items()}
    for peer, goal in (("StarPU lws", 1.5), ("StarPU dmda", 2), (OPENMP, 0.6)):
        yield Row("each task", t["Cleave"], peer, t[peer], goal)
    yield Row("each task, replayed", t[REPLAYED], OPENMP, t[OPENMP], 1)

    many = b.scaled(100000, least=100)
    for scattered, order in enumerate(("in turn", "at random")):
        field = {
            str(n): b.native("cleave-submit", slices=n, scattered=scattered) for n in (100, many)
        }
        found = race(field, min(b.rounds, 3))
        few, most = (found[str(n)]["seconds"] / found[str(n)]["tasks"] for n in (100, many))
        yield Row(f"submitting among {many:,} live slices, {order}", most, "among 100", few, 0.5)


def patterns(b: Bench) -> Iterator[Row]:
    steps = b.scaled(STEPS // 5, least=WIDTH)
    field = {
        name: b.command("bench", "tasks", "--pattern", name, "--steps", steps, "--repeat", 1)
        for name in PATTERNS
    }
    t = {name: found["seconds_per_task"] for name, found in race(field, b.few_rounds).items()}
    stencil = t.pop("stencil_1d")
    yield from (Row(f"each task of `{name}`", t[name], "of the stencil", stencil) for name in t)


def granularity(b: Bench) -> Iterator[Row]:
    t = smallest_efficient_tasks(b)
    for peer, goal in (("StarPU lws", 1), ("StarPU dmda", 1), (OPENMP, None)):
        yield Row("METG", t["Cleave"], peer, t[peer], goal)
    yield Row("METG, replayed", t[REPLAYED], OPENMP, t[OPENMP])


def placement(b: Bench) -> Iterator[Row]:
    devices = f"emu:{min(max(b.threads, 2), 8)}"
    words = ["bench", "skewed", "--width", 4 * max(b.threads, 2), "--steps", b.scaled(50, least=2)]
    t = b.seconds(
        {
            policy: b.command(*words, "--repeat", 1, "--policy", policy, devices=devices)
            for policy in ("round-robin", "locality", "starpu:dmda", "starpu:lws")
        }
    )
    for policy, goal in (("locality", 1), ("starpu:dmda", 1), ("starpu:lws", None)):
        yield Row(f"`{policy}` on {devices}", t[policy], "`round-robin`", t["round-robin"], goal)


def startup(b: Bench) -> Iterator[Row]:
    field: dict[str, Contestant] = {
        "Cleave": b.native("cleave-start", cold=1),
        "StarPU": b.native("starpu-start", cold=1),
        "process": b.command("reduce", "--size", 1, "--op", "sum"),
    }
    found = race(field, b.rounds)
    ours = found["Cleave"]["seconds"]
    yield Row("start and stop a runtime", ours, "limit", 0.05, 1)
    yield Row("start and stop a runtime", ours, "StarPU alone", found["StarPU"]["seconds"])
    yield Row(
        "a whole `cleave reduce` of one value",
        found["process"]["process_seconds"],
        "limit",
        0.05,
        1,
    )


def growth_of(b: Bench, what: str, field: Mapping[str, Contestant]) -> Iterator[Row]:
    small, large = race(field, b.few_rounds).values()
    peer = "ten times the small run"
    yield Row(f"{what}: time", large["seconds"], peer, 10 * small["seconds"], GROWTH_GOAL)
    yield Row(f"{what}: memory", large["memory"], peer, 10 * small["memory"], GROWTH_GOAL, "B")


def growth(b: Bench) -> Iterator[Row]:
    def stencil(width: int, steps: int) -> Contestant:
        return b.command("bench", "tasks", "--width", width, "--steps", steps, memory=True)

    def gather(rows: int, parts: int) -> Contestant:
        return b.native("cleave-gather", rows=rows, parts=parts, devices="emu:4")

    def total(count: int, parts: int) -> Contestant:
        return b.native("cleave-reduce", count=count, parts=parts, devices="emu:4")

    steps, small = b.scaled(STEPS // 5, least=4), max(b.size // 5, 1)
    pairs: dict[str, Callable[[int], Contestant]] = {
        "tasks of the stencil": lambda n: stencil(WIDTH, n * steps),
        "partitions of the stencil": lambda n: stencil(n * 1000, b.scaled(20, least=2)),
        "elements of a gather on emu:4": lambda n: gather(n * small, 4),
        "elements of a sum on emu:4": lambda n: total(n * small, 4),
        "partitions of a gather on emu:4": lambda n: gather(small, n * 100),
        "partitions of a sum on emu:4": lambda n: total(small, n * 100),
    }
    for what, contestant in pairs.items():
        yield from growth_of(b, what, {f"{what}, {n}": contestant(n) for n in (1, 10)})
