/* Check mode runs each user's CPU kernel on guarded copies of its arguments, and names mistakes
 * that would otherwise give wrong results only on some devices. */
#ifndef CLEAVE_SCHEDULER_EXECUTE_CHECK_H
#define CLEAVE_SCHEDULER_EXECUTE_CHECK_H

#include "scheduler/graph/task.h"

static inline bool task_is_checked(const task *t) {
    return t->runtime->checks && !t->traits.is_built_in && !device_is_gpu(t->device);
}

/* With the lock, before the task's writes are committed: that it reads nothing unwritten. */
cleave_status check_inputs_are_written(const task *t);

/* Without the lock: calls the `cpu` variant, and copies its outputs back if it did no wrong. */
cleave_status check_call(const task *t, const cleave_call *call);

#endif
