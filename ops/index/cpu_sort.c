/* Checking a chunk of indices and sorting it into buckets, on a CPU. */
#include "core/error.h"
#include "ops/index/cpu.h"
#include "ops/index/row_set.h"

#include <stdlib.h>

/* A chunk's rows are numbered if it seems to have at most this share of distinct ones, and that is
 * given up past half. */
#define DISTINCT_SHARE 0.57
/* With this many, few hold the end of a bucket, and so the lookup's branch is predicted. */
#define FEWEST_STRETCHES 1024

static uint32_t find_bad_index(const index_params *p, const cleave_buffer *index) {
    uint64_t rows[BATCH];
    for (int64_t first = 0; first < index->count; first += BATCH) {
        int64_t count = min64(BATCH, index->count - first);
        int64_t good = resolve_batch(p, index->data, first, count, rows);
        if (good < count)
            return (uint32_t)(first + good);
    }
    return NO_BAD_INDEX;
}

/* Leaves each index's bucket in the route, and the size of bucket b in starts[b + 1]. */
static bool count_buckets(const sorter *s) {
    const cleave_buffer *index = &s->args[SORT_INDEX];
    uint32_t *route = s->args[SORT_ROUTE].data;
    uint64_t rows[BATCH];
    for (int64_t first = 0; first < index->count; first += BATCH) {
        int64_t count = min64(BATCH, index->count - first);
        if (resolve_batch(s->params, index->data, first, count, rows) < count)
            return false;
        for (int64_t i = 0; i < count; i++) {
            uint32_t bucket = bucket_of_row(s, rows[i]);
            route[first + i] = bucket;
            s->starts[bucket + 1]++;
        }
    }
    return true;
}

/* Each bucket's cursor ends where the next one starts, so the cursors become the table's row. */
static uint32_t *turn_counts_into_cursors(const sorter *s) {
    uint32_t *cursors = s->starts + 1, total = 0;
    for (int64_t b = 0; b < s->params->bucket_count; b++) {
        total += cursors[b];
        cursors[b] = total - cursors[b];
    }
    return cursors;
}

static void assign_slots(const sorter *s) {
    const cleave_buffer *index = &s->args[SORT_INDEX];
    uint32_t *route = s->args[SORT_ROUTE].data, *offsets = s->args[SORT_OFFSETS].data;
    uint32_t *cursors = turn_counts_into_cursors(s);
    uint64_t rows[BATCH], mask = ((uint64_t)1 << s->params->shift) - 1;
    for (int64_t first = 0; first < index->count; first += BATCH) {
        int64_t count = min64(BATCH, index->count - first);
        resolve_batch(s->params, index->data, first, count, rows);
        for (int64_t i = 0; i < count; i++) {
            uint32_t slot = cursors[route[first + i]]++;
            route[first + i] = slot;
            offsets[slot] = (uint32_t)(rows[i] & mask);
        }
    }
}

/* The route holds each index's number among the rows, which become their slots. */
static void assign_distinct_slots(const sorter *s, uint64_t *rows, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        s->starts[bucket_of_row(s, rows[i]) + 1]++;
    uint32_t *cursors = turn_counts_into_cursors(s), *route = s->args[SORT_ROUTE].data;
    uint64_t mask = ((uint64_t)1 << s->params->shift) - 1;
    for (int64_t i = 0; i < count; i++) {
        uint32_t slot = cursors[bucket_of_row(s, rows[i])]++;
        if (s->params->offset_size == 2)
            ((uint16_t *)s->args[SORT_OFFSETS].data)[slot] = (uint16_t)(rows[i] & mask);
        else
            ((uint32_t *)s->args[SORT_OFFSETS].data)[slot] = (uint32_t)(rows[i] & mask);
        rows[i] = slot;
    }
    for (int64_t i = 0; i < s->args[SORT_INDEX].count; i++)
        route[i] = (uint32_t)rows[route[i]];
}

/* Leaves *is_done false if an index is bad, or too many rows are distinct. */
static cleave_status sort_distinct(const sorter *s, bool *is_done) {
    const cleave_buffer *index = &s->args[SORT_INDEX];
    uint32_t *route = s->args[SORT_ROUTE].data;
    uint64_t rows[BATCH];
    row_set set = {0};
    cleave_status status = CLEAVE_OK;
    int64_t first = 0;
    while (first < index->count && status == CLEAVE_OK && set.rows.count <= index->count / 2) {
        int64_t count = min64(BATCH, index->count - first);
        if (resolve_batch(s->params, index->data, first, count, rows) < count)
            break;
        status = row_set_number(&set, rows, count, route + first);
        first += count;
    }
    *is_done = first == index->count && status == CLEAVE_OK;
    if (*is_done)
        assign_distinct_slots(s, set.rows.items, set.rows.count);
    row_set_free(&set);
    return status;
}

/* *way is WAY_DISTINCT if that is worth trying, and becomes the way that was taken. */
static cleave_status sort_rows(const sorter *s, uint32_t *way, bool *are_all_good) {
    if (*way == WAY_DISTINCT)
        CLEAVE_TRY(sort_distinct(s, are_all_good));
    if (*are_all_good)
        return CLEAVE_OK;
    *way = WAY_SORTED;
    if (s->params->tile_length > 0)
        return sort_in_tiles(s, are_all_good);
    *are_all_good = count_buckets(s);
    if (*are_all_good)
        assign_slots(s);
    return CLEAVE_OK;
}

static cleave_status sort_chunk(const cleave_call *call, uint32_t *way, bool *are_all_good) {
    const index_params *p = call->params;
    int64_t bits = p->shift;
    while (bits > 0 && p->rows >> bits < min64(FEWEST_STRETCHES, call->args[SORT_INDEX].count / 16))
        bits--;
    int64_t stretches = ((p->rows - 1) >> bits) + 1;
    sorter s = {p,
                call->args,
                call->args[SORT_ENDS].data,
                bits,
                malloc((size_t)stretches * sizeof(uint16_t)),
                call->args[SORT_TABLE].data};
    if (!s.first_bucket)
        return out_of_memory();
    for (int64_t stretch = 0, bucket = 0; stretch < stretches; stretch++) {
        while (s.ends[bucket] <= stretch << bits)
            bucket++;
        s.first_bucket[stretch] = (uint16_t)bucket;
    }
    cleave_status status = sort_rows(&s, way, are_all_good);
    free(s.first_bucket);
    return status;
}

static void note_range(uint32_t *tail, int64_t begin, int64_t end) {
    const int64_t range[] = {begin, end};
    tail[TAIL_WAY] = WAY_RANGE;
    memcpy(&tail[TAIL_RANGE], range, sizeof range);
}

/* Fills the tail, but for the value of a bad index. */
static cleave_status plan_chunk(const cleave_call *call, uint32_t *tail) {
    const index_params *p = call->params;
    const cleave_buffer *args = call->args, *index = &args[SORT_INDEX];
    if (p->skips_local_chunks && has_locality(p, index)) {
        note_range(tail, 0, p->rows);
        tail[TAIL_BAD_POSITION] = call->arg_count > SORT_DATA
                                      ? gather_directly(p, &args[SORT_OUT], &args[SORT_DATA], index)
                                      : find_bad_index(p, index);
        return CLEAVE_OK;
    }
    tail[TAIL_BAD_POSITION] = NO_BAD_INDEX;
    if (p->combines) {
        chunk_sample sample;
        row_span span;
        CLEAVE_TRY(sample_chunk(p, index, &sample));
        if (!p->scatters && find_cheap_range(p, index, &sample, &span)) {
            note_range(tail, span.low, span.high + 1);
            return CLEAVE_OK;
        }
        if (sample.distinct <= DISTINCT_SHARE * (double)index->count)
            tail[TAIL_WAY] = WAY_DISTINCT;
    }
    bool are_all_good = false;
    CLEAVE_TRY(sort_chunk(call, &tail[TAIL_WAY], &are_all_good));
    if (!are_all_good)
        tail[TAIL_BAD_POSITION] = find_bad_index(p, index);
    return CLEAVE_OK;
}

static cleave_status sort_cpu(const cleave_call *call) {
    const index_params *p = call->params;
    uint32_t *starts = call->args[SORT_TABLE].data, *tail = starts + p->bucket_count + 1;
    memset(starts, 0, (size_t)(p->bucket_count + 1 + TAIL_WORDS) * sizeof *starts);
    CLEAVE_TRY(plan_chunk(call, tail));
    tail_note_value(tail, p->index_type, call->args[SORT_INDEX].data);
    return CLEAVE_OK;
}

const cleave_kernel index_sort_kernel =
    CLEAVE_KERNEL(.name = "sort indices", .cpu = sort_cpu, .cuda = IF_CUDA(index_sort_cuda));
