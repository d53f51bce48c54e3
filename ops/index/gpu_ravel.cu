/* Ravelling indices on a GPU. */
#include "ops/base/gpu.cuh"
#include "ops/index/ravel.h"

namespace {

struct ravel_work {
    ravel_params params;
    loop_nest nest;
    char *rows;
    const char *indices[CLEAVE_MAX_DIMS]; /* NULL for none */
};

/* The offsets of operands past `Terms` are never computed. */
template <int Terms>
__global__ void ravel(const __grid_constant__ ravel_work w, int64_t count) {
    CLEAVE_CUDA_EACH (i, count) {
        int64_t offsets[LOOP_OPERANDS];
        loop_locate(&w.nest, i, offsets);
        int64_t row = w.params.first_row + (w.params.is_along_axis ? offsets[RAVEL_POSITIONS] : 0);
#pragma unroll
        for (int k = 0; k < Terms; k++)
            if (w.indices[k])
                row = ravel_step(
                    row, w.params.terms[k],
                    number_load(w.params.terms[k].type, w.indices[k] + offsets[1 + k]).i);
        *reinterpret_cast<int64_t *>(w.rows + offsets[0]) = row;
    }
}

} // namespace

CUDA_VARIANT(index_ravel_cuda) {
    ravel_work w = {
        *static_cast<const ravel_params *>(call->params), {}, data_of<char>(call, 0), {}};
    ravel_loop(call, &w.nest);
    for (int k = 1; k < call->arg_count; k++)
        w.indices[k - 1] = data_of<const char>(call, k);
    return cleave_cuda_each(call, call->arg_count <= 3 ? ravel<2> : ravel<CLEAVE_MAX_DIMS>,
                            call->args[0].count, w, call->args[0].count);
}
