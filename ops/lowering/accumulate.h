/* Lowers accumulating arguments to private partial results and tasks that combine them. */
#ifndef CLEAVE_OPS_LOWERING_ACCUMULATE_H
#define CLEAVE_OPS_LOWERING_ACCUMULATE_H

#include "core/device_set.h"
#include "ops/lowering/combine.h"
#include "ops/operator/operator.h"
#include "runtime/dispatch.h"

/* Submits a task that is a member of the operation, followed by its combining tasks. A launch gives
 * `fresh`, with an entry for each argument. */
cleave_status accumulate_submit(operation *op, const submission *s, fresh_total *fresh);

/* Refuses what a task could not accumulate into. Gives the program's operator, or NULL for one that
 * is built in. */
cleave_status accumulate_check(const operation *op, const cleave_arg *arg,
                               const defined_operator **own);

/* Submits the task that combines one partial result into an accumulating argument. */
cleave_status accumulate_combine(const operation *op, const cleave_arg *target,
                                 cleave_view partial);

/* The identity of a built-in operator, for a number of at most eight bytes, in the first bytes. */
uint64_t accumulate_identity(cleave_reduction op, const cleave_dtype *dtype);

/* One total for each of a rank's GPUs, into which a launch's tasks accumulate before an all-reduce.
 */
typedef struct device_totals {
    cleave_arg target;
    cleave_view totals[CLEAVE_MAX_DEVICES]; /* by device_slot */
} device_totals;

/* Whether a launch whose tasks are at these homes should go by way of device
 * totals. */
bool accumulate_wants_all_reduce(cleave_runtime *rt, const cleave_arg *arg, device_set homes);
cleave_status device_totals_begin(operation *op, const cleave_arg *arg, device_totals *t);
cleave_status device_totals_end(const operation *op, const device_totals *t);

#endif
