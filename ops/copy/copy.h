/* The copies that an operation makes for itself. */
#ifndef CLEAVE_OPS_COPY_COPY_H
#define CLEAVE_OPS_COPY_COPY_H

#include "ops/copy/mapping.h"

/* cleave_assign of a view, as a copy that the library makes for itself, which the statistics count.
 * Within another operation cleave_assign does the same. */
cleave_status assign_for_library(cleave_view to, cleave_view from, const cleave_options *options);

/* Replaces *view by a temporary copy in C order. */
cleave_status operation_snapshot(operation *op, cleave_view *view);

/* Broadcasts the inputs, and copies first any that the output would overwrite too early, or that
 * its tiles would fetch wastefully. */
cleave_status operation_map(operation *op, mapping *m);

#endif
