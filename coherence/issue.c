/* Turns transfer plans into work for streams or for the calling thread. A copy's target counts as
 * valid from the decision on, and whoever uses it waits for the copy's fence. */
#include "coherence/coherence.h"

#include "device/gpu_copy.h"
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
    return store_share(m->to->store, m->to, &m->region);
}

static cleave_status copy_on_this_thread(const coherence *c, const move *m, const transfer *t,
                                         obstacle *o) {
    if (!o->copies_done)
        CLEAVE_TRY(fence_create(&o->copies_done));
    CLEAVE_TRY(note_accesses(m, o->copies_done, o->copies_done));
    CLEAVE_TRY(VECTOR_PUSH(&o->copies, t->copy));
    if (o->copies.count == 1 && link_wants_sample(t)) {
        o->sample.to = t->to;
        o->sample.from = t->from;
    }
    return mark_arrival(c, m, t, o->copies_done);
}

static cleave_status copy_on_stream(coherence *c, const move *m, const transfer *t, gpu_work *w) {
    CLEAVE_TRY(gpu_work_wait(w, transfer_stream(t), &c->waits));
    fence *done = w->turns[0].done;
    cleave_status status = note_accesses(m, done, done);
    if (status == CLEAVE_OK)
        return mark_arrival(c, m, t, done);
    w->enqueue = NULL;
    return status;
}

static cleave_status issue_move(coherence *c, const move *m, obstacle *o, bool *issued) {
    transfer t;
    move_transfer(m, &t);
    gpu_stream *gs = transfer_stream(&t);
    c->waits.count = 0;
    CLEAVE_TRY(add_hazards(c, m));
    *issued = !is_blocked(c, gs != NULL, o);
    if (!*issued)
        return CLEAVE_OK;
    if (!gs)
        return copy_on_this_thread(c, m, &t, o);
    gpu_work *w;
    CLEAVE_TRY(gpu_copy_create(&t, &o->orders, &w));
    *issued = w != NULL;
    if (!w)
        return CLEAVE_OK;
    cleave_status status = copy_on_stream(c, m, &t, w);
    gpu_work_post(w);
    return status;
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
    cleave_devices participants = 0;
    for (int i = 0; i < k->count; i++) {
        transfer *t = &k->transfers[i];
        move_transfer(&moves[i], t);
        k->pointers[i] = t;
        participants |= CLEAVE_ON(t->from->index) | CLEAVE_ON(t->to->index);
    }
    fence *done[CLEAVE_MAX_DEVICES] = {0};
    for (cleave_devices rest = participants; rest; rest &= rest - 1) {
        CLEAVE_TRY(add_participant(c, k, moves, &c->machine->devices[lowest_bit(rest)]));
        done[lowest_bit(rest)] = k->work.turns[k->work.count - 1].done;
    }
    for (int i = 0; i < k->count; i++)
        CLEAVE_TRY(note_accesses(&moves[i], done[k->transfers[i].from->index],
                                 done[k->transfers[i].to->index]));
    k->work.enqueue = enqueue_collective;
    for (int i = 0; i < k->count; i++)
        CLEAVE_TRY(mark_arrival(c, &moves[i], &k->transfers[i], done[k->transfers[i].to->index]));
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

/* Puts last the moves that can form an all-to-all, wherever they stand, and returns where they
 * start. One needs several receivers. The other moves keep their order. */
static int64_t set_exchange_apart(transfer_plan *plan) {
    move *moves = plan->items;
    int64_t others = 0, broadcast_end = 0;
    for (int64_t i = 0; i < plan->count; i++) {
        broadcast_end = max64(broadcast_end, i + moves[i].fan_out);
        if (i >= broadcast_end && suits_exchange(&moves[i]))
            continue;
        if (others < i) {
            move exchanged = moves[others];
            moves[others] = moves[i];
            moves[i] = exchanged;
        }
        others++;
    }
    for (int64_t i = others + 1; i < plan->count; i++)
        if (moves[i].to->heap != moves[others].to->heap)
            return others;
    return plan->count;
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
    int64_t exchange = set_exchange_apart(&c->plan);
    for (int64_t at = 0, count; at < c->plan.count; at += count) {
        count = at == exchange ? c->plan.count - at : max64(c->plan.items[at].fan_out, 1);
        CLEAVE_TRY(issue_step(c, &c->plan.items[at], (int)count, o));
    }
    return CLEAVE_OK;
}
