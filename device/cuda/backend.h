/* What the files of the CUDA back end share. Rule numbers such as C3 refer to docs/cuda.md. */
#ifndef CLEAVE_DEVICE_CUDA_BACKEND_H
#define CLEAVE_DEVICE_CUDA_BACKEND_H

#include "device/gpu_stream.h"

#include <cuda_runtime_api.h>

/* Two pinned buffers, each used by one stream alone, so that one is filled while the other is
 * copied and stream order is all the protection that they need. */
typedef struct staging {
    char *buffer[2];
    cudaStream_t second_stream;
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
    cudaMemPool_t pool;
    int64_t max_pitch;
    VECTOR(void *) idle_events;
    int64_t event_count;
    staging upload, download;
    list host_steps; /* of staged copies; each must outlive its callback */
} cuda_device;

static inline cuda_device *cuda_of(const device *d) {
    return d->backend;
}

/* Turns an error into a status and clears it (C23). */
cleave_status cuda_check(const device *d, cudaError_t error, const char *what);
#define CUDA_TRY(d, call, what) CLEAVE_TRY(cuda_check(d, call, what))

/* For clean-up, which goes on whatever happens. */
void cuda_ignore(cudaError_t error);

/* Brackets calls that need the device current (C2). Leave is due even if enter failed. */
cleave_status cuda_enter(const device *d, int *previous);
void cuda_leave(int previous);

/* Runs a status-valued expression with the device current, and stores the outcome in `status`. */
#define CUDA_ON(d, status, expression)                                                             \
    do {                                                                                           \
        int cuda_previous_device;                                                                  \
        (status) = cuda_enter(d, &cuda_previous_device);                                           \
        if ((status) == CLEAVE_OK)                                                                 \
            (status) = (expression);                                                               \
        cuda_leave(cuda_previous_device);                                                          \
    } while (0)

cleave_status cuda_activate(device *d);
void cuda_call_on(device *d, void (*function)(void *), void *argument);
cleave_status cuda_stream_create(device *d, void **stream);
void cuda_stream_destroy(device *d, void *stream);
cleave_status cuda_event_take(device *d, void **event);
void cuda_event_return(device *d, void *event);
cleave_status cuda_event_record(device *d, void *stream, void *event);
cleave_status cuda_event_wait(device *d, void *stream, void *event);
cleave_status cuda_event_query(device *d, void *event, bool *complete);

cleave_status cuda_allocate(device *d, int64_t bytes, void **memory);
void cuda_free(device *d, void *memory, int64_t bytes);
void cuda_trim(device *d);
cleave_status cuda_allocate_host(device *d, cleave_host_memory kind, int64_t bytes, void **memory);
void cuda_free_host(device *d, cleave_host_memory kind, void *memory);

cleave_status cuda_copy(const transfer *t);
void cuda_staging_close(device *d);

/* Reads the settings. Closing is due even if this fails, once the GPU's kernels have finished. */
cleave_status jit_open(device *d);
void jit_close(device *d);

int nccl_version(void);
bool nccl_can_collect(machine *m);
cleave_status nccl_broadcast(machine *m, const transfer *const *transfers, int count);
cleave_status nccl_exchange(machine *m, const transfer *const *transfers, int count);
cleave_status nccl_all_reduce(machine *m, const cleave_buffer *buffers, cleave_reduction op);
cleave_status nccl_check_health(machine *m);
void nccl_abort(machine *m);
void nccl_close(machine *m);

#endif
