/* Choosing a chunk's way on a CPU: from a sample, and then if need be from a pass over it. */
#include "ops/base/loop.h"
#include "ops/index/cpu.h"
#include "ops/index/row_set.h"

#include <math.h>

#define LOCALITY_SAMPLES 256
/* A step this short finds its cache line fetched already. */
#define NEAR_BYTES 256
/* Neighbouring indices share a cache line, so they are sampled together. */
#define SAMPLE_RUN 8
/* A range may bring this much more than the rows that are wanted. */
#define RANGE_WASTE 1.5
#define RANGE_SPARE_BYTES 512

/* Whether the cache would serve the chunk as it is: nearly all indices are close to the one before,
 * as sorted and blocked ones are, or they crowd into a few blocks, as skewed ones do. */
bool has_locality(const index_params *p, const cleave_buffer *index) {
    uint64_t reach = (uint64_t)(NEAR_BYTES / p->row_bytes), last_block = UINT64_MAX;
    int near = 0, crowded = 0;
    for (uint64_t sample = 0; sample < LOCALITY_SAMPLES && index->count > 1; sample++) {
        int64_t at = (int64_t)(scramble(sample) % (uint64_t)(index->count - 1));
        uint64_t row = index_resolve(index_load(p->index_type, index->data, at), index_wrap(p));
        uint64_t next =
            index_resolve(index_load(p->index_type, index->data, at + 1), index_wrap(p));
        near += next - row + reach <= 2 * reach;
        crowded += row >> p->shift == last_block;
        last_block = row >> p->shift;
    }
    return near >= LOCALITY_SAMPLES * 7 / 8 || crowded >= LOCALITY_SAMPLES / 4;
}

WIDE_VECTORS static void widen_span(row_span *span, const uint64_t *rows, int64_t count,
                                    int64_t own_begin, int64_t own_end) {
    int64_t low = span->low, high = span->high, foreign = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t row = (int64_t)rows[i];
        low = row < low ? row : low;
        high = row > high ? row : high;
        foreign += (row < own_begin) | (row >= own_end);
    }
    *span = (row_span){low, high, span->foreign + foreign, span->count + count};
}

/* False at an index that is out of range. */
static bool add_to_span(const index_params *p, const cleave_buffer *index, int64_t first,
                        int64_t count, uint64_t *rows, row_span *span) {
    if (resolve_batch(p, index->data, first, count, rows) < count)
        return false;
    widen_span(span, rows, count, p->own_begin, p->own_end);
    return true;
}

/* Among m of n indices that name d rows evenly, about m^2/2 * (1/d - 1/n) repeat an earlier one.
 * With 8 * sqrt(n) samples, that is 32 for each further use of a row. */
cleave_status sample_chunk(const index_params *p, const cleave_buffer *index,
                           chunk_sample *sample) {
    int64_t count = index->count, runs = (int64_t)sqrt((double)count);
    uint64_t rows[SAMPLE_RUN];
    uint32_t numbers[SAMPLE_RUN];
    row_set set = {0};
    cleave_status status = CLEAVE_OK;
    *sample = (chunk_sample){{INT64_MAX, -1}, 1, (double)count};
    for (int64_t run = 0; run < runs && status == CLEAVE_OK; run++) {
        int64_t first = even_cut(count, runs, run), room = even_cut(count, runs, run + 1) - first;
        int64_t length = min64(SAMPLE_RUN, room);
        first += (int64_t)(scramble((uint64_t)run) % (uint64_t)(room - length + 1));
        if (add_to_span(p, index, first, length, rows, &sample->span))
            status = row_set_number(&set, rows, length, numbers);
    }
    double taken = (double)sample->span.count, seen = (double)set.rows.count;
    if (seen < taken) {
        sample->fresh_share = seen / taken;
        sample->distinct =
            2 * seen < taken ? seen : 1 / (2 * (taken - seen) / taken / taken + 1 / (double)count);
    }
    row_set_free(&set);
    return status;
}

static bool range_is_cheap(const index_params *p, const row_span *span, double distinct) {
    int64_t length = span->high + 1 - span->low;
    int64_t own = max64(min64(span->high + 1, p->own_end) - max64(span->low, p->own_begin), 0);
    double wanted = distinct * (double)span->foreign / (double)span->count;
    return length <= p->longest_range &&
           ((double)(length - own) - RANGE_WASTE * wanted) * (double)p->row_bytes <=
               RANGE_SPARE_BYTES;
}

bool find_cheap_range(const index_params *p, const cleave_buffer *index, const chunk_sample *sample,
                      row_span *span) {
    if (sample->span.count == 0 || !range_is_cheap(p, &sample->span, sample->distinct))
        return false;
    if (!reads_well_at_random(sample->span.high + 1 - sample->span.low, p->row_bytes) &&
        !has_locality(p, index))
        return false;
    uint64_t rows[BATCH];
    *span = (row_span){INT64_MAX, -1};
    for (int64_t first = 0; first < index->count; first += BATCH)
        if (!add_to_span(p, index, first, min64(BATCH, index->count - first), rows, span))
            return false;
    return range_is_cheap(p, span, sample->distinct);
}
