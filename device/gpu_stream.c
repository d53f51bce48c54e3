/* Makes and destroys streams, remembers their waits, and chooses one for a kernel. */
#include "device/gpu_stream.h"

#include <stdatomic.h>

/* A wait costs a call, which is worth queuing behind this many more pieces of work. */
#define WORK_PER_WAIT 2

cleave_status gpu_stream_adopt(device *d, void *stream, gpu_stream **result) {
    gpu_stream *gs = calloc(1, sizeof *gs);
    if (!gs)
        return out_of_memory();
    gs->device = d;
    gs->native = stream;
    gs->adopted = true;
    gs->id = ++d->machine->streams_created;
    list_init(&gs->turns);
    list_init(&gs->outstanding);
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
    device *d = gs->device;
    for (int64_t i = gs->handles.count - 1; i >= 0; i--)
        if (gs->handles.items[i].type->destroy)
            d->ops->call_on(d, gs->handles.items[i].type->destroy, gs->handles.items[i].handle);
    VECTOR_FREE(&gs->handles);
    if (!gs->adopted)
        d->ops->stream_destroy(d, gs->native);
    free(gs);
}

static void destroy_discarded(job *self) {
    gpu_stream_destroy(CONTAINER_OF(self, gpu_stream, destruction));
}

void gpu_stream_discard(gpu_stream *gs) {
    gs->is_discarded = true;
    gs->destruction.run = destroy_discarded;
    if (gpu_stream_is_idle(gs))
        list_append(&gs->device->machine->due, &gs->destruction.link);
}

bool gpu_stream_must_wait(const gpu_stream *gs, const fence *f) {
    if (f->state == FENCE_COMPLETE || f->gpu_stream == gs)
        return false;
    uint64_t slot = f->gpu_stream->id % REMEMBERED_WAITS;
    return gs->waited[slot].stream_id != f->gpu_stream->id ||
           gs->waited[slot].sequence < f->sequence;
}

void gpu_stream_note_wait(gpu_stream *gs, const fence *f) {
    uint64_t slot = f->gpu_stream->id % REMEMBERED_WAITS;
    gs->waited[slot].stream_id = f->gpu_stream->id;
    gs->waited[slot].sequence = f->sequence;
}

gpu_stream *gpu_stream_for_kernel(const device *d, const fence_set *set) {
    gpu_stream *best = d->streams[STREAM_COMPUTE];
    int64_t least = INT64_MAX;
    for (int role = STREAM_COMPUTE; role < STREAM_ROLES; role++) {
        gpu_stream *gs = d->streams[role];
        if (!list_is_empty(&gs->turns))
            continue;
        int64_t cost = gs->outstanding_count;
        for (int64_t i = 0; i < set->count; i++) {
            if (set->items[i]->gpu_stream == gs && set->items[i]->sequence == gs->last_sequence)
                return gs;
            /* An idle stream costs its wait nothing: the GPU is short of work, not the host. */
            if (gs->outstanding_count > 0 && gpu_stream_must_wait(gs, set->items[i]))
                cost += WORK_PER_WAIT;
        }
        if (cost < least) {
            best = gs;
            least = cost;
        }
    }
    return best;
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
