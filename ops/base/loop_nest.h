/* The axes of a walk over several buffers of one shape, as plain data. */
#ifndef CLEAVE_OPS_BASE_LOOP_NEST_H
#define CLEAVE_OPS_BASE_LOOP_NEST_H

#include "ops/base/number.h"

#define LOOP_OPERANDS 17
#define LOOP_MAX_DEPTH (CLEAVE_MAX_DIMS + 1) /* a copy also walks the words of an element */

typedef struct loop_axis {
    int64_t count, stride[LOOP_OPERANDS];
} loop_axis;

/* At least one axis, the outermost first. Operand 0 is the output. */
typedef struct loop_nest {
    int depth;
    int operands; /* that any walk need look at; the strides of the others are zero */
    loop_axis axis[LOOP_MAX_DEPTH];
} loop_nest;

#endif
