/* What the CPU and GPU kernels of a copy share. */
#ifndef CLEAVE_OPS_COPY_COPY_KERNEL_H
#define CLEAVE_OPS_COPY_COPY_KERNEL_H

#include "core/strided.h"
#include "ops/base/kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Argument 1 to argument 0, or zeros if there is no argument 1. `from` is then NULL. */
void describe_copy(const cleave_call *call, strided_copy *copy);

#ifdef __cplusplus
}
#endif

CUDA_VARIANT(copy_cuda);

#endif
