/* A trace, as plain data without pointers, so that it can go to another rank. Nothing in this
 * folder needs the lock. */
#ifndef CLEAVE_SCHEDULER_TRACE_TRACE_LOG_H
#define CLEAVE_SCHEDULER_TRACE_TRACE_LOG_H

#include "coherence/plan.h"

#include <cleave/trace.h>

/* A device's tracks in the timeline: its own streams by role, then workers, large messages, the
 * program's threads and the program's streams. */
#define TRACK_WORKERS 100
#define TRACK_MESSAGES 9000
#define TRACK_CALLER 9999
#define TRACK_STREAMS 10000

/* A device. Its id is its process in the timeline: unique in the job, and never 0. */
typedef struct trace_device {
    int64_t id;
    char name[48];
} trace_device;

typedef enum trace_kind {
    TRACE_TASK,
    TRACE_SEND, /* these two are tasks as well */
    TRACE_RECEIVE,
    TRACE_COPY
} trace_kind;

typedef struct trace_copy {
    move_purpose purpose;
    int from, to;         /* 0 for another rank, or for several GPUs */
    bool was_evicted;     /* from `to`, since it was written */
    int64_t task, writer; /* the events that wanted the region, and that last wrote to it */
} trace_copy;

typedef struct trace_message {
    int peer, pieces;
    int64_t tag;
    /* Found when the ranks' logs are joined: the other end, and the first task to use a receive. */
    int64_t partner, reader;
} trace_message;

/* Events name one another by number, from 1; 0 is none. */
typedef struct trace_event {
    trace_kind kind;
    int rank, device, track;
    int64_t start, end; /* nanoseconds; both 0 for a task that had nothing to run */
    uint64_t order;
    /* Positions in the log's text. A message gives the array and region of its first piece. */
    int64_t name, array, region;
    int64_t bytes;
    union {
        trace_copy copy;
        trace_message message;
    };
} trace_event;

typedef struct trace_arrow {
    int64_t from, to;
} trace_arrow;

/* A zeroed one is empty. */
typedef struct trace_log {
    int64_t began;
    int64_t omitted;     /* past the limit, or for want of memory */
    int64_t clock_error; /* the most by which a rank's times may differ from rank 0's */
    VECTOR(trace_event) events;
    VECTOR(trace_arrow) arrows; /* may repeat */
    VECTOR(trace_device) devices;
    VECTOR(char) text;
} trace_log;

static inline trace_event *trace_event_at(const trace_log *log, int64_t number) {
    return number > 0 ? &log->events.items[number - 1] : NULL;
}

static inline int64_t trace_number_of(const trace_log *log, const trace_event *e) {
    return e - log->events.items + 1;
}

static inline bool trace_is_message(const trace_event *e) {
    return e->kind == TRACE_SEND || e->kind == TRACE_RECEIVE;
}

#define TRACE_EACH(e, log)                                                                         \
    for (trace_event * (e) = (log)->events.items;                                                  \
         (e) && (e) < (log)->events.items + (log)->events.count; (e)++)

/* Positions count from 1, and 0 gives the empty string. So does a lack of memory. */
int64_t trace_add_text(trace_log *log, const char *text);

static inline const char *trace_text(const trace_log *log, int64_t position) {
    return position > 0 ? &log->text.items[position - 1] : "";
}

/* How far a log had got at some time. A zeroed one stands for its beginning. */
typedef struct trace_mark {
    int64_t time, events, arrows, text, omitted;
} trace_mark;

trace_mark trace_mark_now(const trace_log *log);

/* Adds what `from` has gained since the mark, up to `limit` events. */
cleave_status trace_log_append(trace_log *log, const trace_log *from, trace_mark since,
                               int64_t limit);

/* The same into an empty log, from one that is then only freed. A whole log is not copied. */
cleave_status trace_log_take(trace_log *log, trace_log *from, trace_mark since, int64_t limit);

/* Moves every time by that many nanoseconds. */
void trace_log_shift(trace_log *log, int64_t nanoseconds);

/* One block, to free, whose size is a multiple of 8; and a log that borrows such a block. */
cleave_status trace_log_pack(const trace_log *log, char **bytes, size_t *size);
trace_log trace_log_borrow(char *bytes);

void trace_log_free(trace_log *log);

#endif
