"""Fixtures for the tests that compare the command and the C API with NumPy."""

import os
import re
import zlib
from pathlib import Path

import numpy as np
import pytest

pytest.register_assert_rewrite("command", "compare", "observing")

from command import (  # noqa: E402
    BUILD,
    Command,
    Node,
    available_targets,
    has_gpus,
)
from libcleave import Runtime  # noqa: E402

# What tests measure must not reach the user's own models, nor depend on them.
os.environ["STARPU_PERF_MODEL_DIR"] = os.devnull


def is_sanitized(pattern):
    cache = (BUILD / "CMakeCache.txt").read_text()
    return re.search(rf"^CLEAVE_SANITIZE:\w+=.*({pattern})", cache, re.MULTILINE)


def pytest_generate_tests(metafunc):
    if "target" in metafunc.fixturenames:
        metafunc.parametrize("target", available_targets())
    if "devices" in metafunc.fixturenames:
        gpus = ["cuda", "cuda:0,0,0,0"] if has_gpus() else []
        metafunc.parametrize("devices", ["host", "emu:4", *gpus])


@pytest.fixture
def cleave(target, tmp_path):
    """The command, on each kind of device in turn."""
    return Command(target, tmp_path)


@pytest.fixture
def cleave_host(tmp_path):
    """The command on the host alone, for what does not depend on devices."""
    return Command("host", tmp_path)


@pytest.fixture
def cleave_emu(tmp_path):
    return Command("emu", tmp_path)


@pytest.fixture(
    params=[(1, 1), (3, 3), (3, 0), (8, 8), (8, 4), (8, 0)],
    ids=lambda node: f"{node[0]}-gpus-{node[1]}-peers",
)
def node(request, tmp_path):
    """The command on nodes of the double, with all, some and none of their GPUs as peers."""
    if "double" not in available_targets():
        pytest.skip("built without CUDA, or left out by CLEAVE_TEST_TARGETS")
    if is_sanitized("undefined"):
        pytest.skip("this build's kernels are compiled as C++, and have no PTX to run or count")
    return Node(*request.param, tmp_path)


@pytest.fixture
def samples():
    """The folder of files that other projects wrote."""
    if not os.environ.get("CLEAVE_SAMPLES"):
        pytest.skip("CLEAVE_SAMPLES is not set")
    return Path(os.environ["CLEAVE_SAMPLES"]).resolve()


@pytest.fixture
def rng(request):
    """Seeded by the test's name and $CLEAVE_TEST_SEED."""
    seed = int(os.environ.get("CLEAVE_TEST_SEED", "0"))
    return np.random.default_rng([seed, zlib.crc32(request.node.name.encode())])


@pytest.fixture(scope="session")
def library_path():
    """libcleave.so, with StarPU kept running so that each test's runtime is cheap to start."""
    if is_sanitized("address|thread"):
        pytest.skip("Python cannot load a library that was built with this sanitizer")
    path = BUILD / "lib" / "libcleave.so"
    keeper = Runtime(path, "host")
    yield path
    keeper.close()


@pytest.fixture
def start_runtime(library_path):
    """start_runtime(devices, device_memory=0, policy="") gives a runtime for this test."""
    started = []

    def start(*arguments, **keywords):
        started.append(Runtime(library_path, *arguments, **keywords))
        return started[-1]

    yield start
    for each in started:
        each.close()


@pytest.fixture
def runtime(devices, start_runtime):
    """The C API, on each kind of device in turn."""
    return start_runtime(devices)
