/* Operands that are numbers: views of numeric arrays, and the scalars of <cleave/scalar.h>. */
#ifndef CLEAVE_OPS_BASE_SCALAR_H
#define CLEAVE_OPS_BASE_SCALAR_H

#include "ops/base/number.h"

#include <cleave/scalar.h>

/* `type` is that of one of the five kinds of scalar. */
cleave_view scalar_of(number_type type, number value);

bool view_is_scalar(const cleave_view *view);

/* Checks an operand, and gives its type. `what` names the operation in a message. */
cleave_status operand_type(const cleave_view *operand, const char *what, number_type *type);

/* A scalar as it would be loaded from an element of `type`. Refuses an integer that does not fit
 * an integer type; anything else converts as a cast does. */
cleave_status scalar_convert(const cleave_view *scalar, number_type type, number *value);

#endif
