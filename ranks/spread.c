/* Submits a task across ranks, with the messages that it needs. */
#include "ranks/spread.h"

#include "ranks/agreement.h"
#include "ranks/directory.h"
#include "ranks/message.h"
#include "ranks/network.h"
#include "ranks/owner.h"
#include "ranks/same_values.h"
#include "scheduler/graph/admit.h"
#include "scheduler/graph/array.h"

#include <stdio.h>

typedef struct written_cells {
    array_object *array;
    rank_set ranks;
    region cells;
} written_cells;

typedef struct spreading {
    cluster *cluster;
    const submission *given;
    rank_set runners, precedent_ranks;
    shipment_list shipments;
    VECTOR(written_cells) writes;
    VECTOR(task *) after; /* the given precedents, and then the news of them, which is owned */
} spreading;

static const char *name_of(const submission *s) {
    const char *name = s->task.kernel ? s->task.kernel->name : s->name;
    return name ? name : "unnamed";
}

/* Parameters are left out: they may hold pointers, which differ from rank to rank. */
static void add_to_fingerprint(const submission *s) {
    const cleave_task *t = &s->task;
    fingerprint_add_text(name_of(s));
    const int64_t words[] = {s->action,
                             t->arg_count,
                             t->after_count,
                             (int64_t)t->home,
                             (int64_t)t->devices,
                             (int64_t)t->home_range.first << 32 | t->home_range.count,
                             (int64_t)t->device_range.first << 32 | t->device_range.count,
                             (int64_t)t->params_size,
                             (int64_t)t->result_size,
                             t->stream ? stream_of(t->stream)->number : 0};
    for (int i = 0; i < COUNT_OF(words); i++)
        fingerprint_add(words[i]);
    for (const cleave_arg *arg = t->args; arg < t->args + t->arg_count; arg++) {
        const cleave_view *view = &arg->view;
        fingerprint_add(arg->mode);
        fingerprint_add((int64_t)arg->device);
        fingerprint_add(view->array ? (int64_t)array_of(view)->id : 0);
        fingerprint_add(view->array ? geometry_bytes(&array_of(view)->store.geometry) : 0);
        fingerprint_add(view->array ? cleave_dtype_size(view->dtype) : 0);
        fingerprint_add(view->offset);
        for (int d = 0; d < view->ndim; d++) {
            fingerprint_add(view->shape[d]);
            fingerprint_add(view->strides[d]);
        }
    }
}

/* An operation that fails, or is skipped, leaves its destination as it was. The directory cannot
 * wait to see whether it does, so a rank that takes cells over gets their old values first. That
 * moves nothing for a new array, or for cells that the rank wrote or read last. */
static bool must_keep_values(const submission *s) {
    const task *group = group_of(s->task.group);
    return s->action == TASK_KERNEL && group && group->traits.is_built_in;
}

/* Fills the lists. The directory's writes wait until the task has been accepted. */
static cleave_status plan(spreading *p) {
    cluster *c = p->cluster;
    const cleave_task *t = &p->given->task;
    CLEAVE_TRY(owner_choose(c, p->given, &p->runners));
    for (const cleave_arg *arg = t->args; arg < t->args + t->arg_count; arg++) {
        written_cells used;
        bool is_exact;
        used.array = array_of(&arg->view);
        used.ranks = owner_of_argument(c, p->given, arg, p->runners);
        if (!used.ranks || !directory_cells(&arg->view, &used.cells, &is_exact))
            continue;
        int64_t planned = p->shipments.count;
        if (arg->mode != CLEAVE_OUT || !is_exact || must_keep_values(p->given))
            CLEAVE_TRY(directory_fetch(c, used.array, &used.cells, used.ranks, &p->shipments));
        device_set wanted = arg->device ? device_set_of_range(on_device(arg_device(arg)))
                                        : task_home(c->runtime, t);
        wanted = wanted.count > 0 ? wanted : task_devices(c->runtime, t);
        for (; planned < p->shipments.count && !t->on_host; planned++) {
            shipment *s = &p->shipments.items[planned];
            device_set there = device_set_within(wanted, c->devices[s->to]);
            s->device = there.count > 0 ? there.first : s->device;
        }
        if (arg->mode != CLEAVE_IN)
            CLEAVE_TRY(VECTOR_PUSH(&p->writes, used));
    }
    return CLEAVE_OK;
}

/* An open group may yet get members anywhere. */
static rank_set ranks_of(const cluster *c, const task *earlier) {
    if (!earlier || !spread_of(earlier) || earlier->runtime != c->runtime)
        return 0;
    return task_is_held(earlier) ? c->everyone : spread_of(earlier)->ranks;
}

static cleave_status pass_news(spreading *p, precedent earlier) {
    rank_set sources = ranks_of(p->cluster, earlier.task);
    p->precedent_ranks |= sources;
    for (; sources; sources &= sources - 1) {
        for (rank_set rest = p->runners & ~(sources & -sources); rest; rest &= rest - 1) {
            task *told;
            CLEAVE_TRY(VECTOR_RESERVE(&p->after, 1));
            CLEAVE_TRY(
                message_tell(p->cluster, earlier, lowest_bit(sources), lowest_bit(rest), &told));
            if (told)
                p->after.items[p->after.count++] = told;
        }
    }
    return CLEAVE_OK;
}

static cleave_status ship(spreading *p) {
    for (int64_t i = 0; i < p->shipments.count; i += p->shipments.items[i].pieces)
        CLEAVE_TRY(message_ship(p->cluster, &p->shipments.items[i]));
    p->shipments.count = 0;
    return CLEAVE_OK;
}

static cleave_status submit_messages(spreading *p) {
    const cleave_task *t = &p->given->task;
    CLEAVE_TRY(ship(p));
    for (int64_t i = 0; i < t->after_count; i++)
        CLEAVE_TRY(VECTOR_PUSH(&p->after, t->after[i]));
    for (int64_t i = 0; i < t->after_count; i++)
        CLEAVE_TRY(pass_news(p, (precedent){t->after[i], true}));
    const stream_object *stream = submit_stream_turn(t);
    return stream ? pass_news(p, (precedent){stream->last, false}) : CLEAVE_OK;
}

/* A mere transfer has no effect that a successor could see, but it passes on its precedents'. */
static void note_ranks(const spreading *p, task *t) {
    const submission *s = p->given;
    bool has_effect = s->action == TASK_KERNEL ||
                      (s->task.arg_count > 0 && (!s->traits.ignores_poison || s->hooks.issued));
    *spread_of(t) = (spread_task){.serial = p->cluster->serial,
                                  .ranks = has_effect ? p->runners : p->precedent_ranks,
                                  .result_ranks = s->action == TASK_KERNEL ? p->runners : 0};
    if (s->traits.gives_result && s->task.group)
        spread_of(group_of(s->task.group))->result_ranks = p->runners;
    for (task *owner = group_of(s->task.group); owner; owner = owner->owner)
        spread_of(owner)->ranks |= spread_of(t)->ranks;
}

static cleave_status forget_what_is_overwritten(task *t, obstacle *o) {
    (void)o;
    for (int i = 0; i < t->arg_count; i++) {
        const need *n = &t->needs[i];
        if (t->args[i].access != ACCESS_READ && n->slice->region)
            CLEAVE_TRY(store_forget(n->store, n->slice->region));
    }
    return CLEAVE_OK;
}

static void become_stand_in(task *t) {
    t->action = TASK_MOVE;
    t->device = t->runtime->machine.host;
    t->hooks.prepare = forget_what_is_overwritten;
    for (need *n = t->needs; n < t->needs + t->arg_count; n++)
        n->reads = n->writes = false;
}

static cleave_status submit_task(spreading *p, task **result) {
    cluster *c = p->cluster;
    submission s = *p->given;
    s.task.after = p->after.items;
    s.task.after_count = p->after.count;
    s.annex_size = sizeof(spread_task);
    s.program_order = c->submissions;
    if (s.action == TASK_KERNEL)
        s.within = c->devices[lowest_bit(p->runners)];
    s.admitted = p->runners & ON_RANK(c->position.rank) ? NULL : become_stand_in;
    task *t;
    CLEAVE_TRY(submit_here(c->runtime, &s, &t));
    cleave_status status = CLEAVE_OK;
    runtime_lock(c->runtime);
    note_ranks(p, t);
    for (int64_t i = 0; i < p->writes.count && status == CLEAVE_OK; i++)
        status = directory_write(c, p->writes.items[i].array, &p->writes.items[i].cells,
                                 p->writes.items[i].ranks, &p->shipments);
    runtime_unlock(c->runtime);
    if (status == CLEAVE_OK)
        status = ship(p);
    if (result && status == CLEAVE_OK)
        *result = t;
    else
        task_release(t);
    return status;
}

static cleave_status spread(cluster *c, const submission *s, task **result) {
    spreading p = {.cluster = c, .given = s};
    runtime_lock(c->runtime);
    cleave_status status = plan(&p);
    runtime_unlock(c->runtime);
    if (status != CLEAVE_OK)
        cleave_fail(status, "task '%s': %s", name_of(s), cleave_error_message());
    fingerprint_add((int64_t)p.runners);
    if (status == CLEAVE_OK)
        status = submit_messages(&p);
    if (status == CLEAVE_OK)
        status = submit_task(&p, result);
    for (int64_t i = s->task.after_count; i < p.after.count; i++)
        task_release(p.after.items[i]);
    VECTOR_FREE(&p.shipments);
    VECTOR_FREE(&p.writes);
    VECTOR_FREE(&p.after);
    return status;
}

static bool awaits_little(const cleave_runtime *rt, const void *unused) {
    (void)unused;
    return rt->cluster->awaited_bytes <= MOST_AWAITED_BYTES;
}

/* A full window is a wait like any other, so it can only follow an agreement check. In check mode
 * there is one for every task, which finds the first that differs before any message has gone out
 * for it. */
static cleave_status keep_in_step(cluster *c, const submission *s) {
    cleave_runtime *rt = c->runtime;
    if (++c->since_agreement < rt->window / 2 && !c->is_agreement_due && !rt->checks)
        return CLEAVE_OK;
    c->since_agreement = 0;
    c->is_agreement_due = false;
    memset(c->inbound_bytes, 0, (size_t)c->position.count * sizeof *c->inbound_bytes);
    char what[100];
    snprintf(what, sizeof what, "task '%.80s'", name_of(s));
    CLEAVE_TRY(agreement_check(rt, what));
    runtime_lock(rt);
    submit_wait_for_window(rt);
    if (!hold_set_blocks_me(&rt->holds, hold_set_of_all_tasks(&rt->holds)))
        runtime_sleep(rt, awaits_little, NULL, 0);
    runtime_unlock(rt);
    return CLEAVE_OK;
}

cleave_status spread_submit(cluster *c, const submission *s, task **result) {
    if (current_task)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "across ranks, a task cannot have children");
    CLEAVE_TRY(agreement_may_join("submitting"));
    cleave_status status = admit_description(c->runtime, &s->task);
    if (status != CLEAVE_OK)
        return FAIL(status, "task '%s': %s", name_of(s), cleave_error_message());
    add_to_fingerprint(s);
    CLEAVE_TRY(keep_in_step(c, s));
    if (c->runtime->checks)
        CLEAVE_TRY(same_values_check_bound_inputs(c, &s->task));
    c->submissions++;
    status = spread(c, s, result);
    /* A rank that alone runs out of memory has left the others' program. */
    fingerprint_add(status);
    return status;
}

bool spread_is_sending(const cleave_runtime *rt) {
    return rt->cluster && !list_is_empty(&rt->cluster->transport.conversations) &&
           !network_is_broken();
}

uint64_t spread_submissions(const cluster *c) {
    return c->submissions;
}
