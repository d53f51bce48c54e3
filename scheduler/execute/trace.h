/* Takes a trace. All of this needs the lock, and none of it can fail: what there is no memory for
 * is counted and left out. */
#ifndef CLEAVE_SCHEDULER_EXECUTE_TRACE_H
#define CLEAVE_SCHEDULER_EXECUTE_TRACE_H

#include "scheduler/graph/task.h"
#include "scheduler/trace/trace_log.h"

void trace_submitted(task *t, task *const *predecessors, int64_t count);

/* After that, with or without a trace: the task is one end of a message that holds its arguments.
 * Both ends give the same tag. */
void trace_message_end(const task *t, bool is_send, int peer, int64_t tag);

/* Until the lock is dropped, copies and evictions are this task's doing. */
void trace_attempt(const task *t);

/* The task's kernel or hold starts, and ends at t->done. `gs` is NULL off a GPU. */
void trace_started(const task *t, const gpu_stream *gs);

/* With or without a trace: a task that has started reads or writes cells which its needs omit. */
void trace_touched(const task *t, store *s, const region *r, const device *d, bool writes);

/* The task copies some of an argument by itself. */
void trace_own_copy(const task *t, int index, move_purpose purpose, const device *from,
                    const device *to, int64_t bytes);

/* The program's trace and $CLEAVE_TRACE's may overlap. Each gets its stretch of one log. */
typedef enum trace_owner {
    TRACE_FOR_PROGRAM,
    TRACE_FOR_ENVIRONMENT,
    TRACE_OWNERS
} trace_owner;

/* These two can fail. */
cleave_status trace_start(cleave_runtime *rt, trace_owner owner);

/* Stops even if it fails, and puts up to `limit` events in an empty `log`. */
cleave_status trace_stop(cleave_runtime *rt, trace_owner owner, int64_t limit, trace_log *log);

/* Drops whatever is being traced. */
void trace_discard(cleave_runtime *rt);

#endif
