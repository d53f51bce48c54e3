/* The common way in for the public elementwise functions. */
#ifndef CLEAVE_OPS_ELEMENTWISE_ELEMENTWISE_H
#define CLEAVE_OPS_ELEMENTWISE_ELEMENTWISE_H

#include "ops/elementwise/formula.h"

/* Each function has a kernel of its own, so that messages name it and placement times it. */
#define FORMULA_KERNEL(function)                                                                   \
    CLEAVE_KERNEL(.name = #function, .cpu = formula_cpu, .cuda = IF_CUDA(formula_cuda))

/* A whole operation. `f` and the operands are as formula_resolve takes them. */
cleave_status elementwise(const cleave_kernel *kernel, formula f, cleave_view *out,
                          const cleave_view *operands, int count, const cleave_options *options);

#endif
