/* Submits a task across ranks, with the messages that it needs. */
#include "ranks/spread.h"

#include "ranks/agreement.h"
#include "ranks/children.h"
#include "ranks/directory.h"
#include "ranks/held_up.h"
#include "ranks/message.h"
#include "ranks/network.h"
#include "ranks/news.h"
#include "ranks/owner.h"
#include "ranks/pace.h"
#include "ranks/replicas.h"
#include "ranks/same_values.h"
#include "ranks/stand_in.h"
#include "scheduler/graph/admit.h"

typedef struct spreading {
    cluster *cluster;
    const submission *given;
    rank_range runners, precedent_ranks;
    shipment_list shipments;
    VECTOR(claim) writes;
    task_list after; /* the given precedents, and then the news of them, which is owned */
} spreading;

static const char *name_of(const submission *s) {
    const char *name = s->task.kernel ? s->task.kernel->name : s->name;
    return name ? name : "unnamed";
}

static uint64_t hash_in(uint64_t hash, int64_t word) {
    return scramble(hash + (uint64_t)word);
}

/* The two ends of a message derive it from the layout, so ranks must not differ in that. */
static int64_t layout_hash(array_object *array) {
    if (array->layout_hash)
        return (int64_t)array->layout_hash;
    const geometry *g = &array->store.geometry;
    const partition *p = &array->store.partition;
    uint64_t hash = hash_in(hash_in((uint64_t)geometry_bytes(g), p->padding), p->grid_columns);
    for (int a = 0; a < g->axes; a++)
        hash = hash_in(hash, g->extent[a]);
    for (const axis_split *split = p->split; split < p->split + p->split_count; split++) {
        const int64_t words[] = {
            split->axis,        split->parts,     split->block,     split->sliced.start,
            split->sliced.step, p->devices.first, p->devices.count, (int64_t)p->devices.bits};
        for (int i = 0; i < COUNT_OF(words); i++)
            hash = hash_in(hash, words[i]);
        for (int64_t i = 0; split->cuts && i <= split->parts; i++)
            hash = hash_in(hash, split->cuts[i]);
    }
    for (int64_t i = 0, count = partition_count(p); p->homes && i < count; i++)
        hash = hash_in(hash, p->homes[i]);
    array->layout_hash = hash | 1;
    return (int64_t)array->layout_hash;
}

void spread_fingerprint_view(const cleave_view *view) {
    fingerprint_add(view->array ? (int64_t)array_of(view)->id : 0);
    fingerprint_add(view->array ? layout_hash(array_of(view)) : 0);
    fingerprint_add(view->array ? cleave_dtype_size(view->dtype) : 0);
    fingerprint_add(view->offset);
    for (int d = 0; d < view->ndim; d++) {
        fingerprint_add(view->shape[d]);
        fingerprint_add(view->strides[d]);
    }
}

void spread_fingerprint_task(const submission *s) {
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
        fingerprint_add(arg->mode);
        fingerprint_add((int64_t)arg->device);
        spread_fingerprint_view(&arg->view);
    }
}

/* An operation that fails, or is skipped, leaves its destination as it was. The directory cannot
 * wait to see whether it does, so a rank that takes cells over gets their old values first. That
 * moves nothing for a new array, or for cells that the rank wrote or read last. */
bool spread_keeps_values(const cleave_group *group) {
    return group_of(group) && group_of(group)->traits.is_built_in;
}

/* A set with gaps may leave out some of the ranks that it spans. */
static cleave_status fetch(spreading *p, claim wanted, device_set devices) {
    cluster *c = p->cluster;
    if (!devices.bits)
        return directory_fetch(c, &wanted, &p->shipments);
    const rank_range ranks = wanted.ranks;
    for (int rank = ranks.first; ranks_have(ranks, rank); rank++) {
        wanted.ranks = on_rank(rank);
        if (device_set_within(devices, c->devices[rank]).count > 0)
            CLEAVE_TRY(directory_fetch(c, &wanted, &p->shipments));
    }
    return CLEAVE_OK;
}

/* Fills the lists. The directory's writes wait until the task has been accepted. */
static cleave_status plan(spreading *p) {
    cluster *c = p->cluster;
    const submission *s = p->given;
    const bool keeps_values = s->action == TASK_KERNEL && spread_keeps_values(s->task.group);
    CLEAVE_TRY(owner_choose(c, s, &p->runners));
    for (const cleave_arg *arg = s->task.args; arg < s->task.args + s->task.arg_count; arg++) {
        const device_set devices = owner_of_argument(c, s, arg, p->runners);
        claim used;
        bool is_exact;
        if (devices.count == 0 || !directory_cells(&arg->view, &used.cells, &is_exact))
            continue;
        used.array = array_of(&arg->view);
        used.ranks = ranks_of_devices(c, devices);
        used.device = used.ranks.count == 1 ? owner_likely_device(c, s, arg, devices) : -1;
        const device_set own = device_set_within(devices, c->devices[c->position.rank]);
        if (s->to_each_device && own.count > 0)
            used.device = own.first;
        /* Children may leave some of a parent's output as it is. */
        if (arg->mode != CLEAVE_OUT || !is_exact || keeps_values || (arg->flags & ARG_FOR_CHILDREN))
            CLEAVE_TRY(fetch(p, used, devices));
        if (arg->mode != CLEAVE_IN)
            CLEAVE_TRY(VECTOR_PUSH(&p->writes, used));
    }
    return CLEAVE_OK;
}

/* An open group may yet get members anywhere. */
static rank_range ranks_of(const cluster *c, const task *earlier) {
    if (!earlier || !spread_of(earlier) || earlier->runtime != c->runtime)
        return (rank_range){0};
    return task_is_held(earlier) ? all_ranks(c) : spread_of(earlier)->ranks;
}

static cleave_status pass_news(spreading *p, precedent earlier) {
    const rank_range sources = ranks_of(p->cluster, earlier.task);
    p->precedent_ranks = ranks_around(p->precedent_ranks, sources);
    return news_pass(p->cluster, earlier, sources, p->runners, &p->after);
}

cleave_status spread_ship(cluster *c, shipment_list *shipments) {
    for (int64_t i = 0; i < shipments->count; i += shipments->items[i].pieces)
        CLEAVE_TRY(message_ship(c, &shipments->items[i]));
    shipments->count = 0;
    return CLEAVE_OK;
}

static cleave_status submit_messages(spreading *p) {
    const cleave_task *t = &p->given->task;
    CLEAVE_TRY(spread_ship(p->cluster, &p->shipments));
    for (int64_t i = 0; i < t->after_count; i++)
        CLEAVE_TRY(VECTOR_PUSH(&p->after, t->after[i]));
    for (int64_t i = 0; i < t->after_count; i++)
        CLEAVE_TRY(pass_news(p, (precedent){t->after[i], true}));
    const stream_object *stream = submit_stream_turn(t);
    return stream ? pass_news(p, (precedent){stream->last, false}) : CLEAVE_OK;
}

void spread_note_members(const cleave_group *group, rank_range ranks) {
    for (task *owner = group_of(group); owner; owner = owner->owner)
        spread_of(owner)->ranks = ranks_around(spread_of(owner)->ranks, ranks);
}

/* A mere transfer has no effect that a successor could see, but it passes on its precedents'. */
static void note_ranks(const spreading *p, task *t) {
    const submission *s = p->given;
    bool has_effect = s->action == TASK_KERNEL ||
                      (s->task.arg_count > 0 && (!s->traits.ignores_poison || s->hooks.issued));
    *spread_of(t) = (spread_task){.serial = p->cluster->serial,
                                  .ranks = has_effect ? p->runners : p->precedent_ranks,
                                  .result_rank = s->action == TASK_KERNEL ? p->runners.first : -1};
    if (s->traits.gives_result && s->task.group)
        spread_of(group_of(s->task.group))->result_rank = p->runners.first;
    spread_note_members(s->task.group, spread_of(t)->ranks);
}

static cleave_status submit_task(spreading *p, task **result) {
    cluster *c = p->cluster;
    submission s = *p->given;
    s.task.after = p->after.items;
    s.task.after_count = p->after.count;
    s.annex_size = sizeof(spread_task);
    s.program_order = c->submissions;
    if (s.action == TASK_KERNEL)
        s.within = c->devices[p->runners.first];
    s.admitted = ranks_have(p->runners, c->position.rank) ? NULL : stand_in_become;
    if (s.waiter)
        CLEAVE_TRY(held_up_check_submission(c, s));
    task *t;
    CLEAVE_TRY(submit_here(c->runtime, &s, &t));
    cleave_status status = CLEAVE_OK;
    runtime_lock(c->runtime);
    note_ranks(p, t);
    for (int64_t i = 0; i < p->writes.count && status == CLEAVE_OK; i++)
        status = directory_write(c, &p->writes.items[i], &p->shipments);
    runtime_unlock(c->runtime);
    if (status == CLEAVE_OK)
        status = spread_ship(c, &p->shipments);
    if (result && status == CLEAVE_OK)
        *result = t;
    else
        task_release(t);
    return status;
}

static cleave_status spread(cluster *c, const submission *s, task **result) {
    if (s->to_each_device && replicas_may_broadcast(c, task_devices(c->runtime, &s->task)))
        CLEAVE_TRY(replicas_broadcast(c, &s->task.args->view));
    spreading p = {.cluster = c, .given = s};
    runtime_lock(c->runtime);
    cleave_status status = plan(&p);
    runtime_unlock(c->runtime);
    if (status != CLEAVE_OK)
        cleave_fail(status, "task '%s': %s", name_of(s), cleave_error_message());
    fingerprint_add(p.runners.first);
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

static cleave_status submit_in_section(cluster *c, const submission *given, task **result) {
    submission s = *given;
    s.program_order = c->submissions;
    s.is_trial |= c->section_only_tries;
    if (s.is_trial && result)
        *result = NULL;
    CLEAVE_TRY(submit_here(c->runtime, &s, result));
    for (const cleave_arg *arg = s.task.args; arg < s.task.args + s.task.arg_count; arg++)
        c->section_has_written |= s.action == TASK_KERNEL && !s.is_trial &&
                                  arg->mode != CLEAVE_IN && !(arg->flags & ARG_SCRATCH) &&
                                  !array_of(&arg->view)->is_local;
    return CLEAVE_OK;
}

static int64_t tasks_for(const cluster *c, const cleave_task *t) {
    int64_t tasks = 1;
    for (const cleave_arg *arg = t->args; arg < t->args + t->arg_count; arg++)
        tasks += arg->view.array ? pace_messages_for(c, &arg->view) : 0;
    return tasks;
}

cleave_status spread_submit(cluster *c, const submission *s, task **result) {
    if (current_task)
        return children_submit(c->runtime, s, result);
    if (!runtime_spans_ranks(c->runtime))
        return submit_in_section(c, s, result);
    CLEAVE_TRY(agreement_may_join("submitting"));
    cleave_status status = admit_description(c->runtime, &s->task);
    for (int i = 0; i < s->task.arg_count && status == CLEAVE_OK; i++)
        status = children_check_is_shared(&s->task.args[i].view);
    if (status != CLEAVE_OK)
        return FAIL(status, "task '%s': %s", name_of(s), cleave_error_message());
    spread_fingerprint_task(s);
    CLEAVE_TRY(pace_keep(c, name_of(s), tasks_for(c, &s->task)));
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
