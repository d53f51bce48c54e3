/* The kernel of stream.c, written as a user would. */
#include <cleave/cuda.cuh>

static __global__ void increment(double *out, const double *in, int64_t count) {
    CLEAVE_CUDA_EACH (i, count)
        out[i] = in[i] + 1;
}

extern "C" cleave_status increment_cuda(const cleave_call *call) {
    const cleave_buffer *args = call->args;
    return cleave_cuda_each(call, increment, args[0].count, static_cast<double *>(args[0].data),
                            static_cast<const double *>(args[1].data), args[0].count);
}
