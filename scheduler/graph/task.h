/* A task, from submission to retirement. A future and an open group are the same object.
 *
 * It is *issued* when its kernel function has returned. It *ends* when its members have ended too;
 * its successors then start, while a GPU may still be running it. It *retires* when all
 * that work has really finished. Members are a group's tasks, or a kernel's children. */
#ifndef CLEAVE_SCHEDULER_GRAPH_TASK_H
#define CLEAVE_SCHEDULER_GRAPH_TASK_H

#include "core/handle.h"
#include "scheduler/graph/kernel_cost.h"
#include "scheduler/graph/runtime.h"

#include <stdatomic.h>

typedef enum task_action {
    TASK_KERNEL,
    TASK_MOVE,   /* brings its arguments to their devices; without any it only marks a point */
    TASK_HOLD,   /* lends its argument to the user */
    TASK_EXPORT, /* freezes its arguments for another library */
} task_action;

/* Bits of cleave_arg.flags. */
enum {
    ARG_SCRATCH = 1,
    ARG_FOR_CHILDREN = 2,
    ARG_SHARED = 4,
    ARG_BAD_DEVICE = 8,
    ARG_IN_LENT_MEMORY = 16,
    /* For an operation whose one task reads the argument, and another answers for its poison. */
    ARG_IGNORES_POISON = 32,
    ARG_HEEDS_POISON = 64,
    /* These three are gone once a launch has been lowered. */
    ARG_HAS_CUT = 128,
    ARG_OVER = 256,
    ARG_OVERWRITES = 512 /* accumulates with a built-in operator, and overlaps no other argument */
};

/* cleave_arg.device has a bit for each of the first devices. For a later one it has these, which
 * no single device gives, and the number below them. */
#define ARG_NUMBERED_DEVICE ((cleave_devices)UINT32_MAX << 32)

/* The device that the argument names, or -1. */
static inline int arg_device(const cleave_arg *arg) {
    if ((arg->device & (ARG_NUMBERED_DEVICE | 1U << 31)) == ARG_NUMBERED_DEVICE)
        return (int)(arg->device & INT32_MAX);
    return arg->device ? lowest_bit(arg->device) : -1;
}

typedef enum access_class {
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_COMMUTE,
    ACCESS_RECEIVE, /* brings, from another process, the values that the cells have anyway */
    ACCESS_CLASSES
} access_class;

/* The part of an argument that orders it. Its `need` says what to bring where. */
typedef struct argument {
    task *task;
    const cleave_dtype *dtype;
    access_class access;
    bool is_declared_read, is_scratch, ignores_poison, heeds_poison;
    struct access_list *access_list;
    list access_link;
} argument;

/* What the library may ask of its own tasks. */
typedef struct task_traits {
    bool ignores_poison;
    bool is_built_in;  /* it and its members are not subject to check mode */
    bool gives_result; /* to its group */
    bool only_plans;   /* its kernel only submits children, which wait for its precedents instead */
    bool is_collective; /* its kernel is one NCCL group, and is called after it is issued */
    bool is_untimed; /* it has no choice of device, and is not worth the CUDA calls of a sample */
    bool drains;     /* waits for the accesses to every copy of its argument, not only to its own */
    /* It and its members write only what their inputs decide, where nothing else writes. So a
     * replay skips them until one of the arrays that they read has been written. */
    bool is_memoised;
    bool fills_padding; /* which does not count as a write to the array */
    bool is_fallback;   /* see fallback.h */
    /* A dry run calls its kernel, which is a host's, and gives it zeros for what other kernels
     * would have computed. So that kernel assumes what it needs: see dry_run.h. */
    bool is_called_when_dry;
    bool sends, receives; /* its arguments are one message to or from another rank */
} task_traits;

/* An explicit predecessor. Stream order passes no failure on. */
typedef struct precedent {
    task *task;
    bool passes_failure;
} precedent;

typedef struct stream_object {
    cleave_stream *handle;
    cleave_runtime *runtime;
    list link;
    device *device;
    int number;             /* from 1, among the runtime's streams */
    gpu_stream *gpu_stream; /* NULL off a GPU */
    task *last;
    int64_t unretired;
    failure *unreported;
} stream_object;

/* These give NULL for NULL, a stream that has been destroyed, or a group that has been ended. */
static inline stream_object *stream_of(const cleave_stream *handle) {
    return handle_find(handle);
}

static inline task *group_of(const cleave_group *handle) {
    return handle_find(handle);
}

/* From a task to one that must follow it. The successor owns it. */
typedef struct edge {
    struct edge *next;
    task *successor;
} edge;

#define INLINE_EDGES 4

/* How a layer above gives one of its tasks a behaviour of its own. Any may be NULL. All are
 * called with the lock. */
typedef struct task_hooks {
    /* In place of coherence_prepare, at every attempt. */
    cleave_status (*prepare)(task *t, obstacle *o);
    void (*issued)(task *t); /* when its own part is done, even if it has failed */
    void (*called)(task *t); /* before that, if its kernel has been called and has not failed */
    cost_hint cost;          /* in a dry run, in place of its kernel */
} task_hooks;

/* For a task that has no edges or StarPU task of its own: who starts it. Called with the lock. */
typedef struct task_driver {
    void (*ended)(struct task_driver *self, task *t);
    void (*retired)(struct task_driver *self);
} task_driver;

struct cleave_future {
    engine_item item;
    atomic_long references;
    atomic_bool retired;
    cleave_runtime *runtime;
    task_action action;
    cleave_kernel kernel;

    int arg_count;
    argument *args;
    need *needs;
    void *params;
    size_t params_size;
    int64_t part;
    int64_t *position; /* see position.h; NULL outside a launch */
    size_t position_size;
    size_t result_size;
    void *result, *gpu_result;

    device_set allowed, preferred; /* of one rank's */
    device *device;                /* NULL until placed */
    bool spans_devices;
    task_traits traits;
    stream_object *stream;
    placement_ticket ticket;
    int64_t event;           /* its number in a trace, or 0 */
    int64_t dry_step;        /* its number in a dry run's log, or 0 */
    uint64_t inputs_version; /* if it is memoised and has succeeded; else 0 */

    VECTOR(precedent) after; /* until it ends */
    fence *entry;            /* the user's own earlier work on its stream */

    task *parent; /* orders it among its siblings; NULL at the top */
    task *owner;  /* its group, else its parent */
    list member_link, members;
    list unstarted;       /* its children's items, until its kernel has returned */
    int64_t open_count;   /* what keeps it from ending: itself, its members, the user */
    int64_t active_count; /* what keeps it from retiring: that, its members, its fences */

    task_hooks hooks;
    task_driver *driver;
    void *annex; /* zeroed bytes for the layer that submitted it, or NULL */

    bool is_placed, has_waited, is_runnable;
    int memory_retries;
    bool is_doomed;  /* it has failed itself, as opposed to one of its members */
    fence *done;     /* of its own kernel or hold */
    fence_set taken; /* fences of others that it finishes with, having no kernel */
    failure *failure;
    job wakeup;
    int64_t unmet; /* predecessors that have not ended; for a child, its parent's kernel too */
    edge *edges, inline_edges[INLINE_EDGES];

    /* All that a successor's submission reads, beside the arguments, which follow in memory. */
    hold *hold; /* NULL unless it is a group or an acquire, whose params begin with this */
    hold_set behind;
    edge *successors;
    uint64_t last_successor; /* so that an edge is declared once */
    bool has_ended;
};

/* The params of a TASK_HOLD. */
typedef struct held_view {
    hold hold;
    bool is_granted;
    bool is_compared; /* among the ranks, when it is released */
    void *dry_memory; /* that a dry run has lent for the buffer, and that goes with the hold */
    cleave_buffer buffer;
} held_view;

static inline task *task_of_item(engine_item *item) {
    return CONTAINER_OF(item, task, item);
}

/* Whether it is an open group, or a view that the user has acquired. */
static inline bool task_is_held(const task *t) {
    return t->hold && t->hold->is_live;
}

static inline const char *task_name(const task *t) {
    return t->kernel.name;
}

/* What follows a task in its block. */
typedef struct task_sizes {
    int args;
    size_t params, result, annex, position;
} task_sizes;

/* One block, with one reference. Needs no lock. */
cleave_status task_new(cleave_runtime *rt, task_sizes sizes, task **result);
/* With the lock: a task that would do the same as one that has not started, and is in no graph. */
cleave_status task_clone(const task *pattern, task **result);
task *task_retain(task *t);
void task_release(task *t); /* needs no lock; accepts NULL */

/* Drops the task's arguments and precedents, for one that retires or was never submitted. */
void task_let_go(task *t);

/* Gives the task its device, where the arguments that have none go too. */
void task_assign(task *t, device *d);

/* A task is runnable while it waits for nothing but a worker, or has one. */
void task_set_runnable(task *t, bool is_runnable);
void task_make_startable(task *t);

/* Changes whenever an array that the task reads is written or poisoned. It is never 0. */
uint64_t task_inputs_version(const task *t);

/* Takes one from `unmet`, and at the last makes the task startable. */
void task_satisfy_one(task *t);

/* Counts a task among the runtime's unfinished ones, and among its owner's members. */
void task_enlist(task *t);

/* Notes a failure and poisons what the task writes. */
void task_fail(task *t, failure *cause);

/* The same for this thread's error, to which it adds the task's name. */
void task_fail_here(task *t, cleave_status status);

/* Adds the fences that the task's explicit predecessors have left outstanding. */
cleave_status task_precedent_fences(const task *t, fence_set *set);
/* The same for the task itself and its members, once it has ended. */
cleave_status task_outstanding_fences(const task *t, fence_set *set);

/* The task's own part is done: it lets go of its instances, and may now end and retire. */
void task_issued(task *t);

/* Drops one of the reasons that keep it from ending. */
void task_close(task *t);

/* With the lock, waits until `holds` is true of the task; fails if that could never be. */
cleave_status task_wait(task *t, runtime_condition holds, const char *what);

/* Without the lock: waits until the task has retired, and reports its failure. */
cleave_status task_await_outcome(task *t, const char *what);

/* The holds that keep the task from ending, its own included. */
hold_set task_holds(const task *t);
cleave_status runtime_check_not_held(const cleave_runtime *rt, hold_set behind, const char *what);
bool task_has_ended(const cleave_runtime *rt, const void *t);
bool task_is_retired(const cleave_runtime *rt, const void *t);

#endif
