/* Chooses the rank that runs a task. */
#include "ranks/owner.h"

#include "ranks/directory.h"
#include "scheduler/graph/admit.h"

static rank_set ranks_with(const cluster *c, device_set set) {
    const device *devices = c->runtime->machine.devices;
    rank_set ranks = 0;
    if (set.count > 0 && !set.bits)
        return ~(rank_set)0 >> (63 - devices[device_set_end(set) - 1].rank) &
               ~(rank_set)0 << devices[set.first].rank;
    FOR_EACH_DEVICE (d, set)
        ranks |= ON_RANK(devices[d].rank);
    return ranks;
}

static rank_set rank_with(const cluster *c, int number) {
    return ranks_with(c, device_set_of_range(on_device(number)));
}

static bool is_single(rank_set ranks) {
    return (ranks & (ranks - 1)) == 0;
}

/* A wish that no allowed rank meets is passed over. */
static void narrow(rank_set *allowed, rank_set wish) {
    *allowed = *allowed & wish ? *allowed & wish : *allowed;
}

static bool names_cells(const cleave_arg *arg) {
    return !(arg->flags & ARG_SCRATCH);
}

static rank_set holding_most(const cluster *c, const cleave_task *t, rank_set allowed) {
    int64_t bytes[MOST_RANKS] = {0};
    for (const cleave_arg *arg = t->args; arg < t->args + t->arg_count; arg++) {
        region cells;
        bool is_exact;
        if (names_cells(arg) && arg->mode != CLEAVE_OUT &&
            directory_cells(&arg->view, &cells, &is_exact))
            directory_weigh(c, array_of(&arg->view), &cells, bytes);
    }
    int best = lowest_bit(allowed);
    for (; allowed; allowed &= allowed - 1)
        best = bytes[lowest_bit(allowed)] > bytes[best] ? lowest_bit(allowed) : best;
    return ON_RANK(best);
}

/* Its given home; else that of the first argument that it writes, or failing that, of any. */
static rank_set choose_among(const cluster *c, const cleave_task *t, rank_set allowed) {
    narrow(&allowed, ranks_with(c, task_home(c->runtime, t)));
    for (int writes = 1; writes >= 0; writes--)
        for (int i = 0; i < t->arg_count && !is_single(allowed); i++)
            if (names_cells(&t->args[i]) && (t->args[i].mode != CLEAVE_IN) == writes)
                narrow(&allowed, rank_with(c, cleave_home_device(t->args[i].view)));
    return is_single(allowed) ? allowed : holding_most(c, t, allowed);
}

cleave_status owner_choose(const cluster *c, const submission *s, rank_set *runners) {
    const cleave_task *t = &s->task;
    const rank_set allowed = ranks_with(c, task_devices(c->runtime, t));
    rank_set named = 0;
    for (int i = 0; i < t->arg_count; i++)
        named |= rank_with(c, arg_device(&t->args[i]));
    if (s->action == TASK_EXPORT)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "a view cannot be exported across ranks");
    if (s->action != TASK_KERNEL) {
        *runners = c->everyone;
        return CLEAVE_OK;
    }
    for (int i = 0; i < t->arg_count; i++)
        if (t->args[i].flags & ARG_FOR_CHILDREN)
            return FAIL(CLEAVE_ERR_UNSUPPORTED, "across ranks, a task cannot have children");
    *runners = named;
    if (!is_single(*runners))
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "a task cannot span devices of different ranks");
    if (!*runners && t->stream)
        *runners = ON_RANK(stream_of(t->stream)->device->rank);
    if (!*runners)
        *runners = choose_among(c, t, allowed ? allowed : c->everyone);
    return CLEAVE_OK;
}

/* A task without a kernel brings each argument to the device that submission gives it. */
rank_set owner_of_argument(const cluster *c, const submission *s, const cleave_arg *arg,
                           rank_set runners) {
    const cleave_task *t = &s->task;
    if (!names_cells(arg) || (arg->flags & ARG_FOR_CHILDREN))
        return 0;
    if (s->action == TASK_KERNEL)
        return runners;
    const device_set named = task_devices(c->runtime, t);
    if (s->to_each_device)
        return ranks_with(c, named);
    int target = arg_device(arg);
    for (int i = 0; i < t->arg_count && target < 0 && !t->on_host; i++)
        target = arg_device(&t->args[i]);
    if (target < 0 && !t->on_host && named.count > 0)
        target = named.first;
    return target >= 0 ? rank_with(c, target) : c->everyone;
}
