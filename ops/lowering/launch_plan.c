/* Chooses a launch's leader, and checks that the other arguments can follow it. */
#include "ops/lowering/launch_plan.h"

#include "core/base.h"
#include "ops/base/operation.h"
#include "scheduler/graph/admit.h"
#include "scheduler/graph/array.h"

cleave_status blame_argument(int index, cleave_status status) {
    return status == CLEAVE_OK ? status
                               : FAIL(status, "argument %d: %s", index, cleave_error_message());
}

static int claim_to_lead(const argument_cut *c) {
    return !cut_can_lead(c) ? 0 : c->rule.kind == CUT_OVER ? 3 : c->arg.mode != CLEAVE_IN ? 2 : 1;
}

static cleave_status find_leader(launch_plan *plan) {
    int strongest = 0;
    for (const argument_cut *c = plan->cuts; c < plan->cuts + plan->count; c++) {
        if (c->rule.kind == CUT_OVER && cut_can_lead(c) && strongest == claim_to_lead(c))
            return FAIL(CLEAVE_ERR_INVALID, "a launch can have only one cleave_over");
        if (claim_to_lead(c) > strongest) {
            strongest = claim_to_lead(c);
            plan->leader = &c->arg.view;
        }
    }
    if (strongest > 0)
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_INVALID, "a launch needs an argument to cut that is not whole, ragged "
                                    "or at a ratio; cleave_over makes one");
}

/* Each task alone might pass, and yet read or write what another part writes. */
static bool collide(const argument_cut *a, const argument_cut *b) {
    if (!cut_names_cells(a) || !cut_names_cells(b) || a->arg.view.array != b->arg.view.array ||
        (a->arg.mode == CLEAVE_IN && b->arg.mode == CLEAVE_IN) ||
        (cuts_are_alike(a, b) && a->arg.reduction == b->arg.reduction))
        return false;
    cleave_view first = cut_reach(a), second = cut_reach(b);
    return views_overlap(&first, &second);
}

static cleave_status check_overlaps(const launch_plan *plan) {
    for (int i = 0; i < plan->count; i++)
        for (int j = 0; j < i; j++)
            if (collide(&plan->cuts[i], &plan->cuts[j]))
                return FAIL(CLEAVE_ERR_INVALID,
                            "arguments %d and %d of a launch overlap in array '%s', and one is "
                            "written",
                            j, i, cleave_name_of(plan->cuts[i].arg.view));
    return CLEAVE_OK;
}

cleave_status launch_plan_make(const cleave_task *t, argument_cut *cuts, launch_plan *plan) {
    plan->count = t->arg_count;
    plan->cuts = cuts;
    for (int i = 0; i < t->arg_count; i++)
        CLEAVE_TRY(blame_argument(i, cut_read(&t->args[i], &cuts[i])));
    CLEAVE_TRY(find_leader(plan));
    const cleave_view *leader = plan->leader;
    plan->first.number = 0;
    bool has_parts = cleave_next_part(*leader, &plan->first);
    box first;
    for (int d = 0; d < leader->ndim; d++) {
        first.begin[d] = 0;
        first.end[d] = has_parts ? plan->first.end[d] : leader->shape[d];
        plan->steps[d] = 1;
    }
    for (int i = 0; i < t->arg_count; i++) {
        CLEAVE_TRY(blame_argument(i, cut_check_shape(&cuts[i], leader, &first)));
        cut_raise_steps(&cuts[i], leader, plan->steps);
    }
    return check_overlaps(plan);
}

bool launch_follows_homes(const cleave_runtime *rt, const cleave_task *t,
                          const cleave_view *leader) {
    const int allowed = task_devices(rt, t).count;
    return array_of(leader)->store.partition.split_count > 0 && task_home(rt, t).count == 0 &&
           (allowed == 0 || allowed == rt->machine.count);
}

bool launch_plan_box(const launch_plan *plan, const cleave_part *part, box *b) {
    bool has_cells = true;
    for (int d = 0; d < plan->leader->ndim; d++) {
        b->begin[d] = min64(round_up(part->begin[d], plan->steps[d]), plan->leader->shape[d]);
        b->end[d] = min64(round_up(part->end[d], plan->steps[d]), plan->leader->shape[d]);
        has_cells &= b->begin[d] < b->end[d];
    }
    return has_cells;
}
