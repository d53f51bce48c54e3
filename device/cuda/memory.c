/* Device memory from a stream-ordered pool if the GPU has them, and the kinds of host memory that
 * CUDA provides. */
#include "device/cuda/backend.h"

#include <inttypes.h>

static cudaStream_t memory_stream(const device *d) {
    return d->streams[STREAM_MEMORY]->native;
}

static cudaError_t allocate_plain(size_t bytes, void **memory) {
    cuda_begin_blocking();
    cudaError_t error = cudaMalloc(memory, bytes);
    cuda_end_exclusion();
    return error;
}

static cleave_status allocate(const device *d, int64_t bytes, void **memory) {
    cudaMemPool_t pool = cuda_of(d)->pool;
    cudaError_t error = pool
                            ? cudaMallocFromPoolAsync(memory, (size_t)bytes, pool, memory_stream(d))
                            : allocate_plain((size_t)bytes, memory);
    cleave_status status = cuda_check(d, error, "allocating");
    if (status != CLEAVE_OK)
        cleave_fail(status, "%s (%" PRId64 " bytes)", cleave_error_message(), bytes);
    return status;
}

cleave_status cuda_allocate(device *d, int64_t bytes, void **memory) {
    cleave_status status;
    CUDA_ON(d, status, allocate(d, bytes, memory));
    return status;
}

static void free_plain(void *memory) {
    cuda_ignore(cudaFree(memory));
}

void cuda_free(device *d, void *memory, int64_t bytes) {
    (void)bytes;
    if (!cuda_of(d)->pool) {
        cuda_call_on(d, free_plain, memory);
        return;
    }
    cuda_scope scope;
    (void)cuda_enter(d, &scope);
    cuda_ignore(cudaFreeAsync(memory, memory_stream(d)));
    cuda_leave(&scope);
}

/* The stream holds only allocations and frees of idle memory, so this wait is short. */
static void trim_pool(void *trimmed) {
    const device *d = trimmed;
    cuda_ignore(cudaStreamSynchronize(memory_stream(d)));
    cuda_ignore(cudaMemPoolTrimTo(cuda_of(d)->pool, 0));
}

void cuda_trim(device *d) {
    if (cuda_of(d)->pool)
        cuda_call_on(d, trim_pool, d);
}

static cudaError_t allocate_host(cleave_host_memory kind, size_t bytes, void **memory) {
    if (kind == CLEAVE_HOST_MANAGED)
        return cudaMallocManaged(memory, bytes, cudaMemAttachGlobal);
    unsigned mapped = kind == CLEAVE_HOST_MAPPED ? cudaHostAllocMapped : 0;
    return cudaHostAlloc(memory, bytes, cudaHostAllocPortable | mapped);
}

cleave_status cuda_allocate_host(device *d, cleave_host_memory kind, int64_t bytes, void **memory) {
    cleave_status status;
    cuda_begin_blocking();
    CUDA_ON(d, status,
            cuda_check(d, allocate_host(kind, (size_t)bytes, memory), "allocating host memory"));
    cuda_end_exclusion();
    return status;
}

static void free_pinned(void *memory) {
    cuda_ignore(cudaFreeHost(memory));
}

void cuda_free_host(device *d, cleave_host_memory kind, void *memory) {
    cuda_call_on(d, kind == CLEAVE_HOST_MANAGED ? free_plain : free_pinned, memory);
}
