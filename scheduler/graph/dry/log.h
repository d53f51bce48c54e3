/* Turns what happens in a dry run into steps for the simulation, with the order that their data and
 * the program impose. So the estimate does not depend on how this machine's threads interleave.
 * Whenever the runtime is quiet, the steps are simulated and forgotten.
 *
 * All of it is for a runtime that is a dry run. Unless noted it needs the lock. */
#ifndef CLEAVE_SCHEDULER_GRAPH_DRY_LOG_H
#define CLEAVE_SCHEDULER_GRAPH_DRY_LOG_H

#include "scheduler/graph/task.h"

/* Once the devices are open. */
void dry_log_open(cleave_runtime *rt);

void dry_log_submitted(task *t);
/* The moves that follow are for this task. */
void dry_log_attempt(task *t);
void dry_log_kernel(task *t, const cleave_call *call);

/* One end of a message, whose contents are the task's arguments, or none. If it `is_staged`, it
 * passes through pinned memory between the GPU and the network. */
void dry_log_message(task *t, bool is_send, bool is_staged, int64_t bytes);

/* NCCL gives every GPU of the job the region that these needs write, one on each of the rank's. It
 * starts after so many votes among the ranks. */
void dry_log_broadcast(task *t, const need *needs, int count, int votes);

/* The program's thread has waited for a view and been given it, has given it back, or has waited
 * for a task to end. */
void dry_log_granted(task *t);
void dry_log_released(task *t);
void dry_log_awaited(const task *t);

/* Without the lock: the thread takes part in a collective, and sends or receives so many bytes. */
void dry_log_collective(cleave_runtime *rt, int64_t bytes);

/* Simulates the steps so far, as if the program had waited for them all. */
void dry_log_settle(cleave_runtime *rt);

#endif
