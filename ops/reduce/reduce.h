/* A reduction as a chain of levels, for the public functions and for their streaming form. */
#ifndef CLEAVE_OPS_REDUCE_REDUCE_H
#define CLEAVE_OPS_REDUCE_REDUCE_H

#include "ops/reduce/request.h"

/* Gives `out` the result of sequences without elements. */
cleave_status reduction_fill_empty(operation *op, const reduction *r, cleave_view out);

#endif
