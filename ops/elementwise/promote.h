/* NumPy 2's rules for the types of an elementwise operation. They decide a formula, and run
 * nothing. */
#ifndef CLEAVE_OPS_ELEMENTWISE_PROMOTE_H
#define CLEAVE_OPS_ELEMENTWISE_PROMOTE_H

#include "ops/elementwise/table.h"

#include <cleave/scalar.h>

/* The smallest type that NumPy considers able to hold both. */
number_type promote_types(number_type a, number_type b);

/* Whether an output of type `to` may receive a result of type `from`: NumPy's "same_kind". */
bool can_receive(number_type to, number_type from);

/* What the rules need to know of an operand. */
typedef struct operand_spec {
    number_type type;
    const cleave_view *scalar; /* NULL for an array */
    bool has_no_dimensions;
} operand_spec;

/* Checks a view of numbers or a scalar, to which the spec then points. `name` is for messages. */
cleave_status operand_spec_of(operand_spec *spec, const cleave_view *operand, const char *name);

/* Makes the formula of a function, whose `out` is its `result`. `operands` are in the formula's
 * order (function_place), and the arrays among them become arguments 1, 2 and 3 in that order.
 * The formula may use an argument in another place, or in two, and may add scalars. */
cleave_status formula_resolve(formula *f, const elementwise_function *function,
                              const operand_spec *operands);

/* The same for views and scalars. */
cleave_status formula_resolve_views(formula *f, const elementwise_function *function,
                                    const cleave_view *operands);

#endif
