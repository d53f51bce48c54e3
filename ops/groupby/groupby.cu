/* Rows are added in two passes: one settles each tally's tier, and the other adds digits with
 * integer atomics, whose order does not matter. */
#include "ops/groupby/kernel.h"

#include <cleave/cuda.cuh>

namespace {

/* Up to this many tallies are gathered in shared memory first, since every thread wants them. */
constexpr int64_t SHARED_SLOTS = 512;
constexpr int64_t THREADS = 256, ROWS_PER_THREAD = 16, MOST_BLOCKS = 2048;

__device__ void add_atomically(unsigned long long *sum, unsigned long long value) {
    if (value != 0)
        atomicAdd(sum, value);
}

/* Tiers only rise, so a stale read costs no more than a needless atomic. */
__global__ void find_tiers(group_rows rows, group_params params) {
    CLEAVE_CUDA_EACH (row, rows.keys.count) {
        term added;
        int64_t slot = group_read_row(&rows, &params, row, &added);
        if (slot >= 0 && added.tier > rows.table[slot].coming_tier)
            atomicMax(&rows.table[slot].coming_tier, static_cast<unsigned long long>(added.tier));
    }
}

__global__ void raise_tiers(tally *table, int64_t slots) {
    CLEAVE_CUDA_EACH (slot, slots)
        tally_raise(&table[slot], table[slot].coming_tier);
}

__device__ void add_rows_to(tally *sums, const group_rows &rows, const group_params &params) {
    CLEAVE_CUDA_EACH (row, rows.keys.count) {
        term added;
        int64_t slot = group_read_row(&rows, &params, row, &added);
        if (slot < 0)
            continue;
        uint64_t below = rows.table[slot].tier - added.tier;
        for (uint64_t i = 0; i < TERM_DIGITS; i++)
            if (below < TALLY_DIGITS - i)
                add_atomically(&sums[slot].digits[below + i], added.digits[i]);
        add_atomically(&sums[slot].count, 1);
    }
}

__global__ void add_rows(group_rows rows, group_params params) {
    add_rows_to(rows.table, rows, params);
}

__global__ void add_rows_by_block(group_rows rows, group_params params) {
    __shared__ tally sums[SHARED_SLOTS];
    for (int64_t slot = threadIdx.x; slot < rows.slots; slot += blockDim.x)
        sums[slot] = tally();
    __syncthreads();
    add_rows_to(sums, rows, params);
    __syncthreads();
    for (int64_t slot = threadIdx.x; slot < rows.slots; slot += blockDim.x) {
        add_atomically(&rows.table[slot].count, sums[slot].count);
        for (int i = 0; i < TALLY_DIGITS; i++)
            add_atomically(&rows.table[slot].digits[i], sums[slot].digits[i]);
    }
}

__global__ void clear_table(tally *table, int64_t slots) {
    CLEAVE_CUDA_EACH (slot, slots)
        table[slot] = tally();
}

__global__ void merge_tables(tally *table, const tally *other, int64_t slots) {
    CLEAVE_CUDA_EACH (slot, slots)
        tally_merge(&table[slot], other[slot]);
}

__global__ void store_results(cleave_buffer results, const tally *table, group_params params) {
    CLEAVE_CUDA_EACH (group, results.count)
        group_store_result(cleave_element(&results, group), &table[group], &params);
}

/* Whole warps, and no more than there is work for. */
dim3 threads_for(int64_t items) {
    return dim3(unsigned(min64(round_up(items, 32), THREADS)));
}

template <typename Kernel, typename... Args>
cleave_status launch_over(const cleave_call *call, Kernel kernel, int64_t items, Args... args) {
    int64_t blocks = min64(ceil_div(items, THREADS * ROWS_PER_THREAD), MOST_BLOCKS);
    return cleave_cuda_launch(call, kernel, dim3(unsigned(blocks)), threads_for(items), args...);
}

} // namespace

CUDA_VARIANT(group_add_cuda) {
    const group_params &params = *static_cast<const group_params *>(call->params);
    group_rows rows = group_rows_of(call);
    if (params.is_fresh)
        CLEAVE_TRY(launch_over(call, clear_table, rows.slots, rows.table, rows.slots));
    CLEAVE_TRY(launch_over(call, find_tiers, rows.keys.count, rows, params));
    CLEAVE_TRY(launch_over(call, raise_tiers, rows.slots, rows.table, rows.slots));
    return launch_over(call, rows.slots <= SHARED_SLOTS ? add_rows_by_block : add_rows,
                       rows.keys.count, rows, params);
}

CUDA_VARIANT(group_merge_cuda) {
    int64_t slots = call->args[0].shape[0];
    return launch_over(call, merge_tables, slots, static_cast<tally *>(call->args[0].data),
                       static_cast<const tally *>(call->args[1].data), slots);
}

CUDA_VARIANT(group_finish_cuda) {
    return launch_over(call, store_results, call->args[0].count, call->args[0],
                       static_cast<const tally *>(call->args[1].data),
                       *static_cast<const group_params *>(call->params));
}
