"""The example programs run, and the documents list them as they are."""

import os
import re
import subprocess
import textwrap
from pathlib import Path

import numpy as np
import pytest
from command import BUILD, TARGETS, TIMEOUT

ROOT = Path(__file__).parents[2]
LISTING = re.compile(r"<!-- listing: (\S+) -->\n```\w*\n(.*?)```", re.DOTALL)
EXCERPT = re.compile(r"<!-- excerpt: (\S+) -->\n```c(?:pp)?\n(.*?)```", re.DOTALL)


def run(name, target, **variables):
    on_double = target == "double"
    program = BUILD / (f"tests/{name}-on-double" if on_double else f"examples/{name}")
    environment = os.environ | {"CLEAVE_DEVICES": TARGETS[target][1]} | variables
    done = subprocess.run(
        [program], env=environment, capture_output=True, text=True, timeout=TIMEOUT, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def test_smooth(target):
    assert run("smooth", target) == [f"{499**2 + 1} {500**2 + 1}"]


def test_programs_without_kernels(target):
    identity, x = np.eye(24), np.linspace(0, 4, 100)
    ring = 3 * identity - np.roll(identity, 1, 0) - np.roll(identity, -1, 0)
    starts = np.searchsorted(np.sort((x + 3 * np.exp(-x) + 0.5) % 4), range(4))
    assert run("programs", target) == [
        f"solution at the source: {np.linalg.inv(ring)[0, 0]:.5f}",
        "the farthest node: 12 steps",
        f"cells begin at: {' '.join(map(str, starts))}",
    ]


def test_peak(target):
    assert run("peak", target) == ["2.5 at 700"]


@pytest.mark.parametrize("step", ["heat2_kernel", "heat3_split"])
def test_every_step_of_the_tutorial_gives_the_serial_result(target, step):
    assert run(step, target)[:1] == run("heat1_serial", "host")


def test_the_tutorial_shows_real_output(target):
    if target not in ("emu", "double"):
        pytest.skip("the page shows four devices")
    output = run("heat3_split", target)
    plate = np.zeros((64, 64))
    plate[0] = 100
    for _ in range(100):
        u = plate.copy()
        plate[1:-1, 1:-1] = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4
    assert output[1] == f"{(100 * 4 * 63 + 16) * 8} bytes between devices"
    assert output[2] == f"the last step changed a cell by {abs(plate - u).max():.6f} at most"
    assert "\n".join(output) in (ROOT / "docs/tutorial.md").read_text()


@pytest.mark.parametrize("name", ["smooth", "heat3_split"])
def test_no_kernel_reads_beyond_its_halo_or_lacks_a_gpu_variant(target, name):
    assert run(name, target, CLEAVE_CHECK="strict")[0] == run(name, "host")[0]


def test_listings_match_their_files():
    """A listing is a whole file, or whole lines of it in order with `...` for each gap."""
    listed = set()
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, listing in LISTING.findall(page.read_text()):
            pattern = "(.*\n)*".join(map(re.escape, re.split(r"(?m)^ *\.\.\.\n", listing)))
            assert re.fullmatch(pattern, (ROOT / name).read_text()), f"{page.name}: {name} differs"
            listed.add(ROOT / name)
    assert listed >= set(ROOT.glob("apps/examples/heat*"))


def test_excerpts_match_their_files():
    """An excerpt is consecutive lines of a file, from the top level or from inside a function."""
    quoted = set()
    for page in ROOT.glob("docs/*.md"):
        for name, excerpt in EXCERPT.findall(page.read_text()):
            source = (ROOT / name).read_text()
            forms = (excerpt, textwrap.indent(excerpt, "    "))
            assert any(f"\n{form}" in source for form in forms), f"{page.name}: {excerpt}"
            quoted.add(Path(name).stem)
    assert quoted >= {"arrays", "tasks", "indexing", "kernels"}


def test_the_excerpts_do_what_the_manual_says(target):
    homes = [0, 0, 0, 0] if target == "host" else [0, 1, 2, 3]
    output = run("manual", target)
    tiles = output[2:6]
    if target != "gpu":  # the number of real GPUs is unknown
        corners = ["(0, 0)", "(0, 4)", "(4, 0)", "(4, 4)"]
        assert tiles == [f"{at} on device {home}" for at, home in zip(corners, homes, strict=True)]
    refusal = "task 'scatter': index 4 at position 1 is out of range for an axis of length 4"
    assert refusal in (ROOT / "docs/indexing.md").read_text()
    assert output == [
        "corners: 5 0 23 18",
        "masses: 0 0 2.5 0",
        *tiles,
        "last row: 1 1 1 1 1 1 1 1",
        "distance: 12",
        "rows [0, 1)",
        "rows [1, 5)",
        "squares: 1 4 9",
        "above: 5",
        "bins: 4 3 3",
        "roots: 2 3",
        "cleared: 0 0 0 0 0 0 0 0 0 9",
        "raised: 1 1 1 1 1 1 1 1 1 10",
        "axpy: 1.5 2 2 3",
        "laplacian: 4 -1 2 -5",
        "product: 9 0 6 16",
        "unit vector: 0.2 0.4 0.4 0.8",
        "keys by bin: 3 1 0",
        "mirrored: 1 0 0 2",
        "coarsened: 2 2 4 6",
        "masses by cell: 2 4 1 3",
        "heaviest: 4 3",
        "places: 2 0 2 1",
        "labels: 2 4 7",
        "sums by label: 2 4 4",
        "stepped: 3 3 3 3",
        "picked: 30 10 30 40",
        "added: 20 20 90 80",
        "large: 90 80",
        "negated: -20 20 -90 -80",
        refusal,
        "kept: -20 20 -90 -80",
    ]


def test_the_cxx_excerpts_do_what_the_manual_says(target):
    if not (BUILD / "examples/manual_cxx").exists():
        pytest.skip("built without CUDA")
    assert run("manual_cxx", target) == ["steepest: 3", "above: 5", "slopes: -4 1"]


def test_the_readme_holds_the_example():
    assert (ROOT / "apps/examples/smooth.c").read_text() in (ROOT / "README.md").read_text()
