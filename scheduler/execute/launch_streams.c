/* Chooses a GPU task's streams, and takes its turns on them. */
#include "scheduler/execute/launch_streams.h"

static gpu_stream *choose_stream(const task *t, const device *d) {
    if (t->traits.is_collective)
        return d->streams[STREAM_COLLECTIVE];
    if (t->stream && t->stream->device == d)
        return t->stream->gpu_stream;
    return gpu_stream_for_kernel(d, &t->runtime->waits);
}

/* A collective can queue behind other turns. A kernel function is called at once. */
static void add_stream(const task *t, const device *d, stream_list *chosen, obstacle *o) {
    for (int i = 0; i < chosen->count; i++)
        if (chosen->streams[i]->device == d)
            return;
    gpu_stream *gs = choose_stream(t, d);
    if (!t->traits.is_collective && !list_is_empty(&gs->turns))
        obstacle_set_fence(o, LIST_FIRST(&gs->turns, stream_turn, link)->done);
    chosen->streams[chosen->count++] = gs;
}

cleave_status launch_streams_choose(task *t, stream_list *chosen, obstacle *o) {
    machine *m = &t->runtime->machine;
    chosen->count = 0;
    add_stream(t, t->device, chosen, o);
    if (t->spans_devices)
        for (int i = 0; i < t->arg_count; i++)
            add_stream(t, t->needs[i].device, chosen, o);
    if (m->collectives > 0 && !t->traits.is_collective)
        o->waiters = &m->behind_collectives;
    if (t->result_size > 0 && !t->gpu_result)
        return machine_take_result(m, &o->orders, &t->gpu_result);
    return CLEAVE_OK;
}

/* Any of the streams may reach any argument through peer access, so each waits for everything. The
 * others flow into the first, so that one fence ends the whole task. */
cleave_status launch_streams_take(task *t, const stream_list *chosen, gpu_work *work) {
    work->is_joint = true;
    work->is_sampled = t->ticket.is_timed;
    CLEAVE_TRY(gpu_work_wait(work, chosen->streams[0], &t->runtime->waits));
    t->done = fence_retain(work->turns[0].done);
    for (int i = 1; i < chosen->count; i++)
        CLEAVE_TRY(gpu_work_wait(work, chosen->streams[i], &t->runtime->waits));
    return CLEAVE_OK;
}

void *launch_stream_on(const gpu_work *work, const device *d) {
    for (int i = 0; i < work->count; i++)
        if (work->turns[i].gpu_stream->device == d)
            return work->turns[i].gpu_stream->native;
    return NULL;
}
