/* Cuts a reduction with a program's operator into tasks. */
#ifndef CLEAVE_OPS_OPERATOR_REDUCE_H
#define CLEAVE_OPS_OPERATOR_REDUCE_H

#include "ops/operator/operator.h"

/* `out` has the axes of `in`, with a length of 1 for those that are reduced. The two are not empty,
 * do not overlap, and can be aligned. */
cleave_status operator_reduce(operation *op, const defined_operator *o, cleave_view out,
                              cleave_view in);

#endif
