"""The command and small programs under mpirun, on this machine alone."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import BUILD, PROGRAM_ON_DOUBLE, TIMEOUT, Command
from compare import assert_same

MPIRUN = Path(__file__).parents[1] / "ranks" / "mpirun"
HAS_MPI = (BUILD / "lib" / "libcleave-mpi.so").exists()
IS_SANITIZED = "-fsanitize" in (BUILD / "compile_commands.json").read_text()
IS_MPICH = HAS_MPI and b"libmpich" in (BUILD / "lib" / "libcleave-mpi.so").read_bytes()
needs_mpi = pytest.mark.skipif(not HAS_MPI, reason="this build has no MPI")


class Job(Command):
    def __init__(self, target, folder, ranks, transport="shm"):
        super().__init__(target, folder)
        self.devices = {"emu": "emu:2"}.get(target, self.devices)
        self.launcher = [str(MPIRUN), transport, str(ranks), "--quiet"]
        self.ranks = ranks

    def words(self, *arguments):
        return [*self.launcher, *super().words(*arguments)]


JOBS = [("emu", 1, "shm"), ("emu", 2, "tcp"), ("emu", 3, "shm"), ("host", 3, "tcp")]
if PROGRAM_ON_DOUBLE.exists():
    JOBS += [("double", 1, "tcp"), ("double", 2, "shm"), ("double", 3, "tcp")]
if IS_SANITIZED:
    JOBS = JOBS[2::3]


@pytest.fixture(params=JOBS, ids=lambda job: "-".join(map(str, job)))
def job(request, tmp_path):
    if not HAS_MPI:
        pytest.skip("this build has no MPI")
    return Job(request.param[0], tmp_path, *request.param[1:])


@pytest.fixture
def three(tmp_path):
    if not HAS_MPI:
        pytest.skip("this build has no MPI")
    return Job("emu", tmp_path, 3)


def test_permute(job, rng):
    data, index = rng.standard_normal((9001, 2)), rng.integers(-9001, 9001, 9001)
    assert_same(job.result("permute", data, index, "--repeat", 1), data[index])
    expected = np.zeros_like(data)
    expected[index] = data
    assert_same(job.result("permute", "--scatter", data, index, "--parts", 7), expected)


def test_reduce_prints_the_bits_of_one_process_once(job, cleave_host, rng):
    data = job.save(rng.standard_normal(50001).astype(">f8"))
    assert job("reduce", data, "--op", "sum") == cleave_host("reduce", data, "--op", "sum")


def test_the_first_nat_is_the_latest_time(three, rng):
    data = rng.integers(-9999, 9999, (9001, 2)).astype(">M8[D]")
    data[[7000, 8000], 1] = np.datetime64("NaT")
    assert three("reduce", data, "--op", "max", "--axis", 0) == f"{data[:, 0].max()}\nNaT\n"
    assert three("reduce", data, "--op", "argmax") == "14001\n"


def test_sort(job, rng):
    data = rng.integers(0, 500, 40000).astype("f4")
    assert_same(job.result("sort", "--argsort", data), np.argsort(data, kind="stable"))


def test_sort_sends_a_value_once_whatever_the_budget(three, rng):
    data = rng.normal(size=300_000)
    for budget in ([], ["--device-memory", "64K"]):
        stats = three.stats("sort", data, *budget, "-o", "out.npy")
        assert_same(np.load(three.folder / "out.npy"), np.sort(data))
        assert stats["bytes_between_ranks"] < 0.75 * data.nbytes  # two in three belong elsewhere


def test_jacobi_and_kmeans_match_one_process(job, cleave_host, rng):
    grid = np.asfortranarray(rng.random((37, 19)))
    jacobi = ["jacobi", job.save(grid), "--steps", 9]
    assert_same(job.result(*jacobi), cleave_host.result(*jacobi))
    kmeans = ["kmeans", job.save(rng.random((900, 3))), "--init", job.save(rng.random((5, 3)))]
    np.testing.assert_allclose(job.result(*kmeans), cleave_host.result(*kmeans), rtol=1e-12)


@pytest.mark.parametrize("kernel", ["is", "cg", "mg", "ep", "ft"])
def test_class_s_of_the_nas_benchmarks(three, kernel):
    stats = three.stats("npb", kernel, "--devices", "emu:1")
    assert stats["verified"] is True and stats["first_bytes_between_ranks"] > 0


def test_strided_results_and_tight_budgets(three, rng):
    data = np.asfortranarray(rng.integers(0, 99, (40, 30, 6)))
    assert_same(three.result("slice", data, "::-3, 1:, ::2"), data[::-3, 1:, ::2])
    assert_same(three.result("reduce", data, "--op", "argmax", "--axis", 1), data.argmax(1))
    values, index = rng.random(30000), rng.permutation(30000)
    assert_same(three.result("permute", values, index, "--device-memory", "32K"), values[index])
    assert "match" in three("cholesky", "--size", 150, "--tile", 32, "--policy", "starpu:lws")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_archives(three, save):
    data = np.arange(4_400_000, dtype="u4").reshape(2, -1).T.astype("u8") // 997
    path = three.folder / "in.npz"
    save(path, rows=data[:9], columns=data)  # in Fortran order, with columns longer than a slab
    assert_same(three.result("slice", "in.npz:columns", "::997"), data[::997])
    content = bytearray(path.read_bytes())
    content[content.rindex(b"PK\1\2") + 16] ^= 1
    path.write_bytes(content)
    three.fails("slice", "in.npz:columns", ":1", "-o", "out.npy", says="CRC")


def test_a_pipe_gets_the_whole_output_from_rank_0(three):
    data = np.arange(5000.0)
    written = three("slice", data, "::-1", "-o", "/dev/stdout", text=False)
    assert written[128:] == data[::-1].tobytes()


@needs_mpi
def test_four_ranks_send_and_hold_little(tmp_path, rng):
    count = 1 << 20 if IS_SANITIZED else 1 << 25
    four, one = Job("host", tmp_path, 4), Command("host", tmp_path)
    stats = four.stats("permute", "--size", count)
    assert (stats["ranks"], stats["devices"]) == (4, [f"rank{r}/host" for r in range(4)])
    assert 6 * count < stats["bytes_between_ranks"] <= 10 * count
    if not IS_SANITIZED:
        alone = one.stats("permute", "--size", count)
        assert stats["peak_process_bytes"] <= alone["peak_process_bytes"] / 2
    stats = four.stats("jacobi", rng.random((64, 50)), "--steps", 11, "-o", "out.npy")
    assert stats["bytes_between_ranks"] == 11 * 3 * 2 * 50 * 8


def test_ranks_share_out_the_gpus(tmp_path):
    if not HAS_MPI or not PROGRAM_ON_DOUBLE.exists():
        pytest.skip("needs MPI and the double")
    for gpus, expected in [
        (3, ["0/cuda:0", "0/cuda:1", "1/cuda:2"]),
        (1, ["0/cuda:0", "1/cuda:0"]),
    ]:
        environment = os.environ | {"CUDA_DOUBLE_GPUS": str(gpus)}
        stats = Job("double", tmp_path, 2).stats("sort", "--size", 100, env=environment)
        assert stats["devices"] == ["rank" + name for name in expected]


def test_bad_input_gets_one_line_and_leaves_nothing(three):
    data, index = np.arange(30000.0), np.arange(30000)
    index[-2] = 30000
    np.save(three.folder / "out.npy", np.arange(3))
    three.fails("permute", data, index, "-o", "out.npy", says="index 30000 at position 29998")
    three.fails("sort", "absent.npy", "-o", "out.npy", says="absent.npy")
    three.fails("sort", data, "-o", "absent/out.npy", says="cannot write 'absent/out.npy'")
    three.fails("sort", "/dev/stdin", "-o", "out.npy", says="not a regular file")
    three.fails("groupby", "-", "--key", "a", "--mean", "b", says="not a regular file")
    three.fails("sort", data, "-o", "out.npy", "--devices", "emu:65", status=2, says="limit of 64")
    three.fails("sort", "--size", 9, "--policy", "none", status=2, says="unknown policy")


def test_a_rank_that_cannot_write_its_part_fails_the_job(three):
    data = three.save(np.arange(3e6))
    limit = 'test "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" != 2 || ulimit -f 16000; exec "$@"'
    three.launcher = [str(MPIRUN), "tcp", "3", "--quiet", "bash", "-c", limit, "-"]
    three.fails(
        "slice", data, "::1", "-o", "out.npy", says="cannot write 'out.npy': File too large"
    )


NO_MEMORY = "Unable to allocate memory" if IS_MPICH else "MPI_ERR_NO_MEM"
INTERNAL_ERROR = "Internal MPI error" if IS_MPICH else "MPI_ERR_INTERN"


def ending(name, **environment):
    words = [MPIRUN, "shm", "3", "--quiet", BUILD / "tests" / "ranks_endings", name]
    done = subprocess.run(
        words,
        env=os.environ | {"CLEAVE_DEVICES": "emu:1"} | environment,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=False,
    )
    return done.returncode, done.stdout.splitlines()


@needs_mpi
def test_jobs_that_end_well():
    assert ending("own-mpi") == (0, ["499500 on 3"] * 3)
    harmful = {"STARPU_MPI_FAKE_SIZE": "7", "STARPU_MPI_PRIORITIES": "x", "STARPU_COMM_STATS": "x"}
    assert ending("forks", **harmful) == (0, ["499500 on 3"] * 3)
    assert ending("on-a-thread") == (0, ["499500 on 3"] * 3)
    assert ending("work-queued") == (0, [])
    assert ending("plain", CLEAVE_RANKS="alone") == (0, ["499500 on 1"] * 3)


@needs_mpi
@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("differs", "the ranks have submitted different programs"),
        ("differs-alike", "the ranks have submitted different programs"),
        ("one-exits", "rank 1 is at exit"),
        ("one-fails", "rank 1: its disk is gone"),
        ("one-goes-on", "another rank has exited"),
        ("own-mpi-without-threads", "MPI_THREAD_MULTIPLE"),
        ("MPI_Init_thread", "MPI_Init_thread failed"),
        ("MPI_Comm_dup", "MPI_Comm_dup failed: " + NO_MEMORY),
        ("MPI_Iallreduce", "MPI_Iallreduce failed: " + INTERNAL_ERROR),
        ("MPI_Iallreduce-later", "MPI_Iallreduce failed: " + INTERNAL_ERROR),
        ("send-refused", "StarPU-MPI refused a message"),
    ],
)
def test_jobs_that_end_badly_say_why(name, says):
    status, lines = ending(name)
    complaints = {line for line in lines if line != "499500 on 3"}
    assert status != 0 and len(complaints) == 1 and says in complaints.pop()


@needs_mpi
def test_differing_programs_exchange_no_large_message():
    status, lines = ending("differs-alike", CLEAVE_EAGER_LIMIT="0")
    assert status != 0 and len(lines) == 3
    assert all("the ranks have submitted different programs" in line for line in lines)


@needs_mpi
def test_the_example_sorts_an_mpi_programs_own_memory():
    words = [MPIRUN, "shm", "3", "--quiet", BUILD / "examples" / "mpi_slabs"]
    environment = os.environ | {"CLEAVE_DEVICES": "emu:2"}
    output = subprocess.check_output(words, env=environment, text=True, timeout=TIMEOUT)
    x = np.sort(np.concatenate([(np.arange(1000 * (r + 1)) * 7919 + r) % 10007 for r in (0, 1)]))
    assert sorted(output.splitlines()) == [
        f"rank 0 has 1000 particles, from {x[0]} to {x[999]}",
        f"rank 1 has 2000 particles, from {x[1000]} to {x[-1]}",
    ]


@needs_mpi
def test_a_killed_rank_ends_the_job():
    assert ending("killed") == (9 if IS_MPICH else 128 + 9, [])


@needs_mpi
def test_another_mpis_launcher_is_refused(three, cleave_host):
    # The one process of an MPI's own job sees what each of the other's would.
    count = "OMPI_COMM_WORLD_SIZE" if IS_MPICH else "PMI_SIZE"
    as_the_other = ["env", "-u", "OMPI_COMM_WORLD_SIZE", f"{count}=2", "PMI_RANK=0"]
    three.launcher = [str(MPIRUN), "shm", "1", "--quiet", *as_the_other]
    three.fails("sort", "--size", 10, says=f"started 2 ranks ({count}), but MPI sees 1")
    alone = os.environ | {"PMI_SIZE": "2", "PMI_RANK": "1", "CLEAVE_RANKS": "alone"}
    assert cleave_host.stats("sort", "--size", 10, env=alone)["ranks"] == 1


def test_a_single_process_does_not_load_mpi(cleave_host):
    done = cleave_host.run("sort", "--size", 10, env=os.environ | {"LD_DEBUG": "files"})
    assert done.returncode == 0 and "libstarpu" in done.stderr and "libmpi" not in done.stderr


@pytest.mark.skipif(HAS_MPI, reason="this build has MPI")
def test_a_build_without_mpi_refuses_to_be_one_of_several(cleave_host):
    launched = os.environ | {"OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_RANK": "0"}
    cleave_host.fails("sort", "--size", 10, says="built with MPI", env=launched)
