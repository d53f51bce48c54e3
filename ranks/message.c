/* Describes this rank's end of a message, and submits it as a small or a large one. */
#include "ranks/message.h"

#include "ranks/agreement.h"
#include "ranks/bulk.h"
#include "ranks/section.h"
#include "ranks/small_message.h"
#include "ranks/tags.h"
#include "scheduler/graph/admit.h"

typedef struct envelope {
    int from, to;
    int count;
    const shipment *pieces;   /* or: */
    const cleave_view *views; /* with one device for all */
    int device;
    cleave_group *group;
    precedent earlier;
} envelope;

static const cleave_view *view_in(const envelope *e, int i) {
    return e->pieces ? &e->pieces[i].view : &e->views[i];
}

static submission describe_task(const cluster *c, const envelope *e, const message_end *end,
                                const cleave_arg *args) {
    submission s = message_submission(c, args, e->count);
    s.name = end->is_send ? c->task_names[end->peer].send : c->task_names[end->peer].receive;
    s.task.group = e->group;
    s.traits.sends = s.traits.ignores_poison = end->is_send;
    s.traits.receives = !end->is_send;
    s.receives_new_values = e->views != NULL;
    if (end->is_send && e->earlier.task) {
        s.ignores_failed_precedents = !e->earlier.passes_failure;
        s.task.after = &e->earlier.task;
        s.task.after_count = 1;
    }
    return s;
}

/* `args` has room for the pieces. */
static cleave_status submit_end(cluster *c, const envelope *e, message_end end, cleave_arg *args,
                                task **received) {
    int devices[MOST_PIECES];
    for (int i = 0; i < e->count; i++) {
        const cleave_view *view = view_in(e, i);
        args[i] = (cleave_arg){*view, end.is_send ? CLEAVE_IN : CLEAVE_OUT};
        args[i].flags = end.is_send ? 0 : ARG_RECEIVED;
        devices[i] = e->pieces ? e->pieces[i].device : e->device;
        if (devices[i] == WANTED_AT_HOME)
            devices[i] = cleave_home_device(*view);
        end.stamp = scramble(end.stamp + (uint64_t)(e->pieces ? view->offset : 0)) +
                    (uint64_t)message_piece_bytes(view);
    }
    end.devices = devices;
    bool is_large = end.bytes > c->transport.eager_limit;
    int64_t size = is_large ? ANY_LARGE_SIZE : end.bytes;
    end.tag = end.is_send ? tags_for_send(end.peer, size) : tags_for_receive(end.peer, size);
    submission s = describe_task(c, e, &end, args);
    if (e->pieces)
        dry_log_place_next_message(c->runtime, e->pieces->place);
    if (is_large)
        return bulk_submit(c, &end, s);
    return small_message_submit(c, &end, s, end.is_send ? NULL : received);
}

static cleave_status submit_own_end(cluster *c, const envelope *e, task **received) {
    message_end end = {.is_send = e->from == c->position.rank, .names_same_cells = e->pieces};
    end.peer = end.is_send ? e->to : e->from;
    for (int i = 0; i < e->count; i++)
        end.bytes += message_piece_bytes(view_in(e, i));
    end.stamp = fingerprint_now();
    if (!end.is_send && e->to != c->position.rank)
        return CLEAVE_OK;
    cleave_arg *args = malloc((size_t)e->count * sizeof *args + 1);
    cleave_status status = args ? submit_end(c, e, end, args, received) : out_of_memory();
    free(args);
    if (status == CLEAVE_OK)
        agreement_note_message(e->from, e->to, end.bytes, end.is_send);
    else /* The next agreement check must see that this rank has left the others' program. */
        fingerprint_add(status);
    return status;
}

cleave_status message_ship(cluster *c, const shipment *s) {
    return submit_own_end(c, &(envelope){s->from, s->to, s->pieces, .pieces = s}, NULL);
}

static cleave_status pass_views(cluster *c, envelope all) {
    for (int at = 0; at < all.count; at += MOST_PIECES) {
        envelope some = all;
        some.views += at;
        some.count = (int)min64(all.count - at, MOST_PIECES);
        CLEAVE_TRY(submit_own_end(c, &some, NULL));
    }
    return CLEAVE_OK;
}

cleave_status message_send(cluster *c, const cleave_view *views, int count, int to,
                           cleave_group *group) {
    return pass_views(c, (envelope){c->position.rank, to, count, .views = views, .group = group});
}

cleave_status message_receive(cluster *c, const cleave_view *views, int count, int from, int wanted,
                              cleave_group *group) {
    return pass_views(c, (envelope){from, c->position.rank, count, .views = views, .device = wanted,
                                    .group = group});
}

cleave_status message_tell(cluster *c, precedent earlier, int from, int to, task **told) {
    *told = NULL;
    return submit_own_end(c, &(envelope){from, to, .earlier = earlier}, told);
}
