/* The output of an operation that lays its inputs side by side. */
#ifndef CLEAVE_OPS_MANIPULATE_JOINED_H
#define CLEAVE_OPS_MANIPULATE_JOINED_H

#include "ops/base/operation.h"

/* The result is `repeats` times these pieces, one after another along `axis`. Along other axes it
 * may repeat them too. */
typedef struct joined_pieces {
    const cleave_view *views;
    int count, axis;
    int64_t repeats;
} joined_pieces;

/* operation_output, where a new array has each piece at home where it is now. It is split evenly
 * instead if that would take many small parts. */
cleave_status joined_output(operation *op, cleave_view *out, cleave_array_spec spec,
                            joined_pieces pieces);

/* The first axis that partitions cut, or -1. */
int first_cut_axis(cleave_view view);

#endif
