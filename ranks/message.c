/* The tasks that send and receive between ranks. */
#include "ranks/message.h"

#include "ranks/agreement.h"
#include "ranks/network.h"
#include "ranks/tags.h"
#include "scheduler/execute/own_copy.h"
#include "scheduler/execute/submit.h"

#define POISON_SPANS 20

typedef struct header {
    uint64_t fingerprint;
    packed_error error;
    int64_t poisoned_count; /* the regions that the error is for */
    span poisoned[POISON_SPANS];
    uint64_t poisoned_pieces[MOST_PIECES / 64]; /* a bit for each that they apply to */
} header;

/* Its memory is taken at submission, since a task that could not get any could not say so. The
 * pages stay untouched until it is packed or arrives. */
typedef struct message {
    parcel parcel;
    cluster *cluster;
    int references; /* under the lock: its task's, and the network's */
    uint64_t fingerprint;
    int64_t size; /* of the values, without their padding */
    job post;
    pending_receive receive;
    header header; /* this and the values are what is sent */
    char values[];
} message;

static message *message_in(const void *params) {
    return *(message *const *)params;
}

static void free_message(job *self) {
    free(CONTAINER_OF(self, message, post));
}

/* Its values may be large, so it is freed outside the lock. */
static void message_release(message *m) {
    if (--m->references > 0)
        return;
    fence_release(m->receive.fence);
    m->post.run = free_message;
    list_append(&m->cluster->runtime->machine.due, &m->post.link);
}

static cleave_status pack(const cleave_call *call) {
    char *values = message_in(call->params)->values;
    for (const cleave_buffer *piece = call->args; piece < call->args + call->arg_count; piece++) {
        strided_pack(values, piece);
        values += piece->count * piece->item_size;
    }
    return CLEAVE_OK;
}

/* No kernel may run on what was meant for another. The next agreement check says more. */
static cleave_status unpack(const cleave_call *call) {
    const message *m = message_in(call->params);
    if (m->header.fingerprint != m->fingerprint)
        return FAIL(CLEAVE_ERR_INVALID, "the message that it expected has not come");
    const char *values = m->values;
    for (const cleave_buffer *piece = call->args; piece < call->args + call->arg_count; piece++) {
        strided_unpack(piece, values);
        values += piece->count * piece->item_size;
    }
    return CLEAVE_OK;
}

/* A sender that is woken may not take the place after all, so the last to leave wakes them all. */
static void has_left(parcel *p) {
    message *m = CONTAINER_OF(p, message, parcel);
    cluster *c = m->cluster;
    runtime_lock(c->runtime);
    message_release(m);
    if (--c->sends == 0) {
        list_move_all(&c->runtime->machine.due, &c->senders);
    } else if (!list_is_empty(&c->senders)) {
        list *first = c->senders.next;
        list_remove(first);
        list_append(&c->runtime->machine.due, first);
    }
    runtime_unlock(c->runtime);
}

static cleave_status prepare_to_send(task *t, obstacle *o) {
    cluster *c = t->runtime->cluster;
    CLEAVE_TRY(coherence_prepare(&t->runtime->coherence, t->needs, t->arg_count, o));
    if (!obstacle_exists(o) && c->sends >= MOST_SENDS)
        o->waiters = &c->senders;
    return CLEAVE_OK;
}

static void post(job *self) {
    message *m = CONTAINER_OF(self, message, post);
    memset(m->values + m->size, 0, m->parcel.size - sizeof m->header - (size_t)m->size);
    network_send(&m->parcel);
}

/* A sender that has failed itself has packed nothing. */
static void fill_header(const task *t, header *h) {
    failure *cause = failure_retain(t->failure);
    region hull = {0};
    for (int i = 0; i < t->arg_count; i++) {
        const region *r = t->needs[i].slice->region;
        failure *poison = t->failure ? NULL : store_poison_in(t->needs[i].store, r);
        if (t->failure || poison) {
            h->poisoned_pieces[i / 64] |= UINT64_C(1) << i % 64;
            region_hull(hull.axes > 0 ? &hull : r, r, &hull);
        }
        failure_keep_earliest(&cause, poison);
        failure_release(poison);
    }
    if (hull.axes > 0 && t->failure) {
        h->poisoned_count = 1;
        memcpy(h->poisoned, hull.axis, (size_t)hull.axes * sizeof(span));
    } else if (hull.axes > 0) {
        h->poisoned_count =
            store_list_poison(t->needs[0].store, &hull, h->poisoned, POISON_SPANS / (int)hull.axes);
    }
    error_pack(failure_report(cause), &h->error);
    failure_release(cause);
}

static void after_packing(task *t) {
    message *m = message_in(t->params);
    if (network_is_broken()) {
        message_release(m);
        return;
    }
    m->header.fingerprint = m->fingerprint;
    fill_header(t, &m->header);
    m->cluster->sends++;
    for (int i = 0; i < t->arg_count; i++)
        own_copy_count(t, i, MOVE_TO_RANK, t->device, NULL, task_argument_bytes(t, i));
    t->runtime->machine.stats.bytes_staged += m->size;
    m->post.run = post;
    list_append(&t->runtime->machine.due, &m->post.link);
}

static void has_come(parcel *p) {
    message *m = CONTAINER_OF(p, message, parcel);
    cleave_runtime *rt = m->cluster->runtime;
    tags_note_arrival(p->tag);
    runtime_lock(rt);
    list_remove(&m->receive.link);
    fence_complete(&rt->machine, m->receive.fence);
    message_release(m);
    runtime_unlock(rt);
}

static void poison_piece(const header *h, const need *n, failure *cause) {
    for (int64_t i = 0; i < h->poisoned_count; i++) {
        region part = {.axes = n->slice->region->axes};
        memcpy(part.axis, h->poisoned + i * part.axes, (size_t)part.axes * sizeof(span));
        if (region_intersect(&part, n->slice->region, &part))
            store_poison(n->store, &part, cause);
    }
}

/* Poison is for the readers to report; a receive that has only brought some has not failed. */
static void after_unpacking(task *t) {
    message *m = message_in(t->params);
    failure *cause = t->is_doomed ? NULL : failure_unpack(&m->header.error);
    if (cause && t->arg_count == 0)
        task_fail(t, cause);
    for (int i = 0; cause && i < t->arg_count; i++)
        if (m->header.poisoned_pieces[i / 64] >> i % 64 & 1)
            poison_piece(&m->header, &t->needs[i], cause);
    m->cluster->awaited_bytes -= m->size;
    failure_release(cause);
    message_release(m);
}

static void expect(task *t) {
    message *m = message_in(t->params);
    m->references++;
    m->cluster->awaited_bytes += m->size;
    list_append(&m->cluster->receives, &m->receive.link);
}

typedef struct envelope {
    const shipment *pieces;
    int piece_count; /* or, without any: */
    precedent earlier;
    int from, to;
} envelope;

static cleave_status submit_send(message *m, const envelope *e, submission s) {
    const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = m->cluster->task_names[e->to].send, .cpu = pack);
    m->parcel.peer = e->to;
    m->parcel.tag = tags_for_send(e->to, m->size);
    m->parcel.done = has_left;
    s.ignores_failed_precedents = !e->earlier.passes_failure;
    s.task.kernel = &kernel;
    s.task.after = &e->earlier.task;
    s.task.after_count = 1;
    s.traits.ignores_poison = true;
    s.hooks = (task_hooks){prepare_to_send, after_packing};
    return submit_here(m->cluster->runtime, &s, NULL);
}

static cleave_status submit_receive(message *m, const envelope *e, submission s, task **result) {
    const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = m->cluster->task_names[e->from].receive, .cpu = unpack);
    m->parcel.peer = e->from;
    m->parcel.tag = tags_for_receive(e->from, m->size);
    m->parcel.done = has_come;
    CLEAVE_TRY(fence_create(&m->receive.fence));
    s.received = m->receive.fence;
    s.task.kernel = &kernel;
    s.entered = expect;
    s.hooks.issued = after_unpacking;
    CLEAVE_TRY(submit_here(m->cluster->runtime, &s, result));
    network_receive(&m->parcel);
    return CLEAVE_OK;
}

/* The next agreement check must see that this rank's messages are not the others'. */
static cleave_status left_out(cleave_status status) {
    fingerprint_add(status);
    (void)fingerprint_message();
    return status;
}

static cleave_status submit_own_half(cluster *c, const envelope *e, task **received) {
    int64_t size = 0;
    for (int i = 0; i < e->piece_count; i++)
        size += shipment_bytes(&e->pieces[i]);
    bool sends = e->from == c->position.rank, receives = e->to == c->position.rank;
    fingerprint_add(size);
    fingerprint_add((int64_t)e->from * MOST_RANKS + e->to);
    uint64_t fingerprint = fingerprint_message();
    c->inbound_bytes[e->to] += size;
    c->is_agreement_due |= c->inbound_bytes[e->to] > MOST_AWAITED_BYTES;
    if (!sends && !receives)
        return CLEAVE_OK;
    size_t padded = (size_t)tags_padded_size(size);
    message *m = malloc(sizeof *m + padded);
    cleave_arg *args = malloc((size_t)e->piece_count * sizeof *args + 1);
    if (!m || !args) {
        free(m);
        free(args);
        return left_out(out_of_memory());
    }
    *m = (message){.parcel = {&m->header, sizeof m->header + padded},
                   .cluster = c,
                   .references = 1,
                   .fingerprint = fingerprint,
                   .size = size};
    for (int i = 0; i < e->piece_count; i++)
        args[i] = (cleave_arg){e->pieces[i].view, sends ? CLEAVE_IN : CLEAVE_OUT};
    /* Both go ahead of kernels, so that the network works while those run. */
    submission s = {.traits.is_built_in = true,
                    .program_order = c->submissions,
                    .within = mask_of(c->devices[c->position.rank]),
                    .task = CLEAVE_TASK(.args = args, .arg_count = e->piece_count, .on_host = true,
                                        .params = &m, .params_size = sizeof(message *),
                                        .priority = INT32_MAX)};
    cleave_status status = sends ? submit_send(m, e, s) : submit_receive(m, e, s, received);
    free(args);
    if (status == CLEAVE_OK)
        return CLEAVE_OK;
    runtime_lock(c->runtime);
    message_release(m);
    runtime_unlock(c->runtime);
    return left_out(status);
}

cleave_status message_ship(cluster *c, const shipment *s) {
    return submit_own_half(
        c, &(envelope){.pieces = s, .piece_count = s->pieces, .from = s->from, .to = s->to}, NULL);
}

cleave_status message_tell(cluster *c, precedent earlier, int from, int to, task **told) {
    *told = NULL;
    return submit_own_half(c, &(envelope){.earlier = earlier, .from = from, .to = to}, told);
}
