/* Calls a kernel function, on its streams if it is a GPU's. */
#include "scheduler/execute/kernel_call.h"

#include "core/clock.h"
#include "core/shape.h"
#include "scheduler/execute/check.h"
#include "scheduler/execute/trace.h"

#define BUFFERS_ON_STACK 8

/* A task's streams, one for each of its GPUs. The first carries the task's own fence. */
typedef struct stream_list {
    int count;
    gpu_stream *streams[CLEAVE_MAX_DEVICES];
    fence *fences[CLEAVE_MAX_DEVICES];
} stream_list;

_Thread_local const cleave_call *current_call;

/* The streams of the kernel function that this thread is in. */
static _Thread_local const stream_list *current_streams;

void describe_argument(const task *t, int index, cleave_buffer *buffer) {
    const need *n = &t->needs[index];
    const geometry *g = &n->store->geometry;
    const slice_key *key = n->slice->key;
    const instance *i = n->instance;
    if (i)
        slice_map(n->slice, g, &i->layout, (uintptr_t)i->data, i->id);
    buffer->data = i ? i->data + n->slice->local.offset : NULL;
    buffer->dtype = t->args[index].dtype;
    buffer->item_size = key->item_size;
    buffer->ndim = (int)key->ndim;
    buffer->contiguous = !i || n->slice->local.contiguous;
    buffer->count = 1;
    buffer->shape[0] = 1;
    buffer->strides[0] = buffer->origin[0] = 0;
    for (int d = 0; d < buffer->ndim; d++) {
        buffer->count *= buffer->shape[d] = key->shape_then_strides[d];
        buffer->strides[d] = i ? n->slice->local.strides[d] : 0;
    }
    for (int d = 0; d < g->ndim; d++)
        buffer->origin[d] = n->slice->origin[geometry_axis(g, d)];
}

static gpu_stream *stream_on(const stream_list *chosen, const device *d) {
    for (int i = 0; i < chosen->count; i++)
        if (chosen->streams[i]->device == d)
            return chosen->streams[i];
    return NULL;
}

static gpu_stream *choose_stream(const task *t, const device *d) {
    if (t->traits.is_collective)
        return d->streams[STREAM_COLLECTIVE];
    if (t->stream && t->stream->device == d)
        return t->stream->gpu_stream;
    return gpu_stream_for_kernel(d, &t->runtime->waits);
}

static void add_stream(const task *t, const device *d, stream_list *chosen, obstacle *o) {
    if (stream_on(chosen, d))
        return;
    gpu_stream *gs = choose_stream(t, d);
    if (gs->launching)
        obstacle_set_fence(o, gs->launching);
    chosen->fences[chosen->count] = NULL;
    chosen->streams[chosen->count++] = gs;
}

static void choose_streams(const task *t, stream_list *chosen, obstacle *o) {
    /* Another kernel function may be in a call that waits for the GPUs (N10). */
    const list *launching = &t->runtime->machine.launching;
    if (t->traits.is_collective && !list_is_empty(launching))
        obstacle_set_fence(o, LIST_FIRST(launching, gpu_stream, launching_link)->launching);
    add_stream(t, t->device, chosen, o);
    if (t->spans_devices)
        for (int i = 0; i < t->arg_count; i++)
            add_stream(t, t->needs[i].device, chosen, o);
}

/* Any of the streams may reach any argument through peer access, so each waits for everything. */
static cleave_status open_streams(task *t, stream_list *chosen) {
    for (int i = 0; i < chosen->count; i++) {
        if (i == 0)
            chosen->fences[i] = fence_retain(t->done);
        else
            CLEAVE_TRY(fence_create(&chosen->fences[i]));
        gpu_stream_begin_launch(chosen->streams[i], chosen->fences[i]);
        CLEAVE_TRY(gpu_stream_wait(chosen->streams[i], &t->runtime->waits));
    }
    if (t->result_size > 0 && chosen->count > 0)
        CLEAVE_TRY(machine_take_result(&t->runtime->machine, &t->gpu_result));
    return CLEAVE_OK;
}

/* The other streams flow into the first, so that one fence ends the whole task. */
static void close_streams(task *t, stream_list *chosen) {
    for (int i = chosen->count - 1; i >= 0; i--) {
        if (!chosen->fences[i])
            continue;
        gpu_stream_record(chosen->streams[i], chosen->fences[i]);
        cleave_status status =
            gpu_stream_wait(chosen->streams[0], &(fence_set){&chosen->fences[i], 1, 1});
        if (status != CLEAVE_OK)
            machine_lose(&t->runtime->machine, status);
        fence_release(chosen->fences[i]);
    }
    if (chosen->count == 0)
        fence_complete(&t->runtime->machine, t->done);
}

static cleave_status call_unlocked(task *t, const cleave_call *call, const stream_list *chosen) {
    bool on_gpu = chosen->count > 0;
    if (on_gpu)
        CLEAVE_TRY(t->device->ops->activate(t->device));
    if (t->ticket.queued)
        t->ticket.started = monotonic_nanoseconds();
    error_clear();
    current_task = t;
    current_call = call;
    current_streams = chosen;
    thread_may_switch_device = false;
    profiler_range_begin(task_name(t));
    cleave_status status;
    if (task_is_checked(t))
        status = check_call(t, call);
    else
        status = on_gpu ? t->kernel.cuda(call) : t->kernel.cpu(call);
    profiler_range_end();
    thread_may_switch_device = true;
    current_streams = NULL;
    current_call = NULL;
    current_task = NULL;
    return status;
}

/* After a failure some GPUs may wait for others that will never come; only an abort frees them. */
static cleave_status call_collective(task *t, const cleave_call *call) {
    cleave_status status = t->kernel.cuda(call);
    if (status != CLEAVE_OK)
        machine_lose(&t->runtime->machine, status);
    return status;
}

static cleave_status commit_and_call(task *t, stream_list *chosen, cleave_buffer *buffers,
                                     void **streams) {
    cleave_runtime *rt = t->runtime;
    if (task_is_checked(t))
        CLEAVE_TRY(check_inputs_are_written(t));
    CLEAVE_TRY(open_streams(t, chosen));
    t->has_waited = !t->traits.only_plans;
    CLEAVE_TRY(coherence_commit(t->needs, t->arg_count, t->done));
    if (t->event)
        trace_started(t, chosen->count > 0 ? chosen->streams[0] : NULL);
    for (int i = 0; i < t->arg_count; i++) {
        const gpu_stream *gs = stream_on(chosen, t->needs[i].device);
        describe_argument(t, i, &buffers[i]);
        streams[i] = gs ? gs->native : NULL;
    }
    cleave_call call = {.runtime = rt,
                        .args = buffers,
                        .arg_count = t->arg_count,
                        .device = t->device->index < rt->machine.count ? t->device->index : -1,
                        .params = t->params,
                        .result = t->gpu_result ? t->gpu_result : t->result,
                        .stream = chosen->count > 0 ? chosen->streams[0]->native : NULL,
                        .streams = streams,
                        .part = t->part};
    if (t->traits.is_collective)
        return call_collective(t, &call);
    runtime_unlock(rt);
    cleave_status status = call_unlocked(t, &call, chosen);
    runtime_lock(rt);
    return status;
}

cleave_status kernel_call(task *t, obstacle *o) {
    stream_list chosen;
    chosen.count = 0;
    if (device_is_gpu(t->device))
        choose_streams(t, &chosen, o);
    if (o->waiters)
        return CLEAVE_OK;

    cleave_buffer few_buffers[BUFFERS_ON_STACK], *buffers = few_buffers;
    void *few_streams[BUFFERS_ON_STACK], **streams = few_streams;
    if (t->arg_count > BUFFERS_ON_STACK) {
        buffers = malloc((size_t)t->arg_count * (sizeof *buffers + sizeof *streams));
        if (!buffers)
            return out_of_memory();
        streams = (void **)(void *)(buffers + t->arg_count);
    }
    cleave_status status = fence_create(&t->done);
    if (status == CLEAVE_OK) {
        status = commit_and_call(t, &chosen, buffers, streams);
        if (status != CLEAVE_OK) /* before closing the streams can change the message */
            task_fail_here(t, status);
        close_streams(t, &chosen);
        status = CLEAVE_OK;
    }
    if (buffers != few_buffers)
        free(buffers);
    return status;
}

cleave_status cleave_handle(const cleave_call *call, const cleave_handle_type *type,
                            void **handle) {
    if (!call || !type || !type->create || !handle || !current_streams ||
        current_streams->count == 0)
        return FAIL(CLEAVE_ERR_INVALID, "cleave_handle needs a cuda kernel's call and a type");
    return gpu_stream_handle(current_streams->streams[0], type, handle);
}
