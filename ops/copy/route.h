/* Chooses how to cut an elementwise operation whose first operand is its output.
 *
 * A task gets the whole region around each of its views, in one copy for each part that it lies in.
 * So tiles that suit the output may fetch far too much of an input, or very many pieces of it. */
#ifndef CLEAVE_OPS_COPY_ROUTE_H
#define CLEAVE_OPS_COPY_ROUTE_H

#include "ops/base/tiling.h"

typedef struct route {
    int leader;      /* for tile_frame */
    unsigned staged; /* a bit for each input that is better read from a plain copy */
} route;

/* The leader is the best for the frame as it is. Every rank makes the same choice. */
route route_choose(const operation *op, const frame *f);

#endif
