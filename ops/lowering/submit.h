/* Submitting a user's task, with its arguments lowered. */
#ifndef CLEAVE_OPS_LOWERING_SUBMIT_H
#define CLEAVE_OPS_LOWERING_SUBMIT_H

#include "ops/lowering/combine.h"
#include "runtime/dispatch.h"

/* Submits the tasks for `s`, which is a member of `op` and has no index views. */
typedef cleave_status (*member_submitter)(operation *op, const submission *s);

/* Opens an operation with the task's stream, group and precedents, whose future is the caller's.
 * Within it: gathers the index views, calls `submit`, and scatters those that are written. */
cleave_status submit_as_operation(cleave_runtime *rt, const submission *s, member_submitter submit,
                                  cleave_future **future);

/* Submits one such task. `fresh` is as for accumulate_submit, or NULL. */
cleave_status submit_member(operation *op, const submission *s, fresh_total *fresh);

#endif
