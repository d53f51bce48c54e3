/* The checks that a task passes before it enters the graph. */
#ifndef CLEAVE_SCHEDULER_GRAPH_ADMIT_H
#define CLEAVE_SCHEDULER_GRAPH_ADMIT_H

#include "scheduler/graph/task.h"

/* A further bit of cleave_arg.flags: values from another rank, which a read-only array takes too.
 */
#define ARG_RECEIVED 1024

/* Everything that can be checked without the lock. */
cleave_status admit_description(const cleave_runtime *rt, const cleave_task *description);

/* That a child's argument lies within what its parent may touch. */
cleave_status admit_child_argument(const task *child, int index);

/* What an admitted description names by a mask or by a range; empty if it does neither. */
static inline device_set task_devices(const cleave_runtime *rt, const cleave_task *d) {
    return device_set_named(d->devices, d->device_range, rt->machine.job.range);
}

static inline device_set task_home(const cleave_runtime *rt, const cleave_task *d) {
    return device_set_named(d->home, d->home_range, rt->machine.job.range);
}

/* Settles which devices may run the task: those `within` one rank's that it names, that its kernel
 * has a variant for and that have room for its arguments. It goes by the devices' descriptions
 * alone, so every rank comes to the same verdict. */
cleave_status admit_devices(task *t, const cleave_task *description, cleave_device_range within);

/* Leaves out what a task without a kernel brings to other ranks' devices, and refuses a kernel
 * that would run on one. */
cleave_status admit_to_this_rank(task *t);

/* Whether this thread's latest refusal was for a device's budget, so that a smaller task might
 * pass. Asking forgets it. */
bool admit_refused_for_size(void);

#endif
