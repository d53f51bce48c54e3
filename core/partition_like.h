/* Splitting a new array, which is in C order, where another is split. */
#ifndef CLEAVE_CORE_PARTITION_LIKE_H
#define CLEAVE_CORE_PARTITION_LIKE_H

#include "core/partition.h"

/* In both, `p` has no splits yet and keeps its padding, and `g` is the geometry under `from`. */

/* For an array of the same shape. */
cleave_status partition_copy(partition *p, const partition *from, const geometry *g);

/* For an array of the shape of `view`, which has dimensions and elements, and homes. */
cleave_status partition_follow(partition *p, const partition *from, const geometry *g,
                               const cleave_view *view);

#endif
