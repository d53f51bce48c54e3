"""cleave npb: MG and FT. test_ranks.py runs them on several ranks."""

import os
import subprocess

import numpy as np
import pytest
from command import PROGRAM

PUBLISHED = {
    "mg": pytest.approx(5.307707005734e-5, rel=1e-8, abs=0),
    "ft": pytest.approx(554.2683411902, rel=1e-12),
}
both = pytest.mark.parametrize("kernel", PUBLISHED)


def assert_published(stats, kernel):
    assert stats["verified"] is True and stats["value"] == PUBLISHED[kernel]


@both
def test_class_s(cleave, kernel):
    stats = cleave.stats("npb", kernel, "--class", "S")
    assert_published(stats, kernel)
    assert stats["host_fallbacks"] == 0


@both
def test_uneven_parts_in_check_mode(cleave_emu, kernel):
    options = ["--devices", "emu:3", "--parts", 6]
    stats = cleave_emu.stats("npb", kernel, *options, env=os.environ | {"CLEAVE_CHECK": "1"})
    assert_published(stats, kernel)


@pytest.mark.parametrize(("kernel", "budget"), [("mg", "160K"), ("ft", "2M")])
def test_within_a_budget(cleave_emu, kernel, budget):
    stats = cleave_emu.stats("npb", kernel, "--parts", 8, "--device-memory", budget)
    assert_published(stats, kernel)
    assert stats["evictions"] > 0


def halo_bytes(side, width):
    """What eight blocks lack of a periodic cube, if each is `width` longer on every axis."""
    block = side // 2
    return 8 * (min(side, block + width) ** 3 - block**3) * 8


def test_mg_moves_only_halos(cleave_emu):
    stats = cleave_emu.stats("npb", "mg", "--devices", "emu:8", "--repeat", 1)
    assert_published(stats, "mg")
    # The stencils read both sides. Restriction and prolongation read one.
    finest = 3 * halo_bytes(32, 2) + halo_bytes(32, 1)
    between = sum(2 * halo_bytes(side, 2) + 2 * halo_bytes(side, 1) for side in (16, 8, 4))
    coarsest = halo_bytes(2, 2) + halo_bytes(2, 1)
    least = halo_bytes(32, 2) + 4 * (finest + between + coarsest)
    for moved in stats["first_bytes_moved"], stats["last_bytes_moved"]:
        assert least <= moved <= 1.2 * least


def test_ft_moves_one_transpose_for_each_transform(cleave_emu):
    stats = cleave_emu.stats("npb", "ft", "--devices", "emu:8", "--repeat", 1)
    assert_published(stats, "ft")
    transpose = 64**3 * 16 * 7 // 8  # an eighth is on the right device already
    least = (1 + 6) * transpose
    for moved in stats["first_bytes_moved"], stats["last_bytes_moved"]:
        assert least <= moved <= 1.2 * least


def test_mg_goes_on_converging_with_more_steps(cleave_host):
    stats = cleave_host.stats("npb", "mg", "--steps", 8)
    assert stats["verified"] is None and 0 < stats["value"] < 5.3e-5 / 10


@pytest.mark.parametrize(("steps", "value"), [(1, 554.6087004964), (7, None)])
def test_ft_with_other_steps(cleave_host, steps, value):
    stats = cleave_host.stats("npb", "ft", "--steps", steps)
    assert stats["verified"] is None
    assert stats["value"] == pytest.approx(value or ft_by_numpy(64, steps).real, rel=1e-12)


def ft_by_numpy(n, step):
    states = np.cumprod(np.full(2 * n**3, 5**13, np.uint64)) * np.uint64(314159265)
    u = (states % np.uint64(2**46) / 2**46).view("c16").reshape(n, n, n)
    k = np.fft.fftfreq(n, 1 / n) ** 2
    fading = np.exp(-4e-6 * np.pi**2 * step * (k[:, None, None] + k[:, None] + k))
    j = np.arange(1, 1025)
    return np.fft.fftn(np.fft.ifftn(u) * fading)[5 * j % n, 3 * j % n, j % n].sum()


def test_ft_has_no_class_b(cleave_host):
    cleave_host.fails("npb", "ft", "--class", "B", says="ft has the classes S, W and A")


@pytest.mark.parametrize(
    ("library", "says"), [("./absent.so", "absent.so"), ("libm.so.6", "lacks fftw_execute_dft")]
)
def test_a_missing_library_is_named(cleave_host, library, says):
    cleave_host.fails("npb", "ft", says=says, env=os.environ | {"CLEAVE_FFTW": library})


def test_the_command_starts_without_the_libraries():
    needed = subprocess.run(["ldd", PROGRAM], capture_output=True, text=True, check=True).stdout
    assert "libcleave" in needed and "fft" not in needed
