/* The sort of a vector across ranks: an exchange between the ranks, then a sort within each. */
#ifndef CLEAVE_OPS_SORT_ACROSS_RANKS_H
#define CLEAVE_OPS_SORT_ACROSS_RANKS_H

#include "ops/sort/sort.h"

/* As sort_vector, for a `sorting`. It blocks until the sizes of its messages are known. */
cleave_status sort_across_ranks(operation *op, const void *given);

#endif
