/* The GPU variants of the tests' kernels. */
#include "tests/support/kernels.h"

#include <cleave/cuda.cuh>

namespace {

__global__ void mix(mix_buffers buffers, mix_params params) {
    CLEAVE_CUDA_EACH (i, buffers.out.count)
        mix_element(&buffers, params, i);
}

__global__ void affine(mix_buffers buffers, affine_params params) {
    CLEAVE_CUDA_EACH (i, buffers.out.count)
        affine_element(&buffers, params, i);
}

} // namespace

CUDA_VARIANT(mix_cuda) {
    return cleave_cuda_each(call, mix, call->args[0].count, mix_buffers_of(call),
                            *static_cast<const mix_params *>(call->params));
}

CUDA_VARIANT(affine_cuda) {
    return cleave_cuda_each(call, affine, call->args[0].count, mix_buffers_of(call),
                            *static_cast<const affine_params *>(call->params));
}
