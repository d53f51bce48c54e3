/* What the CPU and GPU kernels of a copy share. */
#ifndef CLEAVE_OPS_COPY_COPY_KERNEL_H
#define CLEAVE_OPS_COPY_COPY_KERNEL_H

#include "core/strided.h"
#include "ops/base/kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The parameters of a copy without argument 1: the bytes that it repeats along each run of cells.
 */
typedef struct fill_pattern {
    uint64_t words[2];
} fill_pattern;

extern const cleave_kernel copy_kernel;

/* Argument 1 to argument 0. Without argument 1, `from` is NULL. */
void describe_copy(const cleave_call *call, strided_copy *copy);

#ifdef __cplusplus
}
#endif

CUDA_VARIANT(copy_cuda);

#endif
