/* The kernels that turn a mask into positions. Each takes one chunk of the mask, cut evenly into as
 * many strips as it has counts. */
#ifndef CLEAVE_OPS_INDEX_MASK_H
#define CLEAVE_OPS_INDEX_MASK_H

#include "ops/base/kernel.h"

/* Counting writes the counts. Listing reads them, and its params are the chunk's first position. */
enum {
    MASK_COUNTS,
    MASK_CHUNK,
    MASK_POSITIONS
};

CUDA_VARIANT(mask_count_cuda);
CUDA_VARIANT(mask_list_cuda);

#endif
