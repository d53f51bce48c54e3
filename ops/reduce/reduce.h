/* A reduction as a chain of levels, for cleave_reduce and for its streaming form. */
#ifndef CLEAVE_OPS_REDUCE_REDUCE_H
#define CLEAVE_OPS_REDUCE_REDUCE_H

#include "ops/reduce/level.h"

/* Checks a request about an input of which only the dtype and shape matter. `name` is for
 * messages. On success reduction_free is due. */
cleave_status reduction_init(reduction *r, const cleave_view *in, const char *name,
                             cleave_reduction op, int axis, bool any_order);
void reduction_free(reduction *r);

/* Gives `out` the result of sequences without elements. */
cleave_status reduction_fill_empty(operation *op, const reduction *r, cleave_view out);

#endif
