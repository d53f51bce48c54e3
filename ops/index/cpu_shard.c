/* Reading or writing a shard on a CPU, one block at a time for all chunks, while the next block is
 * on its way into the cache. Chunks are taken in order, so of duplicates the last wins. */
#include "ops/index/cpu.h"

/* Rows are handled in groups of this many, between which the next block is prefetched. */
#define GROUP 8
#define OFFSETS_AHEAD (2 * KIB)
#define WIDENED_OFFSETS 2048
#define LARGEST_PREFETCHED_BLOCK (4 * MIB)

/* One chunk's entries in one bucket. */
typedef struct bucket_run {
    char *data;
    int64_t base; /* the row of `data` that offset 0 means */
    const void *offsets;
    char *values;
    int64_t count;
} bucket_run;

/* Where prefetching has got to in the next block, and how many bytes it covers for each group.
 * With no step, the block is used too thinly to fetch whole, and each row is announced instead. */
typedef struct sweep {
    int64_t at, step;
} sweep;

ALWAYS_INLINE char *row_of(const bucket_run *run, int64_t i, int64_t offset_size, int64_t size) {
    int64_t offset = offset_size == 2 ? ((const uint16_t *)run->offsets)[i]
                                      : ((const uint32_t *)run->offsets)[i];
    return run->data + (run->base + offset) * size;
}

ALWAYS_INLINE void move_one(const bucket_run *run, int64_t i, bool serves, int64_t offset_size,
                            int64_t size, bool streams) {
    char *row = row_of(run, i, offset_size, size), *value = run->values + i * size;
    copy_row(serves ? value : row, serves ? row : value, size, streams);
}

ALWAYS_INLINE void move_rows(bucket_run run, sweep *next, bool serves, int64_t offset_size,
                             int64_t size, bool streams) {
    int64_t i = 0, at = next->at, step = next->step;
    for (; step > 0 && i + GROUP <= run.count; i += GROUP) {
        for (int64_t line = 0; line < step; line += CACHE_LINE)
            prefetch_for_later(run.data, at + line);
        at += step;
        prefetch_for_later(run.offsets, i * offset_size + OFFSETS_AHEAD);
        if (!serves)
            prefetch_at(run.values, (i + MOST_ROWS_AHEAD) * size);
#pragma GCC unroll 8
        for (int64_t k = 0; k < GROUP; k++)
            move_one(&run, i + k, serves, offset_size, size, streams);
    }
    next->at = at;
    for (int64_t ahead = rows_ahead(size); i < run.count; i++) {
        char *row = row_of(&run, i, offset_size, size), *value = run.values + i * size;
        const char *later = row_of(&run, min64(i + ahead, run.count - 1), offset_size, size);
        copy_row_before(serves ? value : row, serves ? row : value, later, size, streams);
    }
}

static void fold_run(const bucket_run *run, const index_params *p) {
    uint32_t widened[WIDENED_OFFSETS];
    const int64_t step = p->offset_size == 2 ? WIDENED_OFFSETS : run->count;
    for (int64_t first = 0; first < run->count; first += step) {
        const int64_t count = min64(step, run->count - first);
        for (int64_t i = 0; i < count && p->offset_size == 2; i++)
            widened[i] = ((const uint16_t *)run->offsets)[first + i];
        fold_rows(p->fold,
                  &(row_fold){run->data, run->base, p->offset_size == 2 ? widened : run->offsets,
                              run->values + first * p->row_bytes, count, p->row_bytes});
    }
}

static int64_t bucket_start(const cleave_call *call, int64_t chunk, int64_t bucket) {
    const cleave_buffer *table = &call->args[SHARD_TABLE];
    if (table->shape[1] == 2) /* a lone bucket is the whole segment, so the table is not fetched */
        return bucket * call->args[SHARD_SEGMENTS + 2 * chunk].count;
    return CLEAVE_AT2(uint32_t, *table, chunk, bucket) - CLEAVE_AT2(uint32_t, *table, chunk, 0);
}

static bucket_run run_of(const cleave_call *call, int64_t chunk, int64_t bucket) {
    const index_params *p = call->params;
    const cleave_buffer *segment = &call->args[SHARD_SEGMENTS + 2 * chunk];
    int64_t start = bucket_start(call, chunk, bucket);
    int64_t count = bucket_start(call, chunk, bucket + 1) - start;
    if (count == 0)
        return (bucket_run){0};
    return (bucket_run){call->args[SHARD_DATA].data, bucket_base(p, bucket),
                        (const char *)segment[0].data + start * p->offset_size,
                        (char *)segment[1].data + start * p->row_bytes, count};
}

static sweep sweep_after(const cleave_call *call, int64_t bucket) {
    const index_params *p = call->params;
    int64_t entries = 0, block_bytes = p->row_bytes << min64(p->shift, 24);
    for (int64_t chunk = 0; chunk < call->args[SHARD_TABLE].shape[0]; chunk++)
        entries += bucket_start(call, chunk, bucket + 1) - bucket_start(call, chunk, bucket);
    bool is_worth_it =
        block_bytes <= LARGEST_PREFETCHED_BLOCK && entries * CACHE_LINE >= block_bytes / 2;
    if (!is_worth_it)
        return (sweep){0};
    return (sweep){bucket_base(p, bucket + 1) * p->row_bytes,
                   max64(block_bytes * GROUP / entries, 1)};
}

static cleave_status visit_shard(const cleave_call *call, bool serves) {
    const index_params *p = call->params;
    const cleave_buffer *table = &call->args[SHARD_TABLE];
    int64_t chunks = table->shape[0], value_bytes = 0, size = p->row_bytes;
    for (int64_t chunk = 0; chunk < chunks; chunk++)
        value_bytes += call->args[SHARD_SEGMENTS + 2 * chunk].count * size;
    for (int64_t bucket = 0; bucket + 1 < table->shape[1]; bucket++) {
        sweep next = sweep_after(call, bucket);
        for (int64_t chunk = 0; chunk < chunks; chunk++) {
            bucket_run run = run_of(call, chunk, bucket);
            bool streams =
                should_stream(&call->args[SHARD_SEGMENTS + 2 * chunk + 1], size, value_bytes);
            if (rule_folds(p->fold))
                fold_run(&run, p);
            else if (serves && p->offset_size == 2)
                WITH_ROW_SIZE(size, streams, move_rows, run, &next, true, 2);
            else if (serves)
                WITH_ROW_SIZE(size, streams, move_rows, run, &next, true, 4);
            else if (p->offset_size == 2)
                WITH_ROW_SIZE(size, false, move_rows, run, &next, false, 2);
            else
                WITH_ROW_SIZE(size, false, move_rows, run, &next, false, 4);
        }
    }
    finish_streaming();
    return CLEAVE_OK;
}

static cleave_status serve_cpu(const cleave_call *call) {
    return visit_shard(call, true);
}

static cleave_status apply_cpu(const cleave_call *call) {
    return visit_shard(call, false);
}

const cleave_kernel index_serve_kernel =
    CLEAVE_KERNEL(.name = "serve rows", .cpu = serve_cpu, .cuda = IF_CUDA(index_serve_cuda));
const cleave_kernel index_apply_kernel =
    CLEAVE_KERNEL(.name = "store rows", .cpu = apply_cpu, .cuda = IF_CUDA(index_apply_cuda));
