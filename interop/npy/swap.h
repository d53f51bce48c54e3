/* Which bytes of a file's elements are in the other byte order, and turning them round. */
#ifndef CLEAVE_INTEROP_NPY_SWAP_H
#define CLEAVE_INTEROP_NPY_SWAP_H

#include "core/vector.h"

#define NATIVE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>')

/* `count` things of `size` bytes each, from `offset`. The `inner` steps that follow say what to do
 * within each; a thing without any is a word to reverse. */
typedef struct swap_step {
    int64_t offset, count, size, inner;
} swap_step;

/* Empty if nothing needs swapping. Otherwise the first step covers one element. */
typedef VECTOR(swap_step) swap_plan;

void swap_elements(const swap_plan *plan, void *elements, int64_t count);

#endif
