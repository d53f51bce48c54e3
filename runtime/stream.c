/* Users' streams. */
#include "runtime/stream.h"

#include "core/fork.h"
#include "device/gpu_work.h"
#include "ranks/agreement.h"
#include "ranks/held_up.h"

static cleave_status stream_open(cleave_runtime *rt, int index, bool adopts, void *native,
                                 cleave_stream **result) {
    CLEAVE_TRY(fork_check());
    if (!rt || !result)
        return FAIL(CLEAVE_ERR_INVALID, "creating a stream needs a runtime and an output");
    CLEAVE_TRY(runtime_check_device(rt, index));
    device *d = &rt->machine.devices[index];
    if (adopts && !device_is_gpu(d))
        return FAIL(CLEAVE_ERR_INVALID, "%s is not a GPU, so it has no CUDA streams", d->name);
    if (adopts && rt->cluster)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "a CUDA stream cannot be adopted across ranks");
    stream_object *stream = calloc(1, sizeof *stream);
    if (!stream || !(stream->handle = handle_open(stream))) {
        free(stream);
        return out_of_memory();
    }
    stream->runtime = rt;
    stream->device = d;
    cleave_status status = CLEAVE_OK;
    if (device_is_gpu(d) && device_is_here(d))
        status = adopts ? gpu_stream_adopt(d, native, &stream->gpu_stream)
                        : gpu_stream_create(d, &stream->gpu_stream);
    if (status != CLEAVE_OK) {
        handle_free(stream->handle);
        free(stream);
        return status;
    }
    runtime_lock(rt);
    stream->number = ++rt->streams_created;
    list_append(&rt->streams, &stream->link);
    runtime_unlock(rt);
    *result = stream->handle;
    return CLEAVE_OK;
}

cleave_status cleave_stream_create(cleave_runtime *rt, int index, cleave_stream **stream) {
    return stream_open(rt, index, false, NULL, stream);
}

cleave_status cleave_stream_adopt(cleave_runtime *rt, int index, void *native,
                                  cleave_stream **stream) {
    /* That handle names another stream on each thread, and workers do the enqueuing. */
    if ((uintptr_t)native == 2)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "the per-thread default stream cannot be adopted");
    return stream_open(rt, index, true, native, stream);
}

void stream_free(stream_object *stream) {
    handle_free(stream->handle);
    list_remove(&stream->link);
    if (stream->gpu_stream)
        gpu_stream_discard(stream->gpu_stream);
    task_release(stream->last);
    failure_release(stream->unreported);
    free(stream);
}

static bool is_idle(const cleave_runtime *rt, const void *context) {
    (void)rt;
    const stream_object *stream = context;
    return stream->unretired == 0 &&
           (!stream->gpu_stream || gpu_stream_is_idle(stream->gpu_stream));
}

static cleave_status wait_until_ended(stream_object *stream, const char *what) {
    CLEAVE_TRY(runtime_check_may_wait(what));
    if (!stream->last)
        return CLEAVE_OK;
    task *last = task_retain(stream->last);
    cleave_status status = task_wait(last, task_has_ended, what);
    task_release(last);
    return status;
}

/* A fence at the end of the stream makes the wait cover the user's own work there too. */
static cleave_status wait_locked(stream_object *stream) {
    CLEAVE_TRY(wait_until_ended(stream, "waiting for a stream"));
    fence *end = NULL;
    cleave_status status =
        stream->gpu_stream ? gpu_stream_mark(stream->gpu_stream, NULL, &end) : CLEAVE_OK;
    fence_release(end);
    runtime_sleep(stream->runtime, is_idle, stream, 0);
    if (stream->unreported || stream->runtime->machine.lost)
        status =
            failure_report(stream->unreported ? stream->unreported : stream->runtime->machine.lost);
    failure_release(stream->unreported);
    stream->unreported = NULL;
    return status;
}

static cleave_status refuse(const cleave_stream *handle) {
    return FAIL(CLEAVE_ERR_INVALID,
                handle ? "the stream has been destroyed" : "the stream is NULL");
}

/* Runs one of the waits here with the lock. */
static cleave_status with_lock(cleave_stream *handle, cleave_status (*function)(stream_object *)) {
    CLEAVE_TRY(fork_check());
    stream_object *stream = stream_of(handle);
    if (!stream)
        return refuse(handle);
    cleave_runtime *rt = stream->runtime;
    if (rt->cluster)
        CLEAVE_TRY(agreement_thread_may_join("waiting for a stream"));
    if (held_up_check_task(rt, stream->last, "waiting for a stream") == CLEAVE_ERR_DEADLOCK)
        return CLEAVE_ERR_DEADLOCK;
    runtime_lock(rt);
    cleave_status status = function(stream);
    runtime_unlock(rt);
    return agreement_on_status(rt, status);
}

cleave_status cleave_stream_wait(cleave_stream *stream) {
    return with_lock(stream, wait_locked);
}

static cleave_status destroy_locked(stream_object *stream) {
    cleave_status status = wait_locked(stream);
    if (is_idle(stream->runtime, stream) && runtime_may_wait())
        stream_free(stream);
    return status;
}

cleave_status cleave_stream_destroy(cleave_stream *stream) {
    return stream ? with_lock(stream, destroy_locked) : CLEAVE_OK;
}

static bool is_enqueued(const cleave_runtime *rt, const void *f) {
    (void)rt;
    return ((const fence *)f)->state != FENCE_OPEN;
}

static cleave_status flush_locked(stream_object *stream) {
    if (!stream->gpu_stream || stream->runtime->cluster)
        return wait_locked(stream);
    fence_set *outstanding = &stream->runtime->waits;
    /* Another thread may add to the stream meanwhile, and only an ended task has its fences. */
    while (stream->last && !stream->last->has_ended)
        CLEAVE_TRY(wait_until_ended(stream, "flushing a stream"));
    outstanding->count = 0;
    if (stream->last)
        CLEAVE_TRY(task_outstanding_fences(stream->last, outstanding));
    bool must_wait = false;
    for (int64_t i = 0; i < outstanding->count; i++)
        must_wait |= outstanding->items[i]->gpu_stream != stream->gpu_stream;
    if (!must_wait)
        return CLEAVE_OK;
    fence *joined;
    CLEAVE_TRY(gpu_stream_mark(stream->gpu_stream, outstanding, &joined));
    runtime_sleep(stream->runtime, is_enqueued, joined, 0);
    fence_release(joined);
    return failure_report(stream->runtime->machine.lost);
}

cleave_status cleave_stream_flush(cleave_stream *stream) {
    return with_lock(stream, flush_locked);
}

void *cleave_stream_native(const cleave_stream *handle) {
    const stream_object *stream = stream_of(handle);
    return stream && stream->gpu_stream ? stream->gpu_stream->native : NULL;
}

int cleave_stream_device(const cleave_stream *handle) {
    const stream_object *stream = stream_of(handle);
    return stream ? stream->device->index : -1;
}

static cleave_status pass_event(cleave_stream *handle, void *event, bool records) {
    CLEAVE_TRY(fork_check());
    const stream_object *stream = stream_of(handle);
    if (!stream)
        return refuse(handle);
    if (stream->runtime->cluster)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "CUDA events cannot be passed across ranks");
    if (!stream->gpu_stream || !event)
        return FAIL(CLEAVE_ERR_INVALID, "passing an event needs one, and a stream on a GPU");
    device *d = stream->device;
    void *native = stream->gpu_stream->native;
    if (!records)
        return d->ops->event_wait(d, native, event);
    CLEAVE_TRY(cleave_stream_flush(handle));
    return d->ops->event_record(d, native, event);
}

cleave_status cleave_stream_wait_event(cleave_stream *stream, void *event) {
    return pass_event(stream, event, false);
}

cleave_status cleave_stream_record_event(cleave_stream *stream, void *event) {
    return pass_event(stream, event, true);
}
