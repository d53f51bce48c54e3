/* Calls a kernel function, on its streams if it is a GPU's. */
#include "scheduler/execute/kernel_call.h"

#include "core/clock.h"
#include "core/float_mode.h"
#include "core/shape.h"
#include "core/view.h"
#include "scheduler/execute/check.h"
#include "scheduler/execute/dry_task.h"
#include "scheduler/execute/launch_streams.h"
#include "scheduler/execute/trace.h"
#include "scheduler/graph/array.h"
#include "scheduler/graph/dry/log.h"
#include "scheduler/graph/dry/values.h"
#include "scheduler/graph/position.h"

#define BUFFERS_ON_STACK 8

_Thread_local const cleave_call *current_call;
_Thread_local gpu_stream *current_stream;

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
        buffer->origin[d] = n->slice->origin[geometry_axis(g, d)] - n->store->partition.padding;
}

/* Only Cleave's own functions for one device are trusted to leave it current. */
static cleave_status call_function(task *t, const cleave_call *call, gpu_stream *gs) {
    const bool is_dry = t->runtime->dry_run;
    if (is_dry && !t->traits.is_called_when_dry)
        return CLEAVE_OK;
    if (gs)
        CLEAVE_TRY(t->device->ops->activate(t->device));
    int64_t started = t->ticket.is_timed && !gs && !is_dry ? monotonic_nanoseconds() : 0;
    error_clear();
    void *context = t->traits.is_built_in && !t->spans_devices ? thread_context : NULL;
    current_task = t;
    view_array_is_given = array_is_given_to_kernel;
    current_call = call;
    current_stream = gs;
    thread_context = NULL;
    thread_may_switch_device = false;
    profiler_range_begin(task_name(t));
    if (!t->traits.is_built_in)
        float_mode_enter(&t->runtime->kernels_float_mode);
    cleave_status status;
    if (is_dry)
        status = dry_task_call(t, call);
    else if (task_is_checked(t))
        status = check_call(t, call);
    else
        status = gs ? t->kernel.cuda(call) : t->kernel.cpu(call);
    float_mode_reset();
    profiler_range_end();
    if (started && status == CLEAVE_OK)
        t->ticket.measured_seconds = (double)(monotonic_nanoseconds() - started) * 1e-9;
    thread_may_switch_device = true;
    thread_context = context;
    current_stream = NULL;
    current_call = NULL;
    current_task = NULL;
    return status;
}

/* A call, and the room for what it points to. `work` is NULL on the CPU. */
typedef struct call_frame {
    cleave_call call;
    cleave_buffer *buffers;
    cleave_window *windows;
    void **streams;
    gpu_work *work;
} call_frame;

static size_t frame_room(const task *t) {
    return (size_t)t->arg_count * (sizeof(cleave_buffer) + sizeof(cleave_window) + sizeof(void *));
}

static void frame_use_room(call_frame *frame, const task *t, cleave_buffer *room) {
    frame->buffers = room;
    frame->windows = (cleave_window *)(void *)(room + t->arg_count);
    frame->streams = (void **)(void *)(frame->windows + t->arg_count);
}

/* Notes the accesses, which end at t->done, and fills in the call. */
static cleave_status commit(task *t, call_frame *frame) {
    cleave_runtime *rt = t->runtime;
    const gpu_stream *own = frame->work ? frame->work->turns[0].gpu_stream : NULL;
    if (task_is_checked(t))
        CLEAVE_TRY(check_inputs_are_written(t));
    t->has_waited = !t->traits.only_plans;
    CLEAVE_TRY(coherence_commit(t->needs, t->arg_count, t->done));
    if (t->event)
        trace_started(t, own);
    for (int i = 0; i < t->arg_count; i++) {
        describe_argument(t, i, &frame->buffers[i]);
        frame->streams[i] = own ? launch_stream_on(frame->work, t->needs[i].device) : NULL;
    }
    frame->call =
        (cleave_call){.runtime = rt,
                      .args = frame->buffers,
                      .arg_count = t->arg_count,
                      .device = t->device->index < rt->machine.count ? t->device->index : -1,
                      .params = t->params,
                      .result = t->gpu_result ? t->gpu_result : t->result,
                      .stream = own ? own->native : NULL,
                      .streams = frame->streams,
                      .part = t->part};
    if (t->position)
        position_describe(t->position, frame->windows, &frame->call);
    if (rt->dry_run) {
        dry_values_forget(rt, t->needs, t->arg_count);
        dry_log_kernel(t, &frame->call);
    }
    return CLEAVE_OK;
}

static cleave_status call_on_cpu(task *t, call_frame *frame) {
    cleave_runtime *rt = t->runtime;
    CLEAVE_TRY(fence_create(&t->done));
    cleave_status status = commit(t, frame);
    if (status == CLEAVE_OK) {
        runtime_unlock(rt);
        status = call_function(t, &frame->call, NULL);
        runtime_lock(rt);
    }
    fence_complete(&rt->machine, t->done);
    return status;
}

/* Turns that have been taken are served even after a failure, whose message must outlast them. */
static cleave_status call_on_gpu(task *t, call_frame *frame, const stream_list *chosen) {
    stream_turn turns[CLEAVE_MAX_DEVICES];
    gpu_work work = {.turns = turns};
    frame->work = &work;
    cleave_status status = launch_streams_take(t, chosen, &work);
    if (work.count == 0)
        return status;
    if (status == CLEAVE_OK)
        status = commit(t, frame);
    gpu_work_admit(&work);
    runtime_unlock(t->runtime);
    if (gpu_work_open(&work) && status == CLEAVE_OK)
        status = call_function(t, &frame->call, turns[0].gpu_stream);
    failure *cause = status == CLEAVE_OK ? NULL : failure_capture(status, 0);
    gpu_work_close(&work);
    runtime_lock(t->runtime);
    gpu_work_dismiss(&work);
    status = failure_report(cause);
    failure_release(cause);
    return status;
}

/* A collective may have to wait for other kernel functions, so it is left to be called later. Its
 * task lives until its fence completes. */
typedef struct collective_call {
    gpu_work work;
    const task *task;
    call_frame frame;
    cleave_buffer buffers[];
} collective_call;

static cleave_status call_collective(gpu_work *self) {
    const collective_call *c = CONTAINER_OF(self, collective_call, work);
    return c->task->kernel.cuda(&c->frame.call);
}

static cleave_status post_collective(task *t, const stream_list *chosen) {
    collective_call *c = gpu_work_new(sizeof *c + frame_room(t), chosen->count);
    if (!c)
        return out_of_memory();
    c->work.is_collective = true;
    c->task = t;
    c->frame = (call_frame){.work = &c->work};
    frame_use_room(&c->frame, t, c->buffers);
    cleave_status status = launch_streams_take(t, chosen, &c->work);
    if (status == CLEAVE_OK)
        status = commit(t, &c->frame);
    if (status == CLEAVE_OK && !t->runtime->dry_run)
        c->work.enqueue = call_collective;
    gpu_work_post(&c->work);
    return status;
}

cleave_status kernel_call(task *t, obstacle *o) {
    stream_list chosen;
    bool on_gpu = device_is_gpu(t->device);
    if (on_gpu)
        CLEAVE_TRY(launch_streams_choose(t, &chosen, o));
    if (obstacle_exists(o))
        return CLEAVE_OK;
    if (on_gpu && t->traits.is_collective)
        return post_collective(t, &chosen);

    cleave_buffer few_buffers[BUFFERS_ON_STACK];
    cleave_window few_windows[BUFFERS_ON_STACK];
    void *few_streams[BUFFERS_ON_STACK];
    call_frame frame;
    frame.buffers = few_buffers;
    frame.windows = few_windows;
    frame.streams = few_streams;
    frame.work = NULL;
    if (t->arg_count > BUFFERS_ON_STACK) {
        cleave_buffer *room = malloc(frame_room(t));
        if (!room)
            return out_of_memory();
        frame_use_room(&frame, t, room);
    }
    cleave_status status = on_gpu ? call_on_gpu(t, &frame, &chosen) : call_on_cpu(t, &frame);
    if (frame.buffers != few_buffers)
        free(frame.buffers);
    return status;
}

cleave_status cleave_handle(const cleave_call *call, const cleave_handle_type *type,
                            void **handle) {
    if (!call || !type || !type->create || !handle || !current_stream)
        return FAIL(CLEAVE_ERR_INVALID, "cleave_handle needs a cuda kernel's call and a type");
    return gpu_stream_handle(current_stream, type, handle);
}
