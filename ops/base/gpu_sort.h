/* CUB's radix sort, for any operation's cuda variant. It is slow to compile, so each pair of widths
 * is instantiated once. */
#ifndef CLEAVE_OPS_BASE_GPU_SORT_H
#define CLEAVE_OPS_BASE_GPU_SORT_H

#include "core/base.h"

#include <cleave/task.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gpu_sort_job {
    void *keys[2], *values[2]; /* the data, and a spare array as long */
    /* Unsigned keys of 1, 2, 4 or 8 bytes without values, or pairs of (4, 4), (4, 8) or (8, 8). */
    int key_bytes, value_bytes;
    int64_t count;
    int begin_bit, end_bit; /* those of a key that count */
    void *scratch;
    int64_t scratch_bytes;
} gpu_sort_job;

/* CUB tells its need only on a GPU, too late to declare it. For keys of 4 or 8 bytes it is 16 KiB
 * of histograms and under half a byte for each key. Narrower ones may need some MiB. */
static inline int64_t gpu_sort_scratch_bytes(int64_t count) {
    return 32 * KIB + count;
}

/* Enqueues a stable sort on the call's stream. Both arrays of a pair are overwritten, and the
 * pointers are swapped if need be, so that the result is in the first. Without `scratch` it only
 * sets `scratch_bytes` to what the job needs. */
cleave_status gpu_sort(const cleave_call *call, gpu_sort_job *job);

#ifdef __cplusplus
}
#endif

#endif
