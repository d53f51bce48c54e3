"""What all commands share: usage, devices, statistics, and outputs that are whole or absent."""

import contextlib
import fcntl
import io
import json
import os
import pty
import re
import resource
import select
import signal
import stat
import struct
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from command import TIMEOUT, has_gpus

DATA = np.arange(100_000)
SLICE = ["slice", "--size", 10, ":"]


def test_help_and_version(cleave_host):
    overview = cleave_host("--help")
    commands = re.findall(r"^  ([a-z]+) ", overview, re.MULTILINE)
    assert {"devices", "slice"} <= set(commands)
    for name in commands:
        assert cleave_host(name, "-h").startswith(f"Usage: cleave {name}")
    assert re.fullmatch(r"cleave \d+\.\d+\.\d+\n", cleave_host("--version"))


def test_the_manual_names_every_command_and_option(cleave_host):
    manual = (Path(__file__).parents[2] / "docs" / "cli.md").read_text()
    for name in re.findall(r"^  ([a-z]+) ", cleave_host("--help"), re.MULTILINE):
        assert f"`{name}" in manual
        for option in re.findall(r"^  (--[a-z-]+)", cleave_host(name, "--help"), re.MULTILINE):
            assert option in manual, f"docs/cli.md lacks {name} {option}"


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ([], "a command is missing"),
        (["splice"], "unknown command 'splice'"),
        (["slice", "a.npy", "-o", "b.npy"], "EXPR is missing"),
        (["slice", "a.npy", ":"], "-o is missing"),
        (["slice", "a.npy", ":", "-o"], "-o needs a value"),
        (["slice", "a.npy", ":", "-o", ""], "is empty"),
        (["slice", "a.npy", ":", "extra", "-o", "b.npy"], "unexpected argument 'extra'"),
        (["slice", "a.npy", ":", "--size", 3], "--size takes the place"),
        (["devices", "--size", 3], "no input"),
        ([*SLICE, "--part", 3], "unknown option '--part'"),
        ([*SLICE, "--bad\nline"], "unknown option '--bad line'"),
        ([*SLICE, "--no-plan-cache=1"], "takes no value"),
        ([*SLICE, "--parts", 0], "--parts must be at least 1"),
        ([*SLICE, "--parts=2x"], "not '2x'"),
        ([*SLICE, "--repeat", -1], "--repeat must be at least 0"),
        ([*SLICE, "--seed", 2**64], "--seed must be"),
        ([*SLICE, "--device-memory", "1.5G"], "not '1.5G'"),
        ([*SLICE, "--device-memory", "99999999T"], "--device-memory must be"),
        ([*SLICE, "--devices", "tpu"], "tpu"),
        ([*SLICE, "--devices", "emu:65"], "64"),
        ([*SLICE, "--policy", "best"], "best"),
        ([*SLICE, "-o", "x", "--stats", "x"], "the same file"),
        ([*SLICE, "-o", "x", "--stats", "./x"], "the same file"),
        (["slice", "a.npy", ":", "-o", "x", "--stats", "a.npy"], "the same file"),
    ],
)
def test_wrong_usage(cleave_host, arguments, says):
    cleave_host.fails(*arguments, status=2, says=says)


def test_two_dashes_end_the_options(cleave_host):
    np.save(cleave_host.folder / "--help.npy", np.arange(3))
    assert cleave_host.result("slice", "--", "--help.npy", "-1").tolist() == 2


def test_devices(cleave):
    listing = cleave("devices")
    names = cleave.stats("devices")["devices"]
    assert [line.split()[0] for line in listing.split("\n\n")[0].splitlines()[1:]] == names
    assert re.search(r"StarPU 1\.\d+\.\d+", listing) and "NCCL" in listing
    assert ("share the host's cores" in listing) == (cleave.target == "emu")
    if cleave.target == "emu":
        assert "peer links: emu:0 emu:1 emu:3" in listing
        assert "64.0 MiB" in cleave("devices", "--device-memory", "64M")


def test_devices_come_from_the_environment(cleave_host):
    environment = os.environ | {"CLEAVE_DEVICES": "emu:3"}
    listing = subprocess.check_output([cleave_host.program, "devices"], env=environment, text=True)
    assert "emu:2" in listing and "emu:3" not in listing


def test_a_missing_device(cleave_host):
    says = "no GPU 63" if has_gpus() else "no CUDA device"
    cleave_host.fails(*SLICE, "--devices", "cuda:63", "-o", "out.npy", says=says)


def test_stats(cleave_emu):
    once, thrice = (
        cleave_emu.stats("slice", DATA, ":", "-o", "out.npy", "--repeat", n) for n in (0, 2)
    )
    assert once["devices"] == ["emu:0", "emu:1", "emu:2", "emu:3"]
    assert 0 < once["seconds"] == once["first_seconds"] < TIMEOUT
    assert thrice["tasks"] > once["tasks"] > 0
    for stats in once, thrice:
        assert stats["bytes_to_device"] == stats["bytes_to_host"] == DATA.nbytes
        assert stats["peak_device_bytes"] >= DATA.nbytes / 2
        for key in "bytes_between_devices", "bytes_between_ranks", "broadcasts", "evictions":
            assert stats[key] == 0
        assert stats["host_fallbacks"] == 0


def test_the_seed_alone_decides_generated_input(cleave_emu):
    first = cleave_emu.result(*SLICE, "--seed", 5)
    assert np.array_equal(first, cleave_emu.result(*SLICE, "--seed", 5, "--parts", 7))
    assert not np.array_equal(first, cleave_emu.result(*SLICE, "--seed", 6))


@pytest.mark.parametrize(
    ("path", "says"),
    [
        ("none/out.npy", "No such file"),
        (".", "Is a directory"),
        ("loop", "symbolic links"),
        ("x" * 300, "too long"),
    ],
)
@pytest.mark.parametrize("option", ["-o", "--stats"])
def test_an_unwritable_output_is_refused_before_the_input_is_read(cleave_host, option, path, says):
    (cleave_host.folder / "loop").symlink_to("loop")
    cleave_host.fails("slice", "missing.npy", ":", "-o", "out.npy", option, path, says=says)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anything")
def test_a_read_only_file_is_not_replaced(cleave_host):
    (cleave_host.folder / "out.npy").touch(0o444)
    cleave_host.fails(*SLICE, "-o", "out.npy", says="Permission denied")


def test_running_out_of_room_leaves_the_old_files(cleave_host):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (DATA.nbytes // 2,) * 2)

    (cleave_host.folder / "out.npy").write_text("precious")
    arguments = ["slice", DATA, ":", "-o", "out.npy", "--stats", "stats.json"]
    cleave_host.fails(*arguments, says="'out.npy': File too large", preexec_fn=limit)


@pytest.mark.parametrize(
    "arguments", [["--help"], ["devices"], [*SLICE, "-o", "out.npy"], [*SLICE, "-o", "-"]]
)
def test_a_stdout_that_takes_nothing_is_a_failure(cleave_host, arguments):
    with open("/dev/full", "wb") as full:
        cleave_host.fails(*arguments, says="No space left on device", stdout=full)
    cleave_host.fails(*arguments, says="Bad file descriptor", preexec_fn=lambda: os.close(1))
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as broken:
        cleave_host.fails(*arguments, says="Broken pipe", stdout=broken)


def holds_file_of(process, size):
    with contextlib.suppress(FileNotFoundError):
        return any(p.stat().st_size == size for p in Path(f"/proc/{process.pid}/fd").iterdir())
    return False


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_run_leaves_nothing(cleave_host, number):
    (cleave_host.folder / "out.npy").write_text("precious")
    if number == signal.SIGKILL:
        try:
            os.close(os.open(cleave_host.folder, os.O_TMPFILE | os.O_WRONLY))
        except OSError:
            pytest.skip("this file system has no unnamed files")
    before = cleave_host.snapshot()
    # With its stdout full, the run stops at the summary: all is written, and nothing committed.
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    words = cleave_host.words("slice", "--size", 1000, ":", "-o", "out.npy", "--stats", "s.json")
    with subprocess.Popen(words, cwd=cleave_host.folder, stdout=writer) as process:
        deadline = time.monotonic() + TIMEOUT
        while not holds_file_of(process, 128 + 8000) and time.monotonic() < deadline:
            time.sleep(0.01)
        was_written = holds_file_of(process, 128 + 8000)
        process.send_signal(number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(TIMEOUT)
        process.kill()
    os.close(reader)
    os.close(writer)
    assert was_written and process.returncode == -number
    assert cleave_host.snapshot() == before


def test_replacing_keeps_permissions_and_links(cleave_host):
    folder = cleave_host.folder
    (folder / "sub").mkdir()
    (folder / "sub" / "link").symlink_to("../real.npy")
    cleave_host("slice", DATA, ":3", "-o", "sub/link", umask=0o027)
    assert stat.S_IMODE((folder / "real.npy").stat().st_mode) == 0o640
    (folder / "real.npy").chmod(0o604)
    cleave_host("slice", "real.npy", "::-1", "-o", "sub/link")
    assert np.load(folder / "real.npy").tolist() == [2, 1, 0]
    assert stat.S_IMODE((folder / "real.npy").stat().st_mode) == 0o604
    assert (folder / "sub" / "link").is_symlink()
    assert not list(folder.rglob(".*"))


def test_replacing_keeps_an_access_list(cleave_host):
    path, name = cleave_host.save(DATA), "system.posix_acl_access"
    owner, user, group, mask, others = 1, 2, 4, 16, 32
    entries = [(owner, 6, -1), (user, 6, 1234), (group, 0, -1), (mask, 6, -1), (others, 0, -1)]
    access_list = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *e) for e in entries)
    try:
        os.setxattr(path, name, access_list)
    except OSError:
        pytest.skip("this file system has no access lists")
    cleave_host("slice", path, ":3", "-o", path)
    assert np.load(path).size == 3 and os.getxattr(path, name) == access_list


def test_pipes_in_and_out(cleave_host):
    given = cleave_host.save(DATA).read_bytes()
    impatient = {"preexec_fn": lambda: os.set_blocking(1, False), "text": False}
    piped = cleave_host("slice", "-", "::-1", "-o", "/dev/stdout", input=given, **impatient)
    assert np.array_equal(np.load(io.BytesIO(piped)), DATA[::-1])
    cut = {"input": given[:-1].decode("latin-1"), "encoding": "latin-1"}
    cleave_host.fails("slice", "-", ":", "-o", "-", says="truncated", **cut)

    fifo = cleave_host.folder / "fifo"
    os.mkfifo(fifo)
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        cleave_host("slice", DATA, ":3", "-o", fifo)
        assert np.load(io.BytesIO(reader.read())).tolist() == [0, 1, 2]
    assert fifo.is_fifo()


def test_a_redirected_stdout_is_appended_to_and_holds_only_the_output(cleave_host):
    log = cleave_host.folder / "log"
    log.write_text("earlier\n")
    with log.open("a") as appending:
        done = cleave_host.run(*SLICE, "--stats", "/dev/stdout", stdout=appending)
    earlier, stats = log.read_text().split("\n", 1)
    assert earlier == "earlier" and json.loads(stats)["devices"] == ["host"]
    assert "match a serial loop" in done.stderr


def test_a_terminal_gets_a_progress_bar_that_is_erased(cleave_host):
    given = cleave_host.save(np.arange(3)).read_bytes()
    screen, terminal = pty.openpty()
    words = cleave_host.words("slice", "-", ":", "-o", cleave_host.folder / "out.npy")
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=terminal, env=environment) as run:
        os.close(terminal)
        shown = b""
        while b"reading" not in shown and select.select([screen], [], [], TIMEOUT)[0]:
            shown += os.read(screen, 4096)
        run.communicate(given)
    with contextlib.suppress(OSError):
        while more := os.read(screen, 4096):
            shown += more
    os.close(screen)
    assert run.returncode == 0
    assert re.search(rb"\[[#.]+\].*reading", shown) and shown.endswith(b"\r\x1b[K")
