"""The command under a job's limits and inherited state: it works, or says in one line why not."""

import os
import re
import resource
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
from command import PROGRAM, Command
from conftest import is_sanitized

KIB = 1 << 10
MIB = 1 << 20
DATA = np.arange(200_000)[::-1]

without_sanitizer = pytest.mark.skipif(
    bool(is_sanitized("address|thread")), reason="a sanitizer needs much of what is limited"
)


def limited(which: int, amount: int) -> Callable[[], None]:
    return lambda: resource.setrlimit(which, (amount, amount))


def sort_under(command: Command, limit: Callable[[], None], cause: str) -> bool:
    """Returns whether it worked. Temporary folders go where they would be noticed."""
    data = command.folder / "data.npy"
    if not data.exists():
        np.save(data, DATA)
    environment = os.environ | {"TMPDIR": str(command.folder)}
    done = command.run("sort", data, "-o", "out.npy", env=environment, preexec_fn=limit)
    if done.returncode == 0:
        assert not done.stderr and np.array_equal(np.load(command.folder / "out.npy"), DATA[::-1])
        (command.folder / "out.npy").unlink()
    else:
        assert done.returncode == 1 and done.stderr.count("\n") == 1, done
        assert re.search(cause, done.stderr), done.stderr
    assert list(command.folder.iterdir()) == [data]
    return done.returncode == 0


def least_to_load(command: Command, which: int) -> int:
    """Below this the loader fails, before any of Cleave runs."""
    amounts = range(MIB, 1 << 30, 2 * MIB)
    return next(
        a for a in amounts if not command.run("--version", preexec_fn=limited(which, a)).returncode
    )


@without_sanitizer
@pytest.mark.parametrize("which", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
def test_any_limit_on_memory(cleave_emu: Command, which: int) -> None:
    least = least_to_load(cleave_emu, which)
    amounts = range(least, least + 48 * MIB, 1536 * KIB)
    worked = [sort_under(cleave_emu, limited(which, a), "memory") for a in amounts]
    assert not worked[0] and worked[-1]


@without_sanitizer
def test_openblas_under_a_limit_on_memory(cleave_host: Command) -> None:
    least = least_to_load(cleave_host, resource.RLIMIT_AS)
    statuses = []
    for room in range(10, 400, 30):
        limit = limited(resource.RLIMIT_AS, least + room * MIB)
        done = cleave_host.run("cholesky", "--size", 200, "--parts", 4, preexec_fn=limit)
        assert (done.returncode, done.stderr.count("\n")) in [(0, 0), (1, 1)], done
        statuses.append(done.returncode)
    assert statuses[-1] == 0


@without_sanitizer
@pytest.mark.parametrize(
    ("which", "amounts", "cause"),
    [
        (resource.RLIMIT_FSIZE, [0, 512, 1024, 2048, MIB, 2 * MIB], "ulimit -f|File too large"),
        (resource.RLIMIT_NOFILE, range(4, 12), "open files"),
        (resource.RLIMIT_STACK, [48 * KIB, 64 * KIB, 128 * KIB], "ulimit -s"),
    ],
    ids=["file-size", "open-files", "stack"],
)
def test_other_limits(cleave_emu: Command, which: int, amounts: list[int], cause: str) -> None:
    worked = [sort_under(cleave_emu, limited(which, a), cause) for a in amounts]
    assert not worked[0] and worked[-1]


@without_sanitizer
def test_reading_fits_the_least_stack(cleave_host: Command) -> None:
    (cleave_host.folder / "in.csv").write_text("k,v\na,7\n")
    np.savez_compressed(cleave_host.folder / "in.npz", [7])
    for line in ["groupby in.csv --key k --mean v", "reduce in.npz --op sum"]:
        done = cleave_host.run(*line.split(), preexec_fn=limited(resource.RLIMIT_STACK, 64 * KIB))
        assert done.returncode == 0 and done.stdout.endswith("7\n"), done


@without_sanitizer
def test_the_kernels_limit_on_threads(cleave_host: Command) -> None:
    """It counts a user's threads in all processes and spares root, so an unused user is needed."""
    if os.geteuid() != 0:
        pytest.skip("only root can become another user")

    def devices(threads: int) -> subprocess.CompletedProcess[str]:
        def limit() -> None:
            resource.setrlimit(resource.RLIMIT_NPROC, (threads, threads))
            os.setuid(40_000 + os.getpid() % 20_000)

        environment = os.environ | {"CLEAVE_WORKERS": "4", "TMPDIR": "/tmp"}
        return cleave_host.run("devices", env=environment, preexec_fn=limit, cwd="/")

    try:
        ample = devices(100)
    except (OSError, subprocess.SubprocessError):
        ample = None
    if not ample or ample.returncode == 127:
        pytest.skip("another user cannot run this build")
    refused = devices(1)
    assert refused.returncode == 1 and refused.stderr.count("\n") == 1, refused
    assert "ulimit -u" in refused.stderr
    assert "4 workers" in ample.stdout and "2 workers" in devices(3).stdout


def test_the_peak_is_not_the_parents(cleave_host: Command) -> None:
    ballast = np.ones(400 * MIB, np.uint8)
    peak = cleave_host.stats("sort", "--size", 1 << 20)["peak_process_bytes"]
    assert 8 * MIB < peak < ballast.nbytes


def starpus_variables() -> list[str]:
    """Every word of that form in the library that the command loads."""
    libraries = subprocess.run(["ldd", PROGRAM], capture_output=True, text=True, check=True).stdout
    path = re.findall(r"=> (\S*/libstarpu-\S+)", libraries)[0]
    names = {n.decode() for n in re.findall(rb"\0(STARPU_\w+)(?=\0)", Path(path).read_bytes())}
    assert {"STARPU_NCPU", "STARPU_WATCHDOG_TIMEOUT"} <= names
    return sorted(names - {"STARPU_PERF_MODEL_DIR"})


@pytest.mark.parametrize("value", ["", "0", "1", "2", "-1", "nan", "no/such", "9" * 300])
@pytest.mark.parametrize("policy", ["locality", "starpu:dmda"])
def test_starpus_variables_do_no_harm(cleave_emu: Command, value: str, policy: str) -> None:
    environment = os.environ | dict.fromkeys(starpus_variables(), value)
    done = cleave_emu.run("sort", "--size", 10_000, "--policy", policy, env=environment)
    assert done.returncode == 0 and "in order" in done.stdout, done
