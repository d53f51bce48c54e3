"""What GCC and Clang make of <cleave/kernel.h>: vector code, and errors that name the mistake."""

import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
INCLUDE = f"-I{HERE.parents[1] / 'include'}"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
OPTIONS = ["-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]

MISTAKES = {
    "out(int, x), in(int, y)) {}": "kernel wrong needs indices, such as (i, j)",
    "(i), input(double, x)) {}": "input(double, x) is none of in, out, inout",
    "(i, j, k, l), in(double, x)) {}": "kernel wrong has more than three indices",
    "(i), sum(char, s)) {}": "reduction s needs an integer or floating type",
    "(i), in(double, x, .hallo = 1)) {}": "hallo",
    "(i), in(double, x)) { CLEAVE_REF(x, i) = 1; }": "read-only",
    "(i), sum(double, s)) { CLEAVE_REF(s) += 1; }": "in, out or inout argument, which s is not",
    "(i), out(int, x)) { CLEAVE_CONTRIBUTE(x, 1); }": "sum, prod, min or max, which x is not",
    "(i), out(int, x)) { CLEAVE_REF(x, i, i, i, i, i) = 0; }": "at most four indices",
    "(i), out(int, x)) { x[i][0] = 0; }": "error",
}


@pytest.fixture(params=["gcc", "clang"])
def compiler(request):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    return request.param


def run(*words, source=None):
    return subprocess.run(words, input=source, capture_output=True, text=True, check=False)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it reads x86 code")
def test_loops_are_vectorised(compiler):
    done = run(compiler, "-std=c11", INCLUDE, *STRICT, *OPTIONS, "-S", "-o-", HERE / "loops.c")
    assert done.returncode == 0, done.stderr
    functions = dict(re.findall(r"^(\w+):.*?\n(.*?)\.cfi_endproc", done.stdout, re.M | re.S))
    for kernel in ("stencil", "bordered", "summed", "peaked"):
        for loop, register in (("avx2", "ymm"), ("avx512", "zmm")):
            code = functions[f"cleave_{loop}_of_{kernel}"]
            assert re.search(rf"vaddp[sd]\s.*%{register}", code), f"{kernel}_{loop}"
            assert "cleave_kernel_checked_" not in code


def test_cxx_takes_kernels_without_a_warning(compiler):
    done = run(compiler, "-xc++", "-std=c++17", INCLUDE, *STRICT, "-fsyntax-only", HERE / "loops.c")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_first_error_names_the_mistake(compiler, mistake):
    source = f"#include <cleave/kernel.h>\nCLEAVE_DEFINE_KERNEL(wrong, {mistake}\n"
    done = run(compiler, "-xc", "-std=c11", INCLUDE, "-fsyntax-only", "-", source=source)
    errors = [line for line in done.stderr.splitlines() if "error" in line]
    assert errors
    assert MISTAKES[mistake] in errors[0]
