/* Cleave's StarPU policy: it places each task as it becomes ready, and lets idle workers sleep. */
#ifndef CLEAVE_SCHEDULER_STARPU_READY_QUEUE_H
#define CLEAVE_SCHEDULER_STARPU_READY_QUEUE_H

#include <stdbool.h>

struct starpu_sched_policy *ready_queue_open(void);

/* Wakes the workers for good, as StarPU's shutdown needs. */
void ready_queue_close(void);

/* True on a worker between two tasks: it is about to take a ready task itself. */
extern _Thread_local bool worker_is_between_tasks;

#endif
