/* The runtime object. One lock guards all of it, with its arrays, tasks and devices. Kernels and
 * copies run outside it. */
#ifndef CLEAVE_SCHEDULER_GRAPH_RUNTIME_H
#define CLEAVE_SCHEDULER_GRAPH_RUNTIME_H

#include "coherence/coherence.h"
#include "core/float_mode.h"
#include "scheduler/graph/holds.h"
#include "scheduler/placement/placement.h"
#include "scheduler/starpu/engine.h"

#include <cleave/replay.h>

#include <pthread.h>
#include <stdatomic.h>

typedef struct cleave_future task;
typedef struct recording_object recording_object;
typedef struct export_registry export_registry;

typedef struct cluster cluster;

/* State that a layer above keeps in the runtime, such as cached plans. */
typedef struct runtime_extension {
    /* Both are called without the lock. */
    void (*array_destroyed)(struct runtime_extension *self, uint64_t array_id);
    void (*destroy)(struct runtime_extension *self);
} runtime_extension;

struct cleave_runtime {
    pthread_mutex_t lock;
    const void *last_holder;
    atomic_uint streak; /* how often in a row that thread has taken the lock again */

    machine machine;
    coherence coherence;
    placement placement;
    hold_table holds;
    list arrays, streams, recordings, sleepers;
    uint64_t last_order, last_array_id, last_local_array_id;
    float_mode kernels_float_mode;
    int64_t window;
    bool checks;          /* see check.h */
    bool checks_strictly; /* what would get a warning is refused */
    bool prints_warnings; /* the user asked for check mode, so the program may not fetch them */
    VECTOR(char *) warnings;
    int64_t unretired;    /* tasks of every kind */
    int64_t running_jobs; /* threads that are working through jobs that fell due */
    failure *unreported;  /* the earliest since the last cleave_wait */
    list startable;       /* engine items, which whoever unlocks next submits */
    list short_of_memory; /* the items of tasks that wait for others to free the host's */
    int64_t runnable;     /* tasks; see task.h */
    uint64_t runs_ended;  /* how often one has been issued or set aside for another reason */
    fence_set waits;      /* scratch for execution */
    _Atomic(runtime_extension *) extension;
    _Atomic(runtime_extension *) operators; /* the program's own; told of no arrays */
    export_registry *exports;               /* NULL until the first export */
    struct trace *trace;                    /* NULL unless one is being taken */
    int64_t last_event;                     /* of any trace so far */
    struct stats_sheet *sheet;              /* what a statistics file holds beside the counts */
    struct reports *reports;                /* NULL unless the environment asks for files */
    struct dry_run *dry_run;                /* NULL unless it is one; see dry_run.h */
    int streams_created;
    cluster *cluster;   /* NULL in a single process */
    const void *poller; /* the sleeper that polls the GPUs in place of the progress thread */
    pthread_t progress_thread;
    bool has_progress_thread, stopping;

    /* Scratch for submission. */
    VECTOR(task *) predecessors;
    VECTOR(struct access_list *) found_lists;
};

/* The task whose kernel function this thread is in. */
extern _Thread_local task *current_task;

/* The recording whose body this thread is in. */
extern _Thread_local recording_object *current_recording;

/* The runtime in whose section (ranks/section.h) this thread is. */
extern _Thread_local const cleave_runtime *section_runtime;

/* Whether what this thread submits is seen by every rank: not so in a kernel or a section. */
static inline bool runtime_spans_ranks(const cleave_runtime *rt) {
    return rt->cluster && !current_task && section_runtime != rt;
}

/* The devices that this thread's submissions cover: all of them, or else this rank's. */
static inline cleave_device_range runtime_scope(const cleave_runtime *rt) {
    return runtime_spans_ranks(rt) ? rt->machine.job.range : rt->machine.own.range;
}

/* Of the devices in runtime_scope. */
static inline const device_census *runtime_census(const cleave_runtime *rt) {
    return runtime_spans_ranks(rt) ? &rt->machine.job : &rt->machine.own;
}

/* Either every rank has some, or none has. */
static inline bool runtime_has_gpus(const cleave_runtime *rt) {
    return rt->machine.gpu != NULL;
}

/* Whether this thread is between runtime_lock and runtime_unlock. */
extern _Thread_local bool thread_holds_lock;

/* Takes the lock, which was not free. */
void runtime_contend(cleave_runtime *rt);

static inline void runtime_lock(cleave_runtime *rt) {
    if (pthread_mutex_trylock(&rt->lock) != 0)
        runtime_contend(rt);
    const void *self = &thread_holds_lock;
    unsigned streak = atomic_load_explicit(&rt->streak, memory_order_relaxed);
    atomic_store_explicit(&rt->streak, rt->last_holder == self ? streak + 1 : 0,
                          memory_order_relaxed);
    rt->last_holder = self;
    thread_holds_lock = true;
}

/* Wakes the sleepers whose conditions hold, unlocks, runs the errands and jobs that fell due and
 * submits what is startable. */
void runtime_unlock(cleave_runtime *rt);

/* With the lock, which these two drop. The second looks once for work that the GPUs have finished,
 * unless another thread is seeing to that, and returns whether it found any. */
void runtime_run_errands(cleave_runtime *rt);
bool runtime_poll(cleave_runtime *rt);

/* Without the lock: whether the GPUs form a communicator. The first call may take seconds. */
bool runtime_can_collect(cleave_runtime *rt);

typedef bool (*runtime_condition)(const cleave_runtime *rt, const void *context);

/* With the lock: sleeps until the condition holds, or for at most `nanoseconds` if positive.
 * Without a limit it polls the GPUs meanwhile, since waking a thread takes too long. */
void runtime_sleep(cleave_runtime *rt, runtime_condition holds, const void *context,
                   int64_t nanoseconds);

/* Not on a thread that others rely on to make progress. */
bool runtime_may_wait(void);
cleave_status runtime_check_may_wait(const char *what);

/* That a caller names devices that exist, and not by both a mask and a range. */
cleave_status runtime_check_devices(const cleave_runtime *rt, cleave_devices mask,
                                    cleave_device_range range);
cleave_status runtime_check_device(const cleave_runtime *rt, int index);

#endif
