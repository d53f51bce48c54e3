/* The GPU variants of the kernels in cuts.h. */
#include "tests/suite/cuts.h"

#include <cleave/cuda.cuh>

namespace {

__global__ void apply_stencil(placed out, placed in, stencil s, int64_t count) {
    CLEAVE_CUDA_EACH (i, count)
        stencil_cell(&out, &in, &s, i);
}

__global__ void sum_rows(placed sums, placed offsets, placed entries) {
    CLEAVE_CUDA_EACH (i, sums.end[0] - sums.begin[0])
        sum_row(&sums, &offsets, &entries, sums.begin[0] + i);
}

} // namespace

CUDA_VARIANT(stencil_cuda) {
    return cleave_cuda_each(call, apply_stencil, call->args[0].count, placed_of(call, 0),
                            placed_of(call, 1), *static_cast<const stencil *>(call->params),
                            call->args[0].count);
}

CUDA_VARIANT(sum_rows_cuda) {
    return cleave_cuda_each(call, sum_rows, call->args[0].count, placed_of(call, 0),
                            placed_of(call, 1), placed_of(call, 2));
}
