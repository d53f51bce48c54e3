/* The operators that a program has defined. They never change, and last as long as the runtime, so
 * a task's parameters may point to one. */
#ifndef CLEAVE_OPS_OPERATOR_OPERATOR_H
#define CLEAVE_OPS_OPERATOR_OPERATOR_H

#include "ops/base/operation.h"

#include <cleave/operator.h>

typedef struct defined_operator {
    cleave_kernel combine;
    const cleave_dtype *dtype;
    bool commutes;
    char identity[];
} defined_operator;

static inline bool is_defined_operator(cleave_reduction op) {
    return op >= CLEAVE_FIRST_DEFINED && op <= CLEAVE_LAST_DEFINED;
}

/* Finds operator `value`, and checks that it is for the view's elements. */
cleave_status operator_find(const operation *op, cleave_reduction value, const cleave_view *view,
                            const defined_operator **found);

cleave_status operator_fill_with_identity(const operation *op, const defined_operator *o,
                                          cleave_view view);

/* A kernel with the operator's name, which has `function` for each variant that the operator has.
 */
cleave_kernel operator_kernel(const defined_operator *o, cleave_kernel_function function);

#endif
