/* The kernels of `cleave bench` on a GPU, where a wrong input shows as a fault of the device. */
#include "bench/skewed.h"

#include <cleave/cuda.cuh>

#include <cstring>

static __global__ void step(const __grid_constant__ task_params params,
                            const __grid_constant__ task_blocks blocks) {
    if (!run_task(&params, &blocks))
        __trap();
}

extern "C" cleave_status bench_cuda(const cleave_call *call) {
    task_params params = {};
    task_blocks blocks = {};
    std::memcpy(&params, call->params, params_size(call->arg_count - 1));
    find_blocks(call, &blocks);
    return cleave_cuda_launch(call, step, dim3(1), dim3(1), params, blocks);
}

static __global__ void count_all(int64_t *counts, int64_t length, int64_t rounds) {
    CLEAVE_CUDA_EACH (i, length)
        counts[i] = count_slowly(counts[i], rounds);
}

extern "C" cleave_status bench_skewed_cuda(const cleave_call *call) {
    const cleave_buffer &counts = call->args[0];
    return cleave_cuda_each(call, count_all, counts.count, static_cast<int64_t *>(counts.data),
                            counts.count, rounds_on_device(call));
}
