/* The GPU kernels that merge tables, turn them into lists and back, and turn them into results. */
#include "ops/base/gpu.cuh"
#include "ops/groupby/entry.h"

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

/* Each group moves the end of its bucket on by its entries, and writes them if there is a list. */
__global__ void place_entries(entry *list, list_index *index, const tally *table,
                              group_params params) {
    CLEAVE_CUDA_EACH (group, params.groups) {
        if (table[group + 1].count == 0)
            continue;
        const tally t = table[group + 1];
        const unsigned long long at =
            atomicAdd(&index->ends[group >> params.bucket_shift],
                      entries_of_tally(params.statistic, group, &t, nullptr));
        if (list)
            entries_of_tally(params.statistic, group, &t, list + at);
    }
}

/* Turns the buckets' lengths into their starts. */
__global__ void start_buckets(list_index *index, const tally *table) {
    __shared__ unsigned long long lengths[MOST_BUCKETS];
    lengths[threadIdx.x] = index->ends[threadIdx.x];
    __syncthreads();
    unsigned long long start = 0;
    for (unsigned bucket = 0; bucket < threadIdx.x; bucket++)
        start += lengths[bucket];
    index->ends[threadIdx.x] = start;
    if (threadIdx.x == 0)
        index->bad_keys = table[0];
}

/* In a table's list each group's entries follow one another, so one thread takes them all. */
__global__ void add_entries(tally *table, int64_t groups, const entry *list, int64_t count,
                            group_params params) {
    CLEAVE_CUDA_EACH (first, count) {
        const int64_t group = entry_group(list[first]), place = group + 1 - params.first_slot;
        if (place < 0 || place >= groups || (first > 0 && entry_group(list[first - 1]) == group))
            continue;
        tally t = table[place];
        for (int64_t i = first; i < count && entry_group(list[i]) == group; i++)
            tally_add_entry(&t, params.statistic, list[i]);
        table[place] = t;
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

CUDA_VARIANT(group_list_table_cuda) {
    const group_params &params = *static_cast<const group_params *>(call->params);
    list_index *index = data_of<list_index>(call, LIST_INDEX);
    const tally *table = data_of<const tally>(call, LIST_TABLE);
    CLEAVE_TRY(clear_bytes(call, index, sizeof *index));
    CLEAVE_TRY(cleave_cuda_each(call, place_entries, params.groups, static_cast<entry *>(nullptr),
                                index, table, params));
    CLEAVE_TRY(cleave_cuda_launch(call, start_buckets, dim3(1), dim3(MOST_BUCKETS), index, table));
    return cleave_cuda_each(call, place_entries, params.groups, data_of<entry>(call, LIST_ENTRIES),
                            index, table, params);
}

CUDA_VARIANT(group_settle_cuda) {
    const group_params &params = *static_cast<const group_params *>(call->params);
    const cleave_buffer &results = call->args[SETTLE_RESULTS];
    tally *table = data_of<tally>(call, SETTLE_SCRATCH);
    CLEAVE_TRY(clear_bytes(call, table, results.count * int64_t(sizeof *table)));
    for (int piece = SETTLE_PIECES; piece < call->arg_count; piece++) {
        const int64_t count = call->args[piece].shape[0];
        CLEAVE_TRY(cleave_cuda_each(call, add_entries, count, table, results.count,
                                    data_of<const entry>(call, piece), count, params));
    }
    return cleave_cuda_each(call, store_results, results.count, results,
                            static_cast<const tally *>(table), params);
}
