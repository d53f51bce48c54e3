/* Turns several indices into one, which numbers the rows of the axes that they stand for. */
#ifndef CLEAVE_OPS_INDEX_RAVEL_H
#define CLEAVE_OPS_INDEX_RAVEL_H

#include "ops/base/loop.h"
#include "ops/index/kernels.h"

/* The indices that were ravelled, for naming a bad one. None, if the index is the caller's own. */
typedef struct ravelled_axes {
    int64_t count;
    int64_t lengths[CLEAVE_MAX_DIMS]; /* by the caller's numbers for the axes */
} ravelled_axes;

/* A bad index leaves a row number that is beyond any array, so that the gather or scatter refuses
 * it with no check of its own. The number tells the axis and, unless it is huge, the value. */
#define BAD_ROW ((int64_t)1 << 62)
#define BAD_VALUE_BITS 57
#define BAD_VALUE_BIAS ((int64_t)1 << (BAD_VALUE_BITS - 1))

ELEMENT_FUNCTION int64_t bad_row(int axis, int64_t value, bool is_unsigned) {
    const bool fits = value < BAD_VALUE_BIAS && value > (is_unsigned ? -1 : -BAD_VALUE_BIAS);
    return BAD_ROW | (int64_t)axis << BAD_VALUE_BITS | (fits ? value + BAD_VALUE_BIAS : 0);
}

static inline int axis_of_bad_row(uint64_t row) {
    return (int)((row - BAD_ROW) >> BAD_VALUE_BITS);
}

/* False if the value was too large to keep. */
static inline bool value_of_bad_row(uint64_t row, int64_t *value) {
    *value = (int64_t)(row % (2 * BAD_VALUE_BIAS)) - BAD_VALUE_BIAS;
    return *value > -BAD_VALUE_BIAS;
}

/* One index's share of a row number. */
typedef struct ravel_term {
    number_type type;
    int axis;
    int64_t length, step;
} ravel_term;

/* A task writes its first argument from the others, which are indices. Along an axis there is one,
 * and its loop has a further operand without memory, whose offset is the share of the element's own
 * position. */
#define RAVEL_POSITIONS 2

typedef struct ravel_params {
    bool is_along_axis;
    int64_t first_row, steps[CLEAVE_MAX_DIMS];
    ravel_term terms[CLEAVE_MAX_DIMS];
} ravel_params;

/* The first bad index stays. */
ELEMENT_FUNCTION int64_t ravel_step(int64_t row, ravel_term term, int64_t value) {
    const bool is_unsigned = term.type == NUMBER_UINT64;
    const uint64_t place = index_resolve(value, is_unsigned ? 0 : term.length);
    const int64_t next = place < (uint64_t)term.length
                             ? (int64_t)((uint64_t)row + place * (uint64_t)term.step)
                             : bad_row(term.axis, value, is_unsigned);
    return row >= BAD_ROW ? row : next;
}

static inline void ravel_loop(const cleave_call *call, loop_nest *nest) {
    const ravel_params *p = (const ravel_params *)call->params;
    const int64_t *strides[LOOP_OPERANDS] = {NULL};
    for (int i = 0; i < call->arg_count; i++)
        strides[i] = call->args[i].strides;
    if (p->is_along_axis)
        strides[RAVEL_POSITIONS] = p->steps;
    loop_init(nest, call->args[0].ndim, call->args[0].shape, strides);
}

CUDA_VARIANT(index_ravel_cuda);

#ifndef __cplusplus
extern const cleave_kernel index_ravel_kernel;
#endif

#endif
