/* A guide shortens a CPU's search among uneven edges. It lays a grid of cells over them, and knows
 * the first bin that a value in each cell can have. */
#ifndef CLEAVE_OPS_HISTOGRAM_GUIDE_H
#define CLEAVE_OPS_HISTOGRAM_GUIDE_H

#include "ops/histogram/bins.h"

#define MOST_CELLS 8192

/* A cell is the leading bits of a value's distance from the origin, as a float. So the cells are
 * about even if the origin is far away, and grow geometrically if it is near. */
typedef struct guide_grid {
    double origin;            /* finite */
    int32_t low, high, shift; /* of those bits; 0 <= low <= high */
} guide_grid;

/* It never falls as x rises, whatever is rounded. NaN gets some cell too. */
ALWAYS_INLINE int32_t cell_of(guide_grid grid, double x) {
    const float distance = (float)(x - grid.origin);
    int32_t bits;
    memcpy(&bits, &distance, sizeof bits);
    bits = bits < grid.low ? grid.low : bits;
    return ((bits > grid.high ? grid.high : bits) - grid.low) >> grid.shift;
}

/* A value's bin, if it has one, is among `span` from its cell's first on. All of those exist. */
typedef struct guide {
    guide_grid grid;
    int32_t span, first_bins[MOST_CELLS];
} guide;

/* Takes little time beside searching for that many values. Even bins get a single cell. */
void guide_make(guide *g, const bin_params *p, const char *finder, int64_t values);

#endif
