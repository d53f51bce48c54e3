/* The cuda variant of the kernel in heat3_split.c. */
#include <cleave/cuda.cuh>

static __global__ void relax(double *next, const double *now, int64_t count, int64_t width) {
    CLEAVE_CUDA_EACH (i, count) {
        const double *cell = now + width + i;
        if (i % width > 0 && i % width < width - 1)
            next[i] = (cell[-width] + cell[width] + cell[-1] + cell[1]) / 4;
    }
}

extern "C" cleave_status relax_cuda(const cleave_call *call) {
    const cleave_buffer &next = call->args[0], &now = call->args[1];
    return cleave_cuda_each(call, relax, next.count, (double *)next.data, (const double *)now.data,
                            next.count, next.shape[1]);
}
