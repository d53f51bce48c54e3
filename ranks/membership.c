/* Opens and closes a runtime that spans ranks. */
#include "ranks/membership.h"

#include "ranks/agreement.h"
#include "ranks/network.h"

#include <stdio.h>
#include <unistd.h>

typedef struct rank_summary {
    int64_t window;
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

/* A launcher that binds ranks has shared out the cores already. */
int64_t cluster_default_workers(const job_position *position) {
    return max64(
        min64(engine_usable_cores(), sysconf(_SC_NPROCESSORS_ONLN) / position->count_on_machine),
        1);
}

/* Operations divide their work by these settings, so they must be the same everywhere. */
static cleave_status number_devices(cluster *c, const device_list *wanted, cleave_status status,
                                    int *count) {
    cleave_runtime *rt = c->runtime;
    rank_summary own = {rt->window,
                        wanted->count,
                        rt->placement.workers,
                        false,
                        rt->checks,
                        rt->checks_strictly,
                        rt->prints_warnings,
                        rt->placement.policy.obeys_given_home};
    for (int i = 0; i < wanted->count; i++)
        own.has_gpu |= wanted->items[i].kind == CLEAVE_DEVICE_CUDA;
    CLEAVE_TRY(agreement_exchange(c, "creating a runtime", status, &own, sizeof own));
    const rank_summary *first = agreement_note(0);
    *count = 0;
    for (int rank = 0; rank < c->position.count; rank++) {
        const rank_summary *its = agreement_note(rank);
        if (its->has_gpu != first->has_gpu)
            return FAIL(CLEAVE_ERR_DEVICE, "rank %d has GPUs, but rank %d has none",
                        its->has_gpu ? rank : 0, its->has_gpu ? 0 : rank);
        if (its->obeys_given_home != first->obeys_given_home)
            return FAIL(CLEAVE_ERR_INVALID, "ranks 0 and %d have different policies", rank);
        if (*count + its->devices > CLEAVE_MAX_DEVICES)
            return FAIL(CLEAVE_ERR_UNSUPPORTED, "the ranks have more than the limit of %d devices",
                        CLEAVE_MAX_DEVICES);
        c->devices[rank] = (cleave_device_range){*count, its->devices};
        *count += its->devices;
        rt->window = min64(rt->window, its->window);
        rt->placement.workers = (int)min64(rt->placement.workers, its->workers);
        rt->checks |= its->checks;
        rt->checks_strictly |= its->checks_strictly;
        rt->prints_warnings |= its->prints_warnings;
    }
    rt->prints_warnings &= c->position.rank == 0; /* every rank gets the same ones */
    return CLEAVE_OK;
}

static device *nth_device(const cluster *c, int rank, int n) {
    if (n >= c->devices[rank].count)
        return NULL;
    return &c->runtime->machine.devices[c->devices[rank].first + n];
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
    snprintf(d->name, sizeof d->name, "rank%u/%.15s", (unsigned)rank % MOST_RANKS, s->name);
    memcpy(d->model, s->model, sizeof d->model);
}

/* Each agreement check describes one more device of every rank. */
static cleave_status describe_devices(cluster *c) {
    machine *m = &c->runtime->machine;
    m->host->rank = c->position.rank;
    for (int n = 0, described = 0; described < m->count; n++) {
        const device *d = nth_device(c, c->position.rank, n);
        device_summary own = {0};
        if (d) {
            own = (device_summary){d->kind, d->ordinal, "", "", d->memory, d->budget, d->peers};
            memcpy(own.name, d->name, sizeof own.name);
            memcpy(own.model, d->model, sizeof own.model);
        }
        CLEAVE_TRY(agreement_exchange(c, "describing devices", CLEAVE_OK, &own, sizeof own));
        for (int rank = 0; rank < c->position.count; rank++) {
            if (!nth_device(c, rank, n))
                continue;
            take_summary(m, nth_device(c, rank, n), rank, agreement_note(rank));
            described++;
        }
    }
    return CLEAVE_OK;
}

static cleave_status open_machine(cluster *c, const char *spec, int64_t budget) {
    machine *m = &c->runtime->machine;
    device_list wanted = {0};
    cleave_status status = device_spec_parse(spec, machine_count_gpus, &wanted);
    if (status == CLEAVE_OK)
        status = transport_open(&c->transport);
    device_list_share(&wanted, c->position.rank_on_machine, c->position.count_on_machine);
    int count;
    CLEAVE_TRY(number_devices(c, &wanted, status, &count));
    c->runtime->own_devices = c->devices[c->position.rank];
    cleave_status opened =
        machine_open_part(m, &wanted, c->devices[c->position.rank].first, count, budget);
    status = agreement_exchange(c, "opening devices", opened, &m->host_capacity,
                                sizeof m->host_capacity);
    m->host_capacity = 0;
    for (int rank = 0; status == CLEAVE_OK && rank < c->position.count; rank++) {
        int64_t its;
        memcpy(&its, agreement_note(rank), sizeof its);
        m->host_capacity += its;
    }
    if (status == CLEAVE_OK)
        status = describe_devices(c);
    if (status != CLEAVE_OK && opened == CLEAVE_OK)
        machine_close(m);
    return status;
}

cleave_status cluster_open(cleave_runtime *rt, const job_position *position, const char *spec,
                           int64_t budget) {
    if (position->count > MOST_RANKS)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "%d ranks are more than the limit of %d",
                    position->count, MOST_RANKS);
    cluster *c = malloc(sizeof *c);
    if (!c)
        return out_of_memory();
    *c = (cluster){.runtime = rt,
                   .position = *position,
                   .everyone = ~(rank_set)0 >> (MOST_RANKS - position->count)};
    for (unsigned rank = 0; rank < MOST_RANKS; rank++) {
        snprintf(c->task_names[rank].send, sizeof c->task_names[rank].send, "send to rank %u",
                 rank % MOST_RANKS);
        snprintf(c->task_names[rank].receive, sizeof c->task_names[rank].receive,
                 "receive from rank %u", rank % MOST_RANKS);
    }
    list_init(&c->link);
    cleave_status status = agreement_enrol(c);
    if (status == CLEAVE_OK)
        status = network_open();
    if (status != CLEAVE_OK) {
        agreement_withdraw(c);
        free(c);
        return status;
    }
    status = open_machine(c, spec, budget);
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
    free(c);
}
