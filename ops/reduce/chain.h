/* A reduction as a chain of levels. */
#ifndef CLEAVE_OPS_REDUCE_CHAIN_H
#define CLEAVE_OPS_REDUCE_CHAIN_H

#include "ops/reduce/level.h"

/* `in` is not empty, and is spoilt. `out` lacks the reduced axes, and may overlap it. */
cleave_status reduce_terms(operation *op, const reduction *asked, terms *in, cleave_view out);

/* Gives `out` the result of sequences without elements. */
cleave_status reduction_fill_empty(operation *op, const reduction *r, cleave_view out);

#endif
