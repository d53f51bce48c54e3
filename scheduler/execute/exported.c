#include "scheduler/execute/exported.h"

#include "scheduler/execute/kernel_call.h"

/* A runtime gets one with its first export. Its lock is held around nothing that could block. */
struct export_desk {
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

static void leave(export_desk *desk) {
    pthread_mutex_lock(&desk->lock);
    bool is_last = --desk->users == 0;
    pthread_mutex_unlock(&desk->lock);
    if (!is_last)
        return;
    desk->free_runtime(desk->runtime);
    pthread_cond_destroy(&desk->changed);
    pthread_mutex_destroy(&desk->lock);
    free(desk);
}

static void end_export(exported *e) {
    for (int i = 0; i < e->count; i++)
        if (e->views[i].frozen.instance)
            instance_thaw(&e->views[i].frozen);
    if (e->event)
        e->device->ops->event_return(e->device, e->event);
    free(e);
}

bool export_awaits_collection(const cleave_runtime *rt) {
    return rt->exports && rt->exports->has_released;
}

void export_collect(cleave_runtime *rt) {
    export_desk *desk = rt->exports;
    if (!export_awaits_collection(rt))
        return;
    list ending;
    list_init(&ending);
    pthread_mutex_lock(&desk->lock);
    desk->has_released = false;
    list_move_all(&ending, &desk->released);
    LIST_EACH (exported, e, &ending, link)
        desk->live--;
    pthread_mutex_unlock(&desk->lock);
    LIST_EACH (exported, e, &ending, link)
        end_export(e);
}

static void lock_and_collect(cleave_runtime *rt) {
    runtime_lock(rt);
    export_collect(rt);
    runtime_unlock(rt);
}

static void *run_collector(void *context) {
    export_desk *desk = context;
    thread_may_switch_device = true;
    for (bool is_over = false; !is_over;) {
        pthread_mutex_lock(&desk->lock);
        while (!(is_over = desk->free_runtime && desk->live == 0) && !desk->has_released)
            pthread_cond_wait(&desk->changed, &desk->lock);
        pthread_mutex_unlock(&desk->lock);
        engine_enter();
        if (is_over)
            leave(desk);
        else
            lock_and_collect(desk->runtime);
        engine_leave();
    }
    return NULL;
}

void export_release(exported *e) {
    export_desk *desk = e->desk;
    pthread_mutex_lock(&desk->lock);
    bool has_collector = desk->has_collector;
    list_append(&desk->released, &e->link);
    desk->has_released = true;
    pthread_cond_signal(&desk->changed);
    pthread_mutex_unlock(&desk->lock);
    if (!has_collector) {
        lock_and_collect(desk->runtime);
        leave(desk);
    }
}

static cleave_status open_desk(cleave_runtime *rt) {
    export_desk *desk = malloc(sizeof *desk);
    if (!desk)
        return out_of_memory();
    *desk = (export_desk){.runtime = rt,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER,
                          .has_collector = rt->machine.gpu != NULL,
                          .users = rt->machine.gpu ? 2 : 1};
    list_init(&desk->released);
    if (desk->has_collector && pthread_create(&desk->collector, NULL, run_collector, desk) != 0) {
        free(desk);
        return FAIL(CLEAVE_ERR_MEMORY, "cannot start the thread that ends exports");
    }
    rt->exports = desk;
    return CLEAVE_OK;
}

/* A stream of its own, so that the event waits for nothing else and holds nothing else up. */
static cleave_status join_fences(device *d, const fence_set *fences, void **event) {
    gpu_stream *joint;
    CLEAVE_TRY(gpu_stream_create(d, &joint));
    cleave_status status = gpu_stream_wait(joint, fences);
    if (status == CLEAVE_OK)
        status = d->ops->event_take(d, event);
    if (status == CLEAVE_OK) {
        status = d->ops->event_record(d, joint->native, *event);
        if (status != CLEAVE_OK)
            d->ops->event_return(d, *event);
    }
    gpu_stream_destroy(joint);
    return status;
}

cleave_status export_grant(task *t) {
    cleave_runtime *rt = t->runtime;
    exported *e = *(exported **)t->params;
    if (!rt->exports)
        CLEAVE_TRY(open_desk(rt));
    if (rt->waits.count > 0)
        CLEAVE_TRY(join_fences(t->device, &rt->waits, &e->event));
    for (int i = 0; i < e->count; i++) {
        const need *n = &t->needs[i];
        describe_argument(t, i, &e->views[i].buffer);
        if (n->instance)
            instance_freeze(n->instance, n->slice->region, &e->views[i].frozen);
    }
    e->device = t->device;
    e->desk = rt->exports;
    pthread_mutex_lock(&e->desk->lock);
    e->desk->live++;
    e->desk->users += !e->desk->has_collector;
    pthread_mutex_unlock(&e->desk->lock);
    return CLEAVE_OK;
}

cleave_status export_order_stream(const exported *e, void *stream) {
    return e->event ? e->device->ops->event_wait(e->device, stream, e->event) : CLEAVE_OK;
}

void export_close(cleave_runtime *rt, void (*free_runtime)(cleave_runtime *rt)) {
    export_desk *desk = rt->exports;
    if (!desk) {
        free_runtime(rt);
        return;
    }
    runtime_lock(rt);
    export_collect(rt);
    machine_trim(&rt->machine);
    runtime_unlock(rt);

    pthread_mutex_lock(&desk->lock);
    desk->free_runtime = free_runtime;
    bool is_outlived = desk->live > 0;
    pthread_cond_signal(&desk->changed);
    pthread_mutex_unlock(&desk->lock);
    if (desk->has_collector && is_outlived)
        pthread_detach(desk->collector);
    else if (desk->has_collector)
        pthread_join(desk->collector, NULL);
    leave(desk);
}
