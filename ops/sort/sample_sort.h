/* The sort of a vector on one process's devices. */
#ifndef CLEAVE_OPS_SORT_SAMPLE_SORT_H
#define CLEAVE_OPS_SORT_SAMPLE_SORT_H

#include "ops/sort/plan.h"
#include "ops/sort/sort.h"

/* As sort_vector. Across ranks it is for a section or a kernel. */
cleave_status sort_locally(operation *op, sorting given);

/* For a plan of one bucket. It is for anywhere. */
cleave_status sort_in_one_task(operation *op, const sort_plan *plan, sorting given);

#endif
