/* How a large message is cut into parcels. That follows from the sizes of its pieces alone, so its
 * two ends agree on it whatever memory and strides each has. */
#ifndef CLEAVE_RANKS_PARCELS_H
#define CLEAVE_RANKS_PARCELS_H

#include "core/base.h"

/* Enough to hide what StarPU-MPI spends on each, on the fastest networks. */
#define LARGEST_PARCEL (16 * MIB)

/* Neighbouring pieces below this size share a parcel, since copying is cheaper than sending. */
#define SMALL_PIECE (32 * KIB)

typedef struct parcel_plan {
    const int64_t *piece_bytes;
    int piece_count;
    int64_t limit;
} parcel_plan;

/* A stretch of one piece, or all of several. */
typedef struct parcel_cut {
    int first, count;
    int64_t offset, bytes;
} parcel_cut;

parcel_plan parcel_plan_for(const int64_t *piece_bytes, int piece_count);

/* Steps from one parcel to the next, or from a zeroed one to the first. False after the last. */
bool parcel_next(const parcel_plan *plan, parcel_cut *cut);

#endif
