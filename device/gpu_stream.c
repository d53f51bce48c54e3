/* Fences, and the streams that record and wait for them. */
#include "device/gpu_stream.h"

#include "core/clock.h"

cleave_status fence_create(fence **result) {
    fence *f = malloc(sizeof *f);
    if (!f)
        return out_of_memory();
    *f = (fence){.references = 1};
    list_init(&f->waiters);
    *result = f;
    return CLEAVE_OK;
}

fence *fence_retain(fence *f) {
    f->references++;
    return f;
}

void fence_release(fence *f) {
    if (f && --f->references == 0)
        free(f);
}

void fence_complete(machine *m, fence *f) {
    f->state = FENCE_COMPLETE;
    if (f->is_timed)
        f->completed = monotonic_nanoseconds();
    list_move_all(&m->due, &f->waiters);
}

cleave_status fence_set_add(fence_set *set, fence *f) {
    if (f->state == FENCE_COMPLETE)
        return CLEAVE_OK;
    for (int64_t i = 0; i < set->count; i++) {
        fence *member = set->items[i];
        if (member == f || (f->gpu_stream && member->gpu_stream == f->gpu_stream)) {
            set->items[i] = f->sequence > member->sequence ? f : member;
            return CLEAVE_OK;
        }
    }
    return VECTOR_PUSH(set, f);
}

fence *fence_set_blocker(const fence_set *set, bool on_gpu) {
    for (int64_t i = 0; i < set->count; i++) {
        fence_state state = set->items[i]->state;
        if (state == FENCE_OPEN || (state == FENCE_RECORDED && !on_gpu))
            return set->items[i];
    }
    return NULL;
}

cleave_status gpu_stream_adopt(device *d, void *stream, gpu_stream **result) {
    gpu_stream *gs = calloc(1, sizeof *gs);
    if (!gs)
        return out_of_memory();
    gs->device = d;
    gs->native = stream;
    gs->adopted = true;
    gs->id = ++d->machine->streams_created;
    list_init(&gs->outstanding);
    list_init(&gs->launching_link);
    list_append(&d->machine->streams, &gs->link);
    *result = gs;
    return CLEAVE_OK;
}

cleave_status gpu_stream_create(device *d, gpu_stream **result) {
    void *stream;
    CLEAVE_TRY(d->ops->stream_create(d, &stream));
    cleave_status status = gpu_stream_adopt(d, stream, result);
    if (status == CLEAVE_OK)
        (*result)->adopted = false;
    else
        d->ops->stream_destroy(d, stream);
    return status;
}

void gpu_stream_destroy(gpu_stream *gs) {
    for (int64_t i = gs->handles.count - 1; i >= 0; i--)
        if (gs->handles.items[i].type->destroy)
            gs->device->ops->call_on(gs->device, gs->handles.items[i].type->destroy,
                                     gs->handles.items[i].handle);
    VECTOR_FREE(&gs->handles);
    if (!gs->adopted)
        gs->device->ops->stream_destroy(gs->device, gs->native);
    list_remove(&gs->link);
    free(gs);
}

cleave_status gpu_stream_wait(gpu_stream *gs, const fence_set *set) {
    for (int64_t i = 0; i < set->count; i++) {
        const fence *f = set->items[i];
        if (f->state == FENCE_COMPLETE || f->gpu_stream == gs)
            continue;
        uint64_t slot = f->gpu_stream->id % REMEMBERED_WAITS;
        if (gs->waited[slot].stream_id == f->gpu_stream->id &&
            gs->waited[slot].sequence >= f->sequence)
            continue;
        CLEAVE_TRY(gs->device->ops->event_wait(gs->device, gs->native, f->event));
        gs->waited[slot].stream_id = f->gpu_stream->id;
        gs->waited[slot].sequence = f->sequence;
    }
    return CLEAVE_OK;
}

void gpu_stream_begin_launch(gpu_stream *gs, fence *f) {
    gs->launching = f;
    list_append(&gs->device->machine->launching, &gs->launching_link);
}

static cleave_status record_event(const gpu_stream *gs, void **event) {
    device *d = gs->device;
    CLEAVE_TRY(failure_report(d->machine->lost));
    CLEAVE_TRY(d->ops->event_take(d, event));
    cleave_status status = d->ops->event_record(d, gs->native, *event);
    if (status != CLEAVE_OK)
        d->ops->event_return(d, *event);
    return status;
}

void gpu_stream_record(gpu_stream *gs, fence *f) {
    machine *m = gs->device->machine;
    if (gs->launching == f) {
        gs->launching = NULL;
        list_remove(&gs->launching_link);
    }
    cleave_status status = record_event(gs, &f->event);
    if (status != CLEAVE_OK) {
        machine_lose(m, status);
        f->abandoned = true;
        fence_complete(m, f);
        return;
    }
    f->state = FENCE_RECORDED;
    f->gpu_stream = gs;
    f->sequence = ++gs->recorded;
    list_append(&gs->outstanding, &fence_retain(f)->link);
    gs->outstanding_count++;
    m->events_outstanding++;
    list_move_all(&m->due, &f->waiters);
}

gpu_stream *gpu_stream_for_kernel(const device *d, const fence_set *set) {
    gpu_stream *best = NULL;
    for (int role = STREAM_COMPUTE; role < STREAM_ROLES; role++) {
        gpu_stream *gs = d->streams[role];
        if (gs->launching)
            continue;
        for (int64_t i = 0; i < set->count; i++)
            if (set->items[i]->gpu_stream == gs && set->items[i]->sequence == gs->recorded)
                return gs;
        if (!best || gs->outstanding_count < best->outstanding_count)
            best = gs;
    }
    return best ? best : d->streams[STREAM_COMPUTE];
}

cleave_status gpu_stream_handle(gpu_stream *gs, const cleave_handle_type *type, void **handle) {
    for (int64_t i = 0; i < gs->handles.count; i++)
        if (gs->handles.items[i].type == type) {
            *handle = gs->handles.items[i].handle;
            return CLEAVE_OK;
        }
    CLEAVE_TRY(VECTOR_RESERVE(&gs->handles, 1));
    CLEAVE_TRY(type->create(gs->native, handle));
    gs->handles.items[gs->handles.count++] = (struct gpu_stream_handle){type, *handle};
    return CLEAVE_OK;
}

/* Every wait for the event has been enqueued by now, so it may be recorded again. */
static void complete_recorded(fence *f) {
    gpu_stream *gs = f->gpu_stream;
    list_remove(&f->link);
    gs->outstanding_count--;
    gs->device->machine->events_outstanding--;
    gs->device->ops->event_return(gs->device, f->event);
    f->gpu_stream = NULL;
    fence_complete(gs->device->machine, f);
    fence_release(f);
}

static cleave_status poll_streams(machine *m) {
    CLEAVE_TRY(m->gpu->ops->check_health(m));
    LIST_EACH (gpu_stream, gs, &m->streams, link) {
        LIST_EACH (fence, f, &gs->outstanding, link) {
            bool complete;
            CLEAVE_TRY(gs->device->ops->event_query(gs->device, f->event, &complete));
            if (!complete)
                break;
            complete_recorded(f);
        }
    }
    return CLEAVE_OK;
}

bool machine_poll(machine *m) {
    int64_t before = m->events_outstanding;
    cleave_status status = before > 0 ? poll_streams(m) : CLEAVE_OK;
    if (status != CLEAVE_OK)
        machine_lose(m, status);
    return m->events_outstanding < before;
}

void machine_lose(machine *m, cleave_status status) {
    if (!m->lost)
        m->lost = failure_capture(status, 0);
    m->gpu->ops->abandon(m);
    LIST_EACH (gpu_stream, gs, &m->streams, link) {
        LIST_EACH (fence, f, &gs->outstanding, link) {
            f->abandoned = true;
            complete_recorded(f);
        }
    }
}
