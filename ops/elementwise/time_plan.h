/* NumPy's rules for operations on times. They decide, and run nothing. */
#ifndef CLEAVE_OPS_ELEMENTWISE_TIME_PLAN_H
#define CLEAVE_OPS_ELEMENTWISE_TIME_PLAN_H

#include "core/time_unit.h"
#include "ops/elementwise/element.h"

/* Anything but a time counts as generic. */
time_unit time_unit_of(const cleave_dtype *dtype);

/* Each step applies an operator to the times and a scalar. Without steps, the counts stay. */
typedef struct time_conversion {
    int count;
    struct time_step {
        opcode op;
        int64_t scalar;
    } steps[4];
} time_conversion;

cleave_status time_plan_conversion(cleave_kind kind, time_unit from, time_unit to,
                                   time_conversion *conversion);

typedef struct time_plan {
    opcode op;        /* for the operands as int64 */
    cleave_kind kind; /* of the result: a time, or CLEAVE_KIND_BOOL */
    time_unit unit;   /* in which it is computed */
    time_conversion operands[FORMULA_OPERANDS], output;
} time_plan;

/* For `op` of `count` operands, of which one is a time. `out` is the dtype of an existing output,
 * or NULL. `name` is for messages. */
cleave_status time_plan_make(time_plan *plan, opcode op, const char *name,
                             const cleave_dtype *const *operands, int count,
                             const cleave_dtype *out);

#endif
