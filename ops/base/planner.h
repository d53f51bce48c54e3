/* A planner is a host kernel that reads a small table, its first argument, and then knows the sizes
 * of the tasks that it submits. Its other arguments are for those. */
#ifndef CLEAVE_OPS_BASE_PLANNER_H
#define CLEAVE_OPS_BASE_PLANNER_H

#include "runtime/dispatch.h"

/* Within one rank it is a task, and those are its children. Every rank must submit the same tasks,
 * so across ranks the caller waits for the table and calls the kernel itself. */
cleave_status planner_submit(cleave_runtime *rt, const submission *s);

/* Across ranks, for a caller that plans by itself. The first makes this thread's failure, if any,
 * that of a task with this name. The second acts as that task would have: it poisons what the
 * description writes, and the failure is reported later. */
cleave_status planner_blame(const cleave_runtime *rt, const char *name, cleave_status status);
cleave_status planner_fail(cleave_runtime *rt, const char *name, cleave_task description,
                           cleave_status status);

/* The group that such a kernel must put its tasks in, when the planner is in `group`. */
static inline cleave_group *planner_group(const cleave_runtime *rt, cleave_group *group) {
    return runtime_spans_ranks(rt) ? group : NULL;
}

#endif
