#include "ops/create/generate.h"

#include <cleave/cuda.cuh>

namespace {

__global__ void generate_elements(generator g, loop_nest nest, int64_t first_position, char *out,
                                  int64_t count) {
    CLEAVE_CUDA_EACH (i, count) {
        int64_t offsets[LOOP_OPERANDS];
        loop_locate(&nest, i, offsets);
        number_store(g.type, out + offsets[0], g.made,
                     generate_one(&g, g.kind, g.made, first_position + offsets[1]));
    }
}

} // namespace

CUDA_VARIANT(generate_cuda) {
    const auto *tile = static_cast<const generator_tile *>(call->params);
    const cleave_buffer &out = call->args[0];
    loop_nest nest;
    generator_nest(call, &nest);
    return cleave_cuda_each(call, generate_elements, out.count, tile->values, nest,
                            tile->first_position, static_cast<char *>(out.data), out.count);
}
