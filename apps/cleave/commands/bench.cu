/* The task of `cleave bench tasks` on a GPU, where a wrong input shows as a fault of the device. */
#include "bench/task.h"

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
