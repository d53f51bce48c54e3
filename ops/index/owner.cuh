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
        w.chunks[c] = route_in(call, c, p.chunk_starts[c + 1] - p.chunk_starts[c]);
        longest = max64(longest, w.chunks[c].count);
    }
    w.tiles = uint32_t(ceil_div(longest, PEER_TILE));
    while (slice_words << w.slice_bits < ceil_div(min64(longest, PEER_TILE), p.shard_count) * words)
        w.slice_bits++;
    return w;
}

/* At most a few waves of blocks, so that each sees enough entries to learn the frequent rows. */
static inline dim3 grid_for(const cleave_call *call, const shard_walk &w) {
    const int64_t slices = int64_t(w.tiles * w.chunk_count) << w.slice_bits;
    return dim3(unsigned(min64(ceil_div(slices, BLOCK / WARP), 24 * gpu_sm_count(call))));
}

/* A place among 2^bits that neighbouring numbers do not share. */
static inline __device__ uint32_t hash_bits(uint32_t number, int bits) {
    return number * 0x9E3779B9u >> (32 - bits);
}

#endif
