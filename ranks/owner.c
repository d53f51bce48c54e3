/* Chooses the rank that runs a task. The candidates are kept as a set of their devices. */
#include "ranks/owner.h"

#include "ranks/directory.h"
#include "scheduler/graph/admit.h"

static bool is_on_one_rank(const cluster *c, device_set set) {
    return ranks_of_devices(c, set).count == 1;
}

/* A wish that no allowed rank meets is passed over. */
static void narrow(const cluster *c, device_set *allowed, device_set wish) {
    device_set common = device_set_common(*allowed, wish);
    if (common.count == 0 && wish.count > 0)
        common = device_set_within(*allowed, devices_of_ranks(c, ranks_of_devices(c, wish)));
    *allowed = common.count > 0 ? common : *allowed;
}

static bool names_cells(const cleave_arg *arg) {
    return !(arg->flags & ARG_SCRATCH);
}

static int64_t bytes_lacking(const cluster *c, const cleave_task *t, int rank) {
    int64_t bytes = 0;
    for (const cleave_arg *arg = t->args; arg < t->args + t->arg_count; arg++) {
        region cells;
        bool is_exact;
        if (names_cells(arg) && arg->mode != CLEAVE_OUT &&
            directory_cells(&arg->view, &cells, &is_exact))
            bytes += directory_lacking_bytes(c, array_of(&arg->view), &cells, rank);
    }
    return bytes;
}

static int holding_most(const cluster *c, const cleave_task *t, device_set allowed) {
    const rank_range ranks = ranks_of_devices(c, allowed);
    int best = ranks.first;
    int64_t least = bytes_lacking(c, t, best);
    for (int rank = best + 1; least > 0 && ranks_have(ranks, rank); rank++) {
        if (device_set_within(allowed, c->devices[rank]).count == 0)
            continue;
        int64_t bytes = bytes_lacking(c, t, rank);
        best = bytes < least ? rank : best;
        least = min64(least, bytes);
    }
    return best;
}

static device_set only(int number) {
    return device_set_of_range(on_device(number));
}

/* Its given home; else that of the first argument that it writes, or failing that, of any. */
static int choose_among(const cluster *c, const cleave_task *t, device_set allowed) {
    narrow(c, &allowed, task_home(c->runtime, t));
    for (int writes = 1; writes >= 0; writes--)
        for (int i = 0; i < t->arg_count && !is_on_one_rank(c, allowed); i++)
            if (names_cells(&t->args[i]) && (t->args[i].mode != CLEAVE_IN) == writes)
                narrow(c, &allowed, only(cleave_home_device(t->args[i].view)));
    return is_on_one_rank(c, allowed) ? rank_of_device(c, allowed.first)
                                      : holding_most(c, t, allowed);
}

static device_set all_devices(const cluster *c) {
    return device_set_of_range(devices_of_ranks(c, all_ranks(c)));
}

cleave_status owner_choose(const cluster *c, const submission *s, rank_range *runners) {
    const cleave_task *t = &s->task;
    if (s->action == TASK_EXPORT)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "a view cannot be exported across ranks");
    if (s->action != TASK_KERNEL) {
        *runners = all_ranks(c);
        return CLEAVE_OK;
    }
    *runners = (rank_range){0};
    for (int i = 0; i < t->arg_count; i++)
        *runners = ranks_around(*runners, ranks_of_devices(c, only(arg_device(&t->args[i]))));
    if (runners->count > 1)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "a task cannot span devices of different ranks");
    if (runners->count == 0 && t->stream)
        *runners = on_rank(stream_of(t->stream)->device->rank);
    const device_set allowed = task_devices(c->runtime, t);
    if (runners->count == 0)
        *runners = on_rank(choose_among(c, t, allowed.count > 0 ? allowed : all_devices(c)));
    return CLEAVE_OK;
}

/* The device that the description gives an argument, as submission does; or -1. */
static int fixed_device(const cluster *c, const submission *s, const cleave_arg *arg) {
    const cleave_task *t = &s->task;
    int target = arg_device(arg);
    for (int i = 0; i < t->arg_count && target < 0 && !t->on_host; i++)
        target = arg_device(&t->args[i]);
    const device_set named = task_devices(c->runtime, t);
    if (target < 0 && !t->on_host && s->action != TASK_KERNEL && named.count > 0)
        return named.first;
    return target;
}

device_set owner_of_argument(const cluster *c, const submission *s, const cleave_arg *arg,
                             rank_range runners) {
    if (!names_cells(arg) || ((arg->flags & ARG_FOR_CHILDREN) && s->action != TASK_KERNEL))
        return (device_set){0};
    if (s->to_each_device)
        return task_devices(c->runtime, &s->task);
    int target = fixed_device(c, s, arg);
    return target >= 0 ? only(target) : device_set_of_range(devices_of_ranks(c, runners));
}

int owner_likely_device(const cluster *c, const submission *s, const cleave_arg *arg,
                        device_set devices) {
    const cleave_task *t = &s->task;
    if (arg->flags & ARG_FOR_CHILDREN)
        return -1;
    if (t->on_host || s->action != TASK_KERNEL)
        return s->to_each_device ? devices.first : fixed_device(c, s, arg);
    if (t->stream)
        return stream_of(t->stream)->device->index;
    narrow(c, &devices, task_devices(c->runtime, t));
    narrow(c, &devices, task_home(c->runtime, t));
    return devices.first;
}
