/* Opens and closes a runtime that spans ranks. */
#include "ranks/membership.h"

#include "ranks/agreement.h"
#include "ranks/network.h"

#include <stdio.h>
#include <unistd.h>

typedef struct rank_summary {
    int64_t window, eager_limit;
    int devices, workers;
    bool has_gpu, checks, checks_strictly, prints_warnings, obeys_given_home;
} rank_summary;

typedef struct device_summary {
    cleave_device_kind kind;
    int ordinal;
    char name[sizeof((device *)0)->name], model[sizeof((device *)0)->model];
    int64_t memory, budget;
    cleave_devices peers;
} device_summary;

/* Ranks outside the communicator may have runtimes too, and only the launcher knows of those. */
static job_position sharers_of_machine(const job_position *position) {
    job_position launched = network_launched();
    bool has_others = launched.count > position->count && launched.rank_on_machine >= 0 &&
                      launched.rank_on_machine < launched.count_on_machine;
    return has_others ? launched : *position;
}

/* A launcher that binds ranks has shared out the cores already. */
int64_t cluster_default_workers(const job_position *position) {
    return max64(min64(engine_usable_cores(), sysconf(_SC_NPROCESSORS_ONLN) /
                                                  sharers_of_machine(position).count_on_machine),
                 1);
}

static void take_share(device_list *wanted, const job_position *position) {
    job_position sharers = sharers_of_machine(position);
    device_list_share(wanted, sharers.rank_on_machine, sharers.count_on_machine);
}

cleave_status cluster_open_lone_rank(cleave_runtime *rt, const job_position *position,
                                     const char *spec, int64_t budget) {
    device_list wanted;
    CLEAVE_TRY(device_spec_parse(spec, machine_count_gpus, &wanted));
    take_share(&wanted, position);
    return machine_open_part(&rt->machine, &wanted, 0, wanted.count, budget);
}

/* Operations divide their work by these settings, so they must be the same everywhere. */
static cleave_status adopt_settings(cluster *c, const rank_summary *all, int *count) {
    cleave_runtime *rt = c->runtime;
    *count = 0;
    for (int rank = 0; rank < c->position.count; rank++) {
        const rank_summary *its = &all[rank];
        if (its->has_gpu != all->has_gpu)
            return FAIL(CLEAVE_ERR_DEVICE, "rank %d has GPUs, but rank %d has none",
                        its->has_gpu ? rank : 0, its->has_gpu ? 0 : rank);
        if (its->obeys_given_home != all->obeys_given_home)
            return FAIL(CLEAVE_ERR_INVALID, "ranks 0 and %d have different policies", rank);
        if (*count + its->devices > CLEAVE_MAX_JOB_DEVICES)
            return FAIL(CLEAVE_ERR_UNSUPPORTED, "the ranks have more than the limit of %d devices",
                        CLEAVE_MAX_JOB_DEVICES);
        c->devices[rank] = (cleave_device_range){*count, its->devices};
        *count += its->devices;
        rt->window = min64(rt->window, its->window);
        c->transport.eager_limit = min64(c->transport.eager_limit, its->eager_limit);
        rt->placement.workers = (int)min64(rt->placement.workers, its->workers);
        rt->checks |= its->checks;
        rt->checks_strictly |= its->checks_strictly;
        rt->prints_warnings |= its->prints_warnings;
    }
    rt->prints_warnings &= c->position.rank == 0; /* every rank gets the same ones */
    return CLEAVE_OK;
}

static cleave_status number_devices(cluster *c, const device_list *wanted, cleave_status status,
                                    int *count) {
    const cleave_runtime *rt = c->runtime;
    const char *what = "creating a runtime";
    rank_summary *all = calloc((size_t)c->position.count, sizeof *all);
    if (!all)
        return agreement_all_gather(c, what, out_of_memory(), NULL, sizeof *all);
    rank_summary *own = &all[c->position.rank];
    own->window = rt->window;
    own->eager_limit = c->transport.eager_limit;
    own->devices = wanted->count;
    own->workers = rt->placement.workers;
    own->checks = rt->checks;
    own->checks_strictly = rt->checks_strictly;
    own->prints_warnings = rt->prints_warnings;
    own->obeys_given_home = rt->placement.policy.obeys_given_home;
    for (int i = 0; i < wanted->count; i++)
        own->has_gpu |= wanted->items[i].kind == CLEAVE_DEVICE_CUDA;
    status = agreement_all_gather(c, what, status, all, sizeof *all);
    if (status == CLEAVE_OK)
        status = adopt_settings(c, all, count);
    free(all);
    return status;
}

static void summarise(const device *d, device_summary *s) {
    *s = (device_summary){d->kind, d->ordinal, "", "", d->memory, d->budget, d->peers};
    memcpy(s->name, d->name, sizeof s->name);
    memcpy(s->model, d->model, sizeof s->model);
}

static void take_summary(machine *m, device *d, int rank, const device_summary *s) {
    d->machine = m;
    d->index = (int)(d - m->devices);
    d->rank = rank;
    d->kind = s->kind;
    d->ordinal = s->ordinal;
    d->memory = s->memory;
    d->budget = s->budget;
    d->peers = s->peers;
    snprintf(d->name, sizeof d->name, "rank%hu/%.12s", (unsigned short)rank, s->name);
    memcpy(d->model, s->model, sizeof d->model);
}

/* In a dry run every rank has described this one's devices, whose peers have other numbers. */
static void move_peers(device *d, int distance) {
    unsigned bits = (unsigned)distance % CLEAVE_MAX_DEVICES;
    d->peers = d->peers << bits | d->peers >> (-bits % CLEAVE_MAX_DEVICES);
}

/* Every rank has as many slots as the one with the most devices needs. */
static cleave_status describe_devices(cluster *c) {
    machine *m = &c->runtime->machine;
    const char *what = "describing devices";
    int ranks = c->position.count;
    size_t slots = 1;
    for (int rank = 0; rank < ranks; rank++)
        slots = (size_t)max64((int64_t)slots, c->devices[rank].count);
    device_summary *all = calloc((size_t)ranks * slots, sizeof *all);
    if (!all)
        return agreement_all_gather(c, what, out_of_memory(), NULL, slots * sizeof *all);
    m->host->rank = c->position.rank;
    cleave_device_range own = c->devices[c->position.rank];
    for (int n = 0; n < own.count; n++)
        summarise(&m->devices[own.first + n], all + (size_t)c->position.rank * slots + n);
    cleave_status status = agreement_all_gather(c, what, CLEAVE_OK, all, slots * sizeof *all);
    for (int rank = 0; rank < ranks && status == CLEAVE_OK; rank++) {
        cleave_device_range its = c->devices[rank];
        for (int n = 0; n < its.count; n++)
            take_summary(m, &m->devices[its.first + n], rank, all + (size_t)rank * slots + n);
        for (int n = 0; n < its.count && m->phantom; n++)
            move_peers(&m->devices[its.first + n], its.first - own.first);
    }
    free(all);
    return status;
}

static cleave_status open_machine(cluster *c, const device_list *wanted, cleave_status status,
                                  int64_t budget) {
    machine *m = &c->runtime->machine;
    int count = 0;
    CLEAVE_TRY(number_devices(c, wanted, status, &count));
    cleave_status opened =
        machine_open_part(m, wanted, c->devices[c->position.rank].first, count, budget);
    status = agreement_reduce(c, "opening devices", opened, &m->host_capacity, 1, WORDS_SUM);
    if (status == CLEAVE_OK)
        status = describe_devices(c);
    if (status != CLEAVE_OK && opened == CLEAVE_OK)
        machine_close(m);
    return status;
}

static void free_cluster(cluster *c) {
    free(c->devices);
    free(c->task_names);
    free(c->holder_tags);
    free(c);
}

static bool add_tables(cluster *c) {
    size_t ranks = (size_t)c->position.count;
    c->devices = calloc(ranks, sizeof *c->devices);
    c->task_names = calloc(ranks, sizeof *c->task_names);
    c->holder_tags = calloc(ranks + 2, sizeof *c->holder_tags);
    for (int rank = 0; c->task_names && rank < c->position.count; rank++) {
        struct message_names *names = &c->task_names[rank];
        snprintf(names->send, sizeof names->send, "send to rank %hu", (unsigned short)rank);
        snprintf(names->receive, sizeof names->receive, "receive from rank %hu",
                 (unsigned short)rank);
    }
    return c->devices && c->task_names && c->holder_tags;
}

cleave_status cluster_open(cleave_runtime *rt, const job_position *position, const char *spec,
                           int64_t budget) {
    cluster *c = malloc(sizeof *c);
    if (!c)
        return out_of_memory();
    *c = (cluster){.runtime = rt, .position = *position};
    list_init(&c->link);
    cleave_status status = add_tables(c) ? agreement_enrol(c) : out_of_memory();
    if (status == CLEAVE_OK)
        status = network_open();
    if (status != CLEAVE_OK) {
        agreement_withdraw(c);
        free_cluster(c);
        return status;
    }
    device_list wanted = {0};
    status = device_spec_parse(spec, machine_count_gpus, &wanted);
    if (status == CLEAVE_OK)
        status = transport_open(&c->transport, rt);
    take_share(&wanted, position);
    status = open_machine(c, &wanted, status, budget);
    if (status == CLEAVE_OK)
        rt->cluster = c;
    else
        cluster_close(c);
    return status;
}

void cluster_close(cluster *c) {
    transport_close(&c->transport, &c->runtime->machine);
    agreement_withdraw(c);
    network_close();
    free_cluster(c);
}
