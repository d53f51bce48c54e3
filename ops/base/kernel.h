/* For headers that a .c file and a .cu file of one operation share. */
#ifndef CLEAVE_OPS_BASE_KERNEL_H
#define CLEAVE_OPS_BASE_KERNEL_H

#include "core/base.h"

#include <cleave/task.h>

/* Declares a kernel's cuda variant, which a .cu file defines. */
#ifdef __cplusplus
#define CUDA_VARIANT(name) extern "C" cleave_status name(const cleave_call *call)
#else
#define CUDA_VARIANT(name) cleave_status name(const cleave_call *call)
#endif

/* For a kernel's `cuda` member. */
#ifdef CLEAVE_WITH_CUDA
#define IF_CUDA(function) function
#else
#define IF_CUDA(function) NULL
#endif

#endif
