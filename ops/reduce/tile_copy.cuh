/* How a thread block copies its tile to shared memory. tile.h explains the terms. */
#ifndef CLEAVE_OPS_REDUCE_TILE_COPY_CUH
#define CLEAVE_OPS_REDUCE_TILE_COPY_CUH

#include "ops/reduce/tile.h"

/* This many vectors in flight for each thread cover the latency of memory. */
constexpr int VECTOR_BATCH = 4;

/* The part of a run that is copied in whole vectors. */
struct __align__(16) vector_run {
    const uint4 *from;
    int to, count;
};

struct group_place {
    int outer, block, length;
};

__device__ inline group_place place_of(const tile_plan &p, int group) {
    if (p.blocks.divisor == 1)
        return {group, 0, p.longest};
    const int outer = int(divide(group, p.blocks)), block = group - outer * int(p.blocks.divisor);
    return {outer, block, block + 1 == int(p.blocks.divisor) ? p.last_length : p.longest};
}

/* What this thread block reduces. */
struct tile_box {
    int first_group, groups, columns;
    int64_t first_column;

    __device__ explicit tile_box(const tile_plan &p) {
        const uint32_t band = divide(blockIdx.x, p.strips);
        first_group = int(band) * p.tile_groups;
        groups = min(p.tile_groups, p.groups - first_group);
        first_column = int64_t(blockIdx.x - band * p.strips.divisor) * p.tile_columns.divisor;
        columns = int(min64(p.tile_columns.divisor, p.columns.count - first_column));
    }

    __device__ const char *address_of(const reduce_job &job, const tile_plan &p,
                                      group_place place) const {
        return p.in + place.outer * p.outer.in_stride +
               place.block * job.step.block * p.row_stride + first_column * p.item_stride;
    }
};

__device__ inline int misalignment(const char *address) {
    return int(uintptr_t(address) % VECTOR_BYTES);
}

/* Fewer than a vector's, all in flight at once. */
__device__ inline void copy_bytes(char *to, const char *from, int count) {
    char bytes[VECTOR_BYTES - 1];
#pragma unroll
    for (int i = 0; i < VECTOR_BYTES - 1; i++)
        if (i < count)
            bytes[i] = from[i];
#pragma unroll
    for (int i = 0; i < VECTOR_BYTES - 1; i++)
        if (i < count)
            to[i] = bytes[i];
}

/* Run number threadIdx.x of one pass. */
struct run_bytes {
    const char *from;
    int to, count;
};

__device__ inline run_bytes own_run(const reduce_job &job, const tile_plan &p, const tile_box &box,
                                    int first_row) {
    const int run = int(threadIdx.x);
    const group_place place =
        place_of(p, box.first_group + (p.runs == RUN_FOR_EACH_GROUP ? run : 0));
    const char *from = box.address_of(job, p, place) + first_row * p.row_stride;
    const int to = run * p.run_pitch + misalignment(from), row_bytes = box.columns * p.item_stride;
    const int rows = max(min(place.length - first_row, p.pass_rows), 0);
    if (p.runs == RUN_FOR_EACH_ROW)
        return {from + run * p.row_stride, to, run < rows ? row_bytes : 0};
    return {from, to, (p.runs == RUN_FOR_ALL ? box.groups : 1) * rows * row_bytes};
}

/* A run is widened to whole vectors where the bytes beside it may be read, and else narrowed. */
__device__ inline vector_run vectors_of(const tile_plan &p, run_bytes run) {
    int begin = -misalignment(run.from);
    int end = run.count + (-misalignment(run.from + run.count) & (VECTOR_BYTES - 1));
    const bool is_dense = p.dense_begin != nullptr;
    if (begin < 0 && !(is_dense && run.from + begin >= p.dense_begin))
        begin += VECTOR_BYTES;
    if (end > run.count && !(is_dense && run.from + end <= p.dense_end))
        end -= VECTOR_BYTES;
    return {reinterpret_cast<const uint4 *>(run.from + begin), run.to + begin,
            run.count > 0 ? max(end - begin, 0) / VECTOR_BYTES : 0};
}

__device__ inline void copy_ends(char *tile, run_bytes run, vector_run vectors) {
    const int head = min(vectors.to - run.to, run.count);
    const int tail = vectors.to - run.to + vectors.count * VECTOR_BYTES;
#pragma unroll 1
    for (int end = 0; end < 2; end++) {
        const int at = end == 0 ? 0 : max(tail, 0), count = end == 0 ? head : run.count - at;
        if (count > 0)
            copy_bytes(tile + run.to + at, run.from + at, count);
    }
}

/* Waits until the last pass has been reduced, and then until this one is in the tile. */
__device__ inline void copy_pass(const reduce_job &job, const tile_plan &p, const tile_box &box,
                                 int first_row, char *tile) {
    __shared__ vector_run table[TILE_THREADS];
    const int runs = p.runs == RUN_FOR_EACH_ROW ? p.pass_rows
                     : p.runs == RUN_FOR_ALL    ? 1
                                                : box.groups;
    run_bytes own = {};
    if (int(threadIdx.x) < runs) {
        own = own_run(job, p, box, first_row);
        table[threadIdx.x] = vectors_of(p, own);
    }
    __syncthreads();
    const int total = runs * int(p.run_vectors.divisor);
    for (int first = int(threadIdx.x); first < total; first += VECTOR_BATCH * TILE_THREADS) {
        uint4 vectors[VECTOR_BATCH];
        int to[VECTOR_BATCH];
#pragma unroll
        for (int k = 0; k < VECTOR_BATCH; k++) {
            const int i = first + k * TILE_THREADS;
            const int run = min(int(divide(i, p.run_vectors)), runs - 1);
            const int vector = i - run * int(p.run_vectors.divisor);
            const vector_run r = table[run];
            to[k] = vector < r.count ? r.to + vector * VECTOR_BYTES : -1;
            if (to[k] >= 0)
                vectors[k] = __ldg(r.from + vector);
        }
#pragma unroll
        for (int k = 0; k < VECTOR_BATCH; k++)
            if (to[k] >= 0)
                *reinterpret_cast<uint4 *>(tile + to[k]) = vectors[k];
    }
    if (own.count > 0)
        copy_ends(tile, own, table[threadIdx.x]);
    __syncthreads();
}

#endif
