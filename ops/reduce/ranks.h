/* Reductions of which each rank submits only its own share. */
#ifndef CLEAVE_OPS_REDUCE_RANKS_H
#define CLEAVE_OPS_REDUCE_RANKS_H

#include "ops/reduce/level.h"

/* `in` is not empty, has an axis, and is spoilt. `out` lacks the reduced axes, and does not overlap
 * it. In one process, or for a layout that sections do not suit, the tasks are plain ones. */
cleave_status reduce_on_ranks(operation *op, const reduction *r, terms *in, cleave_view out);

#endif
