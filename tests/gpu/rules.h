#ifndef CLEAVE_TESTS_GPU_RULES_H
#define CLEAVE_TESTS_GPU_RULES_H

#include "ops/base/kernel.h"

/* Writes the byte that lies as far into the first argument as the int64 in params says. */
CUDA_VARIANT(store_past_argument);
CUDA_VARIANT(wait_at_different_barriers);

#endif
