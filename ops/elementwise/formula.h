/* The kernel that carries out a formula, on the CPU and on a GPU. */
#ifndef CLEAVE_OPS_ELEMENTWISE_FORMULA_H
#define CLEAVE_OPS_ELEMENTWISE_FORMULA_H

#include "ops/base/loop.h"
#include "ops/elementwise/element.h"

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
