"""Installing packages, on a PATH that holds only stand-ins."""

import shutil
import subprocess

import pytest


@pytest.fixture
def need(scripts, program, tmp_path):
    """need(packages, user, tools) gives the exit status and all that was said or run, in order."""

    def run(packages, user, tools):
        program("bin/id", f"echo {user}")
        program("bin/present", "")
        for name, body in tools.items():
            program(f"bin/{name}", f'echo "ran {name} $*" >&3\n{body}')
        for name in ("dirname", "nproc", "env"):
            (tmp_path / "bin" / name).symlink_to(shutil.which(name))
        script = f'set -euo pipefail; source "$1"; need_packages {packages} 2>&1 3>&1'
        done = subprocess.run(
            ["/bin/bash", "-c", script, "run", scripts / "lib/setup.sh"],
            env={"PATH": str(tmp_path / "bin")},
            stdout=subprocess.PIPE,
            text=True,
            check=False,
        )
        return done.returncode, done.stdout.splitlines()

    return run


def test_nothing_happens_when_nothing_is_missing(need):
    assert need("present", 1000, {"apt-get": "", "sudo": ""}) == (0, [])


def test_root_is_told_first_and_needs_no_sudo(need):
    status, lines = need("one present two", 0, {"apt-get": "", "sudo": ""})
    assert status == 0 and lines[0] == "Installing with apt-get: one two"
    assert [line.split()[1] for line in lines[1:]] == ["apt-get", "apt-get"]
    assert lines[1].endswith(" update") and lines[2].endswith("--no-install-recommends one two")


def test_others_go_through_sudo(need):
    status, lines = need("one", 1000, {"apt-get": "", "sudo": '"$@"'})
    assert status == 0 and lines[0] == "Installing with sudo apt-get: one"
    assert [line.split()[1] for line in lines[1:]] == ["sudo", "apt-get", "sudo", "apt-get"]


@pytest.mark.parametrize(
    ("user", "tools", "message"),
    [
        (0, {}, "run: install this system's counterparts of: one"),
        (1000, {"apt-get": ""}, "run: ask an administrator to run: apt-get install one"),
        (0, {"apt-get": "exit 100"}, "run: could not install: one"),
    ],
)
def test_failure_names_the_packages(need, user, tools, message):
    status, lines = need("one present", user, tools)
    assert (status, lines[-1]) == (1, message)


@pytest.fixture
def choose_starpu(scripts, program, tmp_path):
    """Runs need_starpu_workers in a checkout of its own, beside a StarPU that allows 4 workers.

    Gives all that was said or run, and last where pkg-config is to look.
    """
    (tmp_path / "scripts/lib").mkdir(parents=True)
    shutil.copy(scripts / "lib/setup.sh", tmp_path / "scripts/lib")
    (tmp_path / "starpu_config.h").write_text("#define STARPU_MAXCPUS 4\n")
    program("bin/pkg-config", f"echo -I{tmp_path}")
    program("bin/cmake", 'echo "ran cmake $*" >&3')

    def run(cores, gpus=0, builds=True, **variables):
        program("bin/nproc", f"echo {cores}")
        program("bin/nvidia-smi", f"for i in $(seq {gpus}); do echo GPU $i; done; (({gpus}))")
        ending = f"touch {tmp_path}/build-starpu/complete" if builds else "echo no source; exit 1"
        program("scripts/build-starpu", f"echo ran build-starpu >&3\n{ending}")
        script = (
            "set -euo pipefail; source scripts/lib/setup.sh; need_starpu_workers 2>&1 3>&1;"
            'echo "path ${PKG_CONFIG_PATH:-unset}"'
        )
        environment = {"PATH": f"{tmp_path}/bin:/usr/bin:/bin", **variables}
        return subprocess.check_output(
            ["/bin/bash", "-c", script], cwd=tmp_path, env=environment, text=True
        ).splitlines()

    return run


def test_a_starpu_with_enough_workers_is_used(choose_starpu):
    assert choose_starpu(cores=3, gpus=1) == ["path unset"]
    assert choose_starpu(cores=64, CLEAVE_STARPU="system") == ["path unset"]


@pytest.mark.parametrize(("cores", "gpus"), [(10, 0), (2, 8)])
def test_a_private_starpu_is_built_once(choose_starpu, tmp_path, cores, gpus):
    (tmp_path / "build").mkdir()
    (tmp_path / "build/CMakeCache.txt").touch()
    said, *ran, path = choose_starpu(cores, gpus)
    assert "allows 4 workers, and this machine has 10 cores and GPUs. Building" in said
    assert ran == ["ran build-starpu", f"ran cmake -U *STARPU* {tmp_path}/build"]
    assert path.startswith(f"path {tmp_path}/build-starpu/lib/pkgconfig")
    assert choose_starpu(cores, gpus) == [f"path {tmp_path}/build-starpu/lib/pkgconfig"]


def test_it_goes_on_if_that_fails(choose_starpu, tmp_path):
    _, ran, said, path = choose_starpu(16, builds=False)
    assert (ran, path) == ("ran build-starpu", "path unset")
    assert "Going on with it" in said
    assert (tmp_path / "build-starpu/log").read_text() == "no source\n"
    assert choose_starpu(16) == [said, path]
