#ifndef CLEAVE_TESTS_GPU_RULES_H
#define CLEAVE_TESTS_GPU_RULES_H

#include "ops/base/kernel.h"

/* Writes the byte that lies as far into the first argument as the int64 in params says. */
CUDA_VARIANT(store_past_argument);
/* The same with four bytes, and with a byte of 64 in dynamic shared memory. */
CUDA_VARIANT(store_word);
CUDA_VARIANT(store_in_shared_memory);
/* For a task on two GPUs. The second stores at that offset of the first argument, while the first
 * stores, or fills, its first byte. */
CUDA_VARIANT(store_from_both_gpus);
CUDA_VARIANT(store_beside_a_fill);

CUDA_VARIANT(wait_at_different_barriers);
CUDA_VARIANT(wait_for_a_change);

#endif
