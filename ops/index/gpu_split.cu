/* A chunk's own part among peers: splitting its tiles by shard, and moving its values into or out
 * of that order. A block takes one tile. */
#include "ops/index/route.cuh"

#include <cub/block/block_radix_rank.cuh>
#include <cub/warp/warp_reduce.cuh>

namespace {

constexpr int ITEMS = PEER_TILE / BLOCK;
constexpr int SHARD_BITS = 5;
static_assert(1 << SHARD_BITS == MOST_PEER_RANGES && MOST_PEER_RANGES == WARP,
              "a shard is one digit, and has one lane");

struct splitter {
    index_array index;
    chunk_route route;
    uint32_t shard_count, remote_shards;
    uint64_t shard_starts[MOST_PEER_RANGES]; /* UINT64_MAX past the last */
};

struct whole_digit {
    __device__ uint32_t Digit(uint32_t shard) const {
        return shard;
    }
};

/* CUB ranks stably if each warp has consecutive items, which its lanes take in turn. */
__device__ uint32_t position_in_tile(int item) {
    return threadIdx.x / WARP * (ITEMS * WARP) + item * WARP + lane_id();
}

/* A bad index goes to row 0. Positions past the chunk's end repeat its last. */
__device__ void load_rows(const splitter &s, uint32_t first, uint64_t (&rows)[ITEMS]) {
    uint32_t positions[ITEMS];
    int64_t values[ITEMS];
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
        positions[k] = min(first + position_in_tile(k), s.route.count - 1);
    s.index.load(positions, values);
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        rows[k] = s.index.row_of(values[k]);
        if (s.index.has(rows[k]))
            continue;
        note_bad_index(s.route.survey, positions[k], values[k]);
        rows[k] = 0;
    }
}

__global__ void __launch_bounds__(BLOCK) resolve_tiles(const __grid_constant__ splitter s) {
    const uint32_t first = blockIdx.x * PEER_TILE;
    uint64_t rows[ITEMS];
    load_rows(s, first, rows);
#pragma unroll
    for (int k = 0; k < ITEMS; k++)
        if (first + position_in_tile(k) < s.route.count)
            s.route.offsets[first + position_in_tile(k)] = uint32_t(rows[k]);
}

/* For the first warp, each lane of which has the start of one shard's entries. */
__device__ void note_starts(const splitter &s, uint32_t start, uint32_t length) {
    __shared__ cub::WarpReduce<uint32_t>::TempStorage storage;
    const uint32_t shard = threadIdx.x, next = __shfl_down_sync(ALL_LANES, start, 1);
    const uint32_t end = shard + 1 < s.shard_count ? next : length;
    uint16_t *starts = s.route.starts + blockIdx.x * (s.shard_count + 1);
    if (shard < s.shard_count)
        starts[shard + 1] = uint16_t(end);
    const uint32_t remote =
        cub::WarpReduce<uint32_t>(storage).Sum(s.remote_shards >> shard & 1 ? end - start : 0);
    if (shard == 0) {
        starts[0] = 0;
        atomicAdd(as_atomic(&s.route.survey->remote_rows), remote);
    }
}

__global__ void __launch_bounds__(BLOCK) split_tiles(const __grid_constant__ splitter s) {
    using ranker = cub::BlockRadixRankMatch<BLOCK, SHARD_BITS, false>;
    __shared__ ranker::TempStorage ranking;
    __shared__ uint64_t shard_starts[MOST_PEER_RANGES];
    __shared__ uint32_t offsets[PEER_TILE];
    __shared__ uint16_t origins[PEER_TILE];
    const uint32_t first = blockIdx.x * PEER_TILE;
    const uint32_t length = min(s.route.count - first, uint32_t(PEER_TILE));
    uint64_t rows[ITEMS];
    load_rows(s, first, rows);
    if (threadIdx.x < MOST_PEER_RANGES)
        shard_starts[threadIdx.x] = s.shard_starts[threadIdx.x];
    __syncthreads();

    uint32_t shards[ITEMS] = {};
    for (uint32_t step = 1u << (31 - __clz(int(s.shard_count - 1))); step > 0; step /= 2)
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            shards[k] += rows[k] >= shard_starts[shards[k] + step] ? step : 0;
    uint32_t own_offsets[ITEMS];
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        own_offsets[k] = uint32_t(rows[k]) - uint32_t(shard_starts[shards[k]]);
        /* What lies past the chunk's end stays last. */
        shards[k] = position_in_tile(k) < length ? shards[k] : s.shard_count - 1;
    }

    int slots[ITEMS], start[1];
    ranker(ranking).RankKeys(shards, slots, whole_digit(), start);
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        offsets[slots[k]] = own_offsets[k];
        origins[slots[k]] = uint16_t(position_in_tile(k));
    }
    if (threadIdx.x < WARP)
        note_starts(s, uint32_t(start[0]), length);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        const uint32_t slot = k * BLOCK + threadIdx.x;
        if (slot < length) {
            s.route.offsets[first + slot] = offsets[slot];
            s.route.origins[first + slot] = origins[slot];
        }
    }
}

/* The tile passes through shared memory in the indices' order, so `to` may be `from`. */
template <typename Word>
__global__ void __launch_bounds__(BLOCK)
    reorder_tiles(Word *to, const Word *from, chunk_route route, uint32_t words, bool restores) {
    extern __shared__ uint4 tile_bytes[];
    Word *tile = reinterpret_cast<Word *>(tile_bytes);
    const uint32_t first = blockIdx.x * PEER_TILE;
    const uint32_t last = min(route.count - first, uint32_t(PEER_TILE)) * words - 1;
    const auto in_order = [&](uint32_t at) {
        const uint32_t slot = words == 1 ? at : at / words;
        return route.origins[first + slot] * words + (at - slot * words);
    };
    from += uint64_t(first) * words;
    to += uint64_t(first) * words;
    /* Past the end, threads repeat the last word's load, so that no branch separates the loads. */
    for (uint32_t base = threadIdx.x; base <= last; base += BATCH * BLOCK) {
        Word held[BATCH];
        uint32_t places[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const uint32_t at = min(base + k * BLOCK, last);
            held[k] = from[at];
            places[k] = restores ? in_order(at) : at;
        }
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            if (base + k * BLOCK <= last)
                tile[places[k]] = held[k];
    }
    __syncthreads();
    for (uint32_t base = threadIdx.x; base <= last; base += BATCH * BLOCK) {
        uint32_t places[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            const uint32_t at = min(base + k * BLOCK, last);
            places[k] = restores ? at : in_order(at);
        }
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            if (base + k * BLOCK <= last)
                to[base + k * BLOCK] = tile[places[k]];
    }
}

dim3 block_per_tile(const chunk_route &route) {
    return dim3(unsigned(ceil_div(route.count, PEER_TILE)));
}

} // namespace

CUDA_VARIANT(peers_split_cuda) {
    const peer_params &p = peer_params_of(call);
    const cleave_buffer &index = call->args[SPLIT_INDEX];
    splitter s = {callers_indices(p.index, index),
                  route_in(call, SPLIT_ROUTE, index.count),
                  uint32_t(p.shard_count),
                  p.remote_shards,
                  {}};
    for (int shard = 0; shard < MOST_PEER_RANGES; shard++)
        s.shard_starts[shard] = shard < p.shard_count ? p.shard_starts[shard] : UINT64_MAX;
    CLEAVE_TRY(clear_bytes(call, s.route.survey, sizeof(chunk_survey)));
    return cleave_cuda_launch(call, p.shard_count > 1 ? split_tiles : resolve_tiles,
                              block_per_tile(s.route), dim3(BLOCK), s);
}

CUDA_VARIANT(peers_reorder_cuda) {
    const peer_params &p = peer_params_of(call);
    const int64_t row_bytes = p.index.row_bytes;
    const chunk_route route = route_in(call, TILES_ROUTE, call->args[TILES_TO].shape[0]);
    void *to = call->args[TILES_TO].data;
    const void *from = p.gathers ? to : call->args[TILES_FROM].data;
    return with_word(uintptr_t(to) | uintptr_t(from) | row_bytes, [&](auto word) {
        using Word = decltype(word);
        return cleave_cuda_launch_shared(call, reorder_tiles<Word>, block_per_tile(route),
                                         dim3(BLOCK), PEER_TILE * row_bytes,
                                         static_cast<Word *>(to), static_cast<const Word *>(from),
                                         route, uint32_t(row_bytes / sizeof(Word)), p.gathers);
    });
}
