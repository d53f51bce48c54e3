/* The kernels of gather and scatter: their arguments, and the logic that CPU and GPU share. Every
 * argument but the table is contiguous. */
#ifndef CLEAVE_OPS_INDEX_KERNELS_H
#define CLEAVE_OPS_INDEX_KERNELS_H

#include "ops/base/kernel.h"
#include "ops/index/fold.h"
#include "ops/index/routing.h"

/* A plan's table has a row of uint32 for each chunk: where each bucket starts in the sorted chunk,
 * where the last one ends, and then these. */
enum {
    TAIL_BAD_POSITION, /* of the chunk's first index that is out of range, or NO_BAD_INDEX */
    TAIL_BAD_LOW,      /* its value */
    TAIL_BAD_HIGH,
    TAIL_WAY,
    TAIL_RANGE, /* for WAY_RANGE: its first row and its end, as two int64 */
    TAIL_WORDS = TAIL_RANGE + 4
};

/* How a chunk's values travel. */
enum {
    WAY_SORTED,   /* each index has a slot */
    WAY_DISTINCT, /* indices of one row share a slot, and the route is not in tiles */
    WAY_ACROSS,   /* it was left unsorted, and reads its rows wherever they lie */
    WAY_RANGE     /* it was left unsorted, and is gathered directly from a range of the data */
};
#define NO_BAD_INDEX UINT32_MAX
#define NO_BAD_POSITION INT64_MAX
/* A CPU numbers a chunk's rows if it seems to have at most this share of distinct ones. */
#define DISTINCT_SHARE 0.57

typedef struct index_params {
    int64_t rows, row_bytes;
    int64_t shift, bucket_count, offset_size, tile_length;
    bool sorts_rows;
    bool scatters, combines, reads_across, needs_locality, is_used_once;
    bool has_locality; /* see routing_problem */
    number_type index_type;
    fold_rule fold;
    int64_t first_row;    /* of the shard or range */
    uint32_t remote_runs; /* a bit for each run of the data that lies on another device */
    /* For sorting: the rows at home where the chunk is, and the most that WAY_RANGE may take. */
    int64_t own_begin, own_end, longest_range;
} index_params;

/* Gathers one chunk from a range of the data. The table is optional if the indices are known to be
 * good.
 */
enum {
    DIRECT_OUT,
    DIRECT_DATA,
    DIRECT_INDEX,
    DIRECT_TABLE
};

/* Gathers one chunk of good indices from runs of the data, on the host or on emulated devices. */
enum {
    ACROSS_OUT,
    ACROSS_INDEX,
    ACROSS_RUNS
};

/* Sorts one chunk into buckets. `ends` holds the row at which each bucket ends. Given the
 * last ones, a chunk of WAY_ACROSS is gathered at once, which spares it a pass. */
enum {
    SORT_OFFSETS,
    SORT_ROUTE,
    SORT_TABLE,
    SORT_INDEX,
    SORT_ENDS,
    SORT_SCRATCH,
    SORT_OUT,
    SORT_RUNS
};

/* Moves one chunk's values from bucket order to index order (restore), or the other way (pack). */
enum {
    REORDER_TO,
    REORDER_FROM,
    REORDER_ROUTE,
    REORDER_TABLE /* for a route in tiles */
};

/* Folds the values of each slot. The slots are those of the values in their own order; or, as a
 * GPU needs, of the values at the given positions, and then they are sorted. */
enum {
    COMBINE_SLOTS = REORDER_ROUTE,
    COMBINE_POSITIONS,
    COMBINE_SCRATCH,
    COMBINE_ARGUMENTS
};

/* Reads (serve) or writes (apply) one shard for several chunks. The table has just the shard's
 * columns. Each chunk then has two arguments: its offsets into the shard, and their values.
 * For an associative fold on a GPU, scratch may follow: a row for each window of the longest
 * segment. */
enum {
    SHARD_DATA,
    SHARD_TABLE,
    SHARD_SEGMENTS
};
#define FOLD_WINDOW 1024

ELEMENT_FUNCTION int64_t index_load(number_type type, const void *indices, int64_t position) {
    return number_load(type, (const char *)indices + position * number_size(type)).i;
}

/* The same for a view with any strides. */
ELEMENT_FUNCTION int64_t index_at(const index_params *p, const cleave_buffer *index,
                                  int64_t position) {
    return number_load(p->index_type, cleave_element(index, position)).i;
}

/* The row that an index names. It is in range if, as an unsigned number, it is below `rows`. */
ELEMENT_FUNCTION uint64_t index_resolve(int64_t value, int64_t wrap) {
    return (uint64_t)value + ((uint64_t)(value >> 63) & (uint64_t)wrap);
}

/* What a negative index has added to it. A huge uint64 only looks negative. */
ELEMENT_FUNCTION int64_t index_wrap(const index_params *p) {
    return p->index_type == NUMBER_UINT64 ? 0 : p->rows;
}

ELEMENT_FUNCTION void tail_note_value(uint32_t *tail, number_type type, const void *indices) {
    uint32_t position = tail[TAIL_BAD_POSITION];
    uint64_t value = position == NO_BAD_INDEX ? 0 : (uint64_t)index_load(type, indices, position);
    tail[TAIL_BAD_LOW] = (uint32_t)value;
    tail[TAIL_BAD_HIGH] = (uint32_t)(value >> 32);
}

/* Takes the bad index of the chunk that starts at `begin`, if that comes before *position. */
static inline void tail_keep_earliest(const uint32_t *tail, int64_t begin, int64_t *position,
                                      uint64_t *value) {
    if (tail[TAIL_BAD_POSITION] == NO_BAD_INDEX || begin + tail[TAIL_BAD_POSITION] > *position)
        return;
    *position = begin + tail[TAIL_BAD_POSITION];
    *value = (uint64_t)tail[TAIL_BAD_HIGH] << 32 | tail[TAIL_BAD_LOW];
}

/* The shard's own row for offset 0 of its bucket `b`. It is negative in a block that starts before
 * the shard does. */
ELEMENT_FUNCTION int64_t bucket_base(const index_params *p, int64_t b) {
    return (((p->first_row >> p->shift) + b) << p->shift) - p->first_row;
}

CUDA_VARIANT(index_direct_cuda);
CUDA_VARIANT(index_sort_cuda);
CUDA_VARIANT(index_reorder_cuda);
CUDA_VARIANT(index_combine_cuda);
CUDA_VARIANT(index_serve_cuda);
CUDA_VARIANT(index_apply_cuda);

#ifndef __cplusplus
extern const cleave_kernel index_direct_kernel, index_across_kernel, index_sort_kernel,
    index_restore_kernel, index_pack_kernel, index_combine_kernel, index_serve_kernel,
    index_apply_kernel;
#endif

#endif
