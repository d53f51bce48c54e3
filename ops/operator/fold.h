/* What the tasks of a program's operator do, on a CPU and on a GPU alike. Their one parameter is a
 * pointer to the operator.
 *
 * A *step* combines each run of CLEAVE_LONGEST_RUN elements along one axis into one element. A
 * *fold* takes steps along the last axis until that has the output's length, then along the axis
 * before, and so on. So the two shapes say all, and the grouping depends on positions alone. */
#ifndef CLEAVE_OPS_OPERATOR_FOLD_H
#define CLEAVE_OPS_OPERATOR_FOLD_H

#include "ops/operator/operator.h"

/* Folds argument 1 into argument 0. Argument 2 is scratch, if any is needed. */
cleave_status operator_fold(const cleave_call *call);
int64_t operator_fold_scratch_bytes(const cleave_view *out, const cleave_view *in);

/* Combines argument 0 with argument 1, in place. Argument 2 is scratch with room for both. */
cleave_status operator_update(const cleave_call *call);

#endif
