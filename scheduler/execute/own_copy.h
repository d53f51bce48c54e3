/* Counts the copies that coherence does not see, because one of the library's own kernels makes
 * them. All of this needs the lock. */
#ifndef CLEAVE_SCHEDULER_EXECUTE_OWN_COPY_H
#define CLEAVE_SCHEDULER_EXECUTE_OWN_COPY_H

#include "scheduler/graph/task.h"

/* Of the argument's elements, without the gaps between them. */
int64_t task_argument_bytes(const task *t, int index);

/* Adds a copy of the task's argument `index` to the statistics and to a trace. A device is NULL if
 * it is another rank's, or stands for several GPUs. */
void own_copy_count(const task *t, int index, move_purpose purpose, const device *from,
                    const device *to, int64_t bytes);

#endif
