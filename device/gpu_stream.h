/* A GPU's CUDA streams: their life, their libraries' handles, and the choice among them. */
#ifndef CLEAVE_DEVICE_GPU_STREAM_H
#define CLEAVE_DEVICE_GPU_STREAM_H

#include "device/fence.h"

#include <cleave/stream.h>

#define REMEMBERED_WAITS 64

/* How much of a stream's outstanding a poll covers, and how much of that has finished. */
typedef struct stream_poll {
    gpu_stream *next;
    int64_t count, finished;
} stream_poll;

struct gpu_stream {
    device *device;
    void *native; /* a cudaStream_t */
    bool adopted, is_discarded;
    bool has_role; /* it is one of its device's own */
    uint64_t id, last_sequence;
    list turns;       /* of work that is decided and not yet enqueued; only the first has begun */
    list outstanding; /* recorded fences, oldest first */
    int64_t outstanding_count;
    list link; /* in the machine's busy streams, while it has any */
    stream_poll poll;
    job destruction;
    char *staging; /* for pageable memory, from its first such copy on */
    struct {
        uint64_t stream_id, sequence;
    } waited[REMEMBERED_WAITS];
    VECTOR(struct gpu_stream_handle {
        const cleave_handle_type *type;
        void *handle;
    })
    handles;
};

static inline bool gpu_stream_is_idle(const gpu_stream *gs) {
    return gs->outstanding_count == 0 && list_is_empty(&gs->turns);
}

/* These three are called without the lock. A stream that is destroyed is idle. */
cleave_status gpu_stream_create(device *d, gpu_stream **result);
cleave_status gpu_stream_adopt(device *d, void *stream, gpu_stream **result);
void gpu_stream_destroy(gpu_stream *gs);

/* Has it destroyed as soon as it is idle. */
void gpu_stream_discard(gpu_stream *gs);

/* Whether the stream's later work is not yet known to follow a fence on a GPU. */
bool gpu_stream_must_wait(const gpu_stream *gs, const fence *f);
void gpu_stream_note_wait(gpu_stream *gs, const fence *f);

/* The compute stream for work that must wait for `set`: one that it continues, else the idlest. */
gpu_stream *gpu_stream_for_kernel(const device *d, const fence_set *set);

/* For the kernel function that has the stream; needs no lock. */
cleave_status gpu_stream_handle(gpu_stream *gs, const cleave_handle_type *type, void **handle);

#endif
