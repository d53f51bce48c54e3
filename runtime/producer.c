/* Fences for the work of another library on borrowed memory. */
#include "runtime/producer.h"

#include "device/gpu_work.h"

/* The producer is waited for on a stream of its own, so that a slow one holds up only the work that
 * needs its data. The stream goes when the wait, whose `status` this is, is over. */
static cleave_status close_gate(cleave_runtime *rt, gpu_stream *gate, cleave_status status,
                                fence **produced) {
    runtime_lock(rt);
    if (status == CLEAVE_OK)
        status = gpu_stream_mark(gate, NULL, produced);
    gpu_stream_discard(gate);
    runtime_unlock(rt);
    return status;
}

cleave_status producer_fence_after_event(cleave_runtime *rt, int gpu, void *event,
                                         fence **produced) {
    device *d = &rt->machine.devices[gpu];
    gpu_stream *gate;
    CLEAVE_TRY(gpu_stream_create(d, &gate));
    return close_gate(rt, gate, d->ops->event_wait(d, gate->native, event), produced);
}

cleave_status producer_fence_after_stream(cleave_runtime *rt, int gpu, void *stream,
                                          bool may_be_elsewhere, fence **produced) {
    device *d = &rt->machine.devices[gpu];
    gpu_stream *gate;
    CLEAVE_TRY(gpu_stream_create(d, &gate));
    cleave_status status = d->ops->follow_producer(d, gate->native, stream, may_be_elsewhere);
    return close_gate(rt, gate, status, produced);
}

void producer_fence_release(cleave_runtime *rt, fence *produced) {
    if (!produced)
        return;
    runtime_lock(rt);
    fence_release(produced);
    runtime_unlock(rt);
}

/* To coherence the producer is one more unfinished writer. */
cleave_status producer_await(array_object *array, fence *produced) {
    store *s = &array->store;
    if (geometry_bytes(&s->geometry) == 0)
        return CLEAVE_OK;
    region whole;
    geometry_whole(&s->geometry, &whole);
    cleave_status status = CLEAVE_OK;
    runtime_lock(array->runtime);
    for (tree_node *n = tree_first(&s->instances, &whole); n && status == CLEAVE_OK;
         n = tree_next(n, &whole))
        status = instance_note_access(instance_of_node(n), n->region, true, produced);
    runtime_unlock(array->runtime);
    return status;
}
