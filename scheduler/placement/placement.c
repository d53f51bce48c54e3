/* Chooses a task's device, and keeps the queues and timings behind that choice. */
#include "scheduler/placement/placement.h"

#include "core/clock.h"

#define STOCK_PREFIX "starpu:"

/* An estimate follows a faster run at once and a slower one gradually, since a descheduled thread
 * or a late poll only ever makes a kernel look slower. */
#define MOST_GROWTH 1.25

/* For kernels that have not run yet. */
#define CPU_BYTES_PER_SECOND 10e9
#define GPU_BYTES_PER_SECOND 1e12

typedef struct timing_key {
    uint64_t function, log_bytes;
} timing_key;

struct kernel_timing {
    UT_hash_handle hh;
    timing_key key;
    double seconds;
};

cleave_status placement_init(placement *p, machine *m, const cleave_config *config,
                             const char **stock_policy) {
    const char *name = config->policy ? config->policy : "locality";
    const policy *named = policy_named(name);
    *p = (placement){.machine = m, .context = &p->state, .workers = 1};
    *stock_policy = NULL;
    if (config->placer && config->policy)
        return FAIL(CLEAVE_ERR_INVALID, "give either a policy's name or a placer, not both");
    if (config->placer) {
        p->policy = (policy){"custom", config->placer, false, true};
        p->context = config->placer_context;
    } else if (named) {
        p->policy = *named;
    } else if (strncmp(name, STOCK_PREFIX, strlen(STOCK_PREFIX)) == 0) {
        *stock_policy = name + strlen(STOCK_PREFIX);
    } else {
        return FAIL(CLEAVE_ERR_INVALID,
                    "unknown policy '%.40s': expected locality, owner, round-robin, random or "
                    "starpu:NAME",
                    name);
    }
    return CLEAVE_OK;
}

void placement_free(placement *p) {
    kernel_timing *timing = p->timings;
    HASH_CLEAR(hh, p->timings);
    while (timing) {
        kernel_timing *next = timing->hh.next;
        free(timing);
        timing = next;
    }
}

static int64_t need_bytes(const need *n) {
    return n->slice->region ? region_volume(n->slice->region) * n->store->geometry.cell_size : 0;
}

static int64_t request_bytes(const placement_request *request) {
    int64_t bytes = 0;
    for (const need *n = request->needs; n < request->needs + request->count; n++)
        bytes += n->reads || n->writes ? need_bytes(n) : 0;
    return bytes;
}

static kernel_timing *find_timing(const placement *p, const placement_request *request,
                                  const device *d, timing_key *key) {
    key->function = (uintptr_t)(device_is_gpu(d) ? request->kernel->cuda : request->kernel->cpu);
    key->log_bytes = (uint64_t)(64 - __builtin_clzll((uint64_t)request_bytes(request) | 1));
    kernel_timing *timing;
    HASH_FIND(hh, p->timings, key, sizeof *key, timing);
    return timing;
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

static int describe_candidates(const placement *p, const placement_request *request,
                               cleave_candidate *candidates) {
    int home = request->preferred ? lowest_bit(request->preferred) : default_home(request);
    int count = 0;
    for (cleave_devices rest = request->allowed; rest; rest &= rest - 1) {
        const device *d = &p->machine->devices[lowest_bit(rest)];
        const struct device_load *load = &p->loads[d->index];
        timing_key key;
        const kernel_timing *timing = find_timing(p, request, d, &key);
        cleave_candidate *c = &candidates[count++];
        *c = (cleave_candidate){.device = d->index,
                                .is_home = d->index == home,
                                .queued_seconds =
                                    load->seconds / (d == p->machine->host ? p->workers : 1),
                                .kernel_seconds = timing ? timing->seconds : 0,
                                .queued_tasks = load->tasks};
        if (p->policy.weighs_transfers)
            add_transfers(p, request, d, c);
    }
    return count;
}

/* Worker w serves devices w, w + workers, ... of those allowed, in turn. */
static int pick_for_worker(placement *p, const placement_request *request) {
    int count = __builtin_popcountll(request->allowed), first = request->worker % count;
    int served = (int)ceil_div(count - first, p->workers);
    uint64_t turn = p->loads[first].worker_turns++ % (uint64_t)served;
    cleave_devices rest = request->allowed;
    for (int skip = first + (int)turn * p->workers; skip > 0; skip--)
        rest &= rest - 1;
    return lowest_bit(rest);
}

cleave_status placement_choose(placement *p, const placement_request *request, device **chosen) {
    cleave_devices allowed = request->allowed;
    if (p->policy.obeys_given_home && (request->preferred & allowed))
        allowed &= request->preferred;
    *chosen = &p->machine->devices[lowest_bit(allowed)];
    if ((allowed & (allowed - 1)) == 0)
        return CLEAVE_OK;
    if (!p->policy.place) {
        *chosen = &p->machine->devices[pick_for_worker(p, request)];
        return CLEAVE_OK;
    }
    placement_request narrowed = *request;
    narrowed.allowed = allowed;
    cleave_candidate candidates[CLEAVE_MAX_DEVICES];
    int count = describe_candidates(p, &narrowed, candidates);
    int choice = p->policy.place(request->kernel->name, candidates, count, p->context);
    if (choice < 0 || choice >= count)
        return FAIL(CLEAVE_ERR_INVALID, "the placer chose candidate %d of %d", choice, count);
    *chosen = &p->machine->devices[candidates[choice].device];
    return CLEAVE_OK;
}

/* Without memory for an entry the kernel simply stays unmeasured. */
static kernel_timing *timing_for(placement *p, const placement_request *request, const device *d) {
    timing_key key;
    kernel_timing *timing = find_timing(p, request, d, &key);
    if (timing)
        return timing;
    timing = calloc(1, sizeof *timing);
    if (!timing)
        return NULL;
    timing->key = key;
    HASH_ADD(hh, p->timings, key, sizeof key, timing);
    if (HASH_WAS_ADDED(timing))
        return timing;
    free(timing);
    return NULL;
}

void placement_enqueue(placement *p, const placement_request *request, const device *d,
                       placement_ticket *ticket) {
    if (!p->policy.weighs_transfers || p->machine->count == 1)
        return;
    kernel_timing *timing = timing_for(p, request, d);
    double guess = (double)request_bytes(request) /
                   (device_is_gpu(d) ? GPU_BYTES_PER_SECOND : CPU_BYTES_PER_SECOND);
    *ticket = (placement_ticket){.queued = true,
                                 .seconds = timing && timing->seconds > 0 ? timing->seconds : guess,
                                 .timing = timing};
    p->loads[d->index].seconds += ticket->seconds;
    p->loads[d->index].tasks++;
}

void placement_finish(placement *p, placement_ticket *ticket, const device *d) {
    if (!ticket->queued)
        return;
    struct device_load *load = &p->loads[d->index];
    load->seconds = --load->tasks == 0 ? 0 : load->seconds - ticket->seconds;
    if (!ticket->timing || ticket->started == 0)
        return;
    /* On a GPU the kernel started no earlier than the work before it finished. */
    int64_t now = monotonic_nanoseconds();
    int64_t began = device_is_gpu(d) ? max64(ticket->started, load->last_finish) : ticket->started;
    double seconds = (double)max64(now - began, 1) * 1e-9, *estimate = &ticket->timing->seconds;
    load->last_finish = now;
    /* Several GPU kernels can be seen to finish in one poll, so there a fall is gradual too. */
    if (*estimate > 0 && device_is_gpu(d) && seconds < *estimate / MOST_GROWTH)
        seconds = *estimate / MOST_GROWTH;
    *estimate =
        *estimate > 0 && seconds > *estimate * MOST_GROWTH ? *estimate * MOST_GROWTH : seconds;
}
