/* Ordering Cleave's work behind another library's streams, whose GPU or lifetime is not known. */
#include "device/cuda/backend.h"

#include <cuda.h>
#include <pthread.h>

static struct {
    CUresult (*stream_get_context)(CUstream stream, CUcontext *context);
    CUresult (*context_record_event)(CUcontext context, CUevent event); /* from driver 12.5 on */
} driver;

static void find_functions(void) {
    cuda_find_function("cuStreamGetCtx", OLDEST_CUDA, (void *)&driver.stream_get_context);
    cuda_find_function("cuCtxRecordEvent", 12050, (void *)&driver.context_record_event);
}

static void open_driver(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_functions);
}

/* Follows `theirs` on the current GPU, or else every stream of `d`, which is then current. */
static cleave_status follow(device *d, void *ours, void *theirs, bool every_stream) {
    cudaEvent_t event;
    CUDA_TRY(d, cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
    cudaError_t error = every_stream
                            ? (cudaError_t)driver.context_record_event(cuda_of(d)->context, event)
                            : cudaEventRecord(event, theirs);
    if (error == cudaSuccess)
        error = cudaStreamWaitEvent(ours, event, 0);
    cuda_ignore(cudaEventDestroy(event));
    /* CUDA has nothing to wait for while the program captures a graph there. */
    if (every_stream && error == cudaErrorStreamCaptureUnsupported)
        return CLEAVE_OK;
    return cuda_check(d, error, "waiting for another library's stream");
}

/* An event is recorded only on a stream of its own GPU (C2). */
cleave_status cuda_follow_producer(device *d, void *ours, void *theirs, bool may_be_elsewhere) {
    CUcontext context = cuda_of(d)->context;
    open_driver();
    if (may_be_elsewhere) {
        CUcontext found;
        CUresult result = driver.stream_get_context(theirs, &found);
        if (result == CUDA_SUCCESS)
            context = found;
        else if (result != CUDA_ERROR_INVALID_CONTEXT) /* a default stream, and no current GPU */
            return cuda_check(d, (cudaError_t)result, "finding a stream's GPU");
    }
    cuda_scope scope;
    cleave_status status = cuda_enter_context(d, context, &scope);
    if (status == CLEAVE_OK)
        status = follow(d, ours, theirs, false);
    cuda_leave(&scope);
    return status;
}

/* The legacy stream never goes, and follows every thread's own default stream (C7). Any other may
 * have been destroyed, which CUDA cannot be asked (C5), so the whole GPU stands in for it. */
static cleave_status follow_consumer(device *d, void *ours, void *theirs) {
    if (cuda_is_default_stream(theirs))
        return follow(d, ours, cudaStreamLegacy, false);
    if (driver.context_record_event)
        return follow(d, ours, NULL, true);
    cuda_begin_blocking();
    cudaError_t error = cudaDeviceSynchronize();
    cuda_end_exclusion();
    return cuda_check(d, error, "waiting for another library's stream");
}

cleave_status cuda_follow_consumer(device *d, void *ours, void *theirs) {
    cleave_status status;
    open_driver();
    CUDA_ON(d, status, follow_consumer(d, ours, theirs));
    return status;
}
