/* A grouped reduction while its tasks are submitted. */
#ifndef CLEAVE_OPS_GROUPBY_GROUPER_H
#define CLEAVE_OPS_GROUPBY_GROUPER_H

#include "core/device_range.h"
#include "core/partition.h"
#include "ops/base/tiling.h"
#include "ops/groupby/cpu.h"
#include "ops/groupby/plan.h"
#include "scheduler/graph/runtime.h"

/* Every task that reads the inputs comes before any that writes `out`, so they may overlap. */
typedef struct grouper {
    operation *op;
    cleave_view keys, values, mask, out;
    int64_t row_bytes;
    group_params params;
    group_plan plan;
} grouper;

cleave_status group_in_tables(const grouper *g);
cleave_status group_in_lists(const grouper *g);

/* A tile's device, counted from the first in scope, which also takes what has no home there. */
static inline int place_in_scope(const grouper *g, int home) {
    const cleave_device_range scope = runtime_scope(g->op->runtime);
    return home >= scope.first && home < scope.first + scope.count ? home - scope.first : 0;
}

/* The position in C order of a tile of the values. */
static inline int64_t first_position_of(const grouper *g, const cleave_part *tile) {
    int64_t position = 0;
    for (int d = 0; d < tile->view.ndim; d++)
        position += tile->begin[d] * g->params.steps[d];
    return position;
}

#endif
