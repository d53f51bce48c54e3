/* The tasks of an elementwise operation. */
#ifndef CLEAVE_OPS_COPY_MAPPING_H
#define CLEAVE_OPS_COPY_MAPPING_H

#include "ops/base/tiling.h"

/* out[i] = f(inputs[i]...), as a kernel whose first argument is a tile of `out`. The tile's axes
 * need not be those of `out`. */
typedef struct mapping {
    const cleave_kernel *kernel;
    frame operands; /* the output and then the inputs, which the mapping may replace */
    const void *params;
    size_t params_size;
    bool is_own_copy; /* that the library makes for itself, and counts */
} mapping;

/* Submits the tiles of a mapping whose inputs are safe to read, with a leader for tile_frame. */
cleave_status mapping_submit(const operation *op, mapping *m, int leader);

/* The library's own copy of one vector to another of the same type and length, which it does not
 * overlap. No device is used: each rank's host writes the parts that are at home there. */
cleave_status mapping_copy_on_host(const operation *op, cleave_view to, cleave_view from);

#endif
