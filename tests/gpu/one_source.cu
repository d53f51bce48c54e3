/* A CUDA file that is the only source of its kernels, and a launch with much shared memory. */
#include "tests/gpu/one_source.h"

#include <cleave/kernel.h>

CLEAVE_DEFINE_KERNEL(relax, (i, j), out(double, v), in(double, u, .halo = 1)) {
    if (i == 0 || j == 0 || i == CLEAVE_LENGTH(u, 0) - 1 || j == CLEAVE_LENGTH(u, 1) - 1)
        CLEAVE_REF(v, i, j) = CLEAVE_REF(u, i, j);
    else
        CLEAVE_REF(v, i, j) = (CLEAVE_REF(u, i - 1, j) + CLEAVE_REF(u, i + 1, j) +
                               CLEAVE_REF(u, i, j - 1) + CLEAVE_REF(u, i, j + 1)) /
                              4;
}

CLEAVE_DEFINE_KERNEL(scale_cells, (i, j, k), out(double, v), in(double, u), value(double, by)) {
    CLEAVE_REF(v, i, j, k) = by * CLEAVE_REF(u, i, j, k);
}

CLEAVE_DEFINE_KERNEL(dot, (i), in(double, x), in(double, y), sum(double, total)) {
    CLEAVE_CONTRIBUTE(total, CLEAVE_REF(x, i) * CLEAVE_REF(y, i));
}

CLEAVE_DEFINE_KERNEL(count_bins, (i), in(double, x), sum(int32_t, bins)) {
    CLEAVE_CONTRIBUTE(bins, 1, int(CLEAVE_REF(x, i) * double(CLEAVE_LENGTH(bins, 0))));
}

static __global__ void pass_through_shared(int64_t *result, int last) {
    extern __shared__ int64_t words[];
    if (threadIdx.x == 1)
        words[last] = last;
    __syncthreads();
    if (threadIdx.x == 0)
        *result = words[last];
}

cleave_status use_shared_memory(const cleave_call *call) {
    const shared_request &r = *static_cast<const shared_request *>(call->params);
    if (r.asks_first)
        CLEAVE_TRY(cleave_cuda_check(
            cudaFuncSetAttribute(pass_through_shared, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 r.bytes),
            "asking for shared memory"));
    return cleave_cuda_launch_shared(call, pass_through_shared, 1, 2, size_t(r.bytes),
                                     static_cast<int64_t *>(call->args[0].data), r.bytes / 8 - 1);
}
