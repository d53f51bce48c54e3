/* Begins and ends sections. */
#include "ranks/section.h"

#include "core/host_time.h"
#include "ranks/agreement.h"
#include "ranks/children.h"
#include "ranks/claims.h"
#include "ranks/directory.h"
#include "ranks/held_up.h"
#include "ranks/message.h"
#include "ranks/pace.h"
#include "ranks/replicas.h"
#include "ranks/same_values.h"
#include "ranks/spread.h"
#include "ranks/transcript.h"

bool section_can_write(const cleave_view *view) {
    const geometry *g = &array_of(view)->store.geometry;
    region cells;
    bool is_exact;
    view_axes axes;
    if (cleave_count(*view) * cleave_dtype_size(view->dtype) == 0)
        return true;
    return g->axes <= CLEAVE_MAX_DIMS && directory_cells(view, &cells, &is_exact) && is_exact &&
           view_find_axes(g, view, &axes);
}

static void fingerprint_use(const cluster *c, const section_use *use) {
    spread_fingerprint_view(&use->view);
    fingerprint_add(use->mode * 2 + use->is_at_home);
    for (int rank = 0; use->rank_rows && rank <= c->position.count; rank++)
        fingerprint_add(use->rank_rows[rank]);
    for (int d = 0; use->rule && d < use->view.ndim; d++) {
        const axis_cut *axis = &use->rule->axes[d];
        const int64_t words[] = {use->rule->kind, axis->before,  axis->after,
                                 axis->finer,     axis->coarser, axis->boundary};
        for (int i = 0; i < COUNT_OF(words); i++)
            fingerprint_add(words[i]);
    }
}

static void fingerprint_plan(const section *s) {
    fingerprint_add_text(s->plan.name);
    if (s->plan.leader)
        spread_fingerprint_view(s->plan.leader);
    for (int i = 0; i < s->plan.use_count; i++)
        fingerprint_use(s->cluster, &s->plan.uses[i]);
}

static cleave_status find_middle_part(section *s, numbered_box *middle) {
    const cleave_view *leader = s->plan.leader;
    if (!leader || cleave_count(*leader) == 0)
        return CLEAVE_OK;
    const store *data = &array_of(leader)->store;
    box centre;
    for (int d = 0; d < leader->ndim; d++)
        centre.end[d] = (centre.begin[d] = leader->shape[d] / 2) + 1;
    CLEAVE_TRY(partition_list_boxes(&data->partition, &data->geometry, leader, &centre, &s->parts));
    *middle = s->parts.items[--s->parts.count];
    s->part_count = partition_count_boxes(&data->partition, &data->geometry, leader);
    return CLEAVE_OK;
}

/* Without parts to go by, it may well send something to every rank. */
static int64_t tasks_for_a_rank(const section *s, const numbered_box *middle) {
    const int ranks = s->cluster->position.count;
    int64_t for_a_part = 1;
    for (const section_use *use = s->plan.uses;
         s->part_count > 0 && use < s->plan.uses + s->plan.use_count; use++) {
        if (use->is_at_home || use->rank_rows || (use->rule && use->rule->kind == CUT_WHOLE))
            continue;
        const cleave_view window = claims_window(use, s->plan.leader, &middle->box);
        for_a_part += pace_messages_for(s->cluster, &window);
    }
    return s->part_count > 0 ? ceil_div(s->part_count, ranks) * for_a_part : ranks;
}

static cleave_status check_bound_inputs(const section *s) {
    for (const section_use *use = s->plan.uses; use < s->plan.uses + s->plan.use_count; use++)
        CLEAVE_TRY(same_values_check_bound_inputs(
            s->cluster, &CLEAVE_TASK(CLEAVE_ARGS({.view = use->view, .mode = use->mode}))));
    return CLEAVE_OK;
}

static bool is_fetched(const section *s, const section_use *use) {
    return use->mode != CLEAVE_OUT ||
           (spread_keeps_values(s->plan.group) && !s->plan.fills_padding);
}

/* What each of a launch's tasks reads whole is a replica. */
static cleave_status broadcast_whole_inputs(const section *s) {
    if (!s->plan.is_uniform || s->plan.is_on_host || s->part_count < s->runtime->machine.count ||
        !replicas_may_broadcast(s->cluster, array_of(s->plan.leader)->store.partition.devices))
        return CLEAVE_OK;
    for (const section_use *use = s->plan.uses; use < s->plan.uses + s->plan.use_count; use++)
        if (use->mode == CLEAVE_IN && use->rule && use->rule->kind == CUT_WHOLE)
            CLEAVE_TRY(replicas_broadcast(s->cluster, &use->view));
    return CLEAVE_OK;
}

static cleave_status fetch_uses(section *s) {
    shipment_list shipments = {0};
    runtime_lock(s->runtime);
    spread_note_members(s->plan.group, all_ranks(s->cluster));
    cleave_status status = s->part_count > 0
                               ? claims_list_own_parts(s->cluster, s->plan.leader, &s->parts)
                               : CLEAVE_OK;
    for (int i = 0; i < s->plan.use_count && status == CLEAVE_OK; i++)
        if (is_fetched(s, &s->plan.uses[i]))
            status = claims_fetch(s, &s->plan.uses[i], &shipments);
    runtime_unlock(s->runtime);
    if (status == CLEAVE_OK)
        status = spread_ship(s->cluster, &shipments);
    VECTOR_FREE(&shipments);
    return status;
}

static cleave_status enter(section *s) {
    cluster *c = s->cluster;
    for (const section_use *use = s->plan.uses; use < s->plan.uses + s->plan.use_count; use++)
        if (use->mode != CLEAVE_IN && !use->rank_rows && !section_can_write(&use->view))
            return FAIL(CLEAVE_ERR_UNSUPPORTED,
                        "across ranks, '%s' cannot write a reshaped view of array '%s'",
                        s->plan.name, array_of(&use->view)->name);
    for (int i = 0; i < s->plan.use_count; i++)
        CLEAVE_TRY(children_check_is_shared(&s->plan.uses[i].view));
    numbered_box middle = {0};
    CLEAVE_TRY(find_middle_part(s, &middle));
    fingerprint_plan(s);
    CLEAVE_TRY(pace_keep(c, s->plan.name, tasks_for_a_rank(s, &middle)));
    if (s->runtime->checks)
        CLEAVE_TRY(check_bound_inputs(s));
    s->order = ++c->submissions;
    CLEAVE_TRY(broadcast_whole_inputs(s));
    CLEAVE_TRY(fetch_uses(s));
    c->section_has_written = false;
    c->section_only_tries = s->plan.is_uniform && s->parts.count == 0 && s->part_count > 0;
    return c->section_only_tries ? VECTOR_PUSH(&s->parts, middle) : CLEAVE_OK;
}

cleave_status section_begin(section *s, cleave_runtime *rt, const section_plan *plan) {
    *s = (section){rt, runtime_spans_ranks(rt) ? rt->cluster : NULL, *plan};
    if (!s->cluster)
        return CLEAVE_OK;
    COUNT_HOST_TIME();
    CLEAVE_TRY(agreement_may_join("submitting"));
    cleave_status status = enter(s);
    fingerprint_add(status);
    if (status != CLEAVE_OK) {
        VECTOR_FREE(&s->parts);
        return status;
    }
    transcript_note_section(rt, plan);
    section_runtime = rt;
    return CLEAVE_OK;
}

/* Each part has its own place in the program, so that the first to fail is the one reported. */
bool section_next_part(const section *s, cleave_part *part) {
    if (!s->cluster)
        return cleave_next_part(*s->plan.leader, part);
    int64_t low = 0, high = s->parts.count;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (s->parts.items[middle].number <= part->number)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == s->parts.count)
        return false;
    const numbered_box *next = &s->parts.items[low];
    part->number = next->number;
    part->device = next->device;
    memcpy(part->begin, next->box.begin, sizeof part->begin);
    memcpy(part->end, next->box.end, sizeof part->end);
    part->view = view_of_box(s->plan.leader, &next->box);
    section_resume_part(s, next->number);
    return true;
}

void section_resume_part(const section *s, int64_t number) {
    s->cluster->submissions = s->order + (uint64_t)number;
}

static cleave_status record_write(const section *s, const section_use *use) {
    cleave_runtime *rt = s->runtime;
    stale_list stale = {0};
    shipment_list shipments = {0};
    runtime_lock(rt);
    if (!s->plan.fills_padding)
        array_of(&use->view)->last_write = ++rt->last_order;
    cleave_status status = claims_write(s, use, &stale, &shipments);
    runtime_unlock(rt);
    if (status == CLEAVE_OK)
        status = stand_in_submit(s->cluster, &stale, s->plan.fills_padding);
    if (status == CLEAVE_OK)
        status = spread_ship(s->cluster, &shipments);
    VECTOR_FREE(&stale);
    VECTOR_FREE(&shipments);
    return status;
}

/* Cells that were fetched are with their writers whether or not those have written them. The others
 * stay where they are if the section was refused before any kernel that writes a shared array. */
static cleave_status record_writes(const section *s, bool has_written) {
    for (const section_use *use = s->plan.uses; use < s->plan.uses + s->plan.use_count; use++) {
        if (use->mode == CLEAVE_IN)
            continue;
        bool counts = has_written || is_fetched(s, use);
        fingerprint_add(counts);
        if (counts)
            CLEAVE_TRY(record_write(s, use));
    }
    return CLEAVE_OK;
}

cleave_status section_end(section *s, cleave_status status) {
    cluster *c = s->cluster;
    if (!c)
        return status;
    COUNT_HOST_TIME();
    section_runtime = NULL;
    transcript_note_section_end(s->runtime);
    c->submissions = s->order + (uint64_t)s->part_count + 1;
    VECTOR_FREE(&s->parts);
    cleave_status recorded = record_writes(s, status == CLEAVE_OK || c->section_has_written);
    status = recorded != CLEAVE_OK ? recorded : status;
    /* A rank that alone has been refused has left the others' program. */
    fingerprint_add(status);
    return status;
}

static cleave_status check_has_peers(const section *s) {
    return s->cluster ? CLEAVE_OK
                      : FAIL(CLEAVE_ERR_INVALID, "'%s' has no other rank", s->plan.name);
}

cleave_status section_send(section *s, const cleave_view *views, int count, int peer) {
    CLEAVE_TRY(check_has_peers(s));
    CLEAVE_TRY(message_send(s->cluster, views, count, peer, s->plan.group));
    transcript_note_message(s->runtime, CALL_SEND, views, count, peer, -1);
    return CLEAVE_OK;
}

cleave_status section_receive(section *s, const cleave_view *views, int count, int peer,
                              int wanted_on) {
    CLEAVE_TRY(check_has_peers(s));
    CLEAVE_TRY(message_receive(s->cluster, views, count, peer, wanted_on, s->plan.group));
    transcript_note_message(s->runtime, CALL_RECEIVE, views, count, peer, wanted_on);
    return CLEAVE_OK;
}

cleave_status section_check_not_held(const section *s, cleave_status status) {
    if (!s->cluster)
        return status;
    if (status != CLEAVE_OK || s->plan.use_count == 0)
        return agreement_exchange(s->cluster, s->plan.name, status);
    for (const section_use *use = s->plan.uses; use < s->plan.uses + s->plan.use_count; use++) {
        /* It only orders, so the whole view need not fit one rank. */
        const cleave_arg arg = {use->view, use->mode, .flags = ARG_FOR_CHILDREN};
        const cleave_task trial = CLEAVE_TASK(.group = s->plan.group, .args = &arg, .arg_count = 1);
        CLEAVE_TRY(held_up_check_submission(
            s->cluster, (submission){.action = TASK_MOVE, .waiter = s->plan.name, .task = trial}));
    }
    return CLEAVE_OK;
}

/* Multiples of a stride near the golden ratio are spread evenly, however many are taken. */
int section_peer_distance(int ranks, int turn) {
    int64_t stride = (int64_t)ranks * 5 / 8;
    while (gcd64(stride, ranks) != 1)
        stride++;
    return (int)((turn + 1) * stride % ranks);
}

cleave_status section_exchange(section *s, cleave_status status, const void *out, void *in,
                               size_t size) {
    if (s->cluster)
        return agreement_all_to_all(s->cluster, s->plan.name, status, out, in, size);
    if (status == CLEAVE_OK && size > 0)
        memcpy(in, out, size);
    return status;
}
