/* Fences for the work of another library on borrowed memory. */
#include "runtime/producer.h"

/* The foreign event is waited for on a stream of its own, so that a slow producer holds up only the
 * work that needs its data. The stream goes when the wait is over. */
typedef struct gate {
    job job;
    cleave_runtime *runtime;
    gpu_stream *gpu_stream;
} gate;

static void remove_gate(job *self) {
    gate *g = CONTAINER_OF(self, gate, job);
    runtime_lock(g->runtime);
    gpu_stream_destroy(g->gpu_stream);
    runtime_unlock(g->runtime);
    free(g);
}

static cleave_status open_gate(cleave_runtime *rt, device *d, void *event, fence **produced) {
    gate *g = malloc(sizeof *g);
    if (!g)
        return out_of_memory();
    *g = (gate){.job.run = remove_gate, .runtime = rt};
    cleave_status status = gpu_stream_create(d, &g->gpu_stream);
    if (status != CLEAVE_OK) {
        free(g);
        return status;
    }
    status = d->ops->event_wait(d, g->gpu_stream->native, event);
    if (status == CLEAVE_OK)
        status = fence_create(produced);
    if (status == CLEAVE_OK)
        gpu_stream_record(g->gpu_stream, *produced);
    bool is_pending = status == CLEAVE_OK && (*produced)->state == FENCE_RECORDED;
    list_append(is_pending ? &(*produced)->waiters : &rt->machine.due, &g->job.link);
    return status;
}

cleave_status producer_fence_after_event(cleave_runtime *rt, int gpu, void *event,
                                         fence **produced) {
    runtime_lock(rt);
    cleave_status status = open_gate(rt, &rt->machine.devices[gpu], event, produced);
    runtime_unlock(rt);
    return status;
}

cleave_status producer_fence_after_stream(cleave_runtime *rt, int gpu, void *stream,
                                          fence **produced) {
    device *d = &rt->machine.devices[gpu];
    void *event;
    runtime_lock(rt);
    cleave_status status = d->ops->event_take(d, &event);
    if (status == CLEAVE_OK) {
        status = d->ops->event_record(d, stream, event);
        if (status == CLEAVE_OK)
            status = open_gate(rt, d, event, produced);
        d->ops->event_return(d, event);
    }
    runtime_unlock(rt);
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
