/* Tasks that are left to a CPU because their kernel has no GPU variant. */
#ifndef CLEAVE_SCHEDULER_GRAPH_FALLBACK_H
#define CLEAVE_SCHEDULER_GRAPH_FALLBACK_H

#include "scheduler/graph/task.h"

/* With the lock, for a task without a fixed device that was meant for one of `wanted`. If it is
 * such a task it gets the trait, and in check mode its kernel gets a warning, or it is refused. */
cleave_status fallback_note(task *t, device_set wanted);

void fallback_free_warnings(cleave_runtime *rt);

#endif
