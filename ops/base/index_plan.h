/* Plans: what an operation has worked out from an array of indices or offsets, for one routing. The
 * arrays have no homes, so they stay where they were made or used, and can be evicted. */
#ifndef CLEAVE_OPS_BASE_INDEX_PLAN_H
#define CLEAVE_OPS_BASE_INDEX_PLAN_H

#include "core/index_map.h"
#include "ops/base/operation.h"

#include <stdatomic.h>

typedef struct index_plan {
    index_entry entry;
    atomic_int references;
    cleave_view table, route, offsets; /* a direct plan has only the first, one among peers two */
    cleave_future *built;              /* NULL until its tasks are submitted */
    bool has_read_values;              /* so it may have failed for their poison */
    const void *routing;
    int64_t *values; /* a few words on the host, or NULL; freed with the plan */
    void *details;   /* or whatever else its operation keeps */
    void (*free_details)(void *details);
} index_plan;

/* Gives a reference to the kept plan for this view and routing, or to a new, unbuilt one. A routing
 * is any words that say how the work is cut. */
cleave_status plan_find(const operation *op, const cleave_view *index, const void *routing,
                        size_t routing_size, index_plan **plan);

/* Keeps a plan that has been built, if the operation allows it and there is memory. */
void plan_keep(const operation *op, index_plan *plan);

/* The same two for a plan that the caller keeps in *slot, which may be NULL, and releases. */
cleave_status plan_find_in(index_plan **slot, const cleave_view *index, const void *routing,
                           size_t routing_size, index_plan **plan);
void plan_keep_in(index_plan **slot, index_plan *plan);

void plan_release(index_plan *plan);

#endif
