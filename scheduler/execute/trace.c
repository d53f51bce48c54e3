/* While a trace is taken, each array has a history: for every cell, the task that last wrote it,
 * the copies that have carried that value, and the devices that have since evicted it. It gives the
 * arrows and the reasons, which the tracker cannot, as it forgets tasks that have ended. */
#include "scheduler/execute/trace.h"

#include "core/clock.h"
#include "scheduler/graph/array.h"

#include <stdio.h>

/* A tag in a history. */
typedef struct deed {
    map_tag tag;
    list link;
    enum {
        WROTE,
        BROUGHT,
        EVICTED
    } kind;
    int64_t event; /* 0 for a write from before the trace */
    const device *device;
} deed;

typedef struct trace {
    trace_log log; /* first, so that freeing the log frees this */
    coherence_observer observer;
    int64_t first_event;    /* tasks with a lower number belong to an earlier trace */
    VECTOR(fence *) fences; /* for each event */
    list deeds;
    deed before;
    int64_t acting;
} trace;

static int64_t event_of(const trace *tr, const task *t) {
    return max64(t->event - tr->first_event, 0);
}

static trace_event *add_event(trace *tr) {
    if (tr->log.events.count == CLEAVE_MAX_TRACE_EVENTS ||
        VECTOR_RESERVE(&tr->log.events, 1) != CLEAVE_OK ||
        VECTOR_PUSH(&tr->fences, NULL) != CLEAVE_OK) {
        tr->log.omitted++;
        return NULL;
    }
    return memset(&tr->log.events.items[tr->log.events.count++], 0, sizeof(trace_event));
}

static void add_arrow(trace *tr, int64_t from, int64_t to) {
    if (from > 0 && from != to)
        (void)VECTOR_PUSH(&tr->log.arrows, ((trace_arrow){from, to}));
}

static void start_event(trace *tr, int64_t number, const device *d, int track, fence *done) {
    trace_event *e = trace_event_at(&tr->log, number);
    e->device = d;
    e->track = track;
    e->start = monotonic_nanoseconds();
    done->is_timed = true;
    tr->fences.items[number - 1] = fence_retain(done);
}

static int track_of(const gpu_stream *gs) {
    for (int role = 0; gs && role < STREAM_ROLES; role++)
        if (gs->device->streams[role] == gs)
            return role;
    int worker = engine_current_worker();
    return worker < 0 ? TRACK_CALLER : TRACK_WORKERS + worker;
}

static region_map *history_of(trace *tr, store *s) {
    region_map *history = &array_of_store(s)->history;
    if (!history->pieces.root) {
        region whole;
        geometry_whole(&s->geometry, &whole);
        (void)map_assign(history, &whole, &tr->before.tag);
    }
    return history;
}

static void note_deed(trace *tr, store *s, const region *r, deed what) {
    deed *kept = tr->log.omitted == 0 ? malloc(sizeof *kept) : NULL;
    if (!kept)
        return;
    *kept = what;
    list_append(&tr->deeds, &kept->link);
    if (what.kind == WROTE)
        (void)map_assign(history_of(tr, s), r, &kept->tag);
    else
        (void)map_add(history_of(tr, s), r, &kept->tag);
}

/* Draws arrows from whatever put the region's values on `source`. */
static void follow_history(trace *tr, store *s, const region *r, const device *source,
                           int64_t reader, trace_copy *copy) {
    MAP_EACH (piece, history_of(tr, s), r) {
        int64_t latest = 0;
        for (int i = 0; i < piece->tag_count; i++) {
            const deed *d = CONTAINER_OF(piece->tags[i], deed, tag);
            if (d->kind == WROTE || (d->kind == BROUGHT && d->device == source))
                latest = max64(latest, d->event);
            if (copy && d->kind == WROTE)
                copy->writer = max64(copy->writer, d->event);
            if (copy && d->kind == EVICTED && d->device == copy->to)
                copy->was_evicted = true;
        }
        add_arrow(tr, latest, reader);
    }
}

void trace_submitted(task *t, task *const *predecessors, int64_t count) {
    trace *tr = t->runtime->trace;
    trace_event *e = add_event(tr);
    if (!e)
        return;
    e->name = task_name(t);
    e->order = t->item.order;
    t->event = tr->first_event + tr->log.events.count;
    for (int64_t i = 0; i < count; i++)
        add_arrow(tr, event_of(tr, predecessors[i]), event_of(tr, t));
    for (int64_t i = 0; i < t->after.count; i++)
        add_arrow(tr, event_of(tr, t->after.items[i].task), event_of(tr, t));
}

void trace_attempt(const task *t) {
    t->runtime->trace->acting = event_of(t->runtime->trace, t);
}

void trace_started(const task *t, const gpu_stream *gs) {
    trace *tr = t->runtime->trace;
    int64_t number = tr ? event_of(tr, t) : 0;
    if (number == 0)
        return;
    bool is_on_stream = t->stream && t->stream->device == t->device;
    start_event(tr, number, t->device,
                is_on_stream             ? TRACK_STREAMS + t->stream->number
                : t->action == TASK_HOLD ? TRACK_CALLER
                                         : track_of(gs),
                t->done);
    for (const need *n = t->needs; n < t->needs + t->arg_count; n++)
        if (n->reads)
            follow_history(tr, n->store, n->slice->region, n->device, number, NULL);
    for (const need *n = t->needs; n < t->needs + t->arg_count; n++)
        if (n->writes)
            note_deed(tr, n->store, n->slice->region, (deed){.kind = WROTE, .event = number});
}

/* In the array's own axes, and for a record with its bytes last. */
static region_text describe_region(const geometry *g, const region *r) {
    region turned;
    region_copy(&turned, r);
    for (int d = 0; d < g->ndim; d++)
        turned.axis[d] = r->axis[geometry_axis(g, d)];
    return region_format(&turned);
}

/* Makes it the latest event, or gives NULL. */
static trace_copy *add_copy(trace *tr, store *s, const region *r, const trace_copy *like) {
    char what[256];
    size_t size =
        1 + (size_t)snprintf(what, sizeof what, "%s of '%s'", describe_region(&s->geometry, r).text,
                             array_of_store(s)->name);
    trace_copy *copy = malloc(sizeof *copy + size);
    trace_event *e = copy ? add_event(tr) : NULL;
    if (!e) {
        tr->log.omitted += !copy;
        free(copy);
        return NULL;
    }
    *copy = *like;
    memcpy(copy->what, what, size);
    return e->copy = copy;
}

/* It is shown as an instant at the end of its task. */
void trace_own_copy(const task *t, int index, trace_copy *like) {
    trace *tr = t->runtime->trace;
    const need *n = &t->needs[index];
    like->task = event_of(tr, t);
    if (like->task > 0 && t->done && add_copy(tr, n->store, n->slice->region, like))
        start_event(tr, tr->log.events.count, t->device,
                    trace_event_at(&tr->log, like->task)->track, t->done);
}

static void note_move(coherence_observer *self, const move *m, fence *done) {
    trace *tr = CONTAINER_OF(self, trace, observer);
    store *s = m->to->store;
    trace_copy *copy =
        add_copy(tr, s, &m->region,
                 &(trace_copy){.purpose = m->purpose,
                               .from = instance_device(m->from),
                               .to = instance_device(m->to),
                               .bytes = region_volume(&m->region) * s->geometry.cell_size,
                               .task = tr->acting});
    if (!copy)
        return;
    int64_t number = tr->log.events.count;
    start_event(tr, number, done->gpu_stream ? done->gpu_stream->device : copy->to,
                track_of(done->gpu_stream), done);
    follow_history(tr, s, &m->region, copy->from, number, copy);
    note_deed(tr, s, &m->region, (deed){.kind = BROUGHT, .event = number, .device = copy->to});
}

/* A region that goes back and forth without being written would collect tags for ever, so each
 * eviction takes the device's earlier ones away. */
static void note_eviction(coherence_observer *self, const instance *victim) {
    trace *tr = CONTAINER_OF(self, trace, observer);
    const region *r = victim->layout.region;
    region_map *history = history_of(tr, victim->store);
    VECTOR(map_tag *) outdated = {0};
    MAP_EACH (piece, history, r)
        for (int i = 0; i < piece->tag_count && region_contains(r, piece->node.region); i++)
            if (CONTAINER_OF(piece->tags[i], deed, tag)->device == instance_device(victim))
                (void)VECTOR_PUSH(&outdated, piece->tags[i]);
    for (int64_t i = 0; i < outdated.count; i++)
        map_remove(history, r, outdated.items[i]);
    VECTOR_FREE(&outdated);
    MAP_EACH (piece, &victim->store->valid, r)
        if (piece_has(piece, &victim->tag))
            note_deed(tr, victim->store, piece->node.region,
                      (deed){.kind = EVICTED, .device = instance_device(victim)});
}

cleave_status trace_start(cleave_runtime *rt) {
    trace *tr = malloc(sizeof *tr);
    if (!tr)
        return out_of_memory();
    *tr = (trace){.log.began = monotonic_nanoseconds(), .observer = {note_move, note_eviction}};
    list_init(&tr->deeds);
    runtime_lock(rt);
    bool is_first = !rt->trace;
    if (is_first) {
        tr->first_event = rt->last_event;
        rt->trace = tr;
        rt->coherence.observer = &tr->observer;
    }
    runtime_unlock(rt);
    if (is_first)
        return CLEAVE_OK;
    free(tr);
    return FAIL(CLEAVE_ERR_INVALID, "a trace has begun already");
}

trace_log *trace_stop(cleave_runtime *rt) {
    trace *tr = rt->trace;
    if (!tr)
        return NULL;
    rt->trace = NULL;
    rt->coherence.observer = NULL;
    rt->last_event += tr->log.events.count;
    LIST_EACH (array_object, array, &rt->arrays, link)
        map_clear(&array->history);
    LIST_EACH (deed, d, &tr->deeds, link)
        free(d);
    int64_t now = monotonic_nanoseconds();
    for (int64_t i = 0; i < tr->fences.count; i++) {
        fence *done = tr->fences.items[i];
        if (done)
            tr->log.events.items[i].end = done->state == FENCE_COMPLETE ? done->completed : now;
        fence_release(done);
    }
    VECTOR_FREE(&tr->fences);
    return &tr->log;
}
