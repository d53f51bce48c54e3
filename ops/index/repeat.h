/* Repeating each element as often as its count says: the kernels' arguments.
 *
 * The counts are cut into chunks. One task finds where each *strip* of a chunk starts in the
 * chunk's result, and its total. Once the host knows the totals, further tasks write the result. */
#ifndef CLEAVE_OPS_INDEX_REPEAT_H
#define CLEAVE_OPS_INDEX_REPEAT_H

#include "ops/base/kernel.h"
#include "ops/base/number.h"

#define REPEAT_STRIP 1024

/* Sums stop here, so that none overflows. A negative count reaches it at once. */
#define TOO_MANY_REPEATS ((uint64_t)1 << 48)

ELEMENT_FUNCTION uint64_t at_most_too_many(uint64_t repeats) {
    return repeats < TOO_MANY_REPEATS ? repeats : TOO_MANY_REPEATS;
}

typedef struct repeat_params {
    number_type count_type;
    int64_t first_position; /* of the chunk, among all counts */
    int64_t skipped;        /* of the chunk's result, before the task's output */
} repeat_params;

/* All are contiguous. Adding up writes the starts, and the total in place of the output. Expanding
 * without values repeats each element's position, as an int64. */
enum {
    REPEAT_OUT,
    REPEAT_STARTS,
    REPEAT_COUNTS,
    REPEAT_VALUES
};

CUDA_VARIANT(repeat_add_up_cuda);
CUDA_VARIANT(repeat_expand_cuda);

#ifndef __cplusplus
extern const cleave_kernel repeat_add_up_kernel, repeat_expand_kernel;
#endif

#endif
