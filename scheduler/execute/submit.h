/* Submission, for the layers above and for the scheduler's own kinds of task. */
#ifndef CLEAVE_SCHEDULER_EXECUTE_SUBMIT_H
#define CLEAVE_SCHEDULER_EXECUTE_SUBMIT_H

#include "scheduler/graph/task.h"

typedef struct submission {
    cleave_task task; /* has been through options_read */
    task_action action;
    int64_t part;
    const int64_t *position; /* see position.h */
    size_t position_size;
    task_traits traits;
    task_hooks hooks;
    const char *name;   /* if it has no kernel */
    const char *waiter; /* names the call that will wait for it; refused if that could never end */
    bool opens_group;   /* its params then begin with a hold, as those of a TASK_HOLD do */
    bool is_trial;      /* it is checked, and then dropped */
    size_t annex_size;
    bool to_each_device; /* it has no kernel, and brings its one argument to all of its devices */

    /* These three are used with the lock. */
    task *const *follows;      /* it starts after that has ended, failed or not */
    void (*admitted)(task *t); /* called once its arguments and devices have passed their checks */
    void (*entered)(task *t);  /* called once it can no longer be refused */

    /* For a submitter that orders and paces tasks itself. Zero leaves each to the scheduler. */
    uint64_t program_order;     /* if given, the window is not waited for */
    cleave_device_range within; /* the devices of the rank that runs it; default this one's */
    bool ignores_failed_precedents;
    fence *received;          /* it waits for this, and then receives its arguments */
    bool receives_new_values; /* and not those that the cells have anyway, so it is a write */
} submission;

/* Enters a task, whose arguments are plain views, in this process's graph. Gives a reference if
 * `result` is not NULL. */
cleave_status submit_here(cleave_runtime *rt, const submission *s, task **result);

/* With the lock: waits while too many tasks are unfinished. */
void submit_wait_for_window(cleave_runtime *rt);

/* The stream on which a task with this description takes a turn of its own, or NULL. */
stream_object *submit_stream_turn(const cleave_task *description);

/* Reads a caller's task. */
cleave_status submission_from_task(const cleave_task *given, submission *s);

/* Starts a submission of one of the scheduler's own actions with a caller's options. */
cleave_status submission_from_options(const cleave_options *given, const char *name,
                                      task_action action, submission *s, cleave_future ***done);

#endif
