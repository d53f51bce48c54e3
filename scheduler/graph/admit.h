/* The checks that a task passes before it enters the graph. */
#ifndef CLEAVE_SCHEDULER_GRAPH_ADMIT_H
#define CLEAVE_SCHEDULER_GRAPH_ADMIT_H

#include "scheduler/graph/task.h"

/* Everything that can be checked without the lock. */
cleave_status admit_description(const cleave_runtime *rt, const cleave_task *description);

/* That a child's argument lies within what its parent may touch. */
cleave_status admit_child_argument(const task *child, int index);

/* Settles which devices may run the task: those `within` that it names, that its kernel has a
 * variant for and that have room for its arguments. */
cleave_status admit_devices(task *t, const cleave_task *description, cleave_devices within);

/* Whether this thread's latest refusal was for a device's budget, so that a smaller task might
 * pass. Asking forgets it. */
bool admit_refused_for_size(void);

#endif
