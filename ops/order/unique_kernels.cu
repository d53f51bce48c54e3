/* The GPU kernels of unique. */
#include "ops/index/warp.cuh"
#include "ops/order/unique_kernels.h"

namespace {

/* A warp to each strip. With lists, it puts its runs after those of the earlier strips. */
__global__ void walk_strips(key_vector v, unique_params p, uint32_t *counts, int64_t strips,
                            run_lists lists) {
    const int64_t strip = warp_id(), halo = p.begin > 0, length = v.length - halo;
    if (strip >= strips)
        return;
    uint32_t found = 0;
    for (int64_t earlier = lane_id(); lists.source && earlier < strip; earlier += WARP)
        found += counts[earlier];
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        found += __shfl_xor_sync(ALL_LANES, found, distance);
    const int64_t end = even_cut(length, strips, strip + 1);
    for (int64_t first = even_cut(length, strips, strip); first < end; first += WARP) {
        const int64_t i = first + lane_id(), at = halo + i;
        const bool is_start = i < end && (at == 0 || !keys_are_equal(&v, at - 1, at));
        const unsigned starts = __ballot_sync(ALL_LANES, is_start);
        const int64_t run = found + lanes_before(starts);
        if (lists.source && is_start)
            store_bits(lists.picked + run * lists.picked_stride, lists.bytes,
                       load_bits(lists.source + i * lists.source_stride, lists.bytes));
        if (lists.starts && is_start)
            lists.starts[run] = p.begin + i;
        if (lists.ranks && i < end)
            lists.ranks[i] = p.first_run + run + is_start - 1;
        found += uint32_t(__popc(starts));
    }
    if (!lists.source && lane_id() == 0)
        counts[strip] = found;
}

cleave_status launch_walk(const cleave_call *call, run_lists lists) {
    const int64_t strips = call->args[RUN_COUNTS].count;
    return launch_warps(call, walk_strips, strips, key_vector_of(call),
                        *static_cast<const unique_params *>(call->params),
                        data_of<uint32_t>(call, RUN_COUNTS), strips, lists);
}

/* A slot names its key by a position at which that occurs, so one atomic step claims it, however
 * long the key is. The position is complemented: 0 is free, and the largest is the first. */
struct slot {
    uint32_t first, count;
};

struct hash_table {
    slot *slots;
    uint32_t mask, most;
    uint32_t *found;
    int64_t *firsts, *counts; /* until the end, the former lists the slots in use */
};

constexpr uint32_t NO_SLOT = UINT32_MAX;

__device__ uint32_t find_slot(const key_vector &v, const hash_table &t, uint32_t i) {
    uint64_t hash = 0;
    for (int word = 0; word < v.words; word++)
        hash = scramble(hash + word_at(&v, word, i));
    for (uint32_t probe = 0; probe < HASH_MOST_PROBES; probe++) {
        const uint32_t at = (uint32_t(hash) + probe) & t.mask;
        uint32_t *first = &t.slots[at].first, held = *static_cast<volatile uint32_t *>(first);
        if (held == 0)
            held = atomicCAS(first, 0u, ~i);
        if (held == 0) {
            const uint32_t number = atomicAdd(t.found, 1u);
            if (number >= t.most)
                return NO_SLOT;
            t.firsts[number] = at;
            return at;
        }
        if (!keys_are_equal(&v, ~held, i))
            continue;
        if (~i > held)
            atomicMax(first, ~i);
        return at;
    }
    atomicMax(t.found, t.most + 1);
    return NO_SLOT;
}

/* Lanes that meet in a slot are counted together. */
__global__ void fill_table(key_vector v, hash_table t, bool with_counts) {
    const int64_t step = int64_t(gridDim.x) * blockDim.x;
    for (int64_t first = warp_id() * WARP; first < v.length; first += step) {
        const int64_t i = first + lane_id();
        const uint32_t at = i < v.length ? find_slot(v, t, uint32_t(i)) : NO_SLOT;
        if (__any_sync(ALL_LANES, i < v.length && at == NO_SLOT))
            return;
        if (!with_counts)
            continue;
        const unsigned companions = __match_any_sync(ALL_LANES, at);
        if (at != NO_SLOT && lanes_before(companions) == 0)
            atomicAdd(&t.slots[at].count, uint32_t(__popc(companions)));
    }
}

__global__ void list_table(hash_table t, int64_t begin) {
    CLEAVE_CUDA_EACH (i, *t.found <= t.most ? *t.found : 0) {
        const slot s = t.slots[t.firsts[i]];
        t.firsts[i] = begin + ~s.first;
        t.counts[i] = s.count;
    }
}

} // namespace

CUDA_VARIANT(unique_count_cuda) {
    return launch_walk(call, {});
}

CUDA_VARIANT(unique_list_cuda) {
    return launch_walk(call, run_lists_of(call));
}

CUDA_VARIANT(unique_hash_cuda) {
    constexpr int WARPS_PER_SM = 64;
    const unique_params &p = *static_cast<const unique_params *>(call->params);
    const key_vector v = key_vector_of(call);
    const int64_t most = call->args[HASH_FIRSTS].count, size = hash_slots(most);
    const hash_table t = {data_of<slot>(call, HASH_SCRATCH),
                          uint32_t(size - 1),
                          uint32_t(most),
                          data_of<uint32_t>(call, HASH_FOUND),
                          data_of<int64_t>(call, HASH_FIRSTS),
                          data_of<int64_t>(call, HASH_COUNTS)};
    CLEAVE_TRY(clear_bytes(call, t.slots, size * int64_t(sizeof(slot))));
    CLEAVE_TRY(clear_bytes(call, t.found, sizeof *t.found));
    const int64_t warps = min64(ceil_div(v.length, WARP), WARPS_PER_SM * gpu_sm_count(call));
    CLEAVE_TRY(launch_warps(call, fill_table, warps, v, t, p.with_counts));
    return cleave_cuda_each(call, list_table, most, t, p.begin);
}
