/* Carries out transfer plans. A copy is enqueued, recorded and marked valid in one critical
 * section, so no other task can name an event that is not recorded yet (C3). */
#include "coherence/coherence.h"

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
    return mark_arrival(c, m, t, o->copies_done);
}

/* The fence is recorded even after a failure, since part of the copy may be under way. */
static cleave_status copy_on_stream(coherence *c, const move *m, const transfer *t,
                                    gpu_stream *gs) {
    fence *done;
    CLEAVE_TRY(fence_create(&done));
    cleave_status status = gpu_stream_wait(gs, &c->waits);
    if (status == CLEAVE_OK)
        status = note_accesses(m, done, done);
    profiler_range_begin("copy");
    if (status == CLEAVE_OK)
        status = gs->device->ops->copy(t);
    profiler_range_end();
    gpu_stream_record(gs, done);
    if (status == CLEAVE_OK)
        status = failure_report(c->machine->lost);
    if (status == CLEAVE_OK)
        status = mark_arrival(c, m, t, done);
    fence_release(done);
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
    return gs ? copy_on_stream(c, m, &t, gs) : copy_on_this_thread(c, m, &t, o);
}

/* Several moves that NCCL does as one operation. */
typedef struct collective {
    const move *moves;
    int count;
    bool is_broadcast;
    transfer *transfers;
    const transfer **pointers;
    fence *done[CLEAVE_MAX_DEVICES]; /* for each device that takes part */
} collective;

static bool suits_nccl(const move *m) {
    transfer t;
    move_transfer(m, &t);
    return device_is_gpu(t.to) && device_is_gpu(t.from) && t.to != t.from && t.copy.depth == 0;
}

static cleave_status describe_collective(collective *k) {
    k->transfers = malloc((size_t)k->count * sizeof *k->transfers);
    k->pointers = malloc((size_t)k->count * sizeof(const transfer *));
    if (!k->transfers || !k->pointers)
        return out_of_memory();
    for (int i = 0; i < k->count; i++) {
        transfer *t = &k->transfers[i];
        move_transfer(&k->moves[i], t);
        k->pointers[i] = t;
        fence **read = &k->done[t->from->index], **written = &k->done[t->to->index];
        if (!*read)
            CLEAVE_TRY(fence_create(read));
        if (!*written)
            CLEAVE_TRY(fence_create(written));
    }
    return CLEAVE_OK;
}

/* Each GPU waits only for the hazards in its own memory. All of them are recorded already, so
 * no GPU can end up waiting for work queued behind the collective (N9). */
static cleave_status order_participant(coherence *c, const collective *k, device *d) {
    c->waits.count = 0;
    for (const move *m = k->moves; m < k->moves + k->count; m++) {
        if (instance_device(m->from) == d)
            CLEAVE_TRY(instance_hazards(m->from, &m->region, false, &c->waits));
        if (instance_device(m->to) == d)
            CLEAVE_TRY(instance_hazards(m->to, &m->region, true, &c->waits));
    }
    return gpu_stream_wait(d->streams[STREAM_COLLECTIVE], &c->waits);
}

static cleave_status enqueue_collective(coherence *c, collective *k) {
    machine *m = c->machine;
    CLEAVE_TRY(describe_collective(k));
    for (int d = 0; d < m->count; d++)
        if (k->done[d])
            CLEAVE_TRY(order_participant(c, k, &m->devices[d]));
    for (int i = 0; i < k->count; i++)
        CLEAVE_TRY(note_accesses(&k->moves[i], k->done[k->transfers[i].from->index],
                                 k->done[k->transfers[i].to->index]));
    profiler_range_begin(k->is_broadcast ? "broadcast" : "all-to-all");
    cleave_status status = k->is_broadcast ? m->gpu->ops->broadcast(m, k->pointers, k->count)
                                           : m->gpu->ops->exchange(m, k->pointers, k->count);
    profiler_range_end();
    /* Some GPUs may now wait for others that will never come, and only an abort frees them. */
    if (status != CLEAVE_OK)
        machine_lose(m, status);
    return status;
}

static cleave_status issue_collective(coherence *c, collective *k, obstacle *o, bool *issued) {
    machine *m = c->machine;
    c->waits.count = 0;
    for (int i = 0; i < k->count; i++)
        CLEAVE_TRY(add_hazards(c, &k->moves[i]));
    /* A kernel function may be in a call that waits for the GPUs (N10). */
    if (!list_is_empty(&m->launching))
        CLEAVE_TRY(fence_set_add(&c->waits,
                                 LIST_FIRST(&m->launching, gpu_stream, launching_link)->launching));
    *issued = !is_blocked(c, true, o);
    if (!*issued)
        return CLEAVE_OK;

    cleave_status status = enqueue_collective(c, k);
    for (int d = 0; d < m->count; d++)
        if (k->done[d])
            gpu_stream_record(m->devices[d].streams[STREAM_COLLECTIVE], k->done[d]);
    if (status == CLEAVE_OK)
        status = failure_report(m->lost);
    for (int i = 0; i < k->count && status == CLEAVE_OK; i++)
        status =
            mark_arrival(c, &k->moves[i], &k->transfers[i], k->done[k->transfers[i].to->index]);
    for (int d = 0; d < m->count; d++)
        fence_release(k->done[d]);
    free(k->transfers);
    free(k->pointers);
    return status;
}

static bool all_suit_nccl(const move *moves, int count) {
    for (int i = 0; i < count; i++)
        if (!suits_nccl(&moves[i]))
            return false;
    return true;
}

/* How many moves from `first` on form an all-to-all, which has several receivers; else 1. */
static int exchange_length(const move *first, const move *end) {
    bool several_receivers = false;
    const move *m = first;
    for (; m < end && m->fan_out == 0 && suits_nccl(m); m++)
        several_receivers |= m->to->heap != first->to->heap;
    return several_receivers ? (int)(m - first) : 1;
}

/* Issues the moves that go together from `first` on, and says how many they are. */
static cleave_status issue_step(coherence *c, const move *first, obstacle *o, int *count) {
    machine *m = c->machine;
    bool is_broadcast = first->fan_out > 0, issued = true;
    *count = is_broadcast ? first->fan_out : exchange_length(first, c->plan.items + c->plan.count);
    bool for_nccl =
        is_broadcast ? *count == m->gpu_count - 1 && all_suit_nccl(first, *count) : *count > 1;
    if (for_nccl && m->gpu->ops->can_collect(m)) {
        collective k = {.moves = first, .count = *count, .is_broadcast = is_broadcast};
        CLEAVE_TRY(issue_collective(c, &k, o, &issued));
    } else {
        for (int i = 0; i < *count && issued; i++)
            CLEAVE_TRY(issue_move(c, first + i, o, &issued));
    }
    m->stats.broadcasts += is_broadcast && issued;
    return CLEAVE_OK;
}

cleave_status coherence_issue(coherence *c, obstacle *o) {
    int count = 0;
    for (int64_t at = 0; at < c->plan.count; at += count)
        CLEAVE_TRY(issue_step(c, &c->plan.items[at], o, &count));
    return CLEAVE_OK;
}
