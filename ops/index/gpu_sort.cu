/* Checking a chunk of indices and sorting it into buckets, on a GPU. CUB sorts the positions,
 * stably: by offset for a scatter or to find duplicates, and by bucket unless the offsets already
 * imply that order. */
#include "ops/base/gpu_sort.h"
#include "ops/index/rows.cuh"

namespace {

struct sorter {
    index_array index;
    uint32_t count, bucket_count;
    const int64_t *ends;
    uint32_t *starts, *tail;

    /* A bad index goes to row 0. */
    __device__ uint64_t row_at(uint32_t position) const {
        int64_t value[1];
        index.load({position}, value);
        const uint64_t row = index.row_of(value[0]);
        if (!index.has(row))
            atomicMin(&tail[TAIL_BAD_POSITION], position);
        return index.has(row) ? row : 0;
    }

    __device__ uint32_t bucket_of(uint64_t row) const {
        uint32_t low = 0, high = bucket_count - 1;
        while (low < high) {
            const uint32_t middle = (low + high) / 2;
            if (int64_t(row) < ends[middle])
                high = middle;
            else
                low = middle + 1;
        }
        return low;
    }
};

__global__ void make_keys(sorter s, uint32_t *keys, uint32_t *positions, bool is_first,
                          bool by_bucket) {
    CLEAVE_CUDA_EACH (i, s.count) {
        if (is_first)
            positions[i] = uint32_t(i);
        const uint64_t row = s.row_at(is_first ? uint32_t(i) : positions[i]);
        keys[i] = by_bucket ? s.bucket_of(row) : uint32_t(row);
    }
}

template <typename RowAt>
__device__ uint32_t count_below(uint32_t count, int64_t row, RowAt row_at) {
    uint32_t low = 0, high = count;
    while (low < high) {
        const uint32_t middle = (low + high) / 2;
        if (int64_t(row_at(middle)) < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* `sorted_offsets` is NULL if the keys were buckets. */
__global__ void write_plan(sorter s, const uint32_t *positions, const uint32_t *sorted_offsets,
                           uint32_t *offsets, uint32_t *route, bool holds_slots) {
    CLEAVE_CUDA_EACH (slot, s.count) {
        const uint32_t position = positions[slot];
        offsets[slot] = sorted_offsets ? sorted_offsets[slot] : uint32_t(s.row_at(position));
        if (holds_slots)
            route[position] = uint32_t(slot);
        else
            route[slot] = position;
    }
}

__device__ void close_tail(const sorter &s, number_type index_type, uint32_t way) {
    tail_note_value(s.tail, index_type, s.index.data);
    s.tail[TAIL_WAY] = way;
}

/* `offsets` are distinct rows, in order, and the table ends with their number. */
__global__ void find_distinct_starts(sorter s, const uint32_t *offsets, number_type index_type) {
    CLEAVE_CUDA_EACH (bucket, s.bucket_count) {
        const int64_t first_row = bucket > 0 ? s.ends[bucket - 1] : 0;
        s.starts[bucket] = count_below(s.starts[s.bucket_count], first_row,
                                       [&](uint32_t slot) { return offsets[slot]; });
        if (bucket == 0)
            close_tail(s, index_type, WAY_DISTINCT);
    }
}

__global__ void find_starts(sorter s, const uint32_t *positions, number_type index_type) {
    CLEAVE_CUDA_EACH (bucket, s.bucket_count + 1) {
        const int64_t first_row = bucket > 0 ? s.ends[bucket - 1] : 0;
        s.starts[bucket] = count_below(s.count, first_row,
                                       [&](uint32_t slot) { return s.row_at(positions[slot]); });
        if (bucket == 0)
            close_tail(s, index_type, WAY_SORTED);
    }
}

/* Sorts by keys below `limit`. */
cleave_status sort_positions(const cleave_call *call, const sorter &s, gpu_sort_job &job,
                             bool is_first, bool by_bucket, int64_t limit) {
    CLEAVE_TRY(cleave_cuda_each(call, make_keys, s.count, s, static_cast<uint32_t *>(job.keys[0]),
                                static_cast<uint32_t *>(job.values[0]), is_first, by_bucket));
    job.end_bit = int(min64(64 - __builtin_clzll(uint64_t(limit - 1) | 1), 32));
    return gpu_sort(call, &job);
}

/* A plan cannot be written over the sorted arrays that it is made from. */
cleave_status move_to_spare(const cleave_call *call, void *(&pair)[2], const void *in_the_way,
                            int64_t count) {
    if (pair[0] != in_the_way)
        return CLEAVE_OK;
    const void *sorted = pair[0];
    pair[0] = pair[1];
    return cleave_cuda_check(cudaMemcpyAsync(pair[0], sorted, size_t(count) * sizeof(uint32_t),
                                             cudaMemcpyDeviceToDevice,
                                             static_cast<cudaStream_t>(call->stream)),
                             "copying sorted indices");
}

cleave_status plan_distinct(const cleave_call *call, const sorter &s, gpu_sort_job &job) {
    const index_params &p = *static_cast<const index_params *>(call->params);
    uint32_t *offsets = data_of<uint32_t>(call, SORT_OFFSETS);
    uint32_t *route = data_of<uint32_t>(call, SORT_ROUTE);
    CLEAVE_TRY(sort_positions(call, s, job, true, false, p.rows));
    CLEAVE_TRY(move_to_spare(call, job.keys, offsets, s.count));
    CLEAVE_TRY(move_to_spare(call, job.values, route, s.count));
    CLEAVE_TRY(
        number_runs(call, {static_cast<const uint32_t *>(job.keys[0]),
                           static_cast<const uint32_t *>(job.values[0]), s.count, offsets, route,
                           s.starts + s.bucket_count, static_cast<uint32_t *>(job.scratch)}));
    return cleave_cuda_each(call, find_distinct_starts, s.bucket_count, s, offsets, p.index_type);
}

} // namespace

CUDA_VARIANT(index_sort_cuda) {
    const index_params &p = *static_cast<const index_params *>(call->params);
    const cleave_buffer &index = call->args[SORT_INDEX];
    const auto stream = static_cast<cudaStream_t>(call->stream);
    uint32_t *starts = data_of<uint32_t>(call, SORT_TABLE);
    uint32_t *offsets = data_of<uint32_t>(call, SORT_OFFSETS);
    uint32_t *route = data_of<uint32_t>(call, SORT_ROUTE);
    const sorter s = {callers_indices(p, index),
                      uint32_t(index.count),
                      uint32_t(p.bucket_count),
                      data_of<int64_t>(call, SORT_ENDS),
                      starts,
                      starts + p.bucket_count + 1};
    const int64_t pitch = sort_scratch_pitch(index.count);
    uint32_t *spare_keys = data_of<uint32_t>(call, SORT_SCRATCH);
    uint32_t *spare_positions = spare_keys + pitch;
    gpu_sort_job job = {};
    job.keys[0] = offsets;
    job.keys[1] = spare_keys;
    job.values[0] = route;
    job.values[1] = spare_positions;
    job.key_bytes = job.value_bytes = sizeof(uint32_t);
    job.count = index.count;
    job.scratch = spare_positions + pitch;
    job.scratch_bytes = call->args[SORT_SCRATCH].count - 2 * pitch * int64_t(sizeof(uint32_t));

    static_assert(NO_BAD_INDEX == UINT32_MAX, "it is set byte by byte");
    CLEAVE_TRY(cleave_cuda_check(
        cudaMemsetAsync(&s.tail[TAIL_BAD_POSITION], 0xFF, sizeof(uint32_t), stream),
        "clearing memory"));
    if (p.combines && p.rows <= UINT32_MAX)
        return plan_distinct(call, s, job);
    const bool sorts_buckets = !p.sorts_rows || p.rows > UINT32_MAX;
    if (p.sorts_rows)
        CLEAVE_TRY(sort_positions(call, s, job, true, false, p.rows));
    if (sorts_buckets)
        CLEAVE_TRY(sort_positions(call, s, job, !p.sorts_rows, true, p.bucket_count));

    /* Slots are the inverse of positions, which cannot be taken in place. */
    if (!p.sorts_rows)
        CLEAVE_TRY(move_to_spare(call, job.values, route, s.count));
    const auto *positions = static_cast<const uint32_t *>(job.values[0]);
    CLEAVE_TRY(cleave_cuda_each(call, find_starts, p.bucket_count + 1, s, positions, p.index_type));
    return cleave_cuda_each(call, write_plan, s.count, s, positions,
                            sorts_buckets ? nullptr : static_cast<const uint32_t *>(job.keys[0]),
                            offsets, route, !p.sorts_rows);
}
