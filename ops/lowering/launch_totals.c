/* Partial results go into totals of the devices or of the rank where the order allows, and else
 * straight into the argument. */
#include "ops/lowering/launch_totals.h"

#include "ops/base/tiling.h"
#include "scheduler/graph/runtime.h"

static cleave_arg *arg_at(const launch_totals *t, int index) {
    return &t->plan->cuts[index].arg;
}

cleave_status launch_totals_plan(launch_totals *t, operation *op, launch_plan *plan,
                                 bool is_one_section) {
    *t = (launch_totals){op, plan};
    bool accumulates = false;
    for (int i = 0; i < plan->count; i++)
        accumulates |= arg_at(t, i)->reduction != 0;
    if (!accumulates)
        return CLEAVE_OK;
    const size_t count = (size_t)plan->count;
    t->fresh = calloc(count, sizeof *t->fresh);
    t->of_devices = calloc(count, sizeof(device_totals *));
    t->of_ranks = is_one_section ? calloc(count, sizeof *t->of_ranks) : NULL;
    if (!t->fresh || !t->of_devices || (is_one_section && !t->of_ranks))
        return out_of_memory();
    if (is_one_section)
        CLEAVE_TRY(holders_find(&t->holders, plan->leader));
    for (int i = 0; i < plan->count && is_one_section; i++)
        if (arg_at(t, i)->reduction != 0)
            CLEAVE_TRY(
                rank_total_plan(&t->of_ranks[i], op, arg_at(t, i), plan->leader, &t->holders));
    return CLEAVE_OK;
}

cleave_status launch_totals_begin(const launch_totals *t, const section *s, bool tasks_stay_home) {
    cleave_runtime *rt = t->op->runtime;
    for (int i = 0; t->fresh && i < t->plan->count; i++) {
        cleave_arg *arg = arg_at(t, i);
        if (arg->reduction != 0 && t->of_ranks)
            CLEAVE_TRY(rank_total_begin(&t->of_ranks[i], arg, &t->fresh[i]));
        if (arg->reduction == 0 || t->fresh[i].is_deferred || !tasks_stay_home ||
            !runtime_has_gpus(rt) || !accumulate_wants_all_reduce(rt, arg, section_homes(s)))
            continue;
        device_totals *totals = t->of_devices[i] = malloc(sizeof *totals);
        CLEAVE_TRY(totals ? device_totals_begin(t->op, arg, totals) : out_of_memory());
    }
    return CLEAVE_OK;
}

bool launch_totals_redirect(const launch_totals *t, int index, int home, cleave_arg *arg) {
    if (!t->of_devices || !t->of_devices[index])
        return false;
    arg->view = t->of_devices[index]->totals[device_slot(home)];
    arg->flags &= ~(uint32_t)ARG_OVERWRITES;
    return true;
}

cleave_status launch_totals_end(const launch_totals *t) {
    for (int i = 0; t->fresh && i < t->plan->count; i++) {
        if (t->of_devices[i])
            CLEAVE_TRY(device_totals_end(t->op, t->of_devices[i]));
        else if (arg_at(t, i)->flags & ARG_OVERWRITES && !t->fresh[i].is_deferred)
            CLEAVE_TRY(fresh_total_end(t->op, &t->fresh[i], arg_at(t, i)));
    }
    return CLEAVE_OK;
}

cleave_status launch_totals_join_ranks(const launch_totals *t) {
    for (int i = 0; t->of_ranks && i < t->plan->count; i++)
        if (arg_at(t, i)->reduction != 0)
            CLEAVE_TRY(rank_total_end(&t->of_ranks[i], &t->fresh[i]));
    return CLEAVE_OK;
}

void launch_totals_free(launch_totals *t) {
    for (int i = 0; t->plan && i < t->plan->count; i++) {
        if (t->fresh)
            VECTOR_FREE(&t->fresh[i].partials);
        if (t->of_devices)
            free(t->of_devices[i]);
        if (t->of_ranks)
            rank_total_free(&t->of_ranks[i]);
    }
    free(t->fresh);
    free((void *)t->of_devices);
    free(t->of_ranks);
    holders_free(&t->holders);
}
