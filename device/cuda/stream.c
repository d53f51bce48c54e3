/* Streams and events. */
#include "device/cuda/backend.h"

/* Non-blocking, so that nobody's use of the legacy stream serialises it (C7). */
cleave_status cuda_stream_create(device *d, void **stream) {
    cudaStream_t created = NULL;
    cleave_status status;
    CUDA_ON(d, status,
            cuda_check(d, cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking),
                       "creating a stream"));
    *stream = created;
    return status;
}

static void destroy_stream(void *stream) {
    cuda_ignore(cudaStreamDestroy(stream));
}

void cuda_stream_destroy(device *d, void *stream) {
    cuda_clean_up(d, destroy_stream, stream);
}

cleave_status cuda_event_create(device *d, bool is_timed, void **event) {
    cudaEvent_t created = NULL;
    unsigned flags = is_timed ? cudaEventDefault : cudaEventDisableTiming;
    cleave_status status;
    CUDA_ON(d, status,
            cuda_check(d, cudaEventCreateWithFlags(&created, flags), "creating an event"));
    *event = created;
    return status;
}

static void destroy_event(void *event) {
    cuda_ignore(cudaEventDestroy(event));
}

void cuda_event_destroy(device *d, void *event) {
    cuda_clean_up(d, destroy_event, event);
}

/* Records and waits work under any context, but under none they would start one on GPU 0 (C29).
 * A default stream's handle, though, names the current device's. */
static bool needs_selecting(void *stream) {
    return !thread_context || cuda_is_default_stream(stream);
}

static cleave_status record_event(const device *d, void *stream, void *event) {
    return cuda_check(d, cudaEventRecord(event, stream), "recording an event");
}

cleave_status cuda_event_record(device *d, void *stream, void *event) {
    if (!needs_selecting(stream))
        return record_event(d, stream, event);
    cleave_status status;
    CUDA_ON(d, status, record_event(d, stream, event));
    return status;
}

static cleave_status wait_for_event(const device *d, void *stream, void *event) {
    return cuda_check(d, cudaStreamWaitEvent(stream, event, 0), "waiting for an event");
}

cleave_status cuda_event_wait(device *d, void *stream, void *event) {
    if (!needs_selecting(stream))
        return wait_for_event(d, stream, event);
    cleave_status status;
    CUDA_ON(d, status, wait_for_event(d, stream, event));
    return status;
}

double cuda_event_seconds(device *d, void *start, void *end) {
    float milliseconds = 0;
    cleave_status status;
    CUDA_ON(d, status, cuda_check(d, cudaEventElapsedTime(&milliseconds, start, end), "timing"));
    return status == CLEAVE_OK ? (double)milliseconds * 1e-3 : 0;
}
