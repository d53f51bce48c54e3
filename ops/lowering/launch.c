/* One task for each partition. */
#include "ops/base/tiling.h"
#include "ops/lowering/launch_section.h"
#include "ops/lowering/launch_totals.h"
#include "ops/lowering/periodic.h"
#include "ops/lowering/ragged.h"
#include "ops/lowering/submit.h"
#include "scheduler/graph/admit.h"
#include "scheduler/graph/array.h"
#include "scheduler/graph/position.h"

#include <cleave/transfer.h>

/* An input is fetched for a run of parts at once if each would take more pieces of it. */
#define MOST_PIECES_FOR_A_PART 32

/* What a launch holds for one argument. Any pointer may be NULL. */
typedef struct argument_state {
    index_plan *offsets;
    cleave_array *copy; /* of the window of the part at hand */
    bool copies_wrapped_windows, is_crossed;
} argument_state;

typedef struct launch {
    operation *op;
    const submission *whole;
    launch_plan plan;
    section section; /* gives the parts that this rank submits */
    section_use *uses;
    argument_state *states;
    launch_totals totals;
    cleave_arg *args; /* these two are room for one task */
    int64_t *position;
    VECTOR(int64_t) edge_rows;
    cleave_future *broadcast;
} launch;

static cleave_status find_edge_rows(launch *l) {
    CLEAVE_TRY(VECTOR_PUSH(&l->edge_rows, 0));
    box b;
    for (cleave_part part = {0}; cleave_next_part(*l->plan.leader, &part);)
        if (launch_plan_box(&l->plan, &part, &b) &&
            b.end[0] > l->edge_rows.items[l->edge_rows.count - 1])
            CLEAVE_TRY(VECTOR_PUSH(&l->edge_rows, b.end[0]));
    return CLEAVE_OK;
}

static cleave_status read_offsets(launch *l) {
    for (int i = 0; i < l->plan.count; i++) {
        if (l->plan.cuts[i].rule.kind != CUT_RAGGED)
            continue;
        if (l->edge_rows.count == 0)
            CLEAVE_TRY(find_edge_rows(l));
        CLEAVE_TRY(blame_argument(i, ragged_find_edges(l->op, &l->plan.cuts[i], l->edge_rows.items,
                                                       l->edge_rows.count, &l->states[i].offsets)));
    }
    return CLEAVE_OK;
}

static cleave_status fill_paddings(const launch *l) {
    for (int i = 0; i < l->plan.count; i++) {
        const argument_cut *c = &l->plan.cuts[i];
        l->states[i].copies_wrapped_windows = c->is_periodic && !periodic_fits_padding(c);
        if (c->is_periodic && !l->states[i].copies_wrapped_windows)
            CLEAVE_TRY(periodic_fill_padding(l->op, &l->whole->task, c));
    }
    return CLEAVE_OK;
}

static bool has_home(const launch *l) {
    return task_home(l->op->runtime, &l->whole->task).count > 0;
}

/* The homes are known now, so what all the tasks read can go out once. It is only a shortcut:
 * where it does not fit, the tasks themselves say so. Readers have no order among themselves, so
 * the tasks start after the last broadcast, or they might each fetch a copy first. */
static cleave_status broadcast_shared(launch *l) {
    const cleave_task *t = &l->whole->task;
    cleave_runtime *rt = l->op->runtime;
    if (t->on_host || has_home(l) || !rt->placement.policy.obeys_given_home ||
        runtime_scope(rt).count == 1)
        return CLEAVE_OK;
    device_set homes = {0};
    for (int i = 0; i < l->plan.count; i++) {
        const cleave_arg *arg = &l->plan.cuts[i].arg;
        if (arg->flags != ARG_SHARED || arg->mode != CLEAVE_IN)
            continue;
        if (homes.count == 0)
            homes = device_set_within(section_homes(&l->section), runtime_scope(rt));
        if (task_devices(rt, t).count > 0)
            homes = device_set_common(homes, task_devices(rt, t));
        if (homes.count < 2)
            break;
        cleave_future *done = NULL;
        const cleave_options options =
            CLEAVE_OPTIONS(.group = l->op->group, .after = &l->broadcast,
                           .after_count = l->broadcast != NULL, .done = &done);
        cleave_status status =
            homes.bits && device_set_end(homes) <= CLEAVE_MAX_DEVICES
                ? cleave_replicate(arg->view, device_set_bits_from(homes, 0), &options)
                : cleave_replicate_on_range(arg->view, device_set_range_around(homes), &options);
        if (done) {
            cleave_future_release(l->broadcast);
            l->broadcast = done;
        }
        if (status != CLEAVE_ERR_MEMORY || !admit_refused_for_size())
            CLEAVE_TRY(status);
    }
    return CLEAVE_OK;
}

static bool stays_home(const launch *l) {
    const cleave_task *t = &l->whole->task;
    return !t->on_host && !has_home(l) && task_devices(l->op->runtime, t).count == 0 &&
           l->op->runtime->placement.policy.obeys_given_home;
}

/* For an argument whose windows need no copy. */
static cleave_view share_of(const launch *l, int index, const cleave_part *part) {
    box b, window;
    launch_plan_box(&l->plan, part, &b);
    window_of(&l->plan.cuts[index].rule, &l->plan.cuts[index].arg.view, l->plan.leader, &b,
              &window);
    return view_of_box(&l->plan.cuts[index].arg.view, &window);
}

static int64_t bytes_of(const cleave_view *view) {
    return cleave_count(*view) * cleave_dtype_size(view->dtype);
}

/* Whether the first part's share of an input runs across many of that array's parts. */
static bool is_crossed(const launch *l, int index) {
    const cleave_arg *arg = &l->plan.cuts[index].arg;
    if (arg->mode != CLEAVE_IN || arg->flags != 0 || arg->device ||
        l->states[index].copies_wrapped_windows)
        return false;
    const store *s = &array_of(&arg->view)->store;
    if (partition_count(&s->partition) <= MOST_PIECES_FOR_A_PART)
        return false;
    cleave_view share = share_of(l, index, &l->plan.first);
    region footprint;
    bool is_exact;
    return bytes_of(&share) > 0 &&
           geometry_footprint(&s->geometry, &share, &footprint, &is_exact) == CLEAVE_OK &&
           partition_count_under(&s->partition, &footprint) > MOST_PIECES_FOR_A_PART;
}

/* How many of the leader's elements a run may have, or 0 if no input is fetched for runs. */
static int64_t longest_run(const launch *l) {
    int64_t bytes = 0;
    for (int i = 0; i < l->plan.count && stays_home(l); i++) {
        l->states[i].is_crossed = is_crossed(l, i);
        bytes += l->states[i].is_crossed ? bytes_of(&l->plan.cuts[i].arg.view) : 0;
    }
    if (bytes == 0)
        return 0;
    return operation_task_bytes(l->op) / ceil_div(bytes, cleave_count(*l->plan.leader));
}

/* Otherwise the pieces would grow with the product of the two arrays' parts. Like the broadcast,
 * this is only a shortcut, and the tasks start after *fetched, which the caller releases. */
static cleave_status fetch_for_run(const launch *l, const cleave_part *run,
                                   cleave_future **fetched) {
    int count = 0;
    box b;
    if (!launch_plan_box(&l->plan, run, &b))
        return CLEAVE_OK;
    for (int i = 0; i < l->plan.count; i++)
        if (l->states[i].is_crossed)
            l->args[count++] = cleave_in(share_of(l, i, run));
    cleave_status status =
        dispatch_submit(l->op->runtime,
                        &(submission){.action = TASK_MOVE,
                                      .name = "prefetch",
                                      .traits.ignores_poison = true,
                                      .task = CLEAVE_TASK(.args = l->args, .arg_count = count,
                                                          .group = l->op->group,
                                                          .device_range = on_device(run->device))},
                        fetched);
    return status == CLEAVE_ERR_MEMORY && admit_refused_for_size() ? CLEAVE_OK : status;
}

/* Sets l->args[index] to a window's cells, for the task `t` on a part with that home. */
static cleave_status cut_argument(const launch *l, int index, const box *window,
                                  const cleave_task *t, int home) {
    const argument_cut *c = &l->plan.cuts[index];
    argument_state *state = &l->states[index];
    cleave_arg *arg = &l->args[index];
    *arg = c->arg;
    if (launch_totals_redirect(&l->totals, index, home, arg))
        return CLEAVE_OK;
    if (c->rule.kind == CUT_OVER) {
        *arg = cleave_in((cleave_view){c->arg.view.array, c->arg.view.dtype, .ndim = 1});
    } else if (state->copies_wrapped_windows && periodic_wraps(c, window)) {
        arg->view.array = NULL;
        cleave_status status = periodic_copy(l->op, t, c, window, &arg->view);
        state->copy = arg->view.array;
        return blame_argument(index, status);
    } else if (c->rule.kind != CUT_WHOLE) {
        arg->view = view_of_box(&c->arg.view, window);
    }
    return CLEAVE_OK;
}

static cleave_status cut_and_submit(const launch *l, const box *part, int home, submission *s) {
    const cleave_view *leader = l->plan.leader;
    int64_t *at = position_put(l->position, leader->ndim, part->begin, part->end);
    for (int i = 0; i < l->plan.count; i++) {
        const cleave_view *view = &l->plan.cuts[i].arg.view;
        box window;
        window_of(&l->plan.cuts[i].rule, &l->plan.cuts[i].arg.view, leader, part, &window);
        at = position_put(at, view->ndim, window.begin, view->shape);
        CLEAVE_TRY(cut_argument(l, i, &window, &s->task, home));
    }
    s->position = l->position;
    s->position_size = (size_t)(at - l->position) * sizeof *at;
    return submit_member(l->op, s, l->totals.fresh);
}

/* Copies go as soon as their task has done with them, or a budget would have to evict them. */
static cleave_status submit_part(const launch *l, const cleave_part *part, cleave_future *fetched) {
    box b;
    if (!launch_plan_box(&l->plan, part, &b))
        return CLEAVE_OK;
    cleave_future *after[2];
    submission s = *l->whole;
    s.task.args = l->args;
    s.task.stream = NULL;
    s.task.after = after;
    s.task.after_count = 0;
    if (l->broadcast)
        after[s.task.after_count++] = l->broadcast;
    if (fetched)
        after[s.task.after_count++] = fetched;
    s.part = part->number - 1;
    if (!has_home(l))
        s.task.home_range = on_device(part->device);
    cleave_status status = cut_and_submit(l, &b, part->device, &s);
    for (argument_state *state = l->states; state < l->states + l->plan.count; state++) {
        if (state->copy)
            (void)cleave_array_destroy((cleave_view){.array = state->copy});
        state->copy = NULL;
    }
    return status;
}

static cleave_status submit_runs(const launch *l, int64_t longest) {
    cleave_part part = {0};
    cleave_status status = CLEAVE_OK;
    for (part_run r = {.section = &l->section};
         status == CLEAVE_OK && part_run_next(l->plan.leader, longest, &r);) {
        cleave_future *fetched = NULL;
        if (r.parts > 1)
            status = fetch_for_run(l, &r.run, &fetched);
        for (int64_t i = 0; i < r.parts && status == CLEAVE_OK; i++) {
            section_next_part(&l->section, &part);
            status = submit_part(l, &part, fetched);
        }
        cleave_future_release(fetched);
    }
    return status;
}

static cleave_status submit_each_part(const launch *l) {
    for (cleave_part part = {0}; section_next_part(&l->section, &part);)
        CLEAVE_TRY(submit_part(l, &part, NULL));
    return CLEAVE_OK;
}

static cleave_status submit_own_parts(launch *l) {
    CLEAVE_TRY(broadcast_shared(l));
    CLEAVE_TRY(launch_totals_begin(&l->totals, &l->section, stays_home(l)));
    int64_t longest = longest_run(l);
    CLEAVE_TRY(longest > 0 ? submit_runs(l, longest) : submit_each_part(l));
    return launch_totals_end(&l->totals);
}

static cleave_status submit_parts(launch *l) {
    if (l->plan.first.number == 0) {
        CLEAVE_TRY(launch_totals_plan(&l->totals, l->op, &l->plan, false));
        return launch_totals_end(&l->totals);
    }
    CLEAVE_TRY(read_offsets(l));
    CLEAVE_TRY(fill_paddings(l));
    l->section = section_of_all(l->plan.leader);
    const bool is_one_section = launch_is_one_section(l->op, &l->whole->task, &l->plan);
    CLEAVE_TRY(launch_totals_plan(&l->totals, l->op, &l->plan, is_one_section));
    if (is_one_section)
        CLEAVE_TRY(launch_begin_section(l->op, l->whole, &l->plan, l->uses, &l->section));
    CLEAVE_TRY(section_end(&l->section, submit_own_parts(l)));
    return launch_totals_join_ranks(&l->totals);
}

static cleave_status launch_parts(operation *op, const submission *s) {
    if (s->task.result_size > 0)
        return FAIL(CLEAVE_ERR_INVALID, "a launch has no result");
    const size_t count = (size_t)s->task.arg_count;
    const size_t entry_size = (size_t)position_entry_words(CLEAVE_MAX_DIMS) * sizeof(int64_t);
    argument_cut *cuts =
        malloc(count * (sizeof *cuts + sizeof(cleave_arg) + sizeof(argument_state) +
                        sizeof(section_use) + entry_size) +
               entry_size);
    if (!cuts)
        return out_of_memory();
    launch l = {op, s, .args = (cleave_arg *)(void *)(cuts + count)};
    l.states = memset(l.args + count, 0, count * sizeof *l.states);
    l.uses = (section_use *)(void *)(l.states + count);
    l.position = (int64_t *)(void *)(l.uses + count);
    cleave_status status = launch_plan_make(&s->task, cuts, &l.plan);
    if (status == CLEAVE_OK)
        status = submit_parts(&l);
    launch_totals_free(&l.totals);
    for (const argument_state *state = l.states; state < l.states + count; state++)
        if (state->offsets)
            plan_release(state->offsets);
    cleave_future_release(l.broadcast);
    VECTOR_FREE(&l.edge_rows);
    free(cuts);
    return status;
}

cleave_status cleave_launch(cleave_runtime *rt, const cleave_task *given, cleave_future **future) {
    submission s;
    CLEAVE_TRY(submission_from_task(given, &s));
    return submit_as_operation(rt, &s, launch_parts, future);
}
