/* Streams: in-order queues on a device, and the way in and out for CUDA streams and events.
 *
 * There is no current stream. Tasks and operations take one as an option, and data that crosses
 * between streams is ordered for them. Native handles are a cudaStream_t or cudaEvent_t as void *.
 * None of these functions but cleave_handle is for kernels. */
#ifndef CLEAVE_STREAM_H
#define CLEAVE_STREAM_H

#include <cleave/task.h>

/* Creates a stream on any kind of device. The caller destroys it, or the runtime does. */
CLEAVE_API cleave_status cleave_stream_create(cleave_runtime *runtime, int device,
                                              cleave_stream **stream);

/* Wraps the caller's CUDA stream, which must belong to that GPU and outlive the wrapper. */
CLEAVE_API cleave_status cleave_stream_adopt(cleave_runtime *runtime, int device, void *native,
                                             cleave_stream **stream);

/* Waits as cleave_stream_wait does and frees the stream, unless that is CLEAVE_ERR_DEADLOCK.
 * Accepts NULL. Afterwards every call refuses the stream with CLEAVE_ERR_INVALID. */
CLEAVE_API cleave_status cleave_stream_destroy(cleave_stream *stream);

/* Blocks until what was submitted to this stream has finished, and returns its earliest failure
 * since the last wait. Fails with CLEAVE_ERR_DEADLOCK where cleave_acquire would. */
CLEAVE_API cleave_status cleave_stream_wait(cleave_stream *stream);

/* Blocks until what was submitted to this stream is enqueued on the native one, not until it has
 * run. Work that the caller then enqueues there comes after it. Off a GPU this is a full wait. */
CLEAVE_API cleave_status cleave_stream_flush(cleave_stream *stream);

/* The CUDA stream, or NULL off a GPU. */
CLEAVE_API void *cleave_stream_native(const cleave_stream *stream);
/* The device that the stream is on. */
CLEAVE_API int cleave_stream_device(const cleave_stream *stream);

/* Makes the stream's later work wait, on the GPU, for an event that has been recorded. The event
 * may be destroyed or recorded again on return. Needs a stream on a GPU. */
CLEAVE_API cleave_status cleave_stream_wait_event(cleave_stream *stream, void *event);

/* Flushes the stream and records the caller's event, which must belong to the same GPU, on it. */
CLEAVE_API cleave_status cleave_stream_record_event(cleave_stream *stream, void *event);

/* A library's per-stream state, such as a cuBLAS handle. Its address identifies it. */
typedef struct cleave_handle_type {
    cleave_status (*create)(void *native_stream, void **handle);
    void (*destroy)(void *handle); /* must not call Cleave */
} cleave_handle_type;

/* For `cuda` kernels: the handle of this type for call->stream. It is created at first use and
 * destroyed with the stream, and only one kernel at a time has it. Returns what `create` did. */
CLEAVE_API cleave_status cleave_handle(const cleave_call *call, const cleave_handle_type *type,
                                       void **handle);

#endif
