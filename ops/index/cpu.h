/* What the CPU kernels of gather and scatter share. */
#ifndef CLEAVE_OPS_INDEX_CPU_H
#define CLEAVE_OPS_INDEX_CPU_H

#include "ops/base/loop.h"
#include "ops/base/streaming.h"
#include "ops/index/kernels.h"

/* Indices are resolved in batches that stay in the first-level cache. */
#define BATCH 256

/* Gives the rows for `count` indices from `first` on. Returns the place in the batch of the first
 * that is out of range, or `count`. */
int64_t resolve_batch(const index_params *p, const void *indices, int64_t first, int64_t count,
                      uint64_t *rows);

/* The same for a caller that fetches the later indices itself. */
int64_t resolve_fetched(const index_params *p, const void *indices, int64_t first, int64_t count,
                        uint64_t *rows);

/* The indices as int64: in place, or else in `room`, which holds a batch. */
const int64_t *widen_batch(const index_params *p, const void *indices, int64_t first, int64_t count,
                           int64_t *room);

/* The same for operand `k` of a loop's block. */
const int64_t *widen_block(const loop_block *block, int k, const cleave_buffer *index,
                           number_type type, int64_t rooms[2][BLOCK_LENGTH]);

/* The rows between which some indices lie, and how many of those are not the device's own. */
typedef struct row_span {
    int64_t low, high, foreign, count;
} row_span;

typedef struct chunk_sample {
    row_span span;
    double fresh_share; /* of the samples that name a row for the first time */
    double distinct;    /* the rows that the whole chunk seems to name; too few if it is skewed */
} chunk_sample;

/* cpu_survey.c. A range is cheap if fetching it moves little more than the rows that are wanted,
 * and if it can be read in the indices' order. Finding one also shows that all are in range. */
bool has_locality(const index_params *p, const cleave_buffer *index);
cleave_status sample_chunk(const index_params *p, const cleave_buffer *index, chunk_sample *sample);
bool find_cheap_range(const index_params *p, const cleave_buffer *index, const chunk_sample *sample,
                      row_span *span);

/* cpu_direct.c. Gathers from consecutive runs of the data's rows, and counts those that came from
 * another device. Returns the first bad position, or NO_BAD_INDEX. */
uint32_t gather_directly(const cleave_call *call, const cleave_buffer *out,
                         const cleave_buffer *index, const cleave_buffer *runs, int run_count);

/* Row i of `values` is folded into row base + rows[i] of `data`, for each i in turn. */
typedef struct row_fold {
    char *data;
    int64_t base;
    const uint32_t *rows;
    const char *values;
    int64_t count, row_bytes;
} row_fold;

/* cpu_fold.c */
void fold_rows(fold_rule rule, const row_fold *f);
void fold_start_rows(fold_rule rule, void *data, int64_t bytes);

/* One chunk being sorted. */
typedef struct sorter {
    const index_params *params;
    const cleave_buffer *args;
    const int64_t *ends;
    int64_t stretch_bits;   /* rows are looked up in stretches no longer than a block */
    uint16_t *first_bucket; /* of each stretch */
    uint32_t *starts;       /* the table's row, which begins as zeros */
} sorter;

static inline uint32_t bucket_of_row(const sorter *s, uint64_t row) {
    uint32_t bucket = s->first_bucket[row >> s->stretch_bits];
    while (__builtin_expect((int64_t)row >= s->ends[bucket], 0))
        bucket++;
    return bucket;
}

/* Given each bucket's size in starts[b + 1]. Each cursor ends where the next bucket starts, so the
 * cursors become the table's row. */
static inline uint32_t *turn_counts_into_cursors(const sorter *s) {
    uint32_t *cursors = s->starts + 1, total = 0;
    for (int64_t b = 0; b < s->params->bucket_count; b++) {
        total += cursors[b];
        cursors[b] = total - cursors[b];
    }
    return cursors;
}

/* cpu_distinct.c. Leaves *is_done false if an index is bad, or few repeat after all. */
cleave_status sort_distinct(const sorter *s, bool *is_done);

/* cpu_tiles.c, for routes in tiles. Sorting stops early if it finds an index out of range. */
cleave_status sort_in_tiles(const sorter *s, bool *are_all_good);
cleave_status reorder_in_tiles(const cleave_call *call, bool restores);

/* Outputs this large would only push the data out of the cache, so they are written past it. */
#define STREAMED_BYTES (2 * MIB)

static inline bool should_stream(const cleave_buffer *out, int64_t row_bytes, int64_t total_bytes) {
    uintptr_t alignment = row_bytes % 16 == 0 ? 16 : row_bytes % 8 == 0 ? 8 : 4;
    return total_bytes >= STREAMED_BYTES && row_bytes % 4 == 0 &&
           (uintptr_t)out->data % alignment == 0;
}

/* `streams` must have come from should_stream. */
ALWAYS_INLINE void copy_row(char *to, const char *from, int64_t size, bool streams) {
#ifdef __x86_64__
    if (streams && size % 16 == 0) {
        for (int64_t at = 0; at < size; at += 16)
            _mm_stream_si128((void *)(to + at), _mm_loadu_si128((const void *)(from + at)));
        return;
    }
    if (streams) {
        int64_t at = 0;
        for (long long word; at + 8 <= size; at += 8) {
            memcpy(&word, from + at, sizeof word);
            _mm_stream_si64((void *)(to + at), word);
        }
        for (int word; at < size; at += 4) {
            memcpy(&word, from + at, sizeof word);
            _mm_stream_si32((void *)(to + at), word);
        }
        return;
    }
#endif
    (void)streams;
    memcpy(to, from, (size_t)size);
}

/* The address may lie outside any object, so it is never formed as a pointer sum. */
ALWAYS_INLINE void prefetch_at(const void *base, int64_t distance) {
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)distance)); // NOLINT
}

/* The same, but no further than the second-level cache. */
ALWAYS_INLINE void prefetch_for_later(const void *base, int64_t distance) {
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)distance), 0, 2); // NOLINT
}

/* How many rows ahead a random read is announced. */
#define MOST_ROWS_AHEAD 64
#define BYTES_AHEAD (4 * KIB)

ALWAYS_INLINE int64_t rows_ahead(int64_t size) {
    return min64(ceil_div(BYTES_AHEAD, size), MOST_ROWS_AHEAD);
}

/* Copies one row while another is fetched. Prefetches are spread among the lines that are copied,
 * since a burst of them would stall. */
ALWAYS_INLINE void copy_row_before(char *to, const char *from, const char *later, int64_t size,
                                   bool streams) {
    int64_t at = 0;
    if (size % 16 == 0 || !streams) {
        for (; at + CACHE_LINE < size; at += CACHE_LINE) {
            prefetch_at(size > 4 * BYTES_AHEAD ? from + at : later + at,
                        size > 4 * BYTES_AHEAD ? BYTES_AHEAD : 0);
            copy_row(to + at, from + at, CACHE_LINE, streams);
        }
    }
    for (int64_t line = at; line < size; line += CACHE_LINE)
        prefetch_at(later, line);
    if (size > 16 || 16 % size != 0)
        prefetch_at(later, size - 1);
    copy_row(to + at, from + at, size - at, streams);
}

/* Calls function(..., size, streams) with constants for the common sizes of row, which turns each
 * copy into a load and a store. */
#define WITH_ROW_SIZE(size, streams, function, ...)                                                \
    ((size) == 8 && (streams)    ? function(__VA_ARGS__, 8, true)                                  \
     : (size) == 4 && (streams)  ? function(__VA_ARGS__, 4, true)                                  \
     : (size) == 16 && (streams) ? function(__VA_ARGS__, 16, true)                                 \
     : (size) == 12 && (streams) ? function(__VA_ARGS__, 12, true)                                 \
     : (size) == 64 && (streams) ? function(__VA_ARGS__, 64, true)                                 \
     : (size) == 32 && (streams) ? function(__VA_ARGS__, 32, true)                                 \
     : (size) == 16              ? function(__VA_ARGS__, 16, false)                                \
     : (size) == 8               ? function(__VA_ARGS__, 8, false)                                 \
     : (size) == 4               ? function(__VA_ARGS__, 4, false)                                 \
     : (size) == 2               ? function(__VA_ARGS__, 2, false)                                 \
     : (size) == 1               ? function(__VA_ARGS__, 1, false)                                 \
                                 : function(__VA_ARGS__, size, streams))

#endif
