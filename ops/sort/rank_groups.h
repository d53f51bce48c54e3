/* The first half of a sort across ranks: each rank groups its own chunks by bucket, and the ranks
 * tell one another the sizes. */
#ifndef CLEAVE_OPS_SORT_RANK_GROUPS_H
#define CLEAVE_OPS_SORT_RANK_GROUPS_H

#include "ops/sort/rank_plan.h"

/* Zero it to start, and end with rank_groups_free. */
typedef struct rank_groups {
    cleave_view values, positions; /* local: this rank's chunks, one after another */
    int64_t *offsets;              /* see piece_offset */
    int64_t *inbound;              /* see inbound_piece */
    int64_t *bounds;               /* where each bucket begins in the result, and the last ends */
    cleave_status failure;         /* of the input, on every rank; then nothing above is set */
} rank_groups;

/* Blocks. `carried` may be zeroed. */
cleave_status rank_groups_make(operation *op, const rank_plan *p, cleave_view keys,
                               cleave_view carried, rank_groups *result);
void rank_groups_free(rank_groups *g);

/* Where a piece of one of this rank's chunks begins in `values`. It ends where the next begins. */
static inline int64_t *piece_offset(const rank_plan *p, const rank_groups *g, const stretch *chunk,
                                    int64_t bucket) {
    return &g->offsets[chunk->turn * (p->plan.buckets + 1) + bucket];
}

/* The length of any chunk's piece for one of this rank's buckets. */
static inline int64_t *inbound_piece(const rank_plan *p, const rank_groups *g, const stretch *chunk,
                                     const stretch *bucket) {
    int64_t row = (int64_t)chunk->rank * p->chunks.most_turns + chunk->turn;
    return &g->inbound[row * p->buckets.most_turns + bucket->turn];
}

#endif
