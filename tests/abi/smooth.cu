#include <cleave/cuda.cuh>

static __global__ void smooth(double *out, const double *left, const double *right, int64_t count) {
    CLEAVE_CUDA_EACH (i, count)
        out[i] = (left[i] + right[i]) / 2;
}

extern "C" cleave_status smooth_cuda(const cleave_call *call) {
    const cleave_buffer *args = call->args;
    return cleave_cuda_each(call, smooth, args[0].count, (double *)args[0].data,
                            (double *)args[1].data, (double *)args[2].data, args[0].count);
}
