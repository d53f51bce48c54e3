/* Plans: a routing, and the arrays in which the indices lie sorted by it. They are ordinary arrays
 * without homes, so they stay where they were made or used, and can be evicted. */
#ifndef CLEAVE_OPS_INDEX_PLAN_H
#define CLEAVE_OPS_INDEX_PLAN_H

#include "core/index_map.h"
#include "ops/base/operation.h"
#include "ops/index/kernels.h"

#include <stdatomic.h>

typedef struct index_plan {
    index_entry entry;
    atomic_int references;
    cleave_view table, route, offsets; /* a direct plan has only the first, one among peers two */
    cleave_future *built;              /* NULL until its tasks are submitted */
    bool has_read_values;              /* so it may have failed for their poison */
    const routing *routing;
} index_plan;

/* Gives a reference to the kept plan for this view and routing, or to a new, unbuilt one. */
cleave_status plan_find(const operation *op, const cleave_view *index, const routing *r,
                        index_plan **plan);

/* Keeps a plan that has been built, if the operation allows it and there is memory. */
void plan_keep(const operation *op, index_plan *plan);
void plan_release(index_plan *plan);

#endif
