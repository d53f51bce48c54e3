/* Gathers what a policy needs to know of each device, and keeps the devices' backlogs. */
#include "scheduler/placement/placement.h"

#include "core/float_mode.h"
#include "device/link.h"

cleave_status placement_init(placement *p, machine *m, const cleave_config *config,
                             const char **stock_policy) {
    const char *name = config->policy ? config->policy : "locality";
    const policy *named = policy_named(name);
    *p = (placement){
        .machine = m, .context = &p->state, .placer_lock = PTHREAD_MUTEX_INITIALIZER, .workers = 1};
    *stock_policy = NULL;
    if (config->placer && config->policy)
        return FAIL(CLEAVE_ERR_INVALID, "give either a policy's name or a placer, not both");
    if (config->placer) {
        p->policy = (policy){"custom", config->placer, false, true};
        p->context = config->placer_context;
        p->has_users_placer = true;
    } else if (named) {
        p->policy = *named;
    } else if (strncmp(name, STOCK_PREFIX, strlen(STOCK_PREFIX)) == 0) {
        p->policy = policy_beneath_stock;
        *stock_policy = name + strlen(STOCK_PREFIX);
    } else {
        return FAIL(CLEAVE_ERR_INVALID, "unknown policy '%.40s': expected " POLICY_NAMES, name);
    }
    return CLEAVE_OK;
}

cleave_status placement_start(placement *p) {
    timings_open(&p->timings, p->machine);
    for (int i = 0; i < p->machine->here_count; i++)
        if (device_is_gpu(p->machine->here[i]))
            CLEAVE_TRY(engine_queue_open(&p->queues[i]));
    if (!p->machine->gpu)
        return CLEAVE_OK;
    CLEAVE_TRY(engine_queue_open(&p->brief_work));
    return engine_queue_open(&p->moves_to_host);
}

static void close_queue(engine_queue **queue) {
    if (*queue)
        engine_queue_close(*queue);
    *queue = NULL;
}

void placement_stop(placement *p) {
    for (int i = 0; i < COUNT_OF(p->queues); i++)
        close_queue(&p->queues[i]);
    close_queue(&p->brief_work);
    close_queue(&p->moves_to_host);
    if (p->timings.machine)
        timings_close(&p->timings);
}

static int64_t need_bytes(const need *n) {
    return n->slice->region ? region_volume(n->slice->region) * n->store->geometry.cell_size : 0;
}

int64_t placement_bytes(const need *needs, int count) {
    int64_t bytes = 0;
    for (const need *n = needs; n < needs + count; n++)
        bytes += n->reads || n->writes ? need_bytes(n) : 0;
    return bytes;
}

device_set placement_choices(const placement *p, device_set allowed, device_set preferred) {
    device_set both = device_set_common(allowed, preferred);
    return p->policy.obeys_given_home && both.count > 0 ? both : allowed;
}

static int home_of(const need *n) {
    const partition *parts = &n->store->partition;
    return n->slice->region ? partition_home(parts, partition_find_centre(parts, n->slice->region))
                            : NO_HOME;
}

/* Of the first written argument that has one, else of the largest. */
static int default_home(const placement_request *request) {
    int home = NO_HOME;
    int64_t largest = 0;
    for (const need *n = request->needs; n < request->needs + request->count; n++) {
        int candidate = n->writes || need_bytes(n) > largest ? home_of(n) : NO_HOME;
        if (candidate == NO_HOME)
            continue;
        if (n->writes)
            return candidate;
        home = candidate;
        largest = need_bytes(n);
    }
    return home;
}

/* What is written away from its home is likely to be wanted back, so that counts as well. */
static void add_transfers(const placement *p, const placement_request *request, const device *d,
                          cleave_candidate *c) {
    for (const need *n = request->needs; n < request->needs + request->count; n++) {
        if (n->reads)
            store_estimate(n->store, n->slice->region, d, &c->missing_bytes, &c->transfer_seconds);
        int home = n->writes ? home_of(n) : NO_HOME;
        if (home != NO_HOME && home != d->index)
            c->transfer_seconds += link_seconds(&p->machine->devices[home], d, need_bytes(n));
    }
}

int placement_describe(const placement *p, const placement_request *request,
                       cleave_candidate *candidates) {
    int home = request->preferred.count > 0 ? request->preferred.first : default_home(request);
    int count = 0;
    FOR_EACH_DEVICE (number, request->allowed) {
        const device *d = &p->machine->devices[number];
        const struct device_load *load = &p->loads[d->place];
        cleave_candidate *c = &candidates[count++];
        *c = (cleave_candidate){.device = d->index,
                                .is_home = d->index == home,
                                .queued_seconds =
                                    load->seconds / (d == p->machine->host ? p->workers : 1),
                                .queued_tasks = load->tasks};
        if (!p->policy.weighs_transfers)
            continue;
        c->kernel_seconds = timing_seconds(request->timing, d);
        add_transfers(p, request, d, c);
    }
    return count;
}

cleave_status placement_choose(placement *p, const char *kernel, const cleave_candidate *candidates,
                               int count, device **chosen) {
    if (p->has_users_placer)
        pthread_mutex_lock(&p->placer_lock);
    int choice = p->policy.place(kernel, candidates, count, p->context);
    if (p->has_users_placer) {
        pthread_mutex_unlock(&p->placer_lock);
        float_mode_reset();
    }
    if (choice < 0 || choice >= count)
        return FAIL(CLEAVE_ERR_INVALID, "the placer chose candidate %d of %d", choice, count);
    *chosen = &p->machine->devices[candidates[choice].device];
    return CLEAVE_OK;
}

/* A kernel that has never run is taken to be as fast as a copy of its arguments. */
static double expected_seconds(const placement_request *request, const device *d) {
    double seconds = timing_seconds(request->timing, d);
    return seconds > 0 ? seconds : link_seconds(d, d, request->bytes);
}

/* StarPU knows what its workers have yet to do, but not what they have left with a GPU. Several
 * workers may serve the host, and it knows of those too. */
engine_offer *placement_offer(const placement *p, const placement_request *request) {
    cleave_candidate candidates[CLEAVE_MAX_DEVICES];
    engine_bid bids[CLEAVE_MAX_DEVICES];
    int count = placement_describe(p, request, candidates);
    for (int i = 0; i < count; i++) {
        const device *d = &p->machine->devices[candidates[i].device];
        double backlog = device_is_gpu(d) ? candidates[i].queued_seconds : 0;
        bids[i] =
            (engine_bid){d->place, p->queues[d->place],
                         backlog + candidates[i].transfer_seconds + expected_seconds(request, d)};
    }
    return engine_offer_create(request->kernel->name, bids, count);
}

void placement_enqueue(placement *p, const placement_request *request, const device *d,
                       placement_ticket *ticket) {
    if (request->timing) {
        ticket->timing = request->timing;
        ticket->sampling = timing_count_run(request->timing, d);
        ticket->is_timed = ticket->sampling != RUN_UNTIMED;
    }
    if (!p->policy.weighs_transfers || p->machine->own.range.count == 1)
        return;
    ticket->queued = true;
    ticket->seconds = expected_seconds(request, d);
    p->loads[d->place].seconds += ticket->seconds;
    p->loads[d->place].tasks++;
}

void placement_finish(placement *p, placement_ticket *ticket, const device *d) {
    if (!ticket->is_timed && !ticket->queued)
        return;
    USE_STANDARD_FLOAT_MODE();
    if (ticket->is_timed && ticket->measured_seconds > 0)
        timing_record(ticket->timing, d, ticket->sampling, ticket->measured_seconds);
    if (!ticket->queued)
        return;
    struct device_load *load = &p->loads[d->place];
    load->seconds = --load->tasks == 0 ? 0 : load->seconds - ticket->seconds;
}
