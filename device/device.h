/* One device, and the table of functions behind it. Unless noted, everything in this layer and in
 * coherence is called with the runtime's lock held, and the table's functions never are. */
#ifndef CLEAVE_DEVICE_DEVICE_H
#define CLEAVE_DEVICE_DEVICE_H

#include "core/device_range.h"
#include "core/list.h"
#include "core/strided.h"
#include "device/packed_piece.h"

#include <cleave/reduce.h>

typedef struct device device;
typedef struct gpu_stream gpu_stream;
typedef struct machine machine;

#define COMPUTE_STREAMS 4
#define STAGING_BYTES (4 * MIB)

/* Copies have streams of their own, so that they overlap kernels and each other. */
typedef enum stream_role {
    STREAM_MEMORY,
    STREAM_UPLOAD,
    STREAM_DOWNLOAD,
    STREAM_PEER,
    STREAM_COLLECTIVE,
    STREAM_COMPUTE,
    STREAM_ROLES = STREAM_COMPUTE + COMPUTE_STREAMS
} stream_role;

/* NCCL moves bytes one at a time from or to an address that is no multiple of this (N16). */
#define NCCL_ALIGNMENT 16

/* Bytes on the move between two memories. */
typedef struct transfer {
    strided_copy copy;
    device *to, *from;
    bool host_is_pinned; /* of the side that is not a GPU, if there is one */
} transfer;

/* What the processes of a job need in order to form one communicator. */
typedef struct communicator_name {
    char bytes[128];
} communicator_name;

/* Bytes that one GPU of a job sends to all. They have the same offset in each GPU's buffer. */
typedef struct job_broadcast {
    int64_t offset, bytes;
    int root;
} job_broadcast;

typedef struct device_ops {
    /* On a GPU, the memory may be used by work that is ordered after STREAM_MEMORY. */
    cleave_status (*allocate)(device *d, int64_t bytes, void **memory);
    /* Every use of the memory has finished. */
    void (*free)(device *d, void *memory, int64_t bytes);

    /* The rest is NULL for devices that compute on the calling thread. */
    void (*close)(device *d);  /* frees what the back end has made on the device */
    void (*forget)(device *d); /* and then, after the streams and events, the device itself */
    void (*trim)(device *d);   /* finishes the frees, and gives that memory back to the driver */
    cleave_status (*allocate_host)(device *d, cleave_host_memory kind, int64_t bytes,
                                   void **memory);
    void (*free_host)(device *d, cleave_host_memory kind, void *memory);

    /* Makes the device current on this thread, for a kernel. */
    cleave_status (*activate)(device *d);
    /* Calls the user's function with the device current, and never during a collective's launch. */
    void (*call_on)(device *d, void (*function)(void *), void *argument);
    cleave_status (*stream_create)(device *d, void **stream);
    void (*stream_destroy)(device *d, void *stream);
    cleave_status (*event_create)(device *d, bool is_timed, void **event);
    void (*event_destroy)(device *d, void *event);
    cleave_status (*event_record)(device *d, void *stream, void *event);
    cleave_status (*event_wait)(device *d, void *stream, void *event);
    cleave_status (*event_query)(device *d, void *event, bool *complete);
    /* Each makes our stream wait for what another library has enqueued so far. A producer's stream
     * may be another GPU's, if it says so. A consumer's may have been destroyed (D8). */
    cleave_status (*follow_producer)(device *d, void *ours, void *theirs, bool may_be_elsewhere);
    cleave_status (*follow_consumer)(device *d, void *ours, void *theirs);
    /* Between two complete, timed events; 0 if CUDA will not say. */
    double (*event_seconds)(device *d, void *start, void *end);

    /* Each enqueues a transfer on the stream that transfer_stream names, which the caller has to
     * itself. The second takes pageable memory through that stream's two staging buffers. It
     * rewrites the chunks, and they must outlive the work. */
    cleave_status (*copy)(const transfer *t);
    cleave_status (*copy_staged)(const transfer *t, strided_copy *chunks, int64_t count);
    /* Enqueues kernels for the pieces, or else a host function, which `all` must outlive. */
    cleave_status (*copy_pieces)(const gpu_stream *gs, piece_span *all, bool on_host);

    /* Returns whether all the machine's GPUs now form a communicator. It may take seconds. */
    bool (*start_collectives)(machine *m);
    /* Each enqueues contiguous GPU-to-GPU transfers as one operation on the STREAM_COLLECTIVE of
     * every device involved. A broadcast has one source and reaches every other GPU; with a single
     * GPU it is one transfer within it. No kernel function may be running meanwhile. */
    cleave_status (*broadcast)(machine *m, const transfer *const *transfers, int count);
    cleave_status (*exchange)(machine *m, const transfer *const *transfers, int count);
    /* The same for one buffer on each GPU, of 4- or 8-byte numbers, which all get the result. */
    cleave_status (*all_reduce)(machine *m, const cleave_buffer *buffers, cleave_reduction op);

    /* For a job whose devices are all GPUs. One process makes the name, and all then join, which
     * blocks. Both return whether they have succeeded. */
    bool (*name_job)(machine *m, communicator_name *name);
    bool (*join_job)(machine *m, const communicator_name *name);
    /* A collective like those above, with a buffer on each of this process's GPUs. */
    cleave_status (*broadcast_in_job)(machine *m, char *const *buffers, const job_broadcast *each,
                                      int count);

    /* For the thread that polls. Reports failures of collectives, which no event would show. */
    cleave_status (*check_health)(machine *m);
    /* After a fatal failure: returns when nothing enqueued can touch memory any more. */
    void (*abandon)(machine *m);
} device_ops;

/* See block.h. */
typedef struct block_pool {
    list idle; /* oldest first */
    int64_t idle_bytes, idle_count, live_bytes, peak_bytes;
} block_pool;

typedef struct link_history {
    double speed; /* 0 if unknown */
    uint32_t copies;
    int samples;
    bool is_its_own; /* and not borrowed from another link */
} link_history;

/* A process's listed devices, and its host. */
#define MOST_PLACES (CLEAVE_MAX_DEVICES + 1)

struct device {
    const device_ops *ops;
    machine *machine;
    int index; /* in the job */
    int place; /* in machine->here */
    int rank;  /* another rank's device is only a description, without `ops` */
    cleave_device_kind kind;
    int ordinal;
    char name[24], model[96];
    int64_t memory, budget, used;
    int sm_count, architecture; /* of a GPU that is here; 90 means compute capability 9.0 */
    int shared_bytes;           /* the most that one of its thread blocks may be allowed */
    uint64_t peers;             /* the device_bit of each, which are all of its rank */
    link_history *links_from;   /* by the source's place */
    gpu_stream *streams[STREAM_ROLES];
    list idle_events, idle_timed_events;
    block_pool pool;
    void *backend;
};

static inline bool device_is_gpu(const device *d) {
    return d->kind == CLEAVE_DEVICE_CUDA;
}

static inline bool device_is_here(const device *d) {
    return d->ops != NULL;
}

/* Whether `d` reaches the memory of another device without the host. */
static inline bool device_has_peer(const device *d, const device *other) {
    return d->rank == other->rank && other->kind == d->kind &&
           (d->peers & device_bit(other->index));
}

/* The stream that carries a transfer, or NULL if the calling thread must do it with strided_run. */
gpu_stream *transfer_stream(const transfer *t);

/* Whether the backend may leave any GPU current on this thread. True on the runtime's own threads
 * outside kernels; elsewhere every call puts the caller's device back. */
extern _Thread_local bool thread_may_switch_device;

/* The GPU context that is known to be current on this thread, or NULL. Whoever calls code that may
 * select another clears it. */
extern _Thread_local void *thread_context;

/* Eight sizes to each doubling, so that similar requests share blocks. */
int64_t host_block_size(int64_t bytes);

/* Backends fill in a device whose machine, index, kind and ordinal are set. */
void host_device_open(device *d);
cleave_status cuda_count_gpus(int *count);
cleave_status cuda_device_open(device *d);
/* Once all are open: links them and shares out the memory of GPUs that are listed twice. */
cleave_status cuda_devices_connect(machine *m);
void cuda_versions(int *toolkit, int *nccl);

/* An NVTX range on this thread, which costs a call unless a profiler listens. Needs no lock. */
void profiler_range_begin(const char *name);
void profiler_range_end(void);

#endif
