/* Gives a ready task its device, and the queue of the worker that serves that. */
#ifndef CLEAVE_SCHEDULER_EXECUTE_PLACE_H
#define CLEAVE_SCHEDULER_EXECUTE_PLACE_H

#include "scheduler/graph/task.h"

/* The task's engine_item.place. It leaves the task unplaced if that can wait until it runs. */
void execute_place(engine_item *item);

/* With the lock, which it drops to read a kernel's model or to call the user's placer. Places the
 * task, and returns false if it has passed it on to another worker. */
bool place_on_this_worker(task *t);

/* Where a placed task belongs. */
engine_queue *place_queue(const task *t);

#endif
