/* The GPU kernels that merge two tables, and that turn a table into results. */
#include "ops/groupby/kernel.h"

#include <cleave/cuda.cuh>

namespace {

__global__ void merge_tables(tally *table, const tally *other, int64_t slots) {
    CLEAVE_CUDA_EACH (slot, slots) {
        tally t = table[slot];
        tally_merge(&t, other[slot]);
        table[slot] = t;
    }
}

__global__ void store_results(cleave_buffer results, const tally *table, group_params params) {
    CLEAVE_CUDA_EACH (group, results.count) {
        const tally t = table[group];
        group_store_result(&CLEAVE_AT(char, results, group), &t, &params);
    }
}

} // namespace

CUDA_VARIANT(group_merge_cuda) {
    int64_t slots = call->args[0].shape[0];
    return cleave_cuda_each(call, merge_tables, slots, static_cast<tally *>(call->args[0].data),
                            static_cast<const tally *>(call->args[1].data), slots);
}

CUDA_VARIANT(group_finish_cuda) {
    return cleave_cuda_each(call, store_results, call->args[0].count, call->args[0],
                            static_cast<const tally *>(call->args[1].data),
                            *static_cast<const group_params *>(call->params));
}
