"""The command and an unchanged program as dry runs of large jobs."""

import json
import os
import re
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import BUILD, TIMEOUT, Command

ROOT = Path(__file__).parents[2]
IS_SANITIZED = "-fsanitize" in (BUILD / "compile_commands.json").read_text()
PER_GPU = 2**28


class DryRun(Command):
    def __init__(self, folder):
        super().__init__("host", folder)
        self.devices = "auto"

    def figures(self, job, *arguments, machine=None, **keywords):
        variables = {"CLEAVE_DRY_RUN": job}
        if machine:
            (self.folder / "machine.txt").write_text(machine)
            variables["CLEAVE_DRY_RUN_MACHINE"] = "machine.txt"
        return self.stats(*arguments, env=os.environ | variables, **keywords)["dry_run"]


@pytest.fixture
def dry(tmp_path):
    return DryRun(tmp_path)


def playing(job, **variables):
    return os.environ | {"CLEAVE_DRY_RUN": job} | variables


def limit_addresses():
    if not IS_SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def test_a_step_on_1024_gpus_needs_little_memory(dry):
    side, steps = 2**19, 4
    words = ["jacobi", "--size", side, "--steps", steps, "--repeat", 1]
    step = dry.figures("128x8:37", *words, preexec_fn=limit_addresses)
    assert (step["rank"], step["steps"], step["tasks"]) == (37, 2, 8 * steps)
    # The first step reads the input, whose halos the first run has left in place.
    assert (step["messages"], step["bytes_sent"]) == (2 * (steps - 1), 2 * (steps - 1) * 8 * side)
    assert step["peak_device_bytes"] > 3 * 8 * PER_GPU
    assert step["bound"] == "gpu"
    assert step["critical_path"]["gpu"] == pytest.approx(steps * 16 * PER_GPU / 3e12, rel=0.02)
    assert sum(step["critical_path"].values()) == pytest.approx(step["estimated_seconds"], 1e-4)
    assert 0 < step["host_seconds"] < step["whole_run"]["host_seconds"]
    assert "The other ranks behave as this one does." in step["assumptions"]


@pytest.mark.parametrize("ranks", [8, 128])
def test_a_permutation_is_bound_by_the_network(dry, ranks):
    step = dry.figures(f"{ranks}x8:3", "permute", "--size", ranks * 8 * PER_GPU, "--repeat", 1)
    assert step["bytes_sent"] == 8 * 8 * PER_GPU * (ranks - 1) // ranks
    assert step["messages"] <= step["bytes_sent"] / 2**24
    assert step["tasks"] < 400
    assert step["bytes_sent"] / (8 * 50e9) > 0.7 * step["estimated_seconds"]


def test_a_rank_with_20_gpus_orders_its_slots_among_peers(dry):
    step = dry.figures("2x20", "permute", "--size", "10G")
    assert step["tasks"] < 2000  # the exchange takes 4,720


def test_a_small_permutation_sends_one_message_to_each_rank(dry):
    for ranks, devices in ((4, 1), (4, 16), (64, 2)):
        step = dry.figures(f"{ranks}x{devices}", "permute", "--size", "1M", "--repeat", 1)
        assert step["messages"] == ranks - 1


def test_a_slow_network_delays_each_step_by_its_halo(dry):
    side, steps = 4096, 5
    words = ["jacobi", "--size", side, "--steps", steps, "--repeat", 1]
    step = dry.figures("4x2:1", *words, machine="version = 1\nnetwork_bandwidth = 1 kB/s")
    assert (step["bound"], step["machine"]) == ("network", "machine.txt")
    # The two halos leave by different cards, and the next step's come later.
    assert step["estimated_seconds"] >= (steps - 1) * 8 * side / 1e3


def test_a_collective_takes_a_latency_for_each_doubling(dry):
    words, machine = ["jacobi", "--size", 512, "--steps", 0], "version = 1\nnetwork_latency = 1 s"
    few, many = (dry.figures(job, *words, machine=machine) for job in ("2x1", "32x1"))
    assert few["bound"] == "latency"
    assert many["estimated_seconds"] == pytest.approx(5 * few["estimated_seconds"], rel=1e-3)


@pytest.mark.parametrize("rank", [0, 36])
def test_the_hops_between_other_ranks_take_time(dry, rank):
    job, machine = f"64x1:{rank}", "version = 1\nmessage_time = 1 s"
    total = dry.figures(job, "reduce", "--op", "sum", "--size", "64M", machine=machine)
    assert 6 <= total["estimated_seconds"] < 12  # a tree of depth 3, and both ends of each hop
    scan = dry.figures(job, "scan", "--op", "sum", "--size", "64M", machine=machine)
    assert scan["estimated_seconds"] == pytest.approx(2 * 63, abs=2)
    assert any("chain of ranks" in sentence for sentence in scan["assumptions"])


def test_emulated_devices_gather_small_data_in_the_real_number_of_tasks(dry):
    words = ["permute", "--size", "1M", "--devices", "emu:2", "--repeat", 1]
    real = dry.stats(*words)["tasks"] - 2  # one on each device checks the result
    assert dry.stats(*words, env=playing("1x2"))["tasks"] == real


def test_generated_input_takes_no_memory(dry):
    for words in (["slice", "::-1"], ["groupby"]):
        stats = dry.stats(*words, "--size", "32M", env=playing("2x2"))
        assert IS_SANITIZED or stats["peak_process_bytes"] < 2**27


@pytest.mark.parametrize(
    "command",
    [
        "permute --size {size}",
        "reduce --op sum --size {size}",
        "sort --size {size}",
        "npb is --class B --steps 1",
        "npb cg --class S --steps 1",
        "npb mg --class S --steps 1",
        "npb ep --class B --steps 1",
        "npb ft --class A --steps 1",
    ],
)
def test_the_applications_run_dry(dry, command):
    for job, gpus in (("1x8", 8), ("4x4:1", 16)):
        stats = dry.stats(*command.format(size=gpus * PER_GPU).split(), env=playing(job))
        assert len(stats["devices"]) == gpus and stats["dry_run"]["estimated_seconds"] > 0
        assert stats["seconds"] is stats["first_seconds"] is stats.get("verified") is None
        assert not any("zeros" in sentence for sentence in stats["dry_run"]["assumptions"])


def test_nothing_is_shown_or_saved_as_a_result(dry):
    np.save(dry.folder / "out.npy", [7])
    data = dry.save(np.ones((6, 6)))
    before = dry.snapshot()
    lines = dry("jacobi", data, "-o", "out.npy", env=playing("3x2:2")).splitlines()
    assert dry.snapshot() == before
    assert lines[0].startswith("jacobi: a dry run of rank 2 of 3, on 6 CUDA devices")
    assert lines[0].endswith("nothing was computed, checked or saved")
    assert re.fullmatch(r"  estimated: [\d.]+ ms on DGX H100, bound by \w+", lines[1])
    assert dry("reduce", data, "--op", "sum", env=playing("1x2")).startswith("reduce: a dry run")


def test_a_bad_setting_gives_one_line_on_any_rank(dry):
    words = ["jacobi", "--size", 8]
    dry.fails(*words, env=playing("128"), status=2, says="such as 128x8")
    missing = playing("8x8:5", CLEAVE_DRY_RUN_MACHINE="none.txt")
    dry.fails(*words, env=missing, says="'none.txt': No such file")


def test_the_manual_shows_the_default_machine(dry):
    (shown,) = re.findall(r"```ini\n(.*?)```", (ROOT / "docs/dry-run.md").read_text(), re.DOTALL)
    source = (ROOT / "scheduler/estimate/description.c").read_text()
    assert re.findall(r'"(\w[^"]* = [^"]*)\\n"', source) == shown.splitlines()[1:]
    assert dry.figures("1x1", "jacobi", "--size", 8, machine=shown)["machine"] == "DGX H100"


def test_an_unchanged_program(tmp_path):
    path = tmp_path / "stats.json"
    variables = playing("128x8:37", CLEAVE_STATS=str(path), CLEAVE_DEVICES="")
    subprocess.run(
        [BUILD / "examples/smooth"], env=variables, capture_output=True, timeout=TIMEOUT, check=True
    )
    stats = json.loads(path.read_text())
    assert (stats["ranks"], stats["seconds"], stats["dry_run"]["steps"]) == (128, None, 0)
    assert stats["dry_run"]["tasks"] == stats["tasks"] > 0
    assert stats["dry_run"]["bytes_sent"] == stats["bytes_between_ranks"]
    assert any("got zeros" in sentence for sentence in stats["dry_run"]["assumptions"])
