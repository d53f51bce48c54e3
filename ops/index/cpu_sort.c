/* Checking a chunk of indices and sorting it into buckets, on a CPU. */
#include "core/error.h"
#include "ops/index/cpu.h"

#include <stdlib.h>

/* For a single use, finding a skewed index's duplicates takes longer than reading them again. */
#define LEAST_FRESH_SHARE 0.25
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

static cleave_status choose_way(const index_params *p, const cleave_buffer *index, uint32_t *tail) {
    chunk_sample sample = {.distinct = (double)index->count};
    row_span span;
    if (p->combines)
        CLEAVE_TRY(sample_chunk(p, index, &sample));
    bool repeats = sample.distinct <= DISTINCT_SHARE * (double)index->count;
    bool may_repeat = p->is_used_once && sample.fresh_share >= LEAST_FRESH_SHARE;
    if (p->reads_across && (repeats ? may_repeat && has_locality(p, index)
                                    : !p->needs_locality || has_locality(p, index))) {
        tail[TAIL_WAY] = WAY_ACROSS;
    } else if (p->combines && !p->scatters && find_cheap_range(p, index, &sample, &span)) {
        tail[TAIL_WAY] = WAY_RANGE;
        memcpy(&tail[TAIL_RANGE], (int64_t[]){span.low, span.high + 1}, 2 * sizeof(int64_t));
    } else {
        tail[TAIL_WAY] = repeats ? WAY_DISTINCT : WAY_SORTED;
    }
    return CLEAVE_OK;
}

/* Fills the tail, but for the value of a bad index. */
static cleave_status plan_chunk(const cleave_call *call, uint32_t *tail) {
    const index_params *p = call->params;
    const cleave_buffer *args = call->args, *index = &args[SORT_INDEX];
    CLEAVE_TRY(choose_way(p, index, tail));
    if (tail[TAIL_WAY] == WAY_ACROSS && call->arg_count > SORT_RUNS) {
        tail[TAIL_BAD_POSITION] = gather_directly(call, &args[SORT_OUT], index, &args[SORT_RUNS],
                                                  call->arg_count - SORT_RUNS);
        return CLEAVE_OK;
    }
    bool are_all_good = tail[TAIL_WAY] == WAY_RANGE;
    if (tail[TAIL_WAY] == WAY_SORTED || tail[TAIL_WAY] == WAY_DISTINCT)
        CLEAVE_TRY(sort_chunk(call, &tail[TAIL_WAY], &are_all_good));
    tail[TAIL_BAD_POSITION] = are_all_good ? NO_BAD_INDEX : find_bad_index(p, index);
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
