import json
import subprocess
import sys

import layers
import pytest
from layers import objection


@pytest.mark.parametrize(
    ("path", "header", "reason"),
    [
        ("core/view.c", "device/gpu_stream.h", "device/ lies above core/"),
        ("ops/sort/plan.c", "../../interop/npy/output.h", "interop/npy/ lies above ops/sort/"),
        ("scheduler/graph/task.c", "scheduler/execute/submit.h", "scheduler/execute/ lies above"),
        ("ops/base/deep/loop.c", "ops/copy/copy.h", "ops/copy/ lies above ops/base/"),
        ("runtime/future.c", "ranks/cluster.h", "insides of ranks"),
        ("scheduler/graph/task.c", "starpu.h", "StarPU stays"),
        ("ops/copy/copy.c", "tests/support/harness.h", "tests/ lies above ops/copy/"),
        ("include/cleave/task.h", "core/base.h", "core/ lies above include/"),
        ("apps/cleave/main.c", "core/base.h", "public headers only"),
        ("ops/copy/copy.c", "starpu.h", "StarPU stays"),
        ("scheduler/graph/task.c", "cuda_runtime_api.h", "CUDA stays"),
        ("include/cleave/cuda.cuh", "nccl.h", "CUDA stays"),
        ("include/cleave/view.h", "uthash.h", "hide uthash"),
    ],
)
def test_refused(path, header, reason):
    assert reason in objection(path, header)


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("ops/copy/copy.c", "scheduler/graph/array.h"),
        ("ops/copy/copy.cu", "cub/cub.cuh"),
        ("device/cuda/nccl.c", "nccl.h"),
        ("scheduler/starpu/engine.c", "starpu.h"),
        ("runtime/ranks.c", "ranks/cluster.h"),
        ("apps/cleave/main.c", "cleave/cleave.h"),
        ("tests/unit/region.c", "core/region.h"),
    ],
)
def test_allowed(path, header):
    assert objection(path, header) is None


def calling(own, *others):
    """The source of a function that calls others, which it declares itself."""
    declarations = "".join(f"void {other}(void);\n" for other in others)
    return f"{declarations}void {own}(void) {{ {''.join(f'{other}();' for other in others)} }}\n"


def check(root, sources, target="cleave_objects"):
    """Compiles a small tree as CMake would, and returns the exit status and the output."""
    build, entries = root / "build", []
    for path, text in sources.items():
        source, output = root / path, f"CMakeFiles/{target}.dir/{path}.o"
        for file in (source, build / output):
            file.parent.mkdir(parents=True, exist_ok=True)
        source.write_text(text)
        if not path.endswith(".h"):
            command = ["cc", "-x", "c", "-I", str(root), "-o", output, "-c", str(source)]
            subprocess.run(command, cwd=build, check=True)
            entries.append({"directory": build, "command": " ".join(command), "file": source})
    (build / "compile_commands.json").write_text(json.dumps(entries, default=str))
    command = [sys.executable, layers.__file__, "build", *sources]
    result = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    return result.returncode, result.stdout


def test_downward_calls_pass_and_so_do_the_halves_of_a_module(tmp_path):
    sources = {
        "core/low.c": calling("low"),
        "ops/copy/copy.c": calling("cpu", "gpu", "low"),
        "ops/copy/copy.cu": calling("gpu", "cpu"),
    }
    assert check(tmp_path, sources) == (0, "")


@pytest.mark.parametrize(
    ("sources", "fault"),
    [
        (
            {"ranks/high.h": "", "core/low.c": '#include "ranks/high.h"\n' + calling("low")},
            "core/low.c:1: includes ranks/high.h, but ranks/ lies above core/",
        ),
        (
            {"ops/base/low.c": calling("low", "high"), "ops/sort/high.c": calling("high")},
            "ops/base/low.c: uses high of ops/sort/high.c, but ops/sort/ lies above ops/base/",
        ),
        (
            {f"core/{own}.c": calling(own, other) for own, other in ("ab", "bc", "ca")},
            "a circle of calls: core/a -> core/b -> core/c -> core/a",
        ),
        ({"ops/new/new.c": calling("new")}, "ops/new/new.c: its folder has no place"),
    ],
    ids=["upward include", "upward call", "circle", "unknown folder"],
)
def test_a_fault_fails_the_check(tmp_path, sources, fault):
    status, output = check(tmp_path, sources)
    assert status == 1
    assert output.startswith(fault)
    assert output.count("\n") == 1


def test_a_build_without_the_library_fails_the_check(tmp_path):
    status, output = check(tmp_path, {"core/low.c": calling("low")}, target="renamed")
    assert status == 1
    assert "has no objects" in output
