/* Device memory from a stream-ordered pool, and the kinds of host memory that CUDA provides. */
#include "device/cuda/backend.h"

#include <inttypes.h>

static cleave_status allocate_from_pool(const device *d, int64_t bytes, void **memory) {
    cudaMemPool_t pool = cuda_of(d)->pool;
    cudaStream_t stream = d->streams[STREAM_MEMORY]->native;
    cudaError_t error = cudaMallocFromPoolAsync(memory, (size_t)bytes, pool, stream);
    if (error == cudaErrorMemoryAllocation) {
        /* C19. The stream holds only allocations and frees of idle memory, so this wait is short.
         */
        cuda_ignore(error);
        CUDA_TRY(d, cudaStreamSynchronize(stream), "finishing frees");
        CUDA_TRY(d, cudaMemPoolTrimTo(pool, 0), "trimming the memory pool");
        error = cudaMallocFromPoolAsync(memory, (size_t)bytes, pool, stream);
    }
    cleave_status status = cuda_check(d, error, "allocating");
    if (status != CLEAVE_OK)
        cleave_fail(status, "%s (%" PRId64 " bytes, with %" PRId64 " held)", cleave_error_message(),
                    bytes, d->used);
    return status;
}

cleave_status cuda_allocate(device *d, int64_t bytes, void **memory) {
    cleave_status status;
    CUDA_ON(d, status, allocate_from_pool(d, bytes, memory));
    return status;
}

void cuda_free(device *d, void *memory, int64_t bytes) {
    (void)bytes;
    int previous;
    (void)cuda_enter(d, &previous);
    cuda_ignore(cudaFreeAsync(memory, d->streams[STREAM_MEMORY]->native));
    cuda_leave(previous);
}

static void trim_pool(void *trimmed) {
    const device *d = trimmed;
    cuda_ignore(cudaStreamSynchronize(d->streams[STREAM_MEMORY]->native));
    cuda_ignore(cudaMemPoolTrimTo(cuda_of(d)->pool, 0));
}

void cuda_trim(device *d) {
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
    CUDA_ON(d, status,
            cuda_check(d, allocate_host(kind, (size_t)bytes, memory), "allocating host memory"));
    return status;
}

void cuda_free_host(device *d, cleave_host_memory kind, void *memory) {
    int previous;
    (void)cuda_enter(d, &previous);
    cuda_ignore(kind == CLEAVE_HOST_MANAGED ? cudaFree(memory) : cudaFreeHost(memory));
    cuda_leave(previous);
}
