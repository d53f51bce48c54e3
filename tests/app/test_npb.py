"""cleave npb: IS, CG and EP, and what all five kernels share."""

import functools
import os
import struct

import numpy as np
import pytest
from command import BUILD
from conftest import is_sanitized

PUBLISHED = {
    "is": 50,
    "cg": pytest.approx(8.5971775078648, rel=1e-10),
    "ep": pytest.approx(-3247.834652034740, rel=1e-8),
}
ROWS, ITERATIONS = 1400, 25  # of CG in class S


def draws():
    state = 314159265
    while True:
        state = state * 5**13 % 2**46
        yield state / 2**46


@functools.cache
def cg_matrix():
    draw = draws()
    next(draw)
    a = (0.1 - 10) * np.eye(ROWS)
    for i in range(ROWS):
        v = {}
        while len(v) < 7:
            value, position = next(draw), int(2048 * next(draw))
            if position < ROWS:
                v.setdefault(position, value)
        v[i] = 0.5
        a[np.ix_([*v], [*v])] += 0.1 ** (i / ROWS) * np.outer([*v.values()], [*v.values()])
    return a


@functools.cache
def zeta_after(steps):
    x = np.ones(ROWS)
    for _ in range(steps):
        z, r, p = np.zeros(ROWS), x, x
        for _ in range(ITERATIONS):
            q, rr = cg_matrix() @ p, r @ r
            alpha = rr / (p @ q)
            z, r = z + alpha * p, r - alpha * q
            p = r + r @ r / rr * p
        zeta, x = 10 + 1 / (x @ z), z / np.linalg.norm(z)
    return pytest.approx(zeta, rel=1e-12)


@pytest.mark.parametrize("kernel", PUBLISHED)
def test_class_s(cleave, kernel):
    if cleave.target == "double" and kernel == "cg" and is_sanitized("address|thread"):
        pytest.skip("two steps take the same paths, in a seventh of the time")
    # The double's time goes with the number of launches, and CG has thousands for each GPU.
    environment = os.environ | ({"CUDA_DOUBLE_GPUS": "2"} if kernel == "cg" else {})
    stats = cleave.stats("npb", kernel, "--class", "S", env=environment)
    assert stats["verified"] is True and stats["value"] == PUBLISHED[kernel]
    assert stats["host_fallbacks"] == 0


def test_cg_leaves_the_host_out(cleave):
    stats = cleave.stats("npb", "cg", "--steps", 2)
    assert stats["verified"] is None and stats["value"] == zeta_after(2)
    assert stats["bytes_to_host"] <= 8 and stats["host_waits"] <= 1  # for reading zeta


@pytest.mark.parametrize(
    ("options", "variables"),
    [
        (["--parts", 7, "--policy", "random", "--repeat", 1], {}),
        (["--parts", 16, "--device-memory", "112K"], {}),
        (["--devices", "emu:3"], {"CLEAVE_CHECK": "1"}),
    ],
    ids=["anywhere", "within-a-budget", "checked"],
)
def test_other_layouts_give_the_same(cleave_emu, options, variables):
    run = functools.partial(cleave_emu.stats, "npb", *options, env=os.environ | variables)
    assert run("cg", "--steps", 2)["value"] == zeta_after(2)
    assert run("is")["verified"] is True


def test_cg_moves_only_the_entries_that_a_device_lacks(cleave_emu):
    used = cg_matrix() != 0
    entries = np.cumsum(used.sum(axis=1))
    owner = (entries - 1) * 8 // entries[-1]
    lacking = sum((used[owner == d].any(axis=0) & (owner != d)).sum() for d in range(8))
    least = 2 * ITERATIONS * 8 * lacking
    stats = cleave_emu.stats("npb", "cg", "--steps", 2, "--devices", "emu:8", "--repeat", 1)
    for moved in stats["first_bytes_moved"], stats["last_bytes_moved"]:
        assert least <= moved <= 1.2 * least


def test_is_moves_only_counts(cleave_emu):
    stats = cleave_emu.stats("npb", "is", "--devices", "emu:8", "--steps", 3)
    assert stats["verified"] is None and stats["value"] == 3 * 5
    tables = 3 * 7 * 2**11 * 4
    assert tables <= stats["first_bytes_moved"] <= 1.2 * tables


def test_the_summary_gives_the_value(cleave_host):
    assert "is, class S: the number of right ranks is 50, as published" in cleave_host("npb", "is")
    assert "is 10, with no published value" in cleave_host("npb", "is", "--steps", 2)


def test_a_wrong_result_is_a_failure(cleave_host, tmp_path):
    """A copy of the program holds another published rank, so that one probe is always wrong."""
    probe, misprint = struct.pack("=2q", 62548, 64917), struct.pack("=2q", 62548, 64918)
    program = cleave_host.program.read_bytes()
    assert probe in program
    cleave_host.program = tmp_path / "misprinted"
    cleave_host.program.write_bytes(program.replace(probe, misprint))
    cleave_host.program.chmod(0o700)
    says = "the check failed: the number of right ranks is 40, not 50"
    # A bundle's programs look for their libraries relative to their own place.
    libraries = filter(None, [str(BUILD / "lib"), os.environ.get("LD_LIBRARY_PATH")])
    environment = os.environ | {"LD_LIBRARY_PATH": ":".join(libraries)}
    cleave_host.fails("npb", "is", "--stats", "stats.json", says=says, env=environment)


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        ([], 2, "KERNEL is missing"),
        (["lu"], 2, "choose from: is cg mg ep ft"),
        (["cg", "--class", "C"], 2, "choose from: S W A B"),
        (["cg", "--steps", 0], 2, "--steps must be at least 1"),
        (["cg", "--size", 5], 2, "no input"),
        (["is", "--steps", 2048], 2, "--steps must be below 2048"),
        (["cg", "--devices", "emu:2", "--device-memory", "8K"], 1, "cg_multiply"),
    ],
)
def test_bad_input_is_named(cleave_host, arguments, status, says):
    cleave_host.fails("npb", *arguments, "--stats", "stats.json", status=status, says=says)
