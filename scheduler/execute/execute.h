/* What a worker does with a task. */
#ifndef CLEAVE_SCHEDULER_EXECUTE_EXECUTE_H
#define CLEAVE_SCHEDULER_EXECUTE_EXECUTE_H

#include "scheduler/execute/place.h"

/* The task's engine_item.run. */
void execute_run(engine_item *item);

/* execute_run for a caller that has the lock. It drops that around kernels and copies. */
void execute_attempt(task *t);

/* With the lock: ends the user's hold on an acquired view or an open group. */
void execute_end_hold(task *t);

#endif
