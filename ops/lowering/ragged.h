/* The offsets at which a ragged argument is cut. */
#ifndef CLEAVE_OPS_LOWERING_RAGGED_H
#define CLEAVE_OPS_LOWERING_RAGGED_H

#include "ops/base/index_plan.h"
#include "ops/lowering/cut.h"

/* Fills in c->edges for these rows, and waits to read the offsets unless they are remembered. The
 * edges last as long as *plan, which the caller releases if it has been set. */
cleave_status ragged_find_edges(const operation *op, argument_cut *c, const int64_t *rows,
                                int64_t count, index_plan **plan);

#endif
