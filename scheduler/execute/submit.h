/* Submission, for the layers above and for the scheduler's own kinds of task. */
#ifndef CLEAVE_SCHEDULER_EXECUTE_SUBMIT_H
#define CLEAVE_SCHEDULER_EXECUTE_SUBMIT_H

#include "scheduler/graph/task.h"

typedef struct submission {
    cleave_task task; /* has been through options_read */
    task_action action;
    int64_t part;
    task_traits traits;
    bool opens_group;
    task *const *follows; /* read with the lock: it starts after that has ended, failed or not */
    void (*entered)(task *t); /* called with the lock once it can no longer be refused */
    void (*begin)(task *t);   /* see task.h */
    const char *name;         /* if it has no kernel */
    const char *waiter; /* names the call that will wait for it; refused if that could never end */
    const struct rank_orders *orders; /* across ranks: this rank's part in it */
} submission;

typedef struct rank_orders {
    uint64_t number;        /* its place in program order, which all ranks share */
    cleave_devices devices; /* of the rank that runs it */
    bool is_elsewhere;
    bool ignores_failed_precedents;
    fence *received; /* of the message that it waits for */
} rank_orders;

/* Enters a task, whose arguments are plain views, in this process's graph. Gives a reference if
 * `result` is not NULL. */
cleave_status submit_here(cleave_runtime *rt, const submission *s, task **result);

/* With the lock: waits while too many tasks are unfinished. */
void submit_wait_for_window(cleave_runtime *rt);

/* The stream on which a task with this description takes a turn of its own, or NULL. */
cleave_stream *submit_stream_turn(const cleave_task *description);

/* Reads a caller's task. */
cleave_status submission_from_task(const cleave_task *given, submission *s);

/* Starts a submission of one of the scheduler's own actions with a caller's options. */
cleave_status submission_from_options(const cleave_options *given, const char *name,
                                      task_action action, submission *s, cleave_future ***done);

#endif
