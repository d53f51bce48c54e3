/* The kernel of operator.c, written as a user would. */
#include <cleave/operator.cuh>

static __device__ double plus(double left, double right) {
    return left + right;
}

extern "C" cleave_status plus_cuda(const cleave_call *call) {
    return cleave_cuda_combine<double, plus>(call);
}
