/* The task of a broadcast across ranks. Its one argument only orders it; it brings the cells to
 * this rank's GPUs by needs of its own. */
#include "ranks/broadcast.h"

#include "device/gpu_work.h"
#include "ranks/message_end.h"
#include "ranks/tags.h"
#include "ranks/vote.h"
#include "scheduler/execute/trace.h"
#include "scheduler/graph/dry/log.h"
#include "scheduler/graph/dry/values.h"

enum {
    VOTE_READY,
    VOTE_RESERVED,
    VOTE_LAUNCHED,
    VOTES
};

typedef struct broadcast {
    conversation conversation;
    uint64_t stamp;
    vote votes[VOTES];
    int cast, decided;
    bool has_task, is_launched;
    packed_error failure;           /* of a task that has gone */
    need needs[CLEAVE_MAX_DEVICES]; /* one for each GPU; the first sends this rank's pieces */
    int64_t piece_count;
    broadcast_piece pieces[];
} broadcast;

static broadcast *broadcast_of(const task *t) {
    return *(broadcast *const *)t->params;
}

static machine *machine_of(const broadcast *b) {
    return &b->conversation.cluster->runtime->machine;
}

static bool is_own(const broadcast *b, const broadcast_piece *p) {
    return p->from == b->conversation.cluster->position.rank;
}

#define PIECES_EACH(p, b)                                                                          \
    for (const broadcast_piece *(p) = (b)->pieces; (p) < (b)->pieces + (b)->piece_count; (p)++)

/* After one there are no more votes. */
static const packed_error *veto_of(const broadcast *b) {
    const packed_error *veto = b->decided > 0 ? &b->votes[b->decided - 1].result.veto : NULL;
    return veto && veto->status != CLEAVE_OK ? veto : NULL;
}

static void is_decided(conversation *v);

static void cast_vote(broadcast *b) {
    vote *v = &b->votes[b->cast];
    v->ballot.stamp = b->stamp;
    v->ballot.veto = b->failure;
    v->decided = is_decided;
    vote_cast(v, &b->conversation, b->cast++);
}

static void vote_in_place_of_task(broadcast *b) {
    if (b->cast == b->decided && b->cast < VOTES && !veto_of(b))
        cast_vote(b);
}

/* GPUs that wait for a call which some rank has not made are freed only by an abort (N13). */
static void is_decided(conversation *v) {
    broadcast *b = CONTAINER_OF(v, broadcast, conversation);
    b->decided++;
    if (b->is_launched && veto_of(b))
        machine_lose(machine_of(b), failure_unpack(veto_of(b)));
    if (b->has_task)
        conversation_wake(v);
    else
        vote_in_place_of_task(b);
}

/* Leaves in the runtime's `waits` what the GPUs must follow. */
static cleave_status reserve(task *t, broadcast *b, obstacle *o) {
    cleave_runtime *rt = t->runtime;
    const machine *m = &rt->machine;
    for (int g = 0; g < m->gpu_count && !b->needs[g].store; g++)
        b->needs[g] = (need){t->needs[0].store, t->needs[0].slice, m->gpu + g, .writes = true};
    PIECES_EACH(p, b)
    b->needs[0].reads |= is_own(b, p);
    CLEAVE_TRY(coherence_prepare(&rt->coherence, b->needs, m->gpu_count, o));
    if (obstacle_exists(o))
        return CLEAVE_OK;
    CLEAVE_TRY(coherence_hazards(b->needs, m->gpu_count, &rt->waits));
    fence *blocker = fence_set_blocker(&rt->waits, b->decided > VOTE_RESERVED);
    if (blocker)
        obstacle_set_fence(o, blocker);
    return CLEAVE_OK;
}

static void survey_own_pieces(broadcast *b) {
    ballot *own = &b->votes[VOTE_RESERVED].ballot;
    own->axes = b->pieces->cells.axes;
    PIECES_EACH(p, b)
    if (is_own(b, p))
        damage_add_cells(&own->damage, b->needs[0].store, &p->cells);
}

typedef struct broadcast_work {
    gpu_work work;
    char *buffers[CLEAVE_MAX_DEVICES];
    int count;
    job_broadcast each[];
} broadcast_work;

static cleave_status enqueue(gpu_work *self) {
    const broadcast_work *w = CONTAINER_OF(self, broadcast_work, work);
    machine *m = self->errand.machine;
    profiler_range_begin("broadcast");
    cleave_status status = m->gpu->ops->broadcast_in_job(m, w->buffers, w->each, w->count);
    profiler_range_end();
    return status;
}

static int64_t offset_in(const instance *i, const region *cells) {
    int64_t first[REGION_MAX_AXES];
    for (int a = 0; a < cells->axes; a++)
        first[a] = cells->axis[a].start;
    return layout_offset(&i->layout, first);
}

static void describe_calls(const broadcast *b, broadcast_work *w) {
    const need *first = b->needs;
    const region *all = first->slice->region;
    for (int g = 0; g < machine_of(b)->gpu_count; g++)
        w->buffers[g] = b->needs[g].instance->data + offset_in(b->needs[g].instance, all);
    PIECES_EACH(p, b)
    w->each[w->count++] =
        (job_broadcast){offset_in(first->instance, &p->cells) - offset_in(first->instance, all),
                        region_volume(&p->cells) * first->store->geometry.cell_size,
                        b->conversation.cluster->devices[p->from].first};
}

static cleave_status note_arrival(task *t, const broadcast *b, const broadcast_piece *p) {
    store *s = b->needs[0].store;
    if (!is_own(b, p)) {
        s->writes++;
        CLEAVE_TRY(store_claim(s, b->needs[0].instance, &p->cells));
        CLEAVE_TRY(store_cure(s, &p->cells));
    }
    for (int g = 1; g < machine_of(b)->gpu_count; g++)
        CLEAVE_TRY(store_share(s, b->needs[g].instance, &p->cells));
    trace_touched(t, s, &p->cells, b->needs[0].device, !is_own(b, p));
    int64_t bytes = region_volume(&p->cells) * s->geometry.cell_size;
    machine_of(b)->stats.bytes_between_devices += bytes * (machine_of(b)->gpu_count - 1);
    message_count(
        t, &(message_facts){is_own(b, p) ? -1 : p->from, is_own(b, p), MESSAGE_BROADCAST, bytes});
    return CLEAVE_OK;
}

static cleave_status take_turns(task *t, const broadcast *b, gpu_work *w) {
    const need *end = b->needs + machine_of(b)->gpu_count;
    for (const need *n = b->needs; n < end; n++)
        CLEAVE_TRY(gpu_work_wait(w, n->device->streams[STREAM_COLLECTIVE], &t->runtime->waits));
    t->done = fence_retain(w->turns[0].done);
    for (const need *n = b->needs; n < end; n++)
        CLEAVE_TRY(instance_note_access(n->instance, n->slice->region, true, t->done));
    w->enqueue = enqueue;
    trace_started(t, w->turns[0].gpu_stream);
    PIECES_EACH(p, b)
    CLEAVE_TRY(note_arrival(t, b, p));
    return CLEAVE_OK;
}

/* The calls may block until other ranks make theirs (N6), so they get a thread of their own. */
static cleave_status launch(task *t, broadcast *b) {
    broadcast_work *w = gpu_work_new(sizeof *w + (size_t)b->piece_count * sizeof *w->each,
                                     machine_of(b)->gpu_count);
    if (!w)
        return out_of_memory();
    w->work.is_collective = w->work.is_joint = w->work.errand.is_long = true;
    describe_calls(b, w);
    if (t->runtime->dry_run) {
        dry_values_forget(t->runtime, b->needs, 1);
        dry_log_broadcast(t, b->needs, machine_of(b)->gpu_count, VOTE_LAUNCHED);
    }
    cleave_status status = take_turns(t, b, &w->work);
    b->is_launched = w->work.enqueue != NULL;
    gpu_work_post(&w->work);
    return status;
}

/* Does what this rank's next ballot stands for, unless it meets an obstacle. */
static cleave_status earn_ballot(task *t, broadcast *b, obstacle *o) {
    if (b->cast != VOTE_READY && !b->is_launched)
        CLEAVE_TRY(reserve(t, b, o));
    if (obstacle_exists(o))
        return CLEAVE_OK;
    if (b->cast == VOTE_RESERVED)
        survey_own_pieces(b);
    if (b->cast == VOTE_LAUNCHED && !b->is_launched)
        CLEAVE_TRY(launch(t, b));
    if (b->is_launched && t->done->state == FENCE_OPEN)
        obstacle_set_fence(o, t->done);
    return CLEAVE_OK;
}

static cleave_status prepare(task *t, obstacle *o) {
    broadcast *b = broadcast_of(t);
    while (b->cast == b->decided && b->cast < VOTES && !veto_of(b)) {
        CLEAVE_TRY(earn_ballot(t, b, o));
        if (obstacle_exists(o))
            return CLEAVE_OK;
        cast_vote(b);
    }
    if (b->cast > b->decided) {
        o->waiters = &b->conversation.waiters;
    } else if (veto_of(b)) {
        failure *cause = failure_unpack(veto_of(b));
        task_fail(t, cause);
        failure_release(cause);
    }
    return CLEAVE_OK;
}

static void after_issuing(task *t) {
    broadcast *b = broadcast_of(t);
    damage lost;
    if (t->is_doomed) {
        damage_throughout(t->failure, &lost);
        b->failure = lost.error;
    }
    PIECES_EACH(p, b)
    if (!is_own(b, p))
        damage_apply(t->is_doomed ? &lost : &b->votes[VOTE_RESERVED].result.damage, 0,
                     t->needs[0].store, &p->cells);
    coherence_unpin(b->needs, machine_of(b)->gpu_count);
    b->has_task = false;
    vote_in_place_of_task(b);
    conversation_leave(&b->conversation);
}

static void enter(task *t) {
    broadcast *b = broadcast_of(t);
    conversation_start(&b->conversation, t, WITH_EVERY_RANK, true);
    fence_complete(&t->runtime->machine, b->conversation.awaited);
}

static uint64_t stamp_of(const array_object *array, const broadcast_piece *pieces, int64_t count) {
    uint64_t stamp = array->id;
    for (const broadcast_piece *p = pieces; p < pieces + count; p++)
        for (int a = 0; a < p->cells.axes; a++)
            stamp =
                scramble(scramble(stamp + (uint64_t)p->from) + (uint64_t)p->cells.axis[a].start) +
                (uint64_t)(p->cells.axis[a].count * array->store.geometry.cell_size);
    return stamp;
}

cleave_status broadcast_submit(cluster *c, array_object *array, const region *cells,
                               const broadcast_piece *pieces, int64_t count) {
    broadcast *b = calloc(1, sizeof *b + (size_t)count * sizeof *pieces);
    if (!b)
        return out_of_memory();
    conversation_init(&b->conversation, c, tags_for_broadcast());
    memcpy(b->pieces, pieces, (size_t)count * sizeof *pieces);
    b->piece_count = count;
    b->stamp = stamp_of(array, pieces, count);
    b->has_task = true;
    cleave_status status = fence_create(&b->conversation.awaited);
    cleave_arg arg = cleave_for_children(cleave_out(array_region_view(array, cells)));
    submission s = message_submission(c, &arg, 1);
    s.action = TASK_MOVE;
    s.name = "broadcast to all ranks";
    s.task.params = &b;
    s.task.params_size = sizeof(broadcast *);
    s.traits.ignores_poison = true;
    s.hooks = (task_hooks){prepare, after_issuing};
    s.follows = c->transport.last_broadcast ? &c->transport.last_broadcast : NULL;
    s.received = b->conversation.awaited;
    s.entered = enter;
    task *t;
    if (status == CLEAVE_OK)
        status = submit_here(c->runtime, &s, &t);
    if (status != CLEAVE_OK) {
        conversation_discard(&b->conversation);
        return status;
    }
    vote_note_messages(c);
    task_release(c->transport.last_broadcast);
    c->transport.last_broadcast = t;
    return CLEAVE_OK;
}
