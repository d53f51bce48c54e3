/* A finished trace, as plain data, and the two ways to write it. Nothing here needs the lock. */
#ifndef CLEAVE_SCHEDULER_TRACE_TRACE_LOG_H
#define CLEAVE_SCHEDULER_TRACE_TRACE_LOG_H

#include "coherence/plan.h"

#include <cleave/trace.h>

/* A device's tracks in the timeline: its own streams by role, then workers, the program's threads
 * and the program's streams. */
#define TRACK_WORKERS 100
#define TRACK_CALLER 9999
#define TRACK_STREAMS 10000

/* A task or a copy. Events name one another by number, from 1; 0 is none. */
typedef struct trace_event {
    const char *name; /* a task's; NULL for a copy */
    uint64_t order;
    const device *device;
    int track;
    int64_t start, end; /* nanoseconds; both 0 for a task that had nothing to run */
    struct trace_copy *copy;
} trace_event;

typedef struct trace_copy {
    move_purpose purpose;
    const device *from, *to; /* NULL for another rank, or for several GPUs */
    int64_t bytes;
    int64_t task, writer; /* the events that wanted the region, and that last wrote to it */
    bool was_evicted;     /* from `to`, since that write */
    char what[];          /* the array and the region */
} trace_copy;

typedef struct trace_arrow {
    int64_t from, to;
} trace_arrow;

typedef struct trace_log {
    int64_t began;
    VECTOR(trace_event) events;
    VECTOR(trace_arrow) arrows; /* may repeat */
    int64_t omitted;            /* past the limit, or for want of memory */
} trace_log;

static inline trace_event *trace_event_at(const trace_log *log, int64_t number) {
    return number > 0 ? &log->events.items[number - 1] : NULL;
}

typedef struct phrase {
    char text[320];
} phrase;

/* "task 12 'jacobi'", and why a copy was made. */
phrase trace_name_task(const trace_log *log, int64_t number);
phrase trace_explain(const trace_log *log, const trace_copy *c);

/* The name of a copy's `from` or `to`. */
const char *trace_name_end(const trace_copy *c, const device *end);

cleave_status trace_write_timeline(trace_log *log, cleave_file *file);
cleave_status trace_write_copies(const trace_log *log, cleave_file *file);

/* Accepts NULL. */
void trace_log_free(trace_log *log);

#endif
