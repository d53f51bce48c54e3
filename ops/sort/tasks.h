/* The steps that a sort in one process and one across ranks share. */
#ifndef CLEAVE_OPS_SORT_TASKS_H
#define CLEAVE_OPS_SORT_TASKS_H

#include "ops/sort/plan.h"
#include "ops/sort/sort.h"

#define SORT_ASSUMPTION "A sort's values are in random order, and its buckets come out even."

/* The output that buckets follow. */
static inline cleave_view sorting_output(const sorting *s) {
    return s->order.array ? s->order : s->sorted;
}

sort_request sort_request_for(const operation *op, const sorting *s);

/* Copies first each input that an output overlaps. One that is that output may stay, if the task
 * reads it all before it writes. */
cleave_status sorting_separate(operation *op, sorting *s, bool reads_first);

/* A temporary of 64-bit words without a home. */
cleave_status sort_create_table(operation *op, const char *name, int64_t count, cleave_view *table);

/* `keys` are all of them, and `samples` are the chunk's own. */
cleave_status sort_submit_sampling(const operation *op, const sort_plan *plan, cleave_view keys,
                                   const stretch *chunk, cleave_view samples);

typedef struct grouping {
    cleave_view keys, carried; /* all of them */
    cleave_view splitters;
    cleave_view values, positions, offsets; /* the chunk's own */
} grouping;

cleave_status sort_submit_grouping(const operation *op, const sort_plan *plan, const stretch *chunk,
                                   const grouping *g);

/* For the sort_bucket kernel. */
void sort_bucket_cost(const cleave_call *call, kernel_cost *cost);

#endif
