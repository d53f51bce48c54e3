/* How a gather or scatter is divided, decided from sizes alone.
 *
 * The indices are cut into chunks and the data's rows into shards, each on one device. A *direct*
 * gather gives every chunk all the data. Otherwise each chunk is sorted, stably, into buckets: a
 * bucket is the part of a shard within one aligned block of 2^shift rows. Only offsets within a
 * block then travel, and on a CPU a block fits in the cache.
 *
 * The *route* leads back to the indices' order. It holds each index's slot in the sorted chunk, as
 * 32 bits, unless a CPU takes the chunk in *tiles*. Then it holds 16-bit words: each index's
 * position in its sorted tile, followed by the buckets' sizes in every tile but the last. Where a
 * routing *combines*, a chunk may give all the indices of a row one slot.
 *
 * For a scatter, GPUs sort a chunk all the way by row, so that duplicates lie side by side. The
 * route then holds each slot's position; or, where folds are combined, every position in order
 * of slot, and then their slots. Only GPUs make such a plan, and pack values by it.
 *
 * GPUs that reach each other's memory, and hold all of the operation at once, need no buckets and
 * no rounds: see peers.h. */
#ifndef CLEAVE_OPS_INDEX_ROUTING_H
#define CLEAVE_OPS_INDEX_ROUTING_H

#include "ops/base/gpu_sort.h"

#define MOST_SHARDS 4096
/* Among peers: the most chunks and the most shards, and the indices in a tile. */
#define MOST_PEER_RANGES 32
#define PEER_TILE 2048
#define SORTED_IN_ONE_BLOCK 2048
/* Replicas this small cost less than finding out which rows are wanted. */
#define ALWAYS_SHARED_BYTES (16 * KIB)

typedef struct row_range {
    int64_t begin, end, device;
    int64_t first_bucket, bucket_count; /* for a shard; a chunk has its turn in the first */
} row_range;

static inline bool runs_are_in_order(const row_range *runs, int count) {
    for (int i = 1; i < count; i++)
        if (runs[i].device < runs[i - 1].device)
            return false;
    return true;
}

/* Made of whole words and no pointers, so that it serves as a cache key and as task parameters. */
typedef struct routing {
    int64_t rows, indices;
    int64_t shift, bucket_count; /* no buckets: direct, or among peers */
    int64_t offset_size;
    int64_t tile_length;      /* 0 if the route holds slots */
    int64_t stages_in_output; /* values in transit wait in the output of other chunks */
    int64_t chunks_per_round; /* which bounds the values in transit; two rounds overlap */
    int64_t has_gpu, sorts_rows;
    int64_t finds_ranges;   /* a chunk may be left unsorted, so the plan cannot serve a scatter */
    int64_t reads_across;   /* a chunk may read all of the data where it lies */
    int64_t needs_locality; /* but only if its indices have that */
    int64_t combines, route_words; /* for each index */
    int64_t is_on_host;            /* every task is, whatever the devices of its range */
    int64_t is_among_peers, drops_duplicates, tallies;
    int64_t chunk_count, shard_count;
    row_range ranges[]; /* the chunks, in order for a scatter; then the shards */
} routing;

static inline const row_range *routing_shards(const routing *r) {
    return r->ranges + r->chunk_count;
}

static inline size_t routing_size(const routing *r) {
    return sizeof *r + (size_t)(r->chunk_count + r->shard_count) * sizeof(row_range);
}

static inline int64_t bucket_end(const routing *r, const row_range *shard, int64_t bucket) {
    return min64(((shard->begin >> r->shift) + bucket + 1) << r->shift, shard->end);
}

typedef struct routing_problem {
    int64_t rows, indices, row_bytes, index_size;
    int64_t grain, value_grain; /* shards, and chunks, are cut at multiples of these */
    bool scatters;
    /* Where the data's rows and the indexed values are at home. Neither list is empty. */
    const row_range *data_runs, *value_runs;
    int data_run_count, value_run_count;
    int device_count, workers;
    int first_device; /* of those that may be used */
    bool has_gpu, is_host_only;
    bool stays_on_host;
    bool has_locality;    /* the indices run through the data in a few streams */
    int64_t budget;       /* the smallest */
    bool has_peer_access; /* all devices are GPUs of this process that reach each other's memory */
    bool is_emulated; /* all devices are emulated ones of this process, which act as peers too */
    bool has_foreign_values; /* in the caller's memory, whose pool may be closed to peers (C15) */
    bool folds, has_atomics;
    bool may_regroup;   /* a row's values may be folded together before they travel */
    bool is_replicated; /* the data is meant to be everywhere */
    bool is_used_once;
    int64_t cache_bytes; /* of the last cache */
    bool is_repeated;    /* the index has been used before, or will be again */
} routing_problem;

/* Arrays that exceed the devices live on the host. Passing them through the devices would move each
 * several times, in a segment for every pair of a chunk and a shard. */
static inline bool routing_is_out_of_core(const routing_problem *p) {
    return ((double)p->rows + (double)p->indices) * (double)p->row_bytes +
               (double)p->indices * (double)p->index_size >
           (double)p->budget * p->device_count;
}

/* The caller frees the result. What the devices have no room for is routed on the host. */
cleave_status routing_decide(const routing_problem *problem, routing **result);

/* How the data lies, for the choice to leave it so. */
typedef struct table_survey {
    int64_t rows, row_bytes, indices;
    int64_t row_pieces; /* into how many partitions a row is cut */
    bool is_host_only;
    bool is_in_shards; /* its rows are plain, and change home only a few times */
    bool is_at_home;
} table_survey;

/* Whether to serve rows in place. Such a routing has only chunks. */
bool routing_stays_in_place(const table_survey *table);
cleave_status routing_in_place(const routing_problem *problem, routing **result);

/* Otherwise the data may as well go home, since most of it is wanted there. */
static inline bool is_sparse(int64_t rows, int64_t indices) {
    return indices < rows / 4;
}

/* Rows this long use most of a cache line. */
#define LONG_ROW_BYTES 32

/* Data this small is read from the cache anyway. */
static inline bool reads_well_at_random(int64_t rows, int64_t row_bytes) {
    return rows * row_bytes <= 4 * MIB || row_bytes >= LONG_ROW_BYTES;
}

static inline row_range route_range(const routing *r, const row_range *chunk) {
    return (row_range){r->route_words * chunk->begin, r->route_words * chunk->end, chunk->device, 0,
                       0};
}

/* A shard that is asked for far more than its share is served by several tasks, side by side. */
static inline int64_t most_entries_per_task(const routing *r, const row_range *shard) {
    double share = (double)r->indices * (double)(shard->end - shard->begin) / (double)r->rows;
    return r->tile_length > 0 ? max64((int64_t)(1.25 * share), 1 << 20) : INT64_MAX;
}

/* A GPU sorts with two spare arrays of uint32, this far apart, and then room for CUB. */
static inline int64_t sort_scratch_pitch(int64_t count) {
    return round_up(count, 4);
}

/* For a CPU's sorted tiles, or for a GPU. CUB sorts a short chunk in one block and needs no room,
 * which lets budgets of a few KiB work. */
static inline int64_t sort_scratch_bytes(const routing *r, const row_range *chunk) {
    int64_t count = chunk->end - chunk->begin;
    if (!r->has_gpu)
        return r->tile_length > 0 ? count * r->offset_size : 0;
    return 8 * sort_scratch_pitch(count) +
           (count <= SORTED_IN_ONE_BLOCK ? 8 : gpu_sort_scratch_bytes(count));
}

/* Among peers, rows this short would waste most of a sector of the link. They cross it in tile
 * order instead, next to each other. */
static inline bool travels_in_tile_order(int64_t row_bytes, int64_t shard_count) {
    return row_bytes <= 16 && shard_count > 1;
}

/* The table in which a shard's rows are claimed has 32 bits for each. If there are far more rows
 * than indices it is a hash table instead, of this many 64-bit slots; else this gives 0. */
static inline int64_t claim_hash_slots(int64_t shard_rows, int64_t indices) {
    int64_t slots = 2;
    while (slots < 2 * indices)
        slots *= 2;
    return 2 * slots < shard_rows ? slots : 0;
}

static inline int64_t claim_table_bytes(int64_t shard_rows, int64_t indices) {
    int64_t slots = claim_hash_slots(shard_rows, indices);
    return slots > 0 ? 8 * slots : 4 * shard_rows;
}

#endif
