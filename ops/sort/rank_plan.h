/* How the sort of a vector is shared among ranks. Every rank works out the same plan.
 *
 * The chunks are those of plan.h. A bucket is a stretch of the output whose homes are on one rank.
 * Each rank collects the pieces of its buckets, and sorts each bucket as one process would. */
#ifndef CLEAVE_OPS_SORT_RANK_PLAN_H
#define CLEAVE_OPS_SORT_RANK_PLAN_H

#include "ops/base/operation.h"
#include "ops/sort/plan.h"

typedef struct stretch_list {
    VECTOR(stretch) all; /* in the order of their positions */
    int most_turns;
} stretch_list;

/* Zero it to start, and end with rank_plan_free. */
typedef struct rank_plan {
    sort_plan plan;
    stretch_list chunks, buckets;
    int64_t most_samples; /* that one rank takes */
} rank_plan;

/* Whether a vector has homes, and few enough parts on each rank for chunks to follow them. */
cleave_status rank_plan_can_follow(const cleave_runtime *rt, cleave_view keys, bool *can);

/* For such keys. `request` describes the whole sort. */
cleave_status rank_plan_make(const cleave_runtime *rt, sort_request request, cleave_view keys,
                             cleave_view out, rank_plan *p);
void rank_plan_free(rank_plan *p);

#endif
