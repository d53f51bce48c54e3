/* Reductions whose elements may be grouped freely. */
#ifndef CLEAVE_OPS_REDUCE_PARTIALS_H
#define CLEAVE_OPS_REDUCE_PARTIALS_H

#include "ops/reduce/level.h"
#include "ranks/section.h"

/* Each device reduces what it holds of `in`, and sends one partial result for each result. `in` is
 * not empty, has an axis, and does not overlap `out`. */
cleave_status reduce_by_partials(operation *op, const reduction *r, const terms *in,
                                 cleave_view out);

/* The same for this rank's parts of a section's leader, which is cut along reduced axes only.
 * `row` gets one partial result for each result. `ranks_interleave` unless their elements come in
 * the order of the ranks. */
cleave_status partials_of_rank(operation *op, const reduction *r, const terms *in, section *s,
                               bool ranks_interleave, cleave_view row);

/* The dtype of such rows, and the step that reduces them along axis 0. */
const cleave_dtype *partials_dtype(const reduction *r, bool is_shuffled);
reduce_step partials_step(const reduction *r, bool is_shuffled, bool is_last);

#endif
