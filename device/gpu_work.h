/* Work for GPUs is decided under the lock and enqueued outside it.
 *
 * The decision gives it a turn on each of its streams, with an open fence and the events to wait
 * for. A stream serves its turns in the order of the decisions, one thread at a time. Others may
 * rely on a decision at once, so work that cannot be enqueued after all loses the machine.
 *
 * No collective is enqueued while a kernel function runs, since that may be in a call that waits
 * for the GPUs (N10). No kernel function starts while a collective is decided, so none starves. */
#ifndef CLEAVE_DEVICE_GPU_WORK_H
#define CLEAVE_DEVICE_GPU_WORK_H

#include "device/gpu_stream.h"

typedef struct gpu_work gpu_work;

typedef struct stream_turn {
    list link; /* in its stream's turns */
    gpu_work *work;
    gpu_stream *gpu_stream;
    fence *done;
    event_set waits;
    bool follows_first; /* waits for the work's first turn to have waited, instead */
} stream_turn;

struct gpu_work {
    errand errand;
    /* Without the lock, between the waits and the records. NULL for work that only marks a point.
     */
    cleave_status (*enqueue)(gpu_work *self);
    /* With the lock, when the GPU has taken so long over sampled work. May be NULL. */
    void (*measured)(gpu_work *self, double seconds);
    bool is_collective;
    bool is_joint;     /* all turns wait for the same fences, and the first ends after the others */
    bool is_sampled;   /* its first fence gets `seconds` */
    bool is_cancelled; /* the machine was lost before it began */
    failure *fault;
    int count;
    stream_turn *turns;
};

/* A zeroed struct of `size` bytes that starts with a gpu_work, or NULL. It must be posted. */
void *gpu_work_new(size_t size, int most_turns);

/* Gives the work its next turn, behind `waits`, which are all fences on GPUs. */
cleave_status gpu_work_wait(gpu_work *w, gpu_stream *gs, const fence_set *waits);

/* For an `enqueue`: makes one turn's stream wait for what the other's has been given so far. */
cleave_status gpu_work_order_turns(const stream_turn *earlier, const stream_turn *later);

/* Leaves it to be enqueued when its turns have come, and freed after that. It has no turn only if
 * gpu_work_wait has failed. */
void gpu_work_post(gpu_work *w);

/* Posts work that only waits for `waits`, which may be NULL. The caller releases *marked. */
cleave_status gpu_stream_mark(gpu_stream *gs, const fence_set *waits, fence **marked);

/* A kernel function's work is its caller's own, and is not posted. Its streams have no other turns,
 * it waits only for recorded fences, and the machine has no collectives. It is admitted and
 * dismissed with the lock. In between, the function is called if the opening succeeds. */
void gpu_work_admit(gpu_work *w);
bool gpu_work_open(gpu_work *w);
void gpu_work_close(gpu_work *w);
void gpu_work_dismiss(gpu_work *w);

/* Gives up on the GPUs, and takes over the reference. The next poll completes their fences. */
void machine_lose(machine *m, failure *cause);

#endif
