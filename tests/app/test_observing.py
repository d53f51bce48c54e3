"""The variables that give any program settings, statistics, a trace and a report of copies."""

import json
import os

import numpy as np
import pytest
from observing import FILES, LINE, names_in, observe, read_json, read_report, totals

ALL_FILES = sorted(FILES.values())


@pytest.mark.parametrize("how", ["plain", "exits", "moves", "forks"])
def test_the_files_cover_the_whole_runtime(tmp_path, how):
    done = observe(tmp_path, how, **FILES)
    assert (done.returncode, names_in(tmp_path)) == (0, ALL_FILES), done.stderr
    stats = read_json(tmp_path / "stats.json")
    assert (stats["command"], stats["devices"]) == ("observed", ["emu:0", "emu:1"])
    assert (stats["tasks"], stats["bytes_between_devices"]) == (8, 24000) and stats["seconds"] > 0
    events = read_json(tmp_path / "trace.json")["traceEvents"]
    assert sum(e.get("cat") == "task" for e in events) == 8
    (by_array, by_cause, path), copies = read_report(tmp_path / "copies.txt")
    assert totals(by_array) == {"a": [16000, 0, 4], "b": [8000, 0, 2]} and len(copies) == 6
    assert totals(by_cause) == {"a task had written it elsewhere": [24000, 0, 6]}
    marked = [e["name"] for e in events if e.get("args", {}).get("on") == "critical path"]
    assert marked[0] == "count" and marked.count("mirror") == 3
    assert f"has {len(marked)} steps" in path[0] and "'mirror' on emu:" in path[-1]


def test_the_keys_are_the_commands(tmp_path, cleave_emu):
    of_command = cleave_emu.stats("reduce", "--size", 8, "--op", "sum")
    stats = json.loads(observe(tmp_path, "plain", CLEAVE_STATS="-").stdout.partition("\n")[2])
    assert stats.keys() <= of_command.keys()
    assert all("first_" in key or "last_" in key for key in of_command.keys() - stats.keys())
    (rank,) = stats["per_rank"]
    assert (
        rank.pop("rank") == 0
        and all(stats[key] == rank[key] for key in rank)
        and "messages" in rank
    )


def test_a_program_that_exits_with_tasks_left(tmp_path):
    assert observe(tmp_path, "exits-busy", **FILES).returncode == 0
    assert read_json(tmp_path / "stats.json")["tasks"] <= 8
    assert read_json(tmp_path / "trace.json")["traceEvents"]


@pytest.mark.parametrize("how", ["exits-badly", "task-fails", "killed"])
def test_a_program_that_fails_leaves_the_files_as_they_were(tmp_path, how):
    (tmp_path / "stats.json").write_text("old")
    assert observe(tmp_path, how, **FILES).returncode != 0
    assert names_in(tmp_path) == ["stats.json"] and (tmp_path / "stats.json").read_text() == "old"


def test_each_runtime_and_lone_process_has_files_of_its_own(tmp_path):
    assert observe(tmp_path, "twice", CLEAVE_STATS="s.json", CLEAVE_COPIES=".c").returncode == 0
    launched = {"CLEAVE_RANKS": "alone", "PMI_SIZE": "4", "PMI_RANK": "3"}
    assert observe(tmp_path, "twice", CLEAVE_STATS="s.json", **launched).returncode == 0
    names = [".c", ".c.2", "s.2.json", "s.json", "s.rank3.2.json", "s.rank3.json"]
    assert names_in(tmp_path) == names
    assert read_json(tmp_path / "s.2.json")["bytes_between_devices"] == 48000


def test_a_program_may_trace_for_itself_too(tmp_path):
    def own_report(**variables):
        assert observe(tmp_path, "traces", **variables).returncode == 0
        return sorted((tmp_path / "own.txt").read_text().splitlines())

    alone = own_report()
    assert own_report(**FILES) == alone and len(alone) == 2 and all(map(LINE.fullmatch, alone))
    assert len(read_report(tmp_path / "copies.txt")[1]) == 6


def test_a_programs_own_figures(tmp_path):
    done = observe(tmp_path, "figures", CLEAVE_STATS="stats.json", CLEAVE_TRACE="/dev/null")
    assert done.returncode == 0, done.stderr
    expected = {"seconds": 7, "residual": 0.1 + 0.2, "tiny": -1.5e-300, "limit": None}
    expected |= {"converged": True, 'a "key"': "two\nlines"}
    assert expected.items() <= read_json(tmp_path / "stats.json").items()


def test_variables_are_defaults(tmp_path):
    settings = {"CLEAVE_POLICY": "random", "CLEAVE_WORKERS": "1", "CLEAVE_STATS": "stats.json"}
    for size, budget in [("65536", 1 << 16), ("64k", 1 << 16), ("3MiB", 3 << 20)]:
        done = observe(tmp_path, "plain", CLEAVE_DEVICE_MEMORY=size, **settings)
        assert done.stdout == f"budget {budget}, workers 1\n"
    assert read_json(tmp_path / "stats.json")["policy"] == "random"
    done = observe(tmp_path, "configures", CLEAVE_DEVICE_MEMORY="unused", **settings)
    assert done.stdout == f"budget {1 << 20}, workers 1\n"
    assert read_json(tmp_path / "stats.json")["policy"] == "owner"


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("CLEAVE_POLICY", "best", "CLEAVE_POLICY is 'best': expected locality"),
        *(
            ("CLEAVE_DEVICE_MEMORY", size, "K, M, G or T")
            for size in ("0", "1.5G", "G", "9" * 9 + "T")
        ),
        ("CLEAVE_WORKERS", "many", "CLEAVE_WORKERS is 'many'"),
        ("CLEAVE_TRACE", "absent/trace.json", "CLEAVE_TRACE: cannot write 'absent/trace.json'"),
        ("CLEAVE_COPIES", ".", "CLEAVE_COPIES: cannot write '.': Is a directory"),
        ("CLEAVE_COPIES", "./stats.json", "CLEAVE_STATS and CLEAVE_COPIES name the same file"),
    ],
)
def test_a_bad_value_is_refused_at_creation(tmp_path, name, value, message):
    done = observe(tmp_path, "plain", **FILES | {name: value})
    assert (done.returncode, done.stdout, names_in(tmp_path)) == (1, "", [])
    assert message in done.stderr and done.stderr.count("\n") == 1


def test_a_full_disk_is_reported_and_leaves_no_file(tmp_path):
    done = observe(tmp_path, "plain", **FILES | {"CLEAVE_COPIES": "/dev/full"})
    assert done.returncode == 1 and "No space left" in done.stderr and not names_in(tmp_path)


def test_the_commands_options_come_first(cleave_emu, tmp_path):
    environment = os.environ | FILES | {"CLEAVE_POLICY": "random"}
    bad = ["permute", np.arange(4), np.array([4]), "-o", "out.npy"]
    cleave_emu.fails(*bad, says="out of range", env=environment)
    cleave_emu("sort", "--size", 9, "--stats", "own.json", "--policy", "owner", env=environment)
    assert read_json(tmp_path / "own.json")["policy"] == "owner"
    assert not (tmp_path / "stats.json").exists() and read_report(tmp_path / "copies.txt")[1]
    cleave_emu("sort", "--size", 9, env=environment)
    stats = read_json(tmp_path / "stats.json")
    assert (stats["command"], stats["policy"]) == ("sort", "random") and "first_seconds" in stats
