/* Chooses the rank that runs a task. */
#include "ranks/owner.h"

#include "ranks/directory.h"

static rank_set ranks_with(const cluster *c, cleave_devices devices) {
    rank_set ranks = 0;
    for (; devices; devices &= devices - 1)
        ranks |= ON_RANK(c->runtime->machine.devices[lowest_bit(devices)].rank);
    return ranks;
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
    narrow(&allowed, ranks_with(c, t->home));
    for (int writes = 1; writes >= 0; writes--)
        for (int i = 0; i < t->arg_count && !is_single(allowed); i++)
            if (names_cells(&t->args[i]) && (t->args[i].mode != CLEAVE_IN) == writes)
                narrow(&allowed, ranks_with(c, cleave_home(t->args[i].view)));
    return is_single(allowed) ? allowed : holding_most(c, t, allowed);
}

cleave_status owner_choose(const cluster *c, const submission *s, rank_set *runners) {
    const cleave_task *t = &s->task;
    cleave_devices named = 0;
    for (int i = 0; i < t->arg_count; i++)
        named |= t->args[i].device;
    if (s->action == TASK_EXPORT)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "a view cannot be exported across ranks");
    if (s->action != TASK_KERNEL) {
        *runners = c->everyone;
        return CLEAVE_OK;
    }
    for (int i = 0; i < t->arg_count; i++)
        if (t->args[i].flags & ARG_FOR_CHILDREN)
            return FAIL(CLEAVE_ERR_UNSUPPORTED, "across ranks, a task cannot have children");
    *runners = ranks_with(c, named);
    if (!is_single(*runners))
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "a task cannot span devices of different ranks");
    if (!*runners && t->stream)
        *runners = ON_RANK(stream_of(t->stream)->device->rank);
    if (!*runners)
        *runners = choose_among(c, t, t->devices ? ranks_with(c, t->devices) : c->everyone);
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
    cleave_devices target = arg->device;
    for (int i = 0; i < t->arg_count && !target && !t->on_host; i++)
        target = t->args[i].device;
    if (!target && !t->on_host)
        target = t->devices & -t->devices;
    return target ? ranks_with(c, target) : c->everyone;
}
