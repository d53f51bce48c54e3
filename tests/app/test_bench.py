"""cleave bench tasks. Its kernels check their inputs, and it fails unless all ran in order."""

import pytest


@pytest.mark.parametrize("replay", [[], ["--replay"]], ids=["submitted", "replayed"])
@pytest.mark.parametrize(
    ("width", "steps", "options"),
    [
        (8, 20, []),
        (1, 1, []),
        (2, 7, ["--repeat", 2, "--work", 50]),
        (13, 9, ["--parts", 3, "--policy", "random"]),
    ],
)
def test_every_kernel_is_called(cleave, width, steps, options, replay):
    line = cleave("bench", "tasks", "--width", width, "--steps", steps, *options, *replay)
    assert f"bench: {width * steps} kernels ran in order" in line


def reads(pattern, step, point, width, radix):
    """By Task Bench's definitions, before the points that the step before lacks are left out."""
    levels = max((width - 1).bit_length(), 1)
    distance = 2 ** ((step - 1) % levels)
    return {
        "trivial": set(),
        "no_comm": {point},
        "stencil_1d": {point - 1, point, point + 1},
        "stencil_1d_periodic": {(point + side) % width for side in (-1, 0, 1)},
        "dom": {point - 1, point},
        "tree": {point // 2},
        "fft": {point - distance, point, point + distance},
        "all_to_all": set(range(width)),
        "nearest": set(range(point - radix // 2, point + (radix + 1) // 2)),
        "spread": {point}
        | {(point + i * width // radix + step % 3) % width for i in range(1, radix)},
    }[pattern]


def points(pattern, step, width, steps):
    if pattern == "dom":
        columns = min(width, steps)
        return {column for column in range(columns) if 0 <= step - column <= steps - columns}
    return set(range(min(width, 2**step) if pattern == "tree" else width))


def size_of_graph(pattern, width, steps, radix):
    rows = [points(pattern, step, width, steps) for step in range(steps)]
    edges = sum(
        len(reads(pattern, step, point, width, radix) & rows[step - 1])
        for step in range(1, steps)
        for point in rows[step]
    )
    return sum(map(len, rows)), edges


PATTERNS = [
    *("trivial", "no_comm", "stencil_1d", "stencil_1d_periodic", "dom", "tree", "fft"),
    *("all_to_all", "nearest", "spread", "random_nearest"),
]


def graph_options(pattern, width, steps, radix):
    return "--pattern", pattern, "--width", width, "--steps", steps, "--radix", radix


@pytest.mark.parametrize("pattern", PATTERNS[:-1])
@pytest.mark.parametrize("shape", [(1, 3, 3), (2, 9, 5), (11, 4, 4), (13, 40, 16)], ids=str)
def test_each_pattern_has_the_graph_of_its_definition(cleave_host, pattern, shape):
    stats = cleave_host.stats("bench", "tasks", *graph_options(pattern, *shape), "--replay")
    tasks, edges = size_of_graph(pattern, *shape)
    assert stats["dependences"] == edges
    assert stats["seconds"] / stats["seconds_per_task"] == pytest.approx(tasks)


def test_random_nearest_reads_itself_and_a_quarter_of_its_neighbours(cleave_host):
    options = graph_options("random_nearest", 500, 4, 9)
    found = [cleave_host.stats("bench", "tasks", *options, "--seed", s) for s in (1, 1, 2)]
    first, again, other = (stats["dependences"] for stats in found)
    assert first == again != other
    assert first / (500 * 3) == pytest.approx(1 + 8 / 4, rel=0.05)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_each_pattern_gets_its_inputs_on_every_device(cleave, pattern):
    replay = ["--replay"] if PATTERNS.index(pattern) % 2 else []
    assert "ran in order" in cleave("bench", "tasks", *graph_options(pattern, 6, 20, 4), *replay)


@pytest.mark.parametrize("policy", ["locality", "round-robin", "starpu:dmda"])
def test_a_skewed_graph_takes_every_step(cleave, policy):
    options = "--width", 5, "--steps", 6, "--work", 2, "--repeat", 1, "--policy", policy
    assert "5 chains took 6 steps each" in cleave("bench", "skewed", *options)


def test_the_time_per_task_is_reported(cleave_host):
    stats = cleave_host.stats("bench", "tasks", "--steps", 50)
    assert stats["tasks"] >= 400
    assert stats["seconds_per_task"] == pytest.approx(stats["seconds"] / 400)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ([], "WHAT is missing"),
        (["gather"], "choose from: tasks"),
        (["tasks", "--width", 0], "--width must be at least 1"),
        (["tasks", "--steps", 2**40], "--steps must be from 1"),
        (["tasks", "--pattern", "ring"], "choose from: trivial"),
        (["tasks", "--radix", 17], "--radix must be from 1 to 16"),
        (["tasks", "--size", 5], "no input"),
    ],
)
def test_wrong_usage(cleave_host, arguments, says):
    cleave_host.fails("bench", *arguments, status=2, says=says)
