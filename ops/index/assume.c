#include "ops/index/assume.h"

#include "scheduler/graph/dry_run.h"

#include <math.h>

void assume_random_indices(cleave_runtime *rt) {
    dry_run_assume(rt, "The indices of a gather or scatter are uniformly random, and are a "
                       "permutation if they are as many as the rows.");
}

int64_t assume_chunk(const assumed_chunk *c, uint32_t *tail) {
    double distinct = -(double)c->rows * expm1(-(double)c->length / (double)c->rows);
    bool shares_slots =
        c->combines && c->indices != c->rows &&
        (c->has_gpu ? c->rows <= UINT32_MAX : distinct <= DISTINCT_SHARE * (double)c->length);
    tail[TAIL_BAD_POSITION] = NO_BAD_INDEX;
    tail[TAIL_WAY] = shares_slots ? WAY_DISTINCT : WAY_SORTED;
    return shares_slots ? min64((int64_t)ceil(distinct), c->length) : c->length;
}

/* As a CPU chooses. Random indices pass for local ones where the data has only a few blocks. */
static bool would_read_across(const routing *r) {
    return r->reads_across && !r->has_gpu &&
           (!r->needs_locality || r->rows / 4 < (int64_t)1 << r->shift);
}

void assume_table(cleave_runtime *rt, const routing *r, const cleave_buffer *table) {
    const row_range *shards = routing_shards(r);
    for (int64_t c = 0; c < r->chunk_count; c++) {
        const assumed_chunk chunk = {r->rows, r->indices, r->ranges[c].end - r->ranges[c].begin,
                                     r->combines, r->has_gpu};
        uint32_t *starts = &CLEAVE_AT2(uint32_t, *table, c, 0);
        uint32_t *tail = starts + r->bucket_count + 1;
        int64_t slots = assume_chunk(&chunk, tail);
        if (tail[TAIL_WAY] == WAY_SORTED && would_read_across(r)) {
            tail[TAIL_WAY] = WAY_ACROSS;
            slots = 0;
        }
        for (const row_range *shard = shards; shard < shards + r->shard_count; shard++)
            for (int64_t b = 0; b < shard->bucket_count; b++)
                *++starts = (uint32_t)assumed_share(slots, bucket_end(r, shard, b), r->rows);
    }
    assume_random_indices(rt);
}

void assume_indices(const index_params *p, const cleave_buffer *index) {
    uint64_t limit = (uint64_t)min64(p->rows, INT64_MAX >> (64 - 8 * index->item_size));
    for (int64_t i = 0; i < index->count; i++) {
        number row = {.u = scramble((uint64_t)i) % limit};
        number_store(p->index_type, cleave_element(index, i), NUMBER_UINT64, row);
    }
}
