/* A stable sort by keys that have a key_format, from which the other sorts are composed. */
#ifndef CLEAVE_OPS_SORT_SORT_H
#define CLEAVE_OPS_SORT_SORT_H

#include "ops/base/operation.h"

/* Views of one shape, sorted along their last axis. All but the keys may be zeroed. */
typedef struct sorting {
    cleave_view keys;
    cleave_view carried; /* aligned elements of 1, 2, 4 or 8 bytes, that stand for the positions */
    cleave_view sorted;  /* receives the keys */
    cleave_view order;   /* receives their positions, or what they carry */
    bool descending;
} sorting;

/* For one dimension. The outputs may overlap the inputs. If there are both outputs, all zeros and
 * all NaNs come out alike. */
cleave_status sort_vector(operation *op, sorting given);

#endif
