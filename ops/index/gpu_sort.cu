/* Checking a chunk of indices and sorting it into buckets, on a GPU. Each warp takes one tile of
 * the chunk in order, so the sort is stable and needs no atomic additions. */
#include "ops/index/kernels.h"
#include "ops/index/warp.cuh"

namespace {

struct sorter {
    index_params params;
    const void *indices;
    int64_t count, tiles;
    const int64_t *ends;
    uint32_t *counts; /* [bucket][tile]; later, where that tile continues within the bucket */
    uint32_t *starts, *tail, *slots, *offsets;
};

__device__ uint32_t find_bucket(const sorter &s, uint64_t row) {
    uint32_t low = 0, high = uint32_t(s.params.bucket_count - 1);
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (int64_t(row) < s.ends[middle])
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

__global__ void clear_counts(sorter s) {
    CLEAVE_CUDA_EACH (i, s.params.bucket_count * s.tiles) {
        s.counts[i] = 0;
        if (i == 0)
            s.tail[TAIL_BAD_POSITION] = NO_BAD_INDEX;
    }
}

/* Both passes advance the same counters in the same way. A bad index goes to row 0. */
template <bool Places>
__global__ void walk_tiles(sorter s) {
    const int64_t tile = warp_id(), length = round_up(ceil_div(s.count, s.tiles), WARP);
    const int64_t end = tile < s.tiles ? min64((tile + 1) * length, s.count) : 0;
    for (int64_t first = tile * length; first < end; first += WARP) {
        const int64_t i = first + lane_id();
        uint64_t row = 0;
        if (i < end)
            row =
                index_resolve(index_load(s.params.index_type, s.indices, i), index_wrap(&s.params));
        if (row >= uint64_t(s.params.rows)) {
            row = 0;
            atomicMin(&s.tail[TAIL_BAD_POSITION], uint32_t(i));
        }
        const uint32_t bucket = i < end ? find_bucket(s, row) : UINT32_MAX;
        const unsigned companions = __match_any_sync(ALL_LANES, bucket);
        const uint32_t before = i < end ? s.counts[bucket * s.tiles + tile] : 0;
        __syncwarp();
        if (i < end && lanes_before(companions) == 0)
            s.counts[bucket * s.tiles + tile] = before + uint32_t(__popc(companions));
        __syncwarp();
        if (Places && i < end) {
            const uint32_t slot = s.starts[bucket] + before + lanes_before(companions);
            s.slots[i] = slot;
            s.offsets[slot] = uint32_t(row & ((uint64_t(1) << s.params.shift) - 1));
        }
    }
}

__global__ void scan_tiles(sorter s) {
    const int64_t bucket = warp_id();
    if (bucket >= s.params.bucket_count)
        return;
    const uint32_t total = warp_exclusive_scan(s.counts + bucket * s.tiles, s.tiles);
    if (lane_id() == 0)
        s.starts[bucket] = total;
}

__global__ void scan_buckets(sorter s) {
    const uint32_t total = warp_exclusive_scan(s.starts, s.params.bucket_count);
    if (lane_id() == 0) {
        s.starts[s.params.bucket_count] = total;
        tail_note_value(s.tail, s.params.index_type, s.indices);
    }
}

} // namespace

CUDA_VARIANT(index_sort_cuda) {
    sorter s;
    s.params = *static_cast<const index_params *>(call->params);
    s.indices = call->args[SORT_INDEX].data;
    s.count = call->args[SORT_INDEX].count;
    s.tiles = bucket_tiles(s.count, s.params.bucket_count);
    s.ends = static_cast<const int64_t *>(call->args[SORT_ENDS].data);
    s.counts = static_cast<uint32_t *>(call->args[SORT_SCRATCH].data);
    s.starts = static_cast<uint32_t *>(call->args[SORT_TABLE].data);
    s.tail = s.starts + s.params.bucket_count + 1;
    s.slots = static_cast<uint32_t *>(call->args[SORT_ROUTE].data);
    s.offsets = static_cast<uint32_t *>(call->args[SORT_OFFSETS].data);
    CLEAVE_TRY(cleave_cuda_each(call, clear_counts, s.params.bucket_count * s.tiles, s));
    CLEAVE_TRY(launch_warps(call, walk_tiles<false>, s.tiles, s));
    CLEAVE_TRY(launch_warps(call, scan_tiles, s.params.bucket_count, s));
    CLEAVE_TRY(launch_warps(call, scan_buckets, 1, s));
    return launch_warps(call, walk_tiles<true>, s.tiles, s);
}
