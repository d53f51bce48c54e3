/* A GPU's CUDA streams, and fences, which mark the end of a piece of work on any device.
 *
 * A fence starts open: its work is being done, or enqueued, by some thread. Work on the CPU then
 * completes it. Work on a GPU records it as a (stream, sequence number) pair over a pooled event,
 * and polling completes it. Only a recorded fence can be waited for on a GPU, because a wait for
 * an event that is not recorded yet orders nothing. */
#ifndef CLEAVE_DEVICE_GPU_STREAM_H
#define CLEAVE_DEVICE_GPU_STREAM_H

#include "device/machine.h"

#include <cleave/stream.h>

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
    gpu_stream *gpu_stream; /* while recorded */
    uint64_t sequence;
    void *event;
    list link;    /* in its stream's outstanding */
    list waiters; /* jobs that fall due at its next change of state */
} fence;

typedef VECTOR(fence *) fence_set;

#define REMEMBERED_WAITS 64

struct gpu_stream {
    list link, launching_link;
    device *device;
    void *native; /* a cudaStream_t */
    bool adopted;
    uint64_t id, recorded;
    list outstanding;
    int64_t outstanding_count;
    fence *launching; /* the open fence of the kernel function that has the stream to itself */
    struct {
        uint64_t stream_id, sequence;
    } waited[REMEMBERED_WAITS];
    VECTOR(struct gpu_stream_handle {
        const cleave_handle_type *type;
        void *handle;
    })
    handles;
};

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

cleave_status gpu_stream_create(device *d, gpu_stream **result);
cleave_status gpu_stream_adopt(device *d, void *stream, gpu_stream **result);
/* Nothing is outstanding on it. */
void gpu_stream_destroy(gpu_stream *gs);

/* Orders the stream's later work after every member of a set that has no blocker. */
cleave_status gpu_stream_wait(gpu_stream *gs, const fence_set *set);

/* Ends the work enqueued so far with an open fence. Failing that, the machine is lost. */
void gpu_stream_record(gpu_stream *gs, fence *f);

/* Gives the stream to a kernel function that runs without the lock. gpu_stream_record takes it
 * back. */
void gpu_stream_begin_launch(gpu_stream *gs, fence *f);

/* The compute stream for work that must wait for `set`: one that it continues, else the idlest. */
gpu_stream *gpu_stream_for_kernel(const device *d, const fence_set *set);

/* For the kernel function that has the stream; needs no lock. */
cleave_status gpu_stream_handle(gpu_stream *gs, const cleave_handle_type *type, void **handle);

/* Completes the fences whose events have happened. Returns whether there were any. */
bool machine_poll(machine *m);

/* Gives up on the GPUs with this thread's error, and completes every recorded fence. */
void machine_lose(machine *m, cleave_status status);

#endif
