/* An export's life, from its grant to its release. */
#include "scheduler/execute/export_registry.h"

#include "scheduler/execute/kernel_call.h"

/* A runtime gets one with its first export. Its lock is held around nothing that could block. */
struct export_registry {
    cleave_runtime *runtime;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    list released;
    atomic_bool has_released;
    int64_t live;  /* granted and not yet ended */
    int64_t users; /* the runtime, and the collector or else each export */
    bool has_collector;
    pthread_t collector;
    void (*free_runtime)(cleave_runtime *rt); /* set when the runtime has stopped */
};

static void leave(export_registry *registry) {
    pthread_mutex_lock(&registry->lock);
    bool is_last = --registry->users == 0;
    pthread_mutex_unlock(&registry->lock);
    if (!is_last)
        return;
    registry->free_runtime(registry->runtime);
    pthread_cond_destroy(&registry->changed);
    pthread_mutex_destroy(&registry->lock);
    free(registry);
}

static void let_go(exported *e) {
    for (int i = 0; i < e->count; i++)
        if (e->views[i].frozen.instance)
            instance_thaw(&e->views[i].frozen);
    gpu_event_release(e->event);
}

bool export_awaits_collection(const cleave_runtime *rt) {
    return rt->exports && rt->exports->has_released;
}

void export_collect(cleave_runtime *rt) {
    export_registry *registry = rt->exports;
    if (!export_awaits_collection(rt))
        return;
    list ending;
    list_init(&ending);
    pthread_mutex_lock(&registry->lock);
    registry->has_released = false;
    list_move_all(&ending, &registry->released);
    LIST_EACH (exported, e, &ending, link)
        registry->live--;
    pthread_mutex_unlock(&registry->lock);
    LIST_EACH (exported, e, &ending, link) {
        let_go(e);
        free(e);
    }
}

static void lock_and_collect(cleave_runtime *rt) {
    runtime_lock(rt);
    export_collect(rt);
    runtime_unlock(rt);
}

static void *run_collector(void *context) {
    export_registry *registry = context;
    thread_may_switch_device = true;
    for (bool is_over = false; !is_over;) {
        pthread_mutex_lock(&registry->lock);
        while (!(is_over = registry->free_runtime && registry->live == 0) &&
               !registry->has_released)
            pthread_cond_wait(&registry->changed, &registry->lock);
        pthread_mutex_unlock(&registry->lock);
        engine_enter();
        if (is_over)
            leave(registry);
        else
            lock_and_collect(registry->runtime);
        engine_leave();
    }
    return NULL;
}

void export_release(exported *e) {
    export_registry *registry = e->registry;
    pthread_mutex_lock(&registry->lock);
    bool has_collector = registry->has_collector;
    list_append(&registry->released, &e->link);
    registry->has_released = true;
    pthread_cond_signal(&registry->changed);
    pthread_mutex_unlock(&registry->lock);
    if (!has_collector) {
        lock_and_collect(registry->runtime);
        leave(registry);
    }
}

static cleave_status open_registry(cleave_runtime *rt) {
    export_registry *registry = malloc(sizeof *registry);
    if (!registry)
        return out_of_memory();
    *registry = (export_registry){.runtime = rt,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .changed = PTHREAD_COND_INITIALIZER,
                                  .has_collector = rt->machine.gpu != NULL,
                                  .users = rt->machine.gpu ? 2 : 1};
    list_init(&registry->released);
    if (registry->has_collector &&
        pthread_create(&registry->collector, NULL, run_collector, registry) != 0) {
        free(registry);
        return FAIL(CLEAVE_ERR_MEMORY, "cannot start the thread that ends exports");
    }
    rt->exports = registry;
    return CLEAVE_OK;
}

/* A stream of its own, so that the event waits for nothing else and holds nothing else up. */
static cleave_status record_after(gpu_event *event, const event_set *earlier) {
    device *d = event->device;
    void *joint;
    CLEAVE_TRY(d->ops->stream_create(d, &joint));
    cleave_status status = event_set_wait(earlier, d, joint);
    if (status == CLEAVE_OK)
        status = gpu_event_record(event, joint);
    d->ops->stream_destroy(d, joint);
    return status;
}

/* Records an event behind the fences that the task has taken over. Drops the lock. */
static cleave_status join_fences(const task *t, gpu_event **event) {
    event_set earlier = {0};
    CLEAVE_TRY(gpu_event_take(t->device, false, event));
    CLEAVE_TRY(VECTOR_RESERVE(&earlier, t->taken.count));
    for (int64_t i = 0; i < t->taken.count; i++)
        event_set_add(&earlier, t->taken.items[i]);
    runtime_unlock(t->runtime);
    cleave_status status = record_after(*event, &earlier);
    runtime_lock(t->runtime);
    event_set_release(&earlier);
    return status;
}

cleave_status export_grant(task *t) {
    cleave_runtime *rt = t->runtime;
    exported *e = *(exported **)t->params;
    if (!rt->exports)
        CLEAVE_TRY(open_registry(rt));
    for (int i = 0; i < e->count; i++) {
        const need *n = &t->needs[i];
        describe_argument(t, i, &e->views[i].buffer);
        if (n->instance)
            instance_freeze(n->instance, n->slice->region, &e->views[i].frozen);
    }
    cleave_status status = t->taken.count > 0 ? join_fences(t, &e->event) : CLEAVE_OK;
    if (status != CLEAVE_OK) {
        let_go(e);
        return status;
    }
    e->device = t->device;
    e->registry = rt->exports;
    pthread_mutex_lock(&e->registry->lock);
    e->registry->live++;
    e->registry->users += !e->registry->has_collector;
    pthread_mutex_unlock(&e->registry->lock);
    return CLEAVE_OK;
}

cleave_status export_order_stream(const exported *e, void *stream) {
    return e->event ? e->device->ops->event_wait(e->device, stream, e->event->native) : CLEAVE_OK;
}

void export_close(cleave_runtime *rt, void (*free_runtime)(cleave_runtime *rt)) {
    export_registry *registry = rt->exports;
    if (!registry) {
        free_runtime(rt);
        return;
    }
    runtime_lock(rt);
    export_collect(rt);
    blocks_release_idle(&rt->machine);
    runtime_unlock(rt);
    machine_trim(&rt->machine);

    pthread_mutex_lock(&registry->lock);
    registry->free_runtime = free_runtime;
    bool is_outlived = registry->live > 0;
    pthread_cond_signal(&registry->changed);
    pthread_mutex_unlock(&registry->lock);
    if (registry->has_collector && is_outlived)
        pthread_detach(registry->collector);
    else if (registry->has_collector)
        pthread_join(registry->collector, NULL);
    leave(registry);
}
