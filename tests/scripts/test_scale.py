"""Sweeps of the real command, and of a stand-in whose figures are known."""

import csv
import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest
from scaling.__main__ import main
from scaling.applications import APPLICATIONS, describe
from scaling.launch import explain_failure
from scaling.machine import ESTIMATE, caveat
from scaling.plan import Case, device_counts, launch_words
from scaling.plot import comparison_of, figure_of, with_labels

BUILD = Path(os.environ.get("CLEAVE_BUILD", Path(__file__).parents[2] / "build"))
CLEAVE = BUILD.resolve() / "bin/cleave"
MPIRUN = shlex.quote(str(Path(__file__).resolve().parents[1] / "ranks/mpirun")) + " shm {ranks}"
needs_mpi = pytest.mark.skipif(
    not (BUILD / "lib/libcleave-mpi.so").exists(), reason="this build has no MPI"
)

# Three GPUs. A run takes size / devices + 100 seconds, and its arguments go to the file `calls`.
STAND_IN = """
case $1 in
--version) exec cat version ;;
devices) exec printf 'cuda:%s  8.0 GiB  7.0 GiB  Stand-in GPU; no peer links\\n' 0 1 2 ;;
esac
echo "$5 $7" >>calls
size=$5 commas=${7//[^,]/}
ranks=${RANKS:-1}
count=$(((${#commas} + 1) * ranks / ${SHARING:-1}))
[[ $count != 2 || ! -e at_two ]] || source at_two
printf '{"seconds": %d, "first_bytes_moved": %d, "peak_device_bytes": %d, ' \\
    $((size / count + 100)) $((size * 6)) $((size * 8)) >"$3"
printf '"ranks": %d, "first_bytes_between_ranks": %d, "peak_process_bytes": %d}' \\
    $ranks $((size * 5)) $((size * 8 / ranks + 1200)) >>"$3"
"""

# launch RANKS_PER_MACHINE -n RANKS COMMAND...
LAUNCHER = """
[[ $4 != uname ]] || { for ((r = 0; r < $3; r++)); do echo node$((r / $1)); done; exit; }
RANKS=$3 SHARING=$(($1 < $3 ? $1 : $3)) exec "${@:4}"
"""

# A program that takes 100 seconds more than its first argument squared over the devices, and
# 1,000 more on every third run. In a dry run it is estimated at a tenth of that.
SOLVER = """
printf '[%s]' "$CLEAVE_DEVICES" "$CLEAVE_POLICY" "$@" >>calls; echo >>calls
commas=${CLEAVE_DEVICES//[^,]/}
count=$((${#commas} + 1)) ranks=1 more=
if [[ $CLEAVE_DRY_RUN ]]; then
    IFS=x: read -r ranks count _ <<<"$CLEAVE_DRY_RUN"
    more='"dry_run": {"host_seconds": 0.5, "messages": 3, "bytes_sent": 24, "peak_device_bytes": 8,'
    more+='"estimated_seconds": '$((($1 * $1 / count / ranks + 100) / 10))'},'
fi
seconds=$(($1 * $1 / count + 100 + ($(wc -l <calls) % 3 == 1) * 1000))
printf '{%s "seconds": %d, "ranks": %d, "peak_device_bytes": 8, "bytes_to_host": 5,
         "bytes_between_devices": 7}' "$more" $seconds $ranks >"$CLEAVE_STATS"
"""


@pytest.fixture
def scale(scripts, program, tmp_path, monkeypatch, capfd):
    """A sweep runs in this process, which has loaded matplotlib, unless it needs to be `apart`."""
    stand_in = program("cleave", STAND_IN)
    program("launch", LAUNCHER)
    (tmp_path / "version").write_text("1")
    monkeypatch.chdir(tmp_path)

    def run(*arguments, cleave=stand_in, plots=False, apart=False):
        words = ["--cleave", str(cleave), "-o", "out", *arguments, *["--no-plots"] * (not plots)]
        if apart:
            return subprocess.run(
                [sys.executable, "-m", "scaling", *words],
                env=os.environ | {"PYTHONPATH": str(scripts)},
                capture_output=True,
                text=True,
                timeout=300,
                check=False,
            )
        with patch("sys.argv", ["scale", *words]), patch("signal.signal"), patch.dict(os.environ):
            try:
                status = main()
            except SystemExit as ending:
                status = ending.code
        return subprocess.CompletedProcess(words, status, *capfd.readouterr())

    return run


def results(folder):
    with open(folder / "out/results.csv", newline="") as file:
        return list(csv.DictReader(file))


def column(rows, name):
    return [float(row[name]) if row[name] else None for row in rows]


def is_running(pid):
    try:
        return "State:\tZ" not in Path("/proc", pid, "status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_the_real_command_on_emulated_devices(scale, tmp_path):
    arguments = ["--kind=emu", "--counts=1,4", "--sizes=1M", "--modes=strong", "--repeat=1"]
    done = scale("reduce --op sum", *arguments, cleave=CLEAVE, plots=True)
    assert done.returncode == 0, done.stderr
    assert "share the host's cores" in done.stderr and "[2/2]" in done.stderr
    rows = results(tmp_path)
    assert all("not speed-up" in row["note"] and float(row["seconds"]) > 0 for row in rows)
    assert column(rows, "least_bytes") == [0, 24]
    # Generating and checking the input do not count, so a sum moves only its partial results.
    assert 24 <= column(rows, "first_bytes_moved")[1] < 8 * 2**20 / 100
    assert 24 <= column(rows, "last_bytes_moved")[1] < 8 * 2**20 / 100
    assert done.stdout == "out/results.csv\nout/reduce-op-sum-strong.png\n"


def test_no_application_beats_its_bound(scale, tmp_path):
    bounded = (name for name, application in APPLICATIONS.items() if application.least_bytes)
    apps = [{"reduce": "reduce --op sum"}.get(name, name) for name in bounded]
    arguments = ["--kind=emu", "--counts=4", "--sizes=256", "--modes=strong", "--repeat=0"]
    done = scale(*apps, *arguments, cleave=CLEAVE)
    assert done.returncode == 0, done.stderr
    assert min(column(results(tmp_path), "bytes_over_least")) >= 1


def test_applications_without_a_bound(scale, tmp_path):
    arguments = ["--kind=emu", "--counts=2", "--sizes=4", "--modes=weak", "--repeat=0"]
    done = scale("bench tasks --steps 5", "slice ::-1", "groupby", *arguments, cleave=CLEAVE)
    assert done.returncode == 0, done.stderr
    assert "cleave bench --width 8 " in done.stderr
    assert column(results(tmp_path), "least_bytes") == [None] * 3


@needs_mpi
def test_the_real_command_on_ranks(scale, tmp_path):
    arguments = ["--kind=emu", "--ranks=1,2", "--sizes=50", "--modes=strong", "--repeat=0"]
    done = scale("jacobi --steps 3", "reduce", *arguments, "--launcher", MPIRUN, cleave=CLEAVE)
    assert done.returncode == 1 and "Ranks on one machine share its cores" in done.stderr
    one, two, _, failed = results(tmp_path)
    assert column([one, two], "first_bytes_between_ranks") == [0, 3 * 2 * 50 * 8]
    assert column([one, two], "least_bytes_between_ranks") == [0, 3 * 2 * 48 * 8]
    peaks = column([one, two], "peak_process_bytes")
    assert float(two["rank_memory_over_one"]) == pytest.approx(peaks[1] / peaks[0], rel=1e-5)
    assert "Ranks" not in one["note"] and "Ranks" in two["note"] and "not speed-up" in two["note"]
    assert failed["error"] == "cleave reduce: --op is missing (see 'cleave reduce --help')"


@needs_mpi
def test_no_rank_outlives_an_interrupted_sweep(scale, tmp_path):
    # Once both ranks run, one of them interrupts the sweep.
    (tmp_path / "at_two").write_text(
        "echo $$ >>pids; (($(wc -l <pids) < 2)) || ! mkdir first || kill $SWEEP; exec sleep 60"
    )
    launcher = f"""bash -c 'SWEEP=$PPID exec "$@"' - {MPIRUN}"""
    arguments = ["--gpus=0,1", "--ranks=2", "--modes=strong", "--launcher", launcher]
    assert scale("permute", *arguments, apart=True).returncode == 130
    pids = (tmp_path / "pids").read_text().split()
    assert len(pids) == 2 and not any(map(is_running, pids))


def test_ranks_on_machines_of_their_own_have_all_the_gpus(scale, tmp_path):
    arguments = ("permute", "--sizes=600", "--launcher=./launch 1")
    assert scale(*arguments, "--ranks=2,1").returncode == 0
    done = scale(*arguments, "--ranks=1,2,4", plots=True)
    assert done.returncode == 0 and "Resuming: 4 of 6" in done.stderr
    rows = results(tmp_path)
    assert {(row["devices"], row["note"]) for row in rows} == {("cuda:0,1,2", "")}
    assert rows[1]["host"] == "node0 node1"
    assert column(rows, "size") == [600, 600, 600, 1800, 3600, 7200]
    assert column(rows, "efficiency") == [1, 0.75, 0.5, 1, 1, 1]
    assert column(rows, "least_bytes")[:3] == [3200, 4000, 4400]
    over_least = column(rows, "bytes_between_ranks_over_least")
    assert over_least == [None, 1.25, 0.833333] * 2
    assert column(rows, "rank_memory_over_one") == [1, 0.6, 0.4, 1, 1, 1]


def test_ranks_on_one_machine_share_out_its_gpus(scale, tmp_path):
    done = scale("permute", "--modes=strong", "--ranks=1,3", "--launcher=./launch 3")
    assert done.returncode == 0 and "share its cores, and use no network" in done.stderr
    rows = results(tmp_path)
    assert [row["devices"] for row in rows] == ["cuda:0", "cuda:0,1,2"]
    assert column(rows, "ranks_per_machine") == [1, 3]


def test_processes_that_do_not_join_are_no_measurement(scale, tmp_path):
    (tmp_path / "at_two").write_text("ranks=1")
    done = scale("permute", "--modes=weak", "--counts=1", "--ranks=2", "--launcher=./launch 1")
    assert done.returncode == 1 and "did not join" in results(tmp_path)[0]["error"]


def test_the_slurm_template_sweeps_over_its_nodes(scripts, program, tmp_path):
    program("scripts/scale", 'printf "%s\\n" "$@"')
    job = {"SLURM_SUBMIT_DIR": str(tmp_path), "SLURM_CPUS_ON_NODE": "64"}

    def options(nodes):
        environment = os.environ | job | {"SLURM_JOB_NUM_NODES": nodes}
        command = ["bash", scripts / "scale.sbatch", "sort"]
        return subprocess.check_output(command, env=environment, text=True).splitlines()[4:]

    assert options("1") == ["sort"]
    _, ranks, _, launcher, app = options("6")
    assert (sorted(ranks.split(",")), app) == (["1", "2", "4", "6"], "sort")
    assert launch_words(launcher, 4)[-2:] == ["--nodes=4", "--ntasks=4"]


def test_efficiency_bytes_and_balance(scale, tmp_path):
    done = scale("permute", "--sizes", "600")
    assert done.returncode == 0, done.stderr
    rows = results(tmp_path)
    assert [row["devices"] for row in rows] == ["cuda:0", "cuda:0,1", "cuda:0,1,2"] * 2
    assert column(rows, "size") == [600, 600, 600, 600, 1200, 1800]
    assert column(rows, "efficiency") == pytest.approx([1, 7 / 8, 7 / 9, 1, 1, 1], rel=1e-5)
    assert column(rows, "bytes_over_least") == [None, 1.5, 1.125] * 2
    assert column(rows, "memory_over_even") == [1, 2, 3] * 2
    assert {(row["gpu"], row["note"]) for row in rows} == {("Stand-in GPU", "")}
    assert len((tmp_path / "calls").read_text().splitlines()) == 5  # both modes start alike


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
def test_an_interrupted_sweep_resumes(scale, tmp_path, number, status):
    arguments = ("permute", "--sizes=6", "--modes=strong")
    (tmp_path / "at_two").write_text(f"kill -{int(number)} $PPID; exec sleep 1")
    assert scale(*arguments, apart=True).returncode == status
    (tmp_path / "at_two").unlink()
    (tmp_path / "calls").unlink()
    done = scale(*arguments)
    assert done.returncode == 0 and "Resuming: 1 of 3" in done.stderr
    assert (tmp_path / "calls").read_text() == "6 cuda:0,1\n6 cuda:0,1,2\n"
    assert column(results(tmp_path), "seconds") == [106, 103, 102]


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ("echo '=1+1, \"oh\"' >&2; exit 1", '\'=1+1, "oh"'),
        ("exec sleep 60", "no result within 2 s"),
    ],
)
def test_a_failure_is_recorded_and_the_rest_goes_on(scale, tmp_path, fault, error):
    (tmp_path / "at_two").write_text(fault)
    done = scale("other", "--sizes=6", "--modes=strong", "--timeout=2")
    assert done.returncode == 1 and "1 of the measurements failed" in done.stderr
    rows = results(tmp_path)
    assert [row["error"] for row in rows] == ["", error, ""]
    assert column(rows, "seconds") == [106, None, 102] and column(rows, "least_bytes") == [None] * 3


def test_any_options_make_a_title_and_a_file_name(scale, tmp_path):
    assert scale("other '../$x^$\n\udcff'", "--modes=strong", plots=True).returncode == 0
    assert results(tmp_path)[0]["app"] == "other '../$x^$\n?'"
    assert (tmp_path / "out/other-x-strong.png").read_bytes().startswith(b"\x89PNG")


def test_measurements_of_two_versions_do_not_mix(scale, tmp_path):
    arguments = ("permute", "--counts=1", "--modes=weak")
    record = tmp_path / "out/sweep.json"
    assert scale(*arguments).returncode == 0
    (tmp_path / "version").write_text("2")
    before = record.read_text()
    done = scale(*arguments)
    assert done.returncode == 1 and "version '1', not '2'" in done.stderr
    assert record.read_text() == before
    assert scale(*arguments, "--restart").returncode == 0
    assert json.loads(record.read_text())["machine"]["version"] == "2"
    record.write_text("[1]")
    assert "is not the record of a sweep" in scale(*arguments).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--counts", "0"], 2, "from 1 to 64"),
        (["--sizes", "1e6"], 2, "not a size"),
        (["--modes", "both"], 2, "strong or weak"),
        (["permute --size=3"], 2, "the sweep itself sets"),
        (["'"], 2, "quotation"),
        ([""], 2, "name of an application"),
        (["--counts", "4"], 1, "only 3 can be used"),
        (["--gpus", "3"], 1, "there are 3"),
        (["--cleave", "absent"], 1, "No such file"),
        (["bench tasks --width 3"], 2, "the sweep itself sets"),
        (["--launcher=srun"], 2, "needs --ranks"),
        (["--ranks=2", "--launcher="], 2, "not a command"),
        (["--ranks=2", "--launcher=false"], 1, "cannot start 2 ranks: exit status 1"),
        (["--ranks=2", "--launcher=env N={ranks}"], 1, "the launcher started 1"),
        (["--ranks=4", "--launcher=./launch 4"], 1, "4 ranks on one machine need 4 GPUs"),
        (["--ranks=3", "--launcher=./launch 2"], 1, "unevenly"),
        (["--estimate", "--ranks=8193"], 1, "limit of 65536 devices"),
        (["--estimate", "--kind=emu"], 2, "no devices or launcher"),
        (["--play=last"], 2, "needs --estimate"),
        (["--program="], 2, "not a command"),
        (["--program=./absent {size}"], 1, "'./absent' is not a program"),
        (["--program=A=1 true"], 1, "write 'env A=1 PROGRAM'"),
        (["--program=true {sise}", "--sizes=5"], 2, "has no {size}"),
        (["npb ep", "--modes=weak"], 2, "'npb ep' has no size"),
        (["--program=true", "--work-exponent=0"], 2, "not from 0.1 to 10"),
        (["--work-exponent=2"], 2, "are for --program"),
    ],
)
def test_bad_input_gets_one_line(scale, tmp_path, arguments, status, message):
    done = scale(*arguments)
    assert done.returncode == status and done.stderr.count("\n") == 1 and message in done.stderr
    assert not (tmp_path / "out").exists()


def test_dry_run(scale, tmp_path):
    done = scale("sort --argsort", "--dry-run", "--gpus=2,2", "--counts=2", "--sizes=1K")
    tail = "--devices cuda:2,2 --policy locality --repeat 5 --argsort"
    assert done.stdout == f"cleave sort --size 1024 {tail}\ncleave sort --size 2048 {tail}\n"
    assert not (tmp_path / "calls").exists() and not (tmp_path / "out").exists()


def test_a_program_gets_words_and_variables(scale, program, tmp_path):
    program("my solver", SOLVER)
    template = "'./my solver' {size} '$(touch x); *' n={count}x{ranks} {other}"
    options = ["--sizes=60", "--counts=1,2", "--work-exponent=2", "--repeat=2", "--policies=owner"]
    done = scale("--program", template, *options)
    assert done.returncode == 0, done.stderr
    assert "timed from the start of its runtime" in done.stderr and "size^2" in done.stderr
    calls = (tmp_path / "calls").read_text().splitlines()
    assert calls[-3:] == ["[cuda:0,1][owner][85][$(touch x); *][n=2x1][{other}]"] * 3
    assert len(calls) == 9 and not (tmp_path / "x").exists()
    rows = results(tmp_path)
    assert column(rows, "size") == [60, 60, 60, 85]
    assert column(rows, "seconds") == [3700, 1900, 3700, 3712]
    assert column(rows, "first_seconds") == [4700, 2900, 4700, 4712]
    assert column(rows, "efficiency")[1] == pytest.approx(1850 / 1900, rel=1e-5)
    assert {(row["first_bytes_moved"], row["estimate"]) for row in rows} == {("12", "no")}


def test_a_sweep_of_a_program_resumes_until_that_is_rebuilt(scale, program, monkeypatch):
    program("solver", SOLVER)
    arguments = ("--program=./solver 5", "--repeat=0")
    assert scale(*arguments, "--counts=1").returncode == 0
    assert "Resuming: 1 of 2" in scale(*arguments, "--counts=1,2").stderr
    program("solver", SOLVER + "# rebuilt")
    assert "another build of ./solver" in scale(*arguments).stderr
    assert "another build of ./solver" in scale("--program=env A=1 ./solver 5").stderr
    monkeypatch.setenv("CLEAVE_DEVICE_MEMORY", "1G")
    assert "settings '', not 'CLEAVE_DEVICE_MEMORY=1G'" in scale(*arguments).stderr


def test_every_rank_gets_the_settings_and_no_run_is_traced(scale, program, tmp_path, monkeypatch):
    program("solver", 'echo "$CLEAVE_DEVICE_MEMORY,$CLEAVE_TRACE,$CLEAVE_DEVICES,$1" >>calls')
    program("far", 'shift 2; exec env -u CLEAVE_DEVICE_MEMORY "$@"')
    for name, value in {"DEVICE_MEMORY": "1G", "TRACE": "t.json", "DEVICES": "host"}.items():
        monkeypatch.setenv(f"CLEAVE_{name}", value)
    arguments = ("--program=./solver {devices}", "--ranks=1", "--counts=1")
    assert "$CLEAVE_TRACE is not passed on" in scale(*arguments, "--launcher=./far").stderr
    scale(*arguments, "--estimate")
    assert (tmp_path / "calls").read_text() == "1G,,cuda:0,cuda:0\n1G,,,cuda\n"


def test_a_failure_is_told_without_the_launchers_advice():
    def boxed(text):
        return f"{'-' * 74}\n{text}\n{'-' * 74}\n"

    warned = "cleave: warning: slow\ndiverged\n" + boxed("Advice. " * 200) + boxed("More.")
    assert explain_failure(3, warned) == "cleave: warning: slow diverged"
    assert explain_failure(1, boxed("No such\nslots.")) == "No such slots."
    assert explain_failure(-9, "step 1\n") == "step 1; ended by a signal: Killed"
    killed = "step 1\n" + boxed("process rank 1 exited on signal 9 (Killed).")
    assert explain_failure(137, killed) == "step 1; a rank exited on signal 9 (Killed)"


def test_programs_of_one_name_are_told_apart():
    rows = [{"app": app, "label": app[4:]} for app in ("old/a", "new/a", "new/b", "new/b")]
    assert [row["label"] for row in with_labels(rows)] == ["old/a", "new/a", "b", "b"]


def test_real_programs_and_what_they_get_wrong(scale, tmp_path):
    observed = shlex.quote(str(CLEAVE.parents[1] / "tests/observed"))
    templates = [f"{observed} {how} {{size}}" for how in ("twice", "figures", "configures")]
    templates += [f"{observed} task-fails", "true", "env CLEAVE_POLICY=owner " + templates[0]]
    options = ["--kind=emu", "--counts=2", "--modes=weak", "--repeat=0", "--policies=locality"]
    assert scale(*(f"--program={text}" for text in templates), *options).returncode == 1
    twice, figures, *failed = results(tmp_path)
    assert float(twice["first_bytes_moved"]) >= 3 * 8 * 2048 and float(twice["seconds"]) > 0
    assert figures["seconds"] == "7"
    reasons = ["3 devices, not 2", "asked to fail", "create a runtime", "with the policy owner"]
    assert all(reason in row["error"] for reason, row in zip(reasons, failed, strict=True))


def test_estimates_are_marked_and_need_no_launcher(scale, program, tmp_path, monkeypatch):
    program("solver", SOLVER)
    arguments = ("--program=./solver {size}", "--sizes=320", "--modes=strong")
    done = scale(*arguments, "--estimate", plots=True)
    assert done.stdout == "out/results.csv\nout/solver-size-strong-estimate.png\n", done.stderr
    rows = results(tmp_path)
    assert [row["devices"] for row in rows] == ["1x8", "8x8", "128x8"]
    assert column(rows, "seconds") == [1290, 170, 20]
    assert column(rows, "efficiency")[2] == pytest.approx(1290 / 128 / 20, rel=1e-5)
    assert column(rows, "bytes_sent") == [24] * 3 and column(rows, "first_seconds") == [None] * 3
    assert all(row["estimate"] == "yes" and "Estimates" in row["note"] for row in rows)
    monkeypatch.setenv("CLEAVE_DRY_RUN", "1x1")
    assert "it was a dry run" in scale(*arguments, "--counts=1").stderr


def test_estimates_of_the_real_command(scale, tmp_path):
    arguments = ["--estimate", "--ranks=1,4", "--counts=2", "--modes=weak", "--play=last"]
    done = scale("jacobi --steps 2", "npb ep", *arguments, cleave=CLEAVE)
    assert done.returncode == 0, done.stderr
    rows = results(tmp_path)
    assert [(row["mode"], row["played_rank"]) for row in rows[1::2]] == [
        ("weak", "3"),
        ("strong", "3"),
    ]
    assert [sent > 0 for sent in column(rows, "bytes_sent")] == [False, True] * 2
    assert all(row["limited_by"] and row["assumptions"] and row["efficiency"] for row in rows)


def test_the_commands_of_an_estimate(scale):
    done = scale("npb mg", "sort", "--estimate", "--dry-run", "--ranks=8", "--play=middle")
    start, rest = "env CLEAVE_DRY_RUN=8x8:4 cleave", "--policy locality --repeat 1"
    assert done.stdout.splitlines() == [
        f"{start} npb {rest} mg",
        f"{start} sort --size {2**28} {rest}",
        f"{start} sort --size {2**34} {rest}",
    ]


def test_one_plot_compares_the_applications():
    row = dict.fromkeys(("policy", "gpu", "cores", "processor", "commit", "devices"), "x")
    row |= {"base_size": None, "count": 8, "efficiency": 1, "estimate": True, "note": ESTIMATE}
    subjects = [("jacobi", "weak"), ("sort", "weak"), ("npb mg", "strong")]
    figure = comparison_of(
        [row | {"app": app, "mode": mode, "ranks": n} for app, mode in subjects for n in (1, 128)]
    )
    assert [axes.get_legend_handles_labels()[1] for axes in figure.axes] == [
        ["jacobi", "sort"],
        ["npb mg"],
    ]
    assert list(figure.axes[0].lines[0].get_xdata()) == [8, 1024]
    assert all("estimate" in axes.get_title() for axes in figure.axes)


def test_weak_scaling_keeps_the_work_per_device():
    assert Case("cholesky --tile 50", "weak", 100, "locality", 8, "emu:8", 1).size == 200


def test_default_counts_end_with_every_gpu():
    assert sorted(set(device_counts(None, list(range(6))))) == [1, 2, 4, 6]


def test_least_bytes_by_hand():
    assert describe("cholesky").least_bytes(100, 8, "cholesky") == pytest.approx(8 * 5000)
    # Two by three blocks have three cuts, each crossed both ways by ten inner cells.
    assert describe("jacobi").least_bytes(12, 6, "jacobi --steps=7") == 8 * 3 * 2 * 10 * 7


def test_shared_hardware_is_named_in_the_plot():
    assert not caveat("cuda:0,1") and "share a GPU" in caveat("cuda:0,1,0")
    row = dict.fromkeys(("app", "mode", "policy", "gpu", "cores", "processor", "commit"), "x")
    row |= {"base_size": 1, "ranks": 1, "count": 2, "least_bytes": None, "devices": "emu:2"}
    figure = figure_of([row | {"note": caveat("emu:2")}])
    assert "Emulated devices share the host's cores" in figure.get_suptitle()
    row |= {"size": 1, "note": caveat("emu:2")}
    figure = figure_of([row, row | {"ranks": 2, "note": caveat("emu:2", 2)}])
    assert "Ranks on one machine share its cores" in figure.get_suptitle()
    assert {axes.get_xlabel() for axes in figure.axes} == {"ranks"}
