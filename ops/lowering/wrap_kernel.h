/* The kernel that copies the cells of periodic halos, all the pieces of a task at once. */
#ifndef CLEAVE_OPS_LOWERING_WRAP_KERNEL_H
#define CLEAVE_OPS_LOWERING_WRAP_KERNEL_H

#include <cleave/task.h>

/* Position `at + i` of the target gets position `shift + i` of the source, which goes round as
 * often as it takes to give `length` of them. */
typedef struct wrap_axis {
    int64_t at, length, shift;
} wrap_axis;

typedef struct wrap_piece {
    int target, source; /* arguments */
    wrap_axis axes[CLEAVE_MAX_DIMS];
} wrap_piece;

/* Its parameters are a row of pieces, of which the last has the last argument as its source. */
extern const cleave_kernel wrap_kernel;

#endif
