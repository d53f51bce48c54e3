/* While a trace is taken, each array has a history: for every cell, the task that last wrote it,
 * the copies that have carried that value, and the devices that have since evicted it. It gives the
 * arrows and the reasons, which the tracker cannot, as it forgets tasks that have ended. */
#include "scheduler/execute/trace.h"

#include "core/clock.h"
#include "core/shape.h"
#include "scheduler/graph/array.h"

#include <stdio.h>

#define MESSAGE_LANES 64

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
    trace_log log;
    trace_mark since[TRACE_OWNERS]; /* a time of 0 for one that is not tracing */
    int rank;
    coherence_observer observer;
    int64_t first_event;               /* tasks with a lower number belong to an earlier trace */
    VECTOR(fence *) fences;            /* for each event */
    const fence *lanes[MESSAGE_LANES]; /* the latest on each track for messages */
    list deeds;
    deed before;
    int64_t acting;
} trace;

static int64_t event_of(const trace *tr, const task *t) {
    return max64(t->event - tr->first_event, 0);
}

static trace_event *add_event(trace *tr, trace_kind kind) {
    if (tr->log.events.count == CLEAVE_MAX_TRACE_EVENTS ||
        VECTOR_RESERVE(&tr->log.events, 1) != CLEAVE_OK ||
        VECTOR_PUSH(&tr->fences, NULL) != CLEAVE_OK) {
        tr->log.omitted++;
        return NULL;
    }
    trace_event *e = memset(&tr->log.events.items[tr->log.events.count++], 0, sizeof *e);
    e->kind = kind;
    e->rank = tr->rank;
    return e;
}

/* A host that is not among the listed devices has the same index on every rank. */
static int id_of(const device *d) {
    return d ? d->index + 1 + (d->index < d->machine->count ? 0 : d->rank) : 0;
}

static void add_arrow(trace *tr, int64_t from, int64_t to) {
    if (from > 0 && from != to)
        (void)VECTOR_PUSH(&tr->log.arrows, ((trace_arrow){from, to}));
}

/* Without a fence it is an instant. */
static void start_event(trace *tr, int64_t number, int id, int track, fence *done) {
    trace_event *e = trace_event_at(&tr->log, number);
    e->device = id;
    e->track = track;
    e->start = e->end = monotonic_nanoseconds();
    if (!done)
        return;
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
                           int64_t reader) {
    MAP_EACH (piece, history_of(tr, s), r) {
        int64_t latest = 0;
        for (int i = 0; i < piece->tag_count; i++) {
            const deed *d = CONTAINER_OF(piece->tags[i], deed, tag);
            if (d->kind == WROTE || (d->kind == BROUGHT && d->device == source))
                latest = max64(latest, d->event);
        }
        add_arrow(tr, latest, reader);
    }
}

static void find_reason(trace *tr, store *s, const region *r, trace_copy *copy) {
    MAP_EACH (piece, history_of(tr, s), r) {
        for (int i = 0; i < piece->tag_count; i++) {
            const deed *d = CONTAINER_OF(piece->tags[i], deed, tag);
            if (d->kind == WROTE)
                copy->writer = max64(copy->writer, d->event);
            copy->was_evicted |= d->kind == EVICTED && id_of(d->device) == copy->to;
        }
    }
}

void trace_submitted(task *t, task *const *predecessors, int64_t count) {
    trace *tr = t->runtime->trace;
    trace_event *e = add_event(tr, TRACE_TASK);
    if (!e)
        return;
    e->name = trace_add_text(&tr->log, task_name(t));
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

/* Large messages travel side by side, while the worker that started them goes on. */
static int take_lane(trace *tr, const fence *done) {
    int lane = 0;
    while (lane < MESSAGE_LANES - 1 && tr->lanes[lane] && tr->lanes[lane]->state != FENCE_COMPLETE)
        lane++;
    tr->lanes[lane] = done;
    return TRACK_MESSAGES + lane;
}

void trace_touched(const task *t, store *s, const region *r, const device *d, bool writes) {
    trace *tr = t->runtime->trace;
    int64_t number = tr ? event_of(tr, t) : 0;
    if (number > 0 && writes)
        note_deed(tr, s, r, (deed){.kind = WROTE, .event = number});
    else if (number > 0)
        follow_history(tr, s, r, d, number);
}

void trace_started(const task *t, const gpu_stream *gs) {
    trace *tr = t->runtime->trace;
    int64_t number = tr ? event_of(tr, t) : 0;
    if (number == 0)
        return;
    if (t->action == TASK_MOVE && gs)
        start_event(tr, number, id_of(gs->device), track_of(gs), t->done);
    else if (t->action == TASK_MOVE)
        start_event(tr, number, id_of(t->needs[0].device), take_lane(tr, t->done), t->done);
    else if (t->stream && t->stream->device == t->device)
        start_event(tr, number, id_of(t->device), TRACK_STREAMS + t->stream->number, t->done);
    else
        start_event(tr, number, id_of(t->device),
                    t->action == TASK_HOLD ? TRACK_CALLER : track_of(gs), t->done);
    for (const need *n = t->needs; n < t->needs + t->arg_count; n++)
        if (n->reads)
            trace_touched(t, n->store, n->slice->region, n->device, false);
    for (const need *n = t->needs; n < t->needs + t->arg_count; n++)
        if (n->writes)
            trace_touched(t, n->store, n->slice->region, n->device, true);
}

/* In the array's own axes, and for a record with its bytes last. */
static void describe_region(trace *tr, trace_event *e, store *s, const region *r) {
    region turned;
    region_copy(&turned, r);
    for (int d = 0; d < s->geometry.ndim; d++)
        turned.axis[d] = r->axis[geometry_axis(&s->geometry, d)];
    e->array = trace_add_text(&tr->log, array_of_store(s)->name);
    e->region = trace_add_text(&tr->log, region_format(&turned).text);
}

void trace_message_end(const task *t, bool is_send, int peer, int64_t tag) {
    trace *tr = t->runtime->trace;
    trace_event *e = tr ? trace_event_at(&tr->log, event_of(tr, t)) : NULL;
    if (!e)
        return;
    e->kind = is_send ? TRACE_SEND : TRACE_RECEIVE;
    e->message = (trace_message){.peer = peer, .pieces = t->arg_count, .tag = tag};
    for (const need *n = t->needs; n < t->needs + t->arg_count; n++) {
        const slice_key *key = n->slice->key;
        e->bytes += shape_count((int)key->ndim, key->shape_then_strides) * key->item_size;
        if (!e->region && n->slice->region)
            describe_region(tr, e, n->store, n->slice->region);
    }
}

/* Gives its number, or 0. */
static int64_t add_copy(trace *tr, store *s, const region *r, int64_t bytes, trace_copy copy) {
    trace_event *e = add_event(tr, TRACE_COPY);
    if (!e)
        return 0;
    find_reason(tr, s, r, &copy);
    describe_region(tr, e, s, r);
    e->bytes = bytes;
    e->copy = copy;
    return tr->log.events.count;
}

/* It is shown as an instant at the end of its task. */
void trace_own_copy(const task *t, int index, move_purpose purpose, const device *from,
                    const device *to, int64_t bytes) {
    trace *tr = t->runtime->trace;
    const need *n = &t->needs[index];
    trace_copy copy = {purpose, id_of(from), id_of(to), .task = event_of(tr, t)};
    int64_t number = copy.task > 0 ? add_copy(tr, n->store, n->slice->region, bytes, copy) : 0;
    if (number == 0)
        return;
    const trace_event *its_task = trace_event_at(&tr->log, copy.task);
    if (its_task->start > 0)
        start_event(tr, number, its_task->device, its_task->track, NULL);
}

static void note_move(coherence_observer *self, const move *m, fence *done) {
    trace *tr = CONTAINER_OF(self, trace, observer);
    store *s = m->to->store;
    const device *from = instance_device(m->from), *to = instance_device(m->to);
    int64_t number = add_copy(tr, s, &m->region, region_volume(&m->region) * s->geometry.cell_size,
                              (trace_copy){m->purpose, id_of(from), id_of(to), .task = tr->acting});
    if (number == 0)
        return;
    start_event(tr, number, id_of(done->gpu_stream ? done->gpu_stream->device : to),
                track_of(done->gpu_stream), done);
    follow_history(tr, s, &m->region, from, number);
    note_deed(tr, s, &m->region, (deed){.kind = BROUGHT, .event = number, .device = to});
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

static cleave_status list_device(trace *tr, const device *d, bool lacks_rank) {
    trace_device listed = {.id = id_of(d)};
    if (lacks_rank)
        snprintf(listed.name, sizeof listed.name, "rank%d/%.24s", d->rank, d->name);
    else
        snprintf(listed.name, sizeof listed.name, "%s", d->name);
    return VECTOR_PUSH(&tr->log.devices, listed);
}

static cleave_status list_devices(trace *tr, const cleave_runtime *rt) {
    const machine *m = &rt->machine;
    for (const device *d = m->devices; d < m->devices + m->count; d++)
        if (device_is_here(d))
            CLEAVE_TRY(list_device(tr, d, false));
    return m->host->index < m->count ? CLEAVE_OK : list_device(tr, m->host, rt->cluster);
}

static cleave_status begin_log(cleave_runtime *rt) {
    trace *tr = malloc(sizeof *tr);
    if (!tr)
        return out_of_memory();
    *tr = (trace){.rank = rt->machine.host->rank,
                  .observer = {note_move, note_eviction},
                  .first_event = rt->last_event};
    list_init(&tr->deeds);
    rt->trace = tr;
    rt->coherence.observer = &tr->observer;
    cleave_status status = list_devices(tr, rt);
    if (status != CLEAVE_OK)
        trace_discard(rt);
    return status;
}

cleave_status trace_start(cleave_runtime *rt, trace_owner owner) {
    if (!rt->trace)
        CLEAVE_TRY(begin_log(rt));
    if (rt->trace->since[owner].time != 0)
        return FAIL(CLEAVE_ERR_INVALID, "a trace has begun already");
    rt->trace->since[owner] = trace_mark_now(&rt->trace->log);
    return CLEAVE_OK;
}

cleave_status trace_stop(cleave_runtime *rt, trace_owner owner, int64_t limit, trace_log *log) {
    trace *tr = rt->trace;
    if (!tr || tr->since[owner].time == 0)
        return FAIL(CLEAVE_ERR_INVALID, "no trace has begun");
    int64_t now = monotonic_nanoseconds();
    for (int64_t i = tr->since[owner].events; i < tr->fences.count; i++) {
        const fence *done = tr->fences.items[i];
        if (done)
            tr->log.events.items[i].end = done->state == FENCE_COMPLETE ? done->completed : now;
    }
    trace_mark since = tr->since[owner];
    tr->since[owner].time = 0;
    if (tr->since[TRACE_FOR_PROGRAM].time != 0 || tr->since[TRACE_FOR_ENVIRONMENT].time != 0)
        return trace_log_append(log, &tr->log, since, limit);
    cleave_status status = trace_log_take(log, &tr->log, since, limit);
    trace_discard(rt);
    return status;
}

void trace_discard(cleave_runtime *rt) {
    trace *tr = rt->trace;
    if (!tr)
        return;
    rt->trace = NULL;
    rt->coherence.observer = NULL;
    rt->last_event += tr->fences.count;
    LIST_EACH (array_object, array, &rt->arrays, link)
        map_clear(&array->history);
    LIST_EACH (deed, d, &tr->deeds, link)
        free(d);
    for (int64_t i = 0; i < tr->fences.count; i++)
        fence_release(tr->fences.items[i]);
    VECTOR_FREE(&tr->fences);
    trace_log_free(&tr->log);
    free(tr);
}
