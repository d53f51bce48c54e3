/* An elementwise task as plain data, and the kernel that carries it out.
 *
 * Operands are converted to one of six wide types, in which the operator works, and its result is
 * converted to the output's type. So the code grows with operators plus types, not their product.
 */
#ifndef CLEAVE_OPS_ELEMENTWISE_FORMULA_H
#define CLEAVE_OPS_ELEMENTWISE_FORMULA_H

#include "ops/base/arithmetic.h"
#include "ops/base/loop.h"

/* The operands' places. An operator that has no use for one gets a scalar zero there. */
enum {
    FIRST,
    SECOND,
    CONDITION,
    FORMULA_OPERANDS
};

typedef struct formula_operand {
    int arg;            /* which of the task's arguments, or 0 for a scalar */
    number_type stored; /* the argument's type */
    number_type as;     /* what the operator takes: a wide type, or NUMBER_BOOL for a condition */
    number scalar;      /* already of that type */
} formula_operand;

typedef struct formula {
    opcode op;
    unsigned outcomes;  /* for comparisons */
    number_type wide;   /* in which it is computed */
    number_type result; /* to which that is rounded or wrapped first */
    number_type out;
    formula_operand operands[FORMULA_OPERANDS];
} formula;

/* Loop operand 0 is the output, and 1 + k is operand k. */
static inline void formula_nest(const cleave_call *call, loop_nest *nest) {
    const formula *f = (const formula *)call->params;
    const int64_t *strides[LOOP_OPERANDS] = {call->args[0].strides};
    for (int k = 0; k < FORMULA_OPERANDS; k++)
        if (f->operands[k].arg > 0)
            strides[1 + k] = call->args[f->operands[k].arg].strides;
    loop_init(nest, call->args[0].ndim, call->args[0].shape, strides);
}

cleave_status formula_cpu(const cleave_call *call);
CUDA_VARIANT(formula_cuda);

#endif
