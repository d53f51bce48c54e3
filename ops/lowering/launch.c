/* One task for each partition. */
#include "core/shape.h"
#include "core/view.h"
#include "ops/base/tiling.h"
#include "ops/lowering/accumulate.h"
#include "ops/lowering/submit.h"
#include "scheduler/graph/admit.h"
#include "scheduler/graph/array.h"

#include <cleave/transfer.h>

/* An input is fetched for a run of parts at once if each would take more pieces of it. */
#define MOST_PIECES_FOR_A_PART 32

static bool is_cut(const cleave_arg *arg) {
    return !(arg->flags & ARG_SHARED);
}

/* The argument whose partitions the launch follows, or NULL. */
static const cleave_arg *find_leader(const cleave_task *t) {
    const cleave_arg *first = NULL;
    for (const cleave_arg *arg = t->args; arg < t->args + t->arg_count; arg++) {
        if (is_cut(arg) && arg->mode != CLEAVE_IN)
            return arg;
        first = first || !is_cut(arg) ? first : arg;
    }
    return first;
}

static bool cuts_axis(const cleave_view *leader, const cleave_part *part, int axis) {
    return part->end[axis] - part->begin[axis] < leader->shape[axis];
}

/* The first axis is checked even when it is not cut, so that a mistake shows on one device too. */
static cleave_status check_arguments(const cleave_task *t, const cleave_view *leader) {
    cleave_part first = {0};
    bool any = cleave_next_part(*leader, &first);
    for (int i = 0; i < t->arg_count; i++) {
        const cleave_arg *arg = &t->args[i];
        if (arg->halo < 0 || (arg->halo > 0 && (arg->mode != CLEAVE_IN || !is_cut(arg))))
            return FAIL(CLEAVE_ERR_INVALID,
                        "argument %d: only an input that is cut can have a halo, of 0 or more", i);
        for (int d = 0; is_cut(arg) && d < leader->ndim; d++)
            if ((d == 0 || (any && cuts_axis(leader, &first, d))) &&
                (d >= arg->view.ndim || arg->view.shape[d] != leader->shape[d]))
                return FAIL(CLEAVE_ERR_INVALID,
                            "argument %d of shape %s cannot be cut like shape %s along axis %d; "
                            "wrap it in cleave_shared to pass it whole",
                            i, shape_format(arg->view.ndim, arg->view.shape).text,
                            shape_format(leader->ndim, leader->shape).text, d);
    }
    return CLEAVE_OK;
}

/* Each task alone might pass, and yet read or write what another part writes. */
static cleave_status check_overlaps(const cleave_task *t) {
    for (const cleave_arg *a = t->args; a < t->args + t->arg_count; a++) {
        for (const cleave_arg *b = t->args; b < a && !(a->flags & ARG_SCRATCH); b++) {
            if ((b->flags & ARG_SCRATCH) || (a->mode == CLEAVE_IN && b->mode == CLEAVE_IN))
                continue;
            bool are_cut_alike = view_equal(&a->view, &b->view) && is_cut(a) == is_cut(b) &&
                                 a->halo == b->halo && a->reduction == b->reduction;
            if (!are_cut_alike && views_overlap(&a->view, &b->view))
                return FAIL(CLEAVE_ERR_INVALID,
                            "arguments %td and %td of a launch overlap in array '%s', and one is "
                            "written",
                            b - t->args, a - t->args, cleave_name_of(a->view));
        }
    }
    return CLEAVE_OK;
}

static cleave_arg cut_argument(cleave_arg arg, const cleave_view *leader, const cleave_part *part) {
    for (int d = 0; is_cut(&arg) && d < leader->ndim; d++)
        if (cuts_axis(leader, part, d))
            view_narrow(&arg.view, d, part->begin[d] - min64(arg.halo, part->begin[d]),
                        part->end[d] + min64(arg.halo, leader->shape[d] - part->end[d]));
    arg.halo = 0;
    return arg;
}

/* The homes are known now, so what all the tasks read can go out once. It is only a shortcut:
 * where it does not fit, the tasks themselves say so. Readers have no order among themselves, so
 * the tasks start after *last, or they might each fetch a copy first. */
static cleave_status broadcast_shared(const cleave_task *t, const cleave_view *leader,
                                      cleave_group *group, cleave_future **last) {
    cleave_runtime *rt = cleave_runtime_of(*leader);
    if (t->on_host || t->home || !rt->placement.policy.obeys_given_home)
        return CLEAVE_OK;
    for (const cleave_arg *arg = t->args; arg < t->args + t->arg_count; arg++) {
        if (arg->flags != ARG_SHARED || arg->mode != CLEAVE_IN)
            continue;
        cleave_devices homes = homes_of(leader) & (t->devices ? t->devices : runtime_listed(rt));
        if ((homes & (homes - 1)) == 0)
            break;
        cleave_future *done = NULL;
        cleave_status status =
            cleave_replicate(arg->view, homes,
                             &CLEAVE_OPTIONS(.group = group, .after = last,
                                             .after_count = *last != NULL, .done = &done));
        if (done) {
            cleave_future_release(*last);
            *last = done;
        }
        if (status != CLEAVE_ERR_MEMORY || !admit_refused_for_size())
            CLEAVE_TRY(status);
    }
    return CLEAVE_OK;
}

typedef struct launch {
    operation *op;
    const submission *whole;
    const cleave_view *leader;
    cleave_arg *args;
    device_totals **totals; /* for each argument, or NULL */
    cleave_future *broadcast;
} launch;

static bool stays_home(const launch *l) {
    const cleave_task *t = &l->whole->task;
    return !t->on_host && !t->home && !t->devices &&
           l->op->runtime->placement.policy.obeys_given_home;
}

static cleave_status begin_totals(const launch *l) {
    const cleave_task *t = &l->whole->task;
    for (int i = 0; i < t->arg_count && stays_home(l); i++) {
        if (t->args[i].reduction == 0 ||
            !accumulate_wants_all_reduce(l->op->runtime, &t->args[i], homes_of(l->leader)))
            continue;
        l->totals[i] = malloc(sizeof(device_totals));
        CLEAVE_TRY(l->totals[i] ? device_totals_begin(l->op, &t->args[i], l->totals[i])
                                : out_of_memory());
    }
    return CLEAVE_OK;
}

/* Whether the first part's share of an input runs across many of that array's parts. */
static bool is_crossed(const cleave_arg *arg, const cleave_view *leader) {
    cleave_part first = {0};
    if (arg->mode != CLEAVE_IN || arg->flags != 0 || arg->device ||
        cleave_count(arg->view) * cleave_dtype_size(arg->view.dtype) == 0)
        return false;
    const store *s = &array_of(&arg->view)->store;
    if (partition_count(&s->partition) <= MOST_PIECES_FOR_A_PART ||
        !cleave_next_part(*leader, &first))
        return false;
    cleave_view share = cut_argument(*arg, leader, &first).view;
    region footprint;
    bool is_exact;
    return geometry_footprint(&s->geometry, &share, &footprint, &is_exact) == CLEAVE_OK &&
           partition_count_under(&s->partition, &footprint) > MOST_PIECES_FOR_A_PART;
}

/* How many of the leader's elements a run may have, or 0 if no input is fetched for runs. */
static int64_t longest_run(const launch *l) {
    const cleave_task *t = &l->whole->task;
    int64_t bytes = 0;
    for (int i = 0; i < t->arg_count && stays_home(l); i++)
        if (is_crossed(&t->args[i], l->leader))
            bytes += cleave_count(t->args[i].view) * cleave_dtype_size(t->args[i].view.dtype);
    return bytes == 0 ? 0 : operation_task_bytes(l->op) / ceil_div(bytes, cleave_count(*l->leader));
}

/* Otherwise the pieces would grow with the product of the two arrays' parts. Like the broadcast,
 * this is only a shortcut, and the tasks start after *fetched, which the caller releases. */
static cleave_status fetch_for_run(const launch *l, const cleave_part *run,
                                   cleave_future **fetched) {
    const cleave_task *t = &l->whole->task;
    int count = 0;
    for (int i = 0; i < t->arg_count; i++)
        if (is_crossed(&t->args[i], l->leader))
            l->args[count++] = cut_argument(t->args[i], l->leader, run);
    cleave_status status =
        dispatch_submit(l->op->runtime,
                        &(submission){.action = TASK_MOVE,
                                      .name = "prefetch",
                                      .traits.ignores_poison = true,
                                      .task = CLEAVE_TASK(.args = l->args, .arg_count = count,
                                                          .group = l->op->group,
                                                          .devices = CLEAVE_ON(run->device))},
                        fetched);
    return status == CLEAVE_ERR_MEMORY && admit_refused_for_size() ? CLEAVE_OK : status;
}

static cleave_status submit_part(const launch *l, const cleave_part *part, cleave_future *fetched) {
    const cleave_task *t = &l->whole->task;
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
    for (int i = 0; i < t->arg_count; i++) {
        l->args[i] = cut_argument(t->args[i], l->leader, part);
        if (l->totals[i])
            l->args[i].view = l->totals[i]->totals[part->device];
    }
    s.part = part->number - 1;
    s.task.home = t->home ? t->home : tile_home(part);
    return submit_member(l->op, &s);
}

static cleave_status submit_runs(const launch *l, int64_t longest) {
    cleave_part part = {0};
    cleave_status status = CLEAVE_OK;
    for (part_run r = {0}; status == CLEAVE_OK && part_run_next(l->leader, longest, &r);) {
        cleave_future *fetched = NULL;
        if (r.parts > 1)
            status = fetch_for_run(l, &r.run, &fetched);
        for (int64_t i = 0; i < r.parts && status == CLEAVE_OK; i++) {
            cleave_next_part(*l->leader, &part);
            status = submit_part(l, &part, fetched);
        }
        cleave_future_release(fetched);
    }
    return status;
}

static cleave_status submit_parts(launch *l) {
    const cleave_task *t = &l->whole->task;
    CLEAVE_TRY(broadcast_shared(t, l->leader, l->op->group, &l->broadcast));
    CLEAVE_TRY(begin_totals(l));
    int64_t longest = longest_run(l);
    if (longest > 0)
        CLEAVE_TRY(submit_runs(l, longest));
    for (cleave_part part = {0}; longest == 0 && cleave_next_part(*l->leader, &part);)
        CLEAVE_TRY(submit_part(l, &part, NULL));
    for (int i = 0; i < t->arg_count; i++)
        if (l->totals[i])
            CLEAVE_TRY(device_totals_end(l->op, l->totals[i]));
    return CLEAVE_OK;
}

static cleave_status launch_parts(operation *op, const submission *s) {
    const cleave_task *t = &s->task;
    const cleave_arg *leader = find_leader(t);
    if (!leader || t->result_size > 0)
        return FAIL(CLEAVE_ERR_INVALID, "a launch needs an argument to cut, and has no result");
    CLEAVE_TRY(check_arguments(t, &leader->view));
    CLEAVE_TRY(check_overlaps(t));
    launch l = {op, s, &leader->view, malloc((size_t)t->arg_count * sizeof(cleave_arg)),
                calloc((size_t)t->arg_count, sizeof(device_totals *))};
    cleave_status status = l.args && l.totals ? submit_parts(&l) : out_of_memory();
    for (int i = 0; l.totals && i < t->arg_count; i++)
        free(l.totals[i]);
    cleave_future_release(l.broadcast);
    free(l.totals);
    free(l.args);
    return status;
}

cleave_status cleave_launch(cleave_runtime *rt, const cleave_task *given, cleave_future **future) {
    submission s;
    CLEAVE_TRY(submission_from_task(given, &s));
    return submit_as_operation(rt, &s, launch_parts, future);
}
