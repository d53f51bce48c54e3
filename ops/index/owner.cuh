/* How a shard's GPU goes through its entries in the tiles of every chunk, a warp to each slice of a
 * tile's entries. */
#ifndef CLEAVE_OPS_INDEX_OWNER_CUH
#define CLEAVE_OPS_INDEX_OWNER_CUH

#include "ops/base/gpu.h"
#include "ops/index/route.cuh"

struct shard_walk {
    chunk_route chunks[MOST_PEER_RANGES];
    uint32_t chunk_count, shard_count, shard;
    uint32_t tiles;      /* of the longest chunk */
    uint32_t slice_bits; /* a tile's entries make 2^slice_bits slices */
};

/* Entries `begin` to `end` of a chunk, which are the shard's in the tile that starts at `first`. */
struct tile_slice {
    uint32_t chunk, first, begin, end, number;
};

/* Tiles go from last to first, so that of duplicates the winner tends to come early. Neighbouring
 * warps take different chunks, which keeps every link busy. The chunks are rotated at random, so
 * that no warp always meets one that has nothing for this shard. */
template <typename Visit>
__device__ void each_slice(const shard_walk &w, Visit visit) {
    const int64_t slices = int64_t(w.tiles * w.chunk_count) << w.slice_bits;
    const int64_t warps = int64_t(gridDim.x) * (BLOCK / WARP);
    for (int64_t item = slices - 1 - warp_id(); item >= 0; item -= warps) {
        const uint32_t pair = uint32_t(item >> w.slice_bits), tile = pair / w.chunk_count;
        tile_slice s;
        s.number = uint32_t(item) & ((1u << w.slice_bits) - 1);
        s.chunk = (pair + (tile * 0x9E3779B9u >> 24)) % w.chunk_count;
        s.first = tile * PEER_TILE;
        const chunk_route &route = w.chunks[s.chunk];
        if (s.first >= route.count)
            continue;
        s.begin = s.first;
        s.end = min(s.first + PEER_TILE, route.count);
        if (route.starts) {
            const uint16_t *starts = route.starts + tile * (w.shard_count + 1) + w.shard;
            s.begin = s.first + starts[0];
            s.end = s.first + starts[1];
        }
        if (s.begin < s.end)
            visit(s);
    }
}

/* A lane's share of BATCH * WARP consecutive words of a slice. */
struct word_batch {
    uint32_t entries[BATCH], columns[BATCH];
    uint32_t offsets[BATCH]; /* DROPPED where there is nothing to do */
};

/* The whole warp visits each batch. With short rows the batches start at multiples of a warp, so
 * that no sector crosses the link twice. */
template <typename Visit>
__device__ void each_batch(const shard_walk &w, const tile_slice &s, uint32_t words, Visit visit) {
    const uint32_t *offsets = w.chunks[s.chunk].offsets;
    const uint32_t base = words < WARP ? s.begin / WARP * WARP : s.begin;
    const int64_t total = int64_t(s.end - base) * words;
    const int64_t share = (((total - 1) / (BATCH * WARP) >> w.slice_bits) + 1) * (BATCH * WARP);
    const int64_t begin = share * s.number, end = min64(begin + share, total);
    const word_cursor step(WARP, words);
    word_cursor at(begin + lane_id(), words);
    for (int64_t done = begin; done < end; done += BATCH * WARP) {
        word_batch b;
#pragma unroll
        for (int k = 0; k < BATCH; k++, at.advance(step, words)) {
            b.entries[k] = base + at.row;
            b.columns[k] = at.word;
            const bool is_own = b.entries[k] >= s.begin && b.entries[k] < s.end;
            b.offsets[k] = is_own ? offsets[b.entries[k]] : DROPPED;
        }
        visit(b);
    }
}

/* For a spanning task, whose first arguments are the routes. A slice has about `slice_words` words
 * if the indices are spread evenly. */
static inline shard_walk walk_of(const cleave_call *call, int64_t words) {
    const int64_t slice_words = 4 * BATCH * WARP;
    const peer_params &p = peer_params_of(call);
    shard_walk w = {{}, uint32_t(p.chunk_count), uint32_t(p.shard_count), 0, 0, 0};
    int64_t longest = 0;
    for (int c = 0; c < p.chunk_count; c++) {
        w.chunks[c] = route_in(call, c, p.tallies ? 0 : p.chunk_starts[c + 1] - p.chunk_starts[c]);
        longest = max64(longest, w.chunks[c].count);
    }
    w.tiles = uint32_t(ceil_div(longest, PEER_TILE));
    while (slice_words << w.slice_bits < ceil_div(min64(longest, PEER_TILE), p.shard_count) * words)
        w.slice_bits++;
    return w;
}

/* So that each block sees enough entries to learn the frequent rows. */
static inline dim3 few_waves(const cleave_call *call, int64_t most_blocks) {
    return dim3(unsigned(min64(most_blocks, 24 * gpu_sm_count(call))));
}

static inline dim3 grid_for(const cleave_call *call, const shard_walk &w) {
    return few_waves(call,
                     ceil_div(int64_t(w.tiles * w.chunk_count) << w.slice_bits, BLOCK / WARP));
}

struct shard_rows {
    void *data, *values[MOST_PEER_RANGES];
    uint32_t words;
    bool uses_origins; /* the values are in the indices' order, not in tile order */
};

/* A scatter writes nothing if any chunk has a bad index. The whole block must call this. */
static inline __device__ bool has_bad_index(const shard_walk &w) {
    return __syncthreads_or(threadIdx.x < w.chunk_count &&
                            w.chunks[threadIdx.x].survey->bad_low != 0);
}

template <typename Word>
__device__ void locate_values(const shard_walk &w, const shard_rows &r, const tile_slice &s,
                              const word_batch &b, Word *(&values)[BATCH]) {
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
        uint32_t row = b.entries[k];
        if (r.uses_origins && row >= s.begin && row < s.end)
            row = s.first + w.chunks[s.chunk].origins[row];
        values[k] = static_cast<Word *>(r.values[s.chunk]) + uint64_t(row) * r.words + b.columns[k];
    }
}

/* Calls launch(call on its GPU, walk, rows) for each shard. */
template <typename Launch>
cleave_status on_each_shard(const cleave_call *call, int64_t word_size, Launch launch) {
    const peer_params &p = peer_params_of(call);
    const int64_t row_bytes = p.index.row_bytes;
    shard_rows r = {nullptr,
                    {},
                    uint32_t(row_bytes / word_size),
                    p.shard_count > 1 && !travels_in_tile_order(row_bytes, p.shard_count)};
    for (int c = 0; c < p.chunk_count; c++)
        r.values[c] = call->args[p.chunk_count + c].data;
    shard_walk w = walk_of(call, r.words);
    for (int shard = 0; shard < p.shard_count; shard++) {
        const int data = 2 * p.chunk_count + shard;
        w.shard = uint32_t(shard);
        r.data = call->args[data].data;
        cleave_call there;
        CLEAVE_TRY(gpu_call_beside(call, data, &there));
        CLEAVE_TRY(launch(&there, w, r));
    }
    return CLEAVE_OK;
}

#endif
