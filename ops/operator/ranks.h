/* Reductions by a program's operator, of which each rank submits only its own share. */
#ifndef CLEAVE_OPS_OPERATOR_RANKS_H
#define CLEAVE_OPS_OPERATOR_RANKS_H

#include "ops/operator/operator.h"

/* As operator_reduce, which it is in one process, or for a layout that sections do not suit. */
cleave_status operator_reduce_on_ranks(operation *op, const defined_operator *o, cleave_view out,
                                       cleave_view in);

#endif
