/* The life of fences and of pooled events. */
#include "device/fence.h"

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

static list *idle_events(device *d, bool is_timed) {
    return is_timed ? &d->idle_timed_events : &d->idle_events;
}

cleave_status gpu_event_take(device *d, bool is_timed, gpu_event **result) {
    list *idle = idle_events(d, is_timed);
    gpu_event *e;
    if (list_is_empty(idle)) {
        e = malloc(sizeof *e);
        if (!e)
            return out_of_memory();
        *e = (gpu_event){.device = d, .is_timed = is_timed};
    } else {
        e = LIST_FIRST(idle, gpu_event, link);
        list_remove(&e->link);
    }
    e->users = 1;
    e->is_recorded = false;
    *result = e;
    return CLEAVE_OK;
}

void gpu_event_release(gpu_event *e) {
    if (e && --e->users == 0)
        list_prepend(idle_events(e->device, e->is_timed), &e->link);
}

void event_set_add(event_set *set, const fence *f) {
    f->event->users++;
    set->items[set->count++] = f->event;
}

void event_set_release(event_set *set) {
    for (int64_t i = 0; i < set->count; i++)
        gpu_event_release(set->items[i]);
    VECTOR_FREE(set);
}

cleave_status gpu_event_record(gpu_event *e, void *stream) {
    device *d = e->device;
    if (!e->native)
        CLEAVE_TRY(d->ops->event_create(d, e->is_timed, &e->native));
    return d->ops->event_record(d, stream, e->native);
}

cleave_status event_set_wait(const event_set *set, device *d, void *stream) {
    for (int64_t i = 0; i < set->count; i++)
        CLEAVE_TRY(d->ops->event_wait(d, stream, set->items[i]->native));
    return CLEAVE_OK;
}

void gpu_events_close(device *d) {
    list_move_all(&d->idle_events, &d->idle_timed_events);
    LIST_EACH (gpu_event, e, &d->idle_events, link) {
        if (e->native)
            d->ops->event_destroy(d, e->native);
        free(e);
    }
}
