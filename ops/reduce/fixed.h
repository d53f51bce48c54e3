/* Reductions in the order that job.h fixes. */
#ifndef CLEAVE_OPS_REDUCE_FIXED_H
#define CLEAVE_OPS_REDUCE_FIXED_H

#include "ops/reduce/level.h"

/* `in` is not empty, has an axis, and is spoilt. `out` does not overlap it. */
cleave_status reduce_in_fixed_order(operation *op, const reduction *r, terms *in, cleave_view out);

/* Chooses the step's blocks, and whether they are the last. */
void fixed_fit_step(const reduction *r, reduce_step *step, const cleave_view *in);

/* Submits a level that is not the last. `step` and `in` become those of the next. */
cleave_status fixed_take_level(operation *op, const reduction *r, reduce_step *step, terms *in);

#endif
