/* What the files of the CUDA back end share. Rule numbers such as C3 refer to docs/cuda.md. */
#ifndef CLEAVE_DEVICE_CUDA_BACKEND_H
#define CLEAVE_DEVICE_CUDA_BACKEND_H

#include "device/gpu_stream.h"

#include <cuda_runtime_api.h>

/* Each of a stream's two staging buffers is used by one stream alone, so that one is filled while
 * the other is copied and stream order is all the protection that they need. */
typedef struct staging {
    cudaStream_t second_stream;
    cudaEvent_t event;
} staging;

/* When kernels are compiled at run time: the values of $CLEAVE_JIT. */
typedef enum jit_mode {
    JIT_AUTO,
    JIT_ALWAYS,
    JIT_OFF
} jit_mode;

typedef struct cuda_device {
    jit_mode jit_mode;
    char *jit_cache_folder;
    int handle;                   /* a CUdevice */
    void *context;                /* its primary CUcontext */
    cudaMemPool_t pool;           /* NULL if the GPU has none (C31) */
    cleave_devices enabled_peers; /* by place: those that Cleave, not the program, opened */
    int64_t max_pitch;
    staging upload, download;
} cuda_device;

static inline cuda_device *cuda_of(const device *d) {
    return d->backend;
}

static inline struct cudaMemLocation cuda_location_of(const device *d) {
    return (struct cudaMemLocation){.type = cudaMemLocationTypeDevice, .id = d->ordinal};
}

static inline bool cuda_is_default_stream(const void *stream) {
    return !stream || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
}

#define OLDEST_CUDA 12000

/* Stores the driver's function, as it was in that version of CUDA, or NULL. */
bool cuda_find_function(const char *name, unsigned version, void *function);

/* Turns an error into a status and clears it (C23). */
cleave_status cuda_check(const device *d, cudaError_t error, const char *what);
#define CUDA_TRY(d, call, what) CLEAVE_TRY(cuda_check(d, call, what))

/* For clean-up, which goes on whatever happens. */
void cuda_ignore(cudaError_t error);

/* What a thread had current before it entered a device. */
typedef struct cuda_scope {
    void *previous, *known;
    bool has_switched;
} cuda_scope;

/* Brackets calls that need the device current (C2). Leave is due even if enter failed. */
cleave_status cuda_enter(const device *d, cuda_scope *scope);
cleave_status cuda_enter_context(const device *d, void *wanted, cuda_scope *scope); /* any GPU's */
void cuda_leave(const cuda_scope *scope);

/* Runs a status-valued expression with the device current, and stores the outcome in `status`. */
#define CUDA_ON(d, status, expression)                                                             \
    do {                                                                                           \
        cuda_scope cuda_on_scope;                                                                  \
        (status) = cuda_enter(d, &cuda_on_scope);                                                  \
        if ((status) == CLEAVE_OK)                                                                 \
            (status) = (expression);                                                               \
        cuda_leave(&cuda_on_scope);                                                                \
    } while (0)

/* Runs clean-up with the device current, if that is possible. */
void cuda_clean_up(const device *d, void (*function)(void *), void *argument);

/* Calls that may wait for the GPUs (C20) never overlap the launch of a collective (N10). These
 * bracket the one and the other, and do not nest. */
void cuda_begin_blocking(void);
void cuda_begin_collective(void);
void cuda_end_exclusion(void);

cleave_status cuda_context_open(device *d);
void cuda_context_close(const device *d);
cleave_status cuda_activate(device *d);
void cuda_call_on(device *d, void (*function)(void *), void *argument);
cleave_status cuda_stream_create(device *d, void **stream);
void cuda_stream_destroy(device *d, void *stream);
cleave_status cuda_event_create(device *d, bool is_timed, void **event);
void cuda_event_destroy(device *d, void *event);
cleave_status cuda_event_record(device *d, void *stream, void *event);
cleave_status cuda_event_wait(device *d, void *stream, void *event);
cleave_status cuda_follow_producer(device *d, void *ours, void *theirs, bool may_be_elsewhere);
cleave_status cuda_follow_consumer(device *d, void *ours, void *theirs);
cleave_status cuda_event_query(device *d, void *event, bool *complete);
double cuda_event_seconds(device *d, void *start, void *end);

cleave_status cuda_allocate(device *d, int64_t bytes, void **memory);
void cuda_free(device *d, void *memory, int64_t bytes);
void cuda_trim(device *d);
cleave_status cuda_allocate_host(device *d, cleave_host_memory kind, int64_t bytes, void **memory);
void cuda_free_host(device *d, cleave_host_memory kind, void *memory);

cleave_status cuda_copy(const transfer *t);
cleave_status cuda_copy_staged(const transfer *t, strided_copy *chunks, int64_t count);
cleave_status cuda_copy_pieces(const gpu_stream *gs, piece_span *all, bool on_host);
void cuda_staging_close(device *d);

/* Reads the settings. Closing is due even if this fails, once the GPU's kernels have finished. */
cleave_status jit_open(device *d);
void jit_close(device *d);

/* Sets every GPU's `peers`. */
cleave_status cuda_link_peers(machine *m);

int nccl_version(void);
bool nccl_start(machine *m);
cleave_status nccl_broadcast(machine *m, const transfer *const *transfers, int count);
cleave_status nccl_exchange(machine *m, const transfer *const *transfers, int count);
cleave_status nccl_all_reduce(machine *m, const cleave_buffer *buffers, cleave_reduction op);
bool nccl_name_job(machine *m, communicator_name *name);
bool nccl_join_job(machine *m, const communicator_name *name);
cleave_status nccl_broadcast_in_job(machine *m, char *const *buffers, const job_broadcast *each,
                                    int count);
cleave_status nccl_check_health(machine *m);
void nccl_abort(machine *m);
void nccl_close(machine *m);

#endif
