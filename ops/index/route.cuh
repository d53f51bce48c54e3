/* A chunk's route among peers, as kernels see it. peers.h describes the arrays. */
#ifndef CLEAVE_OPS_INDEX_ROUTE_CUH
#define CLEAVE_OPS_INDEX_ROUTE_CUH

#include "ops/index/peers.h"
#include "ops/index/rows.cuh"

struct chunk_route {
    chunk_survey *survey;
    uint32_t *offsets;
    uint16_t *origins, *starts; /* NULL with one shard */
    uint32_t count;
};

static inline const peer_params &peer_params_of(const cleave_call *call) {
    return *static_cast<const peer_params *>(call->params);
}

static inline chunk_route route_in(const cleave_call *call, int argument, int64_t count) {
    const int shards = peer_params_of(call).shard_count;
    const route_layout layout = route_layout_of(count, shards);
    char *bytes = data_of<char>(call, argument);
    return {reinterpret_cast<chunk_survey *>(bytes),
            reinterpret_cast<uint32_t *>(bytes + layout.offsets),
            shards > 1 ? reinterpret_cast<uint16_t *>(bytes + layout.origins) : nullptr,
            shards > 1 ? reinterpret_cast<uint16_t *>(bytes + layout.starts) : nullptr,
            uint32_t(count)};
}

/* CUDA's 64-bit atomics take this type, which uint64_t is not. */
static inline __device__ unsigned long long *as_atomic(uint64_t *word) {
    return reinterpret_cast<unsigned long long *>(word);
}

static inline __device__ void note_bad_index(chunk_survey *survey, uint32_t position,
                                             int64_t value) {
    const uint64_t earliness = uint64_t(~position) << 32;
    atomicMax(as_atomic(&survey->bad_low), earliness | uint32_t(value));
    atomicMax(as_atomic(&survey->bad_high), earliness | uint64_t(value) >> 32);
}

#endif
