/* Takes a trace. All of this needs the lock, and none of it can fail: what there is no memory for
 * is counted and left out. */
#ifndef CLEAVE_SCHEDULER_EXECUTE_TRACE_H
#define CLEAVE_SCHEDULER_EXECUTE_TRACE_H

#include "scheduler/graph/task.h"
#include "scheduler/trace/trace_log.h"

void trace_submitted(task *t, task *const *predecessors, int64_t count);

/* Until the lock is dropped, copies and evictions are this task's doing. */
void trace_attempt(const task *t);

/* The task's kernel or hold starts, and ends at t->done. `gs` is NULL off a GPU. */
void trace_started(const task *t, const gpu_stream *gs);

/* The task's kernel, which has been called, copies some of an argument. */
void trace_own_copy(const task *t, int index, trace_copy *like);

/* The exception: it takes the lock itself, and can fail. */
cleave_status trace_start(cleave_runtime *rt);

/* Gives the log, for the caller to free; NULL if there is no trace. */
trace_log *trace_stop(cleave_runtime *rt);

#endif
