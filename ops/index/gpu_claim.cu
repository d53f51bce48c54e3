/* Finishing a plan among peers: collecting the surveys, and dropping the entries of a scatter that
 * a later duplicate overwrites.
 *
 * An entry's *key* is 1 more than its place in all the chunks, which among duplicates is the order
 * of the indices. Each entry claims its row by an atomic maximum of keys. Whenever two keys meet,
 * the lower is dropped, so one pass leaves exactly the last. */
#include "ops/index/owner.cuh"

namespace {

constexpr int RECENT_BITS = 10;

/* A place among 2^bits that neighbouring numbers do not share. */
__device__ uint32_t hash_bits(uint32_t number, int bits) {
    return number * 0x9E3779B9u >> (32 - bits);
}

struct claims {
    void *table;
    uint32_t hash_slots; /* 0 if the table has a word for each row */
    uint32_t first_keys[MOST_PEER_RANGES];

    /* Gives the key that held the row before, or 0. */
    __device__ uint32_t claim(uint32_t offset, uint32_t key) const {
        if (hash_slots == 0)
            return atomicMax(static_cast<uint32_t *>(table) + offset, key);
        const uint64_t own = uint64_t(offset) << 32 | key;
        for (uint32_t slot = uint32_t(scramble(offset));; slot++) {
            auto *word = as_atomic(static_cast<uint64_t *>(table) + (slot & (hash_slots - 1)));
            const uint64_t found = atomicCAS(word, 0, own);
            if (found == 0)
                return 0;
            if (found >> 32 == offset)
                return uint32_t(atomicMax(word, own));
        }
    }
};

__device__ void drop(const shard_walk &w, const claims &c, uint32_t key) {
    uint32_t chunk = w.chunk_count - 1;
    while (c.first_keys[chunk] > key)
        chunk--;
    w.chunks[chunk].offsets[key - c.first_keys[chunk]] = DROPPED;
}

/* Atomics on one address are slow. So an entry gives up at once if it sees a later duplicate, in
 * its warp or among the block's recent claims. Any of those may be overwritten or missed. */
__global__ void __launch_bounds__(BLOCK)
    claim_rows(const __grid_constant__ shard_walk w, const __grid_constant__ claims c) {
    __shared__ volatile uint64_t recent[1 << RECENT_BITS];
    for (int i = threadIdx.x; i < 1 << RECENT_BITS; i += BLOCK)
        recent[i] = 0;
    __syncthreads();
    each_slice(w, [&](const tile_slice &s) {
        const uint32_t first_key = c.first_keys[s.chunk];
        each_batch(w, s, 1, [&](const word_batch &b) {
            uint32_t rivals[BATCH];
#pragma unroll
            for (int k = BATCH - 1; k >= 0; k--) {
                const uint32_t offset = b.offsets[k], key = first_key + b.entries[k];
                const bool is_last = __match_any_sync(ALL_LANES, offset) >> lane_id() == 1;
                volatile uint64_t &seen = recent[hash_bits(offset, RECENT_BITS)];
                const uint64_t last_seen = seen;
                if (offset == DROPPED) {
                    rivals[k] = 0;
                } else if (!is_last || (last_seen >> 32 == offset && uint32_t(last_seen) > key)) {
                    rivals[k] = UINT32_MAX;
                } else {
                    seen = uint64_t(offset) << 32 | key;
                    rivals[k] = c.claim(offset, key);
                }
            }
#pragma unroll
            for (int k = 0; k < BATCH; k++) {
                if (rivals[k] > first_key + b.entries[k])
                    w.chunks[s.chunk].offsets[b.entries[k]] = DROPPED;
                else if (rivals[k] != 0)
                    drop(w, c, rivals[k]);
            }
        });
    });
}

__global__ void collect_surveys(const __grid_constant__ shard_walk w, chunk_survey *table) {
    table[threadIdx.x] = *w.chunks[threadIdx.x].survey;
}

} // namespace

CUDA_VARIANT(peers_finish_plan_cuda) {
    const peer_params &p = peer_params_of(call);
    const int table = p.chunk_count, first_claims = table + 1;
    shard_walk w = walk_of(call, 1);
    CLEAVE_TRY(cleave_cuda_launch(call, collect_surveys, dim3(1), dim3(w.chunk_count), w,
                                  data_of<chunk_survey>(call, table)));
    claims c = {};
    for (int chunk = 0; chunk < p.chunk_count; chunk++)
        c.first_keys[chunk] = uint32_t(p.chunk_starts[chunk] + 1);
    for (int shard = 0; first_claims + shard < call->arg_count; shard++) {
        const cleave_buffer &scratch = call->args[first_claims + shard];
        const int64_t slots = claim_hash_slots(p.shard_starts[shard + 1] - p.shard_starts[shard],
                                               p.chunk_starts[p.chunk_count]);
        w.shard = uint32_t(shard);
        c.table = scratch.data;
        c.hash_slots = uint32_t(slots);
        cleave_call there;
        CLEAVE_TRY(gpu_call_beside(call, first_claims + shard, &there));
        CLEAVE_TRY(clear_bytes(&there, scratch.data, scratch.count));
        CLEAVE_TRY(cleave_cuda_launch(&there, claim_rows, grid_for(&there, w), dim3(BLOCK), w, c));
    }
    return CLEAVE_OK;
}
