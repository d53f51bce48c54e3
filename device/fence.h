/* Fences, which mark the end of a piece of work on any device, and the events behind them.
 *
 * A fence starts open: its work is being done, or is still to be enqueued. Work on the CPU then
 * completes it. Work on a GPU records it, and polling completes it. Only a recorded fence can be
 * waited for on a GPU, because a wait for an event that is not recorded yet orders nothing (C3). */
#ifndef CLEAVE_DEVICE_FENCE_H
#define CLEAVE_DEVICE_FENCE_H

#include "device/machine.h"

/* A pooled CUDA event. It is reused only when its last user has let go, so a thread that has taken
 * a share under the lock can wait for it outside (C4). */
typedef struct gpu_event {
    list link; /* in its device's idle events */
    device *device;
    void *native; /* a cudaEvent_t, from its first record on */
    int64_t users;
    bool is_timed, is_recorded;
} gpu_event;

typedef VECTOR(gpu_event *) event_set;

typedef enum fence_state {
    FENCE_OPEN,
    FENCE_RECORDED,
    FENCE_COMPLETE
} fence_state;

typedef struct fence {
    int64_t references;
    fence_state state;
    bool abandoned; /* completed by a device's failure, not by its work */
    bool is_timed;  /* then `completed` is when it was seen to complete */
    int64_t completed;
    list waiters; /* jobs that fall due at its next change of state */

    /* Of work on a GPU, from the decision until it is complete. */
    gpu_stream *gpu_stream;
    uint64_t sequence;
    gpu_event *event, *start; /* the second only if the work is sampled */
    struct gpu_work *work;    /* which it frees on completion, or NULL */
    list link;                /* in its stream's outstanding */

    double seconds; /* that the GPU spent on sampled work, once it is complete */
} fence;

typedef VECTOR(fence *) fence_set;

cleave_status fence_create(fence **result);
fence *fence_retain(fence *f);
void fence_release(fence *f); /* accepts NULL */

/* Completes an open fence. */
void fence_complete(machine *m, fence *f);

/* Adds a fence that is not complete, unless a later one of its stream is there. Takes no reference.
 */
cleave_status fence_set_add(fence_set *set, fence *f);

/* A member that work cannot start behind: on the CPU any, and on a GPU one that is open. */
fence *fence_set_blocker(const fence_set *set, bool on_gpu);

cleave_status gpu_event_take(device *d, bool is_timed, gpu_event **result);
void gpu_event_release(gpu_event *e); /* accepts NULL */

/* Takes a share in the event of an incomplete fence on a GPU. The set has room for it. */
void event_set_add(event_set *set, const fence *f);
void event_set_release(event_set *set);

/* Without the lock. `stream` is a cudaStream_t of the event's device, or of `d`. */
cleave_status gpu_event_record(gpu_event *e, void *stream);
cleave_status event_set_wait(const event_set *set, device *d, void *stream);

/* Without the lock: destroys the device's events, which are all idle. */
void gpu_events_close(device *d);

#endif
