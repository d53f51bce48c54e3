"""--trace, --copies and the NVTX ranges."""

import collections
import itertools
import json
import os
import re
import subprocess

import numpy as np
import pytest
from command import BUILD
from observing import arrows, nanoseconds, read_report, spans_by_lane

TRAFFIC = ["bytes_to_device", "bytes_to_host", "bytes_between_devices", "bytes_within_devices"]


def traced(cleave, *arguments):
    stats = cleave.stats(*arguments, "--trace", "trace.json", "--copies", "copies.txt")
    events = json.loads((cleave.folder / "trace.json").read_text())["traceEvents"]
    return stats, events, read_report(cleave.folder / "copies.txt")[1]


@pytest.mark.parametrize("application", [["jacobi", "--steps", 4], ["permute"], ["sort"]])
def test_the_timeline_holds_every_task_and_copy_once(cleave, application):
    stats, events, copies = traced(cleave, *application, "--size", 200, "--parts", 4)
    spans = [e for e in events if e["ph"] == "X"]
    tasks = [e for e in spans if e["cat"] == "task" and e["name"] != "acquire"]
    assert len({e["args"]["task"] for e in tasks}) == len(tasks) == stats["tasks"]
    moved = sum(stats[key] for key in TRAFFIC)
    assert sum(e["args"]["bytes"] for e in spans if e["cat"] == "copy") == moved
    assert sum(int(copy["bytes"]) for copy in copies) == moved
    named = {(e["pid"], e["tid"]) for e in events if e["name"] == "thread_name"}
    for lane, its_spans in spans_by_lane(events).items():
        assert lane in named
        assert all(a[1] <= b[0] for a, b in itertools.pairwise(its_spans))
    for earlier, later in arrows(events):
        assert nanoseconds(earlier["ts"] + earlier["dur"]) <= nanoseconds(later["ts"])


def test_every_step_has_an_arrow_from_the_one_before(cleave):
    _, events, _ = traced(cleave, "jacobi", "--size", 64, "--steps", 5, "--parts", 1)
    steps = [e["args"]["task"] for e in events if e["name"] == "jacobi"]
    pairs = {(a["args"].get("task"), b["args"].get("task")) for a, b in arrows(events)}
    assert len(steps) == 5 and set(itertools.pairwise(steps)) <= pairs


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_kernels_have_the_same_names_for_either_type(cleave_host, dtype):
    grid = np.eye(4, dtype=dtype)
    for words, names in (
        (["jacobi", grid], {"jacobi"}),
        (["kmeans", grid, "--init", grid], {"kmeans", "move centres"}),
    ):
        _, events, _ = traced(cleave_host, *words, "--steps", 1, "-o", "out.npy")
        assert names <= {e["name"] for e in events}


def test_gpu_lanes_are_streams(cleave):
    if cleave.target != "double":
        pytest.skip("needs several GPUs")
    _, events, _ = traced(cleave, "jacobi", "--size", 64, "--steps", 3)
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
    lanes = {(e["name"], names[e["pid"], e["tid"]].split()[0]) for e in events if e["ph"] == "X"}
    assert {("jacobi", "compute"), ("copy", "peer"), ("copy", "download")} <= lanes


def test_a_halo_is_explained_by_its_writer(cleave_emu):
    _, _, copies = traced(cleave_emu, "jacobi", "--size", 64, "--steps", 6, "--devices", "emu:2")
    last = [c for c in copies if c["task"] == "jacobi" and c["target"] == "emu:0"][-1]
    assert (last["region"], last["bytes"], last["source"]) == ("[32:33, 0:64]", "512", "emu:1")
    assert re.fullmatch(r"task \d+ 'jacobi' had written it on emu:1", last["why"])


def test_evictions_are_explained(cleave_emu):
    options = ["--devices", "emu:1", "--device-memory", "64K", "--parts", 16, "--steps", 2]
    _, _, copies = traced(cleave_emu, "jacobi", "--size", 128, *options)
    reasons = {(c["verb"], c["target"], c["why"]) for c in copies}
    assert ("displaced", "host", "its only copy was being evicted") in reasons
    assert ("needed", "emu:0", "it had been evicted from there") in reasons


def test_names_stay_text(cleave_emu):
    path = cleave_emu.folder / os.fsdecode('a"b\\c\né'.encode() + b"\xff.npy")
    with path.open("wb") as file:
        np.save(file, np.arange(8.0))
    _, events, copies = traced(cleave_emu, "reduce", path.name, "--op", "sum")
    regions = {e["args"]["region"] for e in events if e.get("cat") == "copy"}
    assert "[0:2] of 'a\"b\\c\né\ufffd.npy'" in regions
    assert copies[0]["array"] == 'a"b\\c é\ufffd.npy'


def test_a_failed_run_leaves_no_trace(cleave_host):
    arguments = ["permute", np.arange(4), np.array([4]), "-o", "out.npy", "--trace", "trace.json"]
    cleave_host.fails(*arguments, says="out of range")


def test_a_profiler_sees_a_range_for_each_task(cleave_emu):
    profiler = BUILD / "tests" / "libnvtx_listener.so"
    if not profiler.exists():
        pytest.skip("this build has no NVTX")
    done = subprocess.run(
        cleave_emu.words("jacobi", "--size", 64, "--steps", 3),
        env=os.environ | {"NVTX_INJECTION64_PATH": str(profiler)},
        capture_output=True,
        text=True,
        check=True,
    )
    counts = collections.Counter(done.stderr.splitlines())
    assert counts["push jacobi"] == 12 and counts["push copy"] > 0
    assert counts["pop"] == counts.total() / 2
