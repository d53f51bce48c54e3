/* Calling a task's kernel function, once its data is in place. */
#ifndef CLEAVE_SCHEDULER_EXECUTE_KERNEL_CALL_H
#define CLEAVE_SCHEDULER_EXECUTE_KERNEL_CALL_H

#include "scheduler/graph/task.h"

/* What the kernel function that this thread is in was given, or NULL. */
extern _Thread_local const cleave_call *current_call;

/* With the lock, which it drops while the function runs. rt->waits holds the kernel's hazards and
 * has no blocker. It may name an obstacle instead, and then nothing has happened. */
cleave_status kernel_call(task *t, obstacle *o);

/* An argument as it lies in its instance. */
void describe_argument(const task *t, int index, cleave_buffer *buffer);

/* The stream of the kernel function that this thread is in, or NULL. */
extern _Thread_local gpu_stream *current_stream;

#endif
