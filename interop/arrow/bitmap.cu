/* The GPU kernels that pack and unpack Arrow's bitmaps. */
#include "interop/arrow/bitmap_kernel.h"

#include <cleave/cuda.cuh>

namespace {

__global__ void pack_bits(cleave_buffer bytes, cleave_buffer booleans) {
    CLEAVE_CUDA_EACH (i, bytes.count)
        pack_byte(&bytes, &booleans, i);
}

__global__ void unpack_bits(cleave_buffer booleans, cleave_buffer bytes, unpack_params params) {
    CLEAVE_CUDA_EACH (i, booleans.count)
        unpack_boolean(&booleans, &bytes, params, i);
}

} // namespace

CUDA_VARIANT(pack_bits_cuda) {
    return cleave_cuda_each(call, pack_bits, call->args[0].count, call->args[0], call->args[1]);
}

CUDA_VARIANT(unpack_bits_cuda) {
    return cleave_cuda_each(call, unpack_bits, call->args[0].count, call->args[0], call->args[1],
                            *static_cast<const unpack_params *>(call->params));
}
