/* NumPy 2's rules for the types of an elementwise operation. They decide a formula, and run
 * nothing. */
#ifndef CLEAVE_OPS_ELEMENTWISE_PROMOTE_H
#define CLEAVE_OPS_ELEMENTWISE_PROMOTE_H

#include "ops/elementwise/formula.h"

/* The smallest type that NumPy considers able to hold both. */
number_type promote_types(number_type a, number_type b);

/* Whether an output of type `to` may receive a result of type `from`: NumPy's "same_kind". */
bool can_receive(number_type to, number_type from);

/* Completes a formula whose `op` and `outcomes` are set, all but its `out`. `operands` are in the
 * formula's order, and the arrays among them become the task's arguments from 1, in that order.
 * For OP_COPY, `result` is set too. `name` is for messages. */
cleave_status formula_resolve(formula *f, const char *name, const cleave_view *operands, int count);

#endif
