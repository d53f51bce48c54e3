/* Lowers accumulating arguments to private partial results and tasks that combine them. */
#ifndef CLEAVE_OPS_LOWERING_ACCUMULATE_H
#define CLEAVE_OPS_LOWERING_ACCUMULATE_H

#include "ops/lowering/combine.h"
#include "runtime/dispatch.h"

/* Submits a task that is a member of the operation, followed by its combining tasks. A launch gives
 * `fresh`, with an entry for each argument. */
cleave_status accumulate_submit(operation *op, const submission *s, fresh_total *fresh);

/* The identity of a built-in operator, for a number of at most eight bytes, in the first bytes. */
uint64_t accumulate_identity(cleave_reduction op, const cleave_dtype *dtype);

/* One total for each GPU, into which a launch's tasks accumulate before an all-reduce. */
typedef struct device_totals {
    cleave_arg target;
    cleave_view totals[CLEAVE_MAX_DEVICES];
} device_totals;

/* Whether a launch whose tasks are at these homes should go by way of device totals. */
bool accumulate_wants_all_reduce(cleave_runtime *rt, const cleave_arg *arg, cleave_devices homes);
cleave_status device_totals_begin(operation *op, const cleave_arg *arg, device_totals *t);
cleave_status device_totals_end(const operation *op, const device_totals *t);

#endif
