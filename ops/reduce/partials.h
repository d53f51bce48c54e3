/* Reductions whose elements may be grouped freely. */
#ifndef CLEAVE_OPS_REDUCE_PARTIALS_H
#define CLEAVE_OPS_REDUCE_PARTIALS_H

#include "ops/reduce/level.h"

/* Each device reduces what it holds of `in`, and sends one partial result for each result. `in` is
 * not empty, has an axis, and does not overlap `out`. */
cleave_status reduce_by_partials(operation *op, const reduction *r, const terms *in,
                                 cleave_view out);

/* Whether a reshape changes home so often that cutting along partitions spares no transfer. */
bool partials_would_fetch_all(cleave_view in);

#endif
