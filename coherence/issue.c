/* Turns transfer plans into work for streams or for the calling thread. A copy's target counts as
 * valid from the decision on, and whoever uses it waits for the copy's fence. */
#include "coherence/coherence.h"

#include "device/gpu_copy.h"
#include "device/gpu_pack.h"
#include "device/link.h"

/* Adds a move's hazards to c->waits. */
static cleave_status add_hazards(coherence *c, const move *m) {
    CLEAVE_TRY(instance_hazards(m->from, &m->region, false, &c->waits));
    return instance_hazards(m->to, &m->region, true, &c->waits);
}

static bool is_blocked(const coherence *c, bool on_gpu, obstacle *o) {
    fence *blocker = fence_set_blocker(&c->waits, on_gpu);
    if (blocker)
        obstacle_set_fence(o, blocker);
    return blocker != NULL;
}

static cleave_status note_accesses(const move *m, fence *read, fence *written) {
    CLEAVE_TRY(instance_note_access(m->from, &m->region, false, read));
    return instance_note_access(m->to, &m->region, true, written);
}

static cleave_status mark_arrival(const coherence *c, const move *m, const transfer *t,
                                  fence *done) {
    transfer_count(t);
    if (c->observer)
        c->observer->moved(c->observer, m, done);
    if (c->dry_observer)
        c->dry_observer->moved(c->dry_observer, m, done);
    return store_share(m->to->store, m->to, &m->region);
}

static cleave_status copy_on_this_thread(const coherence *c, const move *m, const transfer *t,
                                         obstacle *o) {
    if (!o->copies_done)
        CLEAVE_TRY(fence_create(&o->copies_done));
    CLEAVE_TRY(note_accesses(m, o->copies_done, o->copies_done));
    if (!c->machine->phantom)
        CLEAVE_TRY(VECTOR_PUSH(&o->copies, t->copy));
    if (o->copies.count == 1 && link_wants_sample(t)) {
        o->sample.to = t->to;
        o->sample.from = t->from;
    }
    return mark_arrival(c, m, t, o->copies_done);
}

/* Gives the work its turns, of which the first ends last, and posts it. */
static cleave_status copy_on_streams(coherence *c, const move *moves, const transfer *transfers,
                                     int64_t count, gpu_stream *const *streams, gpu_work *w) {
    cleave_status status = CLEAVE_OK;
    for (int i = 0; i < 2 && streams[i] && status == CLEAVE_OK; i++)
        status = gpu_work_wait(w, streams[i], &c->waits);
    for (int64_t i = 0; i < count && status == CLEAVE_OK; i++)
        status = note_accesses(&moves[i], w->turns[0].done, w->turns[0].done);
    if (status != CLEAVE_OK)
        w->enqueue = NULL;
    for (int64_t i = 0; i < count && status == CLEAVE_OK; i++)
        status = mark_arrival(c, &moves[i], &transfers[i], w->turns[0].done);
    gpu_work_post(w);
    return status;
}

/* One move, or several that are worth packing, with their transfers. */
static cleave_status issue_transfers(coherence *c, const move *moves, const transfer *t,
                                     int64_t count, obstacle *o, bool *issued) {
    bool is_lent = false;
    c->waits.count = 0;
    for (int64_t i = 0; i < count; i++) {
        CLEAVE_TRY(add_hazards(c, &moves[i]));
        is_lent |= moves[i].from->lender != NULL;
    }
    gpu_stream *streams[2] = {transfer_stream(t)};
    *issued = !is_blocked(c, streams[0] != NULL, o);
    if (!*issued)
        return CLEAVE_OK;
    if (!streams[0])
        return copy_on_this_thread(c, moves, t, o);
    gpu_work *w;
    if (gpu_pack_is_worthwhile(t, count))
        CLEAVE_TRY(gpu_pack_create(t, count, !is_lent, &o->orders, streams, &w));
    else
        CLEAVE_TRY(gpu_copy_create(t, &o->orders, &w));
    *issued = w != NULL;
    return w ? copy_on_streams(c, moves, t, count, streams, w) : CLEAVE_OK;
}

static cleave_status issue_move(coherence *c, const move *m, obstacle *o, bool *issued) {
    transfer t;
    move_transfer(m, &t);
    return issue_transfers(c, m, &t, 1, o, issued);
}

/* Scraps that go the same way. */
static cleave_status issue_scraps(coherence *c, const move *moves, int64_t count, obstacle *o) {
    CLEAVE_TRY(VECTOR_RESERVE(&c->transfers, count));
    transfer *t = c->transfers.items;
    for (int64_t i = 0; i < count; i++)
        move_transfer(&moves[i], &t[i]);
    bool issued;
    for (int64_t i = 0, step = gpu_pack_is_worthwhile(t, count) ? count : 1; i < count; i += step)
        CLEAVE_TRY(issue_transfers(c, &moves[i], &t[i], step, o, &issued));
    return CLEAVE_OK;
}

/* Several moves that NCCL does as one operation. Pointers to the transfers follow them. */
typedef struct collective {
    gpu_work work;
    int count;
    bool is_broadcast;
    const transfer **pointers;
    transfer transfers[];
} collective;

static bool suits_nccl(const move *m) {
    transfer t;
    move_transfer(m, &t);
    return device_is_gpu(t.to) && device_is_gpu(t.from) && t.to != t.from && t.copy.depth == 0;
}

static cleave_status enqueue_collective(gpu_work *self) {
    const collective *k = CONTAINER_OF(self, collective, work);
    machine *m = self->errand.machine;
    profiler_range_begin(k->is_broadcast ? "broadcast" : "all-to-all");
    cleave_status status = k->is_broadcast ? m->gpu->ops->broadcast(m, k->pointers, k->count)
                                           : m->gpu->ops->exchange(m, k->pointers, k->count);
    profiler_range_end();
    return status;
}

/* Each GPU waits only for the hazards in its own memory. All of them are recorded already, so
 * no GPU can end up waiting for work queued behind the collective (N9). */
static cleave_status add_participant(coherence *c, collective *k, const move *moves, device *d) {
    c->waits.count = 0;
    for (const move *m = moves; m < moves + k->count; m++) {
        if (instance_device(m->from) == d)
            CLEAVE_TRY(instance_hazards(m->from, &m->region, false, &c->waits));
        if (instance_device(m->to) == d)
            CLEAVE_TRY(instance_hazards(m->to, &m->region, true, &c->waits));
    }
    return gpu_work_wait(&k->work, d->streams[STREAM_COLLECTIVE], &c->waits);
}

static cleave_status decide_collective(coherence *c, collective *k, const move *moves) {
    cleave_devices participants = 0; /* by place */
    for (int i = 0; i < k->count; i++) {
        transfer *t = &k->transfers[i];
        move_transfer(&moves[i], t);
        k->pointers[i] = t;
        participants |= CLEAVE_ON(t->from->place) | CLEAVE_ON(t->to->place);
    }
    fence *done[CLEAVE_MAX_DEVICES] = {0};
    for (cleave_devices rest = participants; rest; rest &= rest - 1) {
        CLEAVE_TRY(add_participant(c, k, moves, c->machine->here[lowest_bit(rest)]));
        done[lowest_bit(rest)] = k->work.turns[k->work.count - 1].done;
    }
    for (int i = 0; i < k->count; i++)
        CLEAVE_TRY(note_accesses(&moves[i], done[k->transfers[i].from->place],
                                 done[k->transfers[i].to->place]));
    k->work.enqueue = enqueue_collective;
    for (int i = 0; i < k->count; i++)
        CLEAVE_TRY(mark_arrival(c, &moves[i], &k->transfers[i], done[k->transfers[i].to->place]));
    return CLEAVE_OK;
}

static cleave_status issue_collective(coherence *c, const move *moves, int count, obstacle *o,
                                      bool *issued) {
    c->waits.count = 0;
    for (int i = 0; i < count; i++)
        CLEAVE_TRY(add_hazards(c, &moves[i]));
    *issued = !is_blocked(c, true, o);
    if (!*issued)
        return CLEAVE_OK;
    collective *k = gpu_work_new(sizeof *k + (size_t)count * (sizeof(transfer) + sizeof(void *)),
                                 c->machine->gpu_count);
    if (!k)
        return out_of_memory();
    k->work.is_collective = true;
    k->count = count;
    k->is_broadcast = moves->fan_out > 0;
    k->pointers = (const transfer **)(void *)(k->transfers + count);
    cleave_status status = decide_collective(c, k, moves);
    gpu_work_post(&k->work);
    return status;
}

static bool all_suit_nccl(const move *moves, int count) {
    for (int i = 0; i < count; i++)
        if (!suits_nccl(&moves[i]))
            return false;
    return true;
}

/* A plain copy takes any address at full speed, and a send does not (N16). */
static bool suits_exchange(const move *m) {
    if (!device_is_gpu(instance_device(m->to)) || !suits_nccl(m))
        return false;
    transfer t;
    move_transfer(m, &t);
    return ((uintptr_t)t.copy.to | (uintptr_t)t.copy.from) % NCCL_ALIGNMENT == 0;
}

/* Puts last, among the first `end`, the moves that suit and are part of no broadcast, and returns
 * where they start. The other moves keep their order. */
static int64_t set_apart(move *moves, int64_t end, bool (*suits)(const move *m)) {
    int64_t others = 0, broadcast_end = 0;
    for (int64_t i = 0; i < end; i++) {
        broadcast_end = max64(broadcast_end, i + moves[i].fan_out);
        if (i >= broadcast_end && suits(&moves[i]))
            continue;
        if (others < i) {
            move exchanged = moves[others];
            moves[others] = moves[i];
            moves[i] = exchanged;
        }
        others++;
    }
    return others;
}

/* An all-to-all needs several receivers. */
static int64_t set_exchange_apart(transfer_plan *plan) {
    int64_t first = set_apart(plan->items, plan->count, suits_exchange);
    for (int64_t i = first + 1; i < plan->count; i++)
        if (plan->items[i].to->heap != plan->items[first].to->heap)
            return first;
    return plan->count;
}

static bool is_scrap(const move *m) {
    transfer t;
    move_transfer(m, &t);
    return transfer_stream(&t) && transfer_is_scrappy(&t);
}

/* Brings to the front the moves that go the same way as the first, and returns their number. */
static int64_t gather_same_way(move *moves, int64_t count) {
    int64_t gathered = 1;
    for (int64_t i = 1; i < count; i++) {
        if (moves[i].to->heap != moves->to->heap || moves[i].from->heap != moves->from->heap)
            continue;
        move exchanged = moves[gathered];
        moves[gathered++] = moves[i];
        moves[i] = exchanged;
    }
    return gathered;
}

/* Issues moves that go together: a broadcast, an all-to-all, or just one. */
static cleave_status issue_step(coherence *c, const move *first, int count, obstacle *o) {
    machine *m = c->machine;
    bool is_broadcast = first->fan_out > 0, issued = true;
    bool for_nccl =
        is_broadcast ? count == m->gpu_count - 1 && all_suit_nccl(first, count) : count > 1;
    collective_support support = for_nccl ? machine_collective_support(m) : COLLECTIVES_UNAVAILABLE;
    if (support == COLLECTIVES_STARTING) {
        o->waiters = &m->nccl.waiters;
        o->is_gpu_work = issued = false;
    } else if (support == COLLECTIVES_READY) {
        CLEAVE_TRY(issue_collective(c, first, count, o, &issued));
    } else {
        for (int i = 0; i < count && issued; i++)
            CLEAVE_TRY(issue_move(c, first + i, o, &issued));
    }
    m->stats.broadcasts += is_broadcast && issued;
    return CLEAVE_OK;
}

cleave_status coherence_issue(coherence *c, obstacle *o) {
    move *moves = c->plan.items;
    int64_t end = c->plan.count, exchange = set_exchange_apart(&c->plan);
    int64_t scraps = c->machine->gpu ? set_apart(moves, exchange, is_scrap) : exchange;
    for (int64_t at = 0, count; at < scraps; at += count) {
        count = max64(moves[at].fan_out, 1);
        CLEAVE_TRY(issue_step(c, &moves[at], (int)count, o));
    }
    for (int64_t at = scraps, count; at < exchange; at += count) {
        count = gather_same_way(&moves[at], exchange - at);
        CLEAVE_TRY(issue_scraps(c, &moves[at], count, o));
    }
    return exchange < end ? issue_step(c, &moves[exchange], (int)(end - exchange), o) : CLEAVE_OK;
}
