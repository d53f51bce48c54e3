/* A planner is a host kernel that reads a small table, its first argument, and then knows the sizes
 * of the tasks that it submits. Its other arguments are for those. */
#ifndef CLEAVE_OPS_BASE_PLANNER_H
#define CLEAVE_OPS_BASE_PLANNER_H

#include "runtime/dispatch.h"

/* In one process it is a task, and those are its children. Every rank must submit the same tasks,
 * so across ranks the caller waits for the table and calls the kernel itself. */
cleave_status planner_submit(cleave_runtime *rt, const submission *s);

/* The group that such a kernel must put its tasks in, when the planner is in `group`. */
static inline cleave_group *planner_group(const cleave_runtime *rt, cleave_group *group) {
    return rt->cluster ? group : NULL;
}

#endif
