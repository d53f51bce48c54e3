#include "ops/copy/copy_kernel.h"

#include <cleave/cuda.cuh>

namespace {

template <typename Word>
__global__ void copy_words(strided_copy copy, int64_t words) {
    const int64_t words_per_run = copy.width / int64_t(sizeof(Word));
    CLEAVE_CUDA_EACH (i, words) {
        int64_t run = copy.depth > 0 ? i / words_per_run : 0;
        int64_t to = (i - run * words_per_run) * int64_t(sizeof(Word)), from = to;
        for (int a = copy.depth - 1; a >= 0; a--) {
            int64_t position = a > 0 ? run % copy.axis[a].count : run;
            run = a > 0 ? run / copy.axis[a].count : 0;
            to += position * copy.axis[a].to_stride;
            from += position * copy.axis[a].from_stride;
        }
        *reinterpret_cast<Word *>(copy.to + to) =
            copy.from ? *reinterpret_cast<const Word *>(copy.from + from) : Word();
    }
}

template <typename Word>
cleave_status launch(const cleave_call *call, const strided_copy &copy) {
    int64_t words = call->args[0].count * call->args[0].item_size / int64_t(sizeof(Word));
    return cleave_cuda_each(call, copy_words<Word>, words, copy, words);
}

} // namespace

CUDA_VARIANT(copy_cuda) {
    strided_copy copy;
    describe_copy(call, &copy);
    uint64_t address_bits = uintptr_t(copy.to) | uintptr_t(copy.from) | uint64_t(copy.width);
    for (int a = 0; a < copy.depth; a++)
        address_bits |= uint64_t(copy.axis[a].to_stride) | uint64_t(copy.axis[a].from_stride);
    return address_bits % 16 == 0  ? launch<uint4>(call, copy)
           : address_bits % 8 == 0 ? launch<uint64_t>(call, copy)
           : address_bits % 4 == 0 ? launch<uint32_t>(call, copy)
           : address_bits % 2 == 0 ? launch<uint16_t>(call, copy)
                                   : launch<uint8_t>(call, copy);
}
