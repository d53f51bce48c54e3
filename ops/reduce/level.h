/* Cuts one level of a reduction into tasks. */
#ifndef CLEAVE_OPS_REDUCE_LEVEL_H
#define CLEAVE_OPS_REDUCE_LEVEL_H

#include "ops/base/operation.h"
#include "ops/reduce/job.h"

/* Gives `values` one element for each block of `in`, which is not empty. The step's `skip` and
 * `length` are chosen here, task by task. */
cleave_status level_submit(operation *op, const reduce_step *step, cleave_view in,
                           cleave_view values);

#endif
