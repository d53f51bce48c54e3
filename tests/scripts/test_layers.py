import pytest
from layers import objection


@pytest.mark.parametrize(
    ("path", "header", "reason"),
    [
        ("core/view.c", "device/gpu_stream.h", "device/ lies above core/"),
        ("ops/sort/plan.c", "../../interop/npy.h", "interop/ lies above ops/"),
        ("ops/copy/copy.c", "tests/support/harness.h", "tests/ lies above ops/"),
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
        ("apps/cleave/main.c", "cleave/cleave.h"),
        ("tests/unit/region.c", "core/region.h"),
    ],
)
def test_allowed(path, header):
    assert objection(path, header) is None
