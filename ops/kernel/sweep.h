/* How a GPU goes through the points of a kernel that kernel.h has defined. */
#ifndef CLEAVE_OPS_KERNEL_SWEEP_H
#define CLEAVE_OPS_KERNEL_SWEEP_H

#include <cleave/detail/signature.h>

/* The scratch memory in which the blocks leave their totals, for that many scalar reductions. */
int64_t sweep_scratch_bytes(int scalars, int64_t points);

/* Cuts a box that is not empty into tiles, for a GPU that runs `resident_blocks` at once. Returns
 * false if they are too many to number. */
bool sweep_tiles(cleave_sweep_ *sweep, int dims, int64_t resident_blocks);

#endif
