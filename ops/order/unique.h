/* The two ways to a vector's distinct elements. */
#ifndef CLEAVE_OPS_ORDER_UNIQUE_H
#define CLEAVE_OPS_ORDER_UNIQUE_H

#include "ops/base/operation.h"

/* Each may be NULL. None overlaps the input or another. */
typedef struct unique_outputs {
    cleave_view *values, *counts, *first; /* as the caller gave them */
    cleave_view *inverse;                 /* a vector that exists */
} unique_outputs;

/* Creates or checks those that have an element for each distinct one, as `like` has. */
cleave_status unique_make_outputs(operation *op, unique_outputs out, const cleave_dtype *dtype,
                                  cleave_view like);

/* Sorts everything, and lists the runs of equal elements. */
cleave_status unique_by_sorting(operation *op, unique_outputs out, cleave_view in);

/* Finds each range's distinct elements where it lies, and sorts only those. If they are many it
 * does nothing, and leaves *is_done false. */
cleave_status unique_by_hashing(operation *op, unique_outputs out, cleave_view in, bool *is_done);

#endif
