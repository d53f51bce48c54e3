"""One set of statistics, one trace and one report for all ranks."""

import re
from pathlib import Path

import pytest
from command import BUILD
from observing import FILES, arrows, names_in, nanoseconds, observe, read_json, read_report, totals

MPIRUN = [str(Path(__file__).parents[1] / "ranks" / "mpirun"), "shm"]
pytestmark = pytest.mark.skipif(
    not (BUILD / "lib" / "libcleave-mpi.so").exists(), reason="this build has no MPI"
)


@pytest.mark.parametrize(("how", "size"), [("traces", 1000), ("exits", 100_000)])
def test_the_files_cover_every_rank(tmp_path, how, size):
    # As on a cluster whose launcher keeps the variables from other machines.
    first = ["env", *(f"{name}={path}" for name, path in FILES.items())]
    launcher = [*MPIRUN, "1", *first, str(BUILD / "tests/observed"), how, str(size), ":", "-n", "1"]
    done = observe(tmp_path, how, launcher, size)
    assert done.returncode == 0, done.stderr
    assert set(names_in(tmp_path)) - {"own.txt"} == set(FILES.values())

    stats = read_json(tmp_path / "stats.json")
    assert [(r["rank"], r["bytes_between_ranks"]) for r in stats["per_rank"]] == [
        (0, 12 * size),
        (1, 12 * size),
    ]
    for key, total in [("messages", sum), ("peak_process_bytes", max)]:
        assert stats[key] == total(rank[key] for rank in stats["per_rank"])

    events = read_json(tmp_path / "trace.json")["traceEvents"]
    names = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    assert {names[e["pid"]] for e in events if e["name"] == "mirror"} == set(stats["devices"])
    assert len(set(names.values())) == len(names)
    messages = [(a, b) for a, b in arrows(events) if names[a["pid"]][:5] != names[b["pid"]][:5]]
    assert len(messages) == stats["messages"]
    assert sum(send["args"]["bytes"] for send, _ in messages) == 24 * size
    for send, receive in messages:
        assert nanoseconds(send["ts"] + send["dur"]) <= nanoseconds(receive["ts"])
        assert all(send["args"][key] == receive["args"][key] for key in ("bytes", "region"))
        assert send["args"]["peer"] == receive["args"]["rank"] and send["args"]["array"] in "ab"

    (by_array, by_cause, path), copies = read_report(tmp_path / "copies.txt")
    assert [row[1] for row in totals(by_array).values()] == [16 * size, 8 * size]
    assert totals(by_cause)["another rank lacked it"][:2] == [24 * size, 24 * size]
    why = r"another rank lacked it, for its task \d+ 'mirror'; task \d+ '\w+' had written it on "
    sent = [copy for copy in copies if copy["source"][:5] != copy["target"][:5]]
    assert sum(int(copy["bytes"]) for copy in sent) == 24 * size
    assert all(re.match(why + copy["source"][:5], copy["why"]) for copy in sent)
    assert any("(waiting for a message)" in line for line in path)


def test_a_file_that_rank_0_cannot_write_stops_every_rank(tmp_path):
    # The launcher would take a second over a rank that fails.
    launcher = [*MPIRUN, "2", "bash", "-c", '"$@"; echo $?', "-"]
    done = observe(tmp_path, "plain", launcher, **FILES | {"CLEAVE_TRACE": "absent/t"})
    assert done.stdout.split() == ["1", "1"] and not names_in(tmp_path)
    assert done.stderr.count("CLEAVE_TRACE: cannot write 'absent/t'") == 2
