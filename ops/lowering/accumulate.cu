#include "ops/lowering/accumulate_kernel.h"

#include <cleave/cuda.cuh>

namespace {

__global__ void accumulate(cleave_buffer total, const char *partial, accumulation a) {
    CLEAVE_CUDA_EACH (i, total.count) {
        if (partial)
            accumulation_combine(a, cleave_element(&total, i), partial + i * total.item_size);
        else
            accumulation_start(a, cleave_element(&total, i));
    }
}

} // namespace

cleave_status accumulate_cuda(const cleave_call *call, int total, const cleave_buffer *partial,
                              accumulation a) {
    cleave_call on_its_stream = *call;
    on_its_stream.stream = call->streams[total];
    return cleave_cuda_each(&on_its_stream, accumulate, call->args[total].count, call->args[total],
                            static_cast<const char *>(partial ? partial->data : nullptr), a);
}
