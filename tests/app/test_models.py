"""The models that the command leaves, as StarPU's own tool shows them."""

import re
import shutil
import subprocess

import pytest
from command import BUILD


@pytest.fixture
def display(tmp_path_factory, monkeypatch):
    """Gives the command an empty folder for its models, and runs starpu_perfmodel_display there."""
    cache = (BUILD / "CMakeCache.txt").read_text()
    (prefix,) = re.findall(r"^STARPU_PREFIX:\w+=(.*)", cache, re.MULTILINE)
    tool = shutil.which("starpu_perfmodel_display", path=f"{prefix}/bin")
    if not tool:
        pytest.skip("starpu_perfmodel_display is not installed")
    monkeypatch.setenv("STARPU_PERF_MODEL_DIR", str(tmp_path_factory.mktemp("models")))
    return lambda *words: subprocess.check_output([tool, *words], text=True)


def test_starpus_tool_shows_a_kernels_times_on_each_kind_of_device(cleave, target, display):
    cleave("bench", "skewed", "--width", 1, "--steps", 12, "--work", 2, "--policy", "owner")
    symbol = "cleave_skewed_2_4-emu0" if target == "emu" else "cleave_skewed_2_4"
    assert f"<{symbol}." in display("-l")
    heading, _, entry = display("-s", symbol).splitlines()
    assert ("cpu0" if target in ("host", "emu") else "cuda0") in heading
    _, size, _, microseconds, *_, samples = entry.split()
    assert int(size) == 4096 and float(microseconds) > 0 and int(samples) > 0
