/* An export's life, from its grant to its release. */
#include "scheduler/execute/export_registry.h"

#include "device/gpu_work.h"
#include "scheduler/execute/kernel_call.h"

#include <unistd.h>

/* A runtime gets one with its first export. Its lock is held around nothing that could block. */
struct export_registry {
    cleave_runtime *runtime;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    list released;
    atomic_bool has_released;
    pid_t process;
    int64_t live;  /* granted and not yet ended */
    int64_t held;  /* granted and not yet released */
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

typedef struct consumer_wait {
    gpu_work work;
    void *consumer;
} consumer_wait;

static cleave_status enqueue_consumer_wait(gpu_work *self) {
    gpu_stream *gate = self->turns[0].gpu_stream;
    return gate->device->ops->follow_consumer(gate->device, gate->native,
                                              CONTAINER_OF(self, consumer_wait, work)->consumer);
}

/* Consumers release while their kernels are still queued (D8). To coherence those are one more
 * unfinished reader, so the next write or free is ordered behind them. */
static cleave_status note_last_reads(const exported *e) {
    consumer_wait *wait = gpu_work_new(sizeof *wait, 1);
    if (!wait)
        return out_of_memory();
    wait->work.enqueue = enqueue_consumer_wait;
    wait->consumer = e->consumer;
    cleave_status status = gpu_work_wait(&wait->work, e->gate, &(fence_set){0});
    for (int i = 0; i < e->count && status == CLEAVE_OK; i++) {
        const frozen_region *frozen = &e->views[i].frozen;
        if (frozen->instance)
            status = instance_note_access(frozen->instance, &frozen->region, false,
                                          wait->work.turns[0].done);
    }
    gpu_work_post(&wait->work);
    return status;
}

/* A release cannot fail, and without the order nothing may run. */
static void await_consumer(const exported *e) {
    cleave_status status = note_last_reads(e);
    if (status != CLEAVE_OK)
        machine_lose(e->device->machine, failure_capture(status, 0));
    gpu_stream_discard(e->gate);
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
        if (e->gate)
            await_consumer(e);
        let_go(e);
        free(e);
    }
}

static bool gpus_are_done(const cleave_runtime *rt, const void *unused) {
    (void)unused;
    return rt->machine.events_outstanding == 0 && rt->running_jobs == 0;
}

/* A runtime that has stopped has no other thread to see the consumers finish. */
static void collect_after_stop(cleave_runtime *rt) {
    export_collect(rt);
    if (rt->machine.gpu) {
        runtime_sleep(rt, gpus_are_done, NULL, 0);
        coherence_collect(&rt->coherence);
    }
}

static void lock_and_collect(cleave_runtime *rt, bool has_stopped) {
    runtime_lock(rt);
    if (has_stopped)
        collect_after_stop(rt);
    else
        export_collect(rt);
    runtime_unlock(rt);
}

/* During exit it ends early, and returns the registry that it has not left. */
static void *run_collector(void *context) {
    export_registry *registry = context;
    thread_may_switch_device = true;
    for (bool is_over = false; !is_over;) {
        pthread_mutex_lock(&registry->lock);
        while (!(is_over = registry->free_runtime && registry->live == 0) &&
               !registry->has_released)
            pthread_cond_wait(&registry->changed, &registry->lock);
        bool has_stopped = registry->free_runtime != NULL;
        pthread_mutex_unlock(&registry->lock);
        if (!engine_try_enter())
            return registry;
        lock_and_collect(registry->runtime, has_stopped);
        if (is_over)
            leave(registry);
        engine_leave();
    }
    return NULL;
}

void export_release(exported *e) {
    export_registry *registry = e->registry;
    if (registry->process != getpid())
        return; /* in a forked child, where the locks may never be free */
    pthread_mutex_lock(&registry->lock);
    bool has_collector = registry->has_collector;
    bool ends_collector = --registry->held == 0 && registry->free_runtime && has_collector;
    pthread_t collector = registry->collector;
    list_append(&registry->released, &e->link);
    registry->has_released = true;
    pthread_cond_signal(&registry->changed);
    pthread_mutex_unlock(&registry->lock);
    if (ends_collector)
        exit_guard_await(collector);
    if (!has_collector) {
        lock_and_collect(registry->runtime, false);
        leave(registry);
    }
}

static cleave_status open_registry(cleave_runtime *rt) {
    export_registry *registry = malloc(sizeof *registry);
    if (!registry)
        return out_of_memory();
    *registry = (export_registry){.runtime = rt,
                                  .process = getpid(),
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .changed = PTHREAD_COND_INITIALIZER,
                                  .has_collector = rt->machine.gpu != NULL,
                                  .users = rt->machine.gpu ? 2 : 1};
    list_init(&registry->released);
    if (registry->has_collector && !thread_start(&registry->collector, run_collector, registry)) {
        free(registry);
        return threads_refuse("ending exports");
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
    e->registry->held++;
    e->registry->users += !e->registry->has_collector;
    pthread_mutex_unlock(&e->registry->lock);
    return CLEAVE_OK;
}

cleave_status export_order_stream(exported *e, void *stream) {
    if (!device_is_gpu(e->device))
        return CLEAVE_OK;
    if (e->event)
        CLEAVE_TRY(e->device->ops->event_wait(e->device, stream, e->event->native));
    e->consumer = stream;
    return gpu_stream_create(e->device, &e->gate);
}

void export_close(cleave_runtime *rt, void (*free_runtime)(cleave_runtime *rt)) {
    export_registry *registry = rt->exports;
    if (!registry) {
        free_runtime(rt);
        return;
    }
    runtime_lock(rt);
    collect_after_stop(rt);
    blocks_release_idle(&rt->machine);
    runtime_unlock(rt);
    machine_trim(&rt->machine);

    pthread_mutex_lock(&registry->lock);
    registry->free_runtime = free_runtime;
    bool is_outlived = registry->held > 0;
    pthread_cond_signal(&registry->changed);
    pthread_mutex_unlock(&registry->lock);
    void *not_left = NULL;
    if (registry->has_collector && !is_outlived)
        pthread_join(registry->collector, &not_left);
    if (not_left)
        leave(not_left);
    leave(registry);
}
