/* The GPU kernel that makes one word of a composite key. */
#include "ops/base/gpu.cuh"
#include "ops/base/short_nest.h"
#include "ops/sort/word_kernel.h"

namespace {

__global__ void make_words(const __grid_constant__ word_params p,
                           const __grid_constant__ short_nest nest, char *words,
                           const char *elements, int64_t count) {
    CLEAVE_CUDA_EACH (i, count) {
        int64_t offsets[SHORT_OPERANDS];
        short_locate(&nest, i, offsets);
        make_word(&p, words + offsets[WORD_OUT], elements + offsets[WORD_ELEMENTS]);
    }
}

} // namespace

CUDA_VARIANT(sort_word_cuda) {
    const int64_t count = call->args[WORD_OUT].count;
    const loop_nest nest = word_nest(call);
    return cleave_cuda_each(call, make_words, count,
                            *static_cast<const word_params *>(call->params), short_nest_of(&nest),
                            data_of<char>(call, WORD_OUT), data_of<char>(call, WORD_ELEMENTS),
                            count);
}
