/* Fences for the work of another library on borrowed memory. */
#include "runtime/producer.h"

#include "device/gpu_work.h"

/* The foreign event is waited for on a stream of its own, so that a slow producer holds up only the
 * work that needs its data. The stream goes when the wait is over. */
cleave_status producer_fence_after_event(cleave_runtime *rt, int gpu, void *event,
                                         fence **produced) {
    device *d = &rt->machine.devices[gpu];
    gpu_stream *gate;
    CLEAVE_TRY(gpu_stream_create(d, &gate));
    cleave_status status = d->ops->event_wait(d, gate->native, event);
    runtime_lock(rt);
    if (status == CLEAVE_OK)
        status = gpu_stream_mark(gate, NULL, produced);
    gpu_stream_discard(gate);
    runtime_unlock(rt);
    return status;
}

cleave_status producer_fence_after_stream(cleave_runtime *rt, int gpu, void *stream,
                                          fence **produced) {
    device *d = &rt->machine.devices[gpu];
    void *event;
    CLEAVE_TRY(d->ops->event_create(d, false, &event));
    cleave_status status = d->ops->event_record(d, stream, event);
    if (status == CLEAVE_OK)
        status = producer_fence_after_event(rt, gpu, event, produced);
    d->ops->event_destroy(d, event);
    return status;
}

void producer_fence_release(cleave_runtime *rt, fence *produced) {
    if (!produced)
        return;
    runtime_lock(rt);
    fence_release(produced);
    runtime_unlock(rt);
}

/* To coherence the producer is one more unfinished writer. */
cleave_status producer_await(cleave_array *array, fence *produced) {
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
