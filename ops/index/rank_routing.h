/* How a gather or scatter is divided among ranks, decided from sizes alone.
 *
 * Each rank takes one *slab* of the data's rows, which it owns, and one of the indices and their
 * values. It works through the second in *rounds*. In a round it gives each index, or each distinct
 * row, a *slot*, and the slots for one owner lie side by side. So two ranks exchange one stretch of
 * rows in a round, however many devices they have. Rows move into and out of the slots by ordinary
 * gathers and scatters within a rank. */
#ifndef CLEAVE_OPS_INDEX_RANK_ROUTING_H
#define CLEAVE_OPS_INDEX_RANK_ROUTING_H

#include "ops/index/routing.h"

#define MOST_ROUNDS 16

typedef struct rank_problem {
    routing_problem job; /* whose runs name ranks instead of devices */
    int ranks;
    bool is_in_place;   /* a row is owned by the rank of its home, and the data has no runs */
    bool ignores_order; /* a scatter's values may reach a row in any order */
} rank_problem;

/* Like a routing, it serves as a key. It is the same on all ranks. */
typedef struct rank_routing {
    int64_t ranks, rows, indices, row_bytes;
    int64_t gathers, combines, is_in_place;
    int64_t is_direct;  /* every rank takes all the data, and only checks its indices */
    int64_t is_on_host; /* every task is */
    int64_t rounds, value_grain;
    int64_t longest_chunk, longest_message; /* in rows */
    int64_t offset_size;                    /* of a row's number within its slab */
    int64_t cuts[];
} rank_routing;

/* Rank r has the rows from cuts[r] to cuts[r + 1]. In place, a slab is as long as all the data, and
 * row i of owner r counts as r * rows + i. */
static inline const int64_t *data_cuts(const rank_routing *r) {
    return r->cuts;
}

static inline const int64_t *value_cuts(const rank_routing *r) {
    return r->cuts + r->ranks + 1;
}

static inline size_t rank_routing_size(const rank_routing *r) {
    return sizeof *r + 2 * (size_t)(r->ranks + 1) * sizeof *r->cuts;
}

/* The caller frees the result. */
cleave_status rank_routing_decide(const rank_problem *q, rank_routing **result);

/* The part of a run of values that belongs to a round. It may be empty. */
row_range rank_routing_round(const rank_routing *r, row_range run, int64_t round);

/* A stretch goes in messages of equal length, which both ranks work out from its own. This gives
 * one of them, or an empty range after the last. `starts` has each rank's stretch, and their end.
 */
row_range rank_routing_message(const rank_routing *r, const int64_t *starts, int peer,
                               int64_t number);

/* Shares the stretches out among `devices` in order, so that each message lies on one. */
void rank_routing_deal(const rank_routing *r, const int64_t *starts, int devices, int64_t *lengths);

#endif
