/* An offer becomes a StarPU task whose model is a cost function, which looks up the bids. */
#include "scheduler/starpu/offer.h"

#include "core/base.h"
#include "core/float_mode.h"
#include "scheduler/starpu/exit_guard.h"
#include "scheduler/starpu/tsan.h"
#include "scheduler/starpu/workers.h"

#include <math.h>
#include <pthread.h>
#include <search.h>
#include <string.h>

struct engine_offer {
    engine_item *item;
    struct starpu_codelet *codelet;
    worker_set workers;
    struct share {
        cleave_devices devices;
        double seconds; /* on the cheapest of them */
    } shares[];         /* for each place in the roster */
};

static _Thread_local cleave_devices accepted;

static int roster_size(void) {
    return roster.cpu_count + roster.gpu_count;
}

static int place_in_roster(int worker) {
    int place = 0;
    while (roster.ids[place] != worker)
        place++;
    return place;
}

/* StarPU names the worker only by the address of its description. It takes 0 for "unknown". */
static double expected_microseconds(struct starpu_task *task, struct starpu_perfmodel_arch *arch,
                                    unsigned implementation) {
    (void)implementation;
    HAPPENS_AFTER(task); /* some policies ask again about the tasks that are queued */
    const engine_offer *offer = task->cl_arg;
    for (int i = 0; i < roster_size(); i++)
        if (starpu_worker_get_perf_archtype(roster.ids[i], STARPU_NMAX_SCHED_CTXS) == arch)
            return fmax(offer->shares[i].seconds * 1e6, 1);
    return 1;
}

static void run_offer(void *buffers[], void *argument) {
    (void)buffers;
    USE_STANDARD_FLOAT_MODE(); /* the worker may be the program's */
    HAPPENS_AFTER(starpu_task_get_current());
    engine_offer *offer = argument;
    engine_item *item = offer->item;
    int worker = starpu_worker_get_id();
    if (!engine_try_enter())
        return;
    workers_forget_current_gpu();
    accepted = offer->shares[place_in_roster(worker)].devices;
    item->run(item);
    accepted = 0;
    engine_leave();
}

cleave_devices engine_offer_accepted(void) {
    return accepted;
}

/* These last for good: StarPU reads a codelet after its function has run, and may outlive Cleave.
 */
static struct starpu_perfmodel model = {.type = STARPU_PER_ARCH,
                                        .arch_cost_function = expected_microseconds};
static pthread_mutex_t codelets_lock = PTHREAD_MUTEX_INITIALIZER;
static void *codelets; /* a tree, by name */

static int compare_names(const void *a, const void *b) {
    return strcmp(((const struct starpu_codelet *)a)->name,
                  ((const struct starpu_codelet *)b)->name);
}

static struct starpu_codelet *add_codelet(const char *name) {
    struct starpu_codelet *codelet = malloc(sizeof *codelet + strlen(name) + 1);
    if (!codelet)
        return NULL;
    *codelet = (struct starpu_codelet){.where = STARPU_CPU,
                                       .cpu_funcs = {run_offer},
                                       .model = &model,
                                       .name = memcpy(codelet + 1, name, strlen(name) + 1)};
    if (tsearch(codelet, &codelets, compare_names))
        return codelet;
    free(codelet);
    return NULL;
}

static struct starpu_codelet *codelet_named(const char *name) {
    static struct starpu_codelet key;
    pthread_mutex_lock(&codelets_lock);
    key.name = name;
    struct starpu_codelet **known = tfind(&key, &codelets, compare_names);
    struct starpu_codelet *codelet = known ? *known : add_codelet(name);
    pthread_mutex_unlock(&codelets_lock);
    return codelet;
}

static void add_bid(engine_offer *offer, int place, const engine_bid *bid) {
    struct share *share = &offer->shares[place];
    share->seconds = share->devices ? fmin(share->seconds, bid->seconds) : bid->seconds;
    share->devices |= CLEAVE_ON(bid->place);
    worker_set_add(&offer->workers, roster.ids[place]);
}

/* Deals the bids to the workers in turn, until each has one and each bid has a worker. */
static void deal_to_cpu_workers(engine_offer *offer, const engine_bid **bids, int count) {
    for (int i = 0; count > 0 && i < max64(count, roster.cpu_count); i++)
        add_bid(offer, i % roster.cpu_count, bids[i % count]);
}

/* A GPU without a worker borrows another GPU's, which passes the task on. Only if there is none
 * does it borrow one that CPU kernels may hold up. */
static void share_out(engine_offer *offer, const engine_bid *bids, int count) {
    const engine_bid *on_cpu[CLEAVE_MAX_DEVICES];
    int cpu_bids = 0, borrowers = 0;
    for (const engine_bid *bid = bids; bid < bids + count; bid++) {
        if (bid->queue && engine_queue_worker(bid->queue) >= 0)
            add_bid(offer, place_in_roster(engine_queue_worker(bid->queue)), bid);
        else if (bid->queue && roster.gpu_count > 0)
            add_bid(offer, roster.cpu_count + borrowers++ % roster.gpu_count, bid);
        else
            on_cpu[cpu_bids++] = bid;
    }
    deal_to_cpu_workers(offer, on_cpu, cpu_bids);
}

engine_offer *engine_offer_create(const char *kernel, const engine_bid *bids, int count) {
    if (count == 1 && bids->queue && engine_queue_worker(bids->queue) < 0)
        return NULL;
    struct starpu_codelet *codelet = codelet_named(kernel);
    size_t bytes = sizeof(engine_offer) + (size_t)roster_size() * sizeof(struct share);
    engine_offer *offer = codelet ? calloc(1, bytes) : NULL;
    if (offer) {
        offer->codelet = codelet;
        share_out(offer, bids, count);
    }
    return offer;
}

void offer_submit(engine_item *item) {
    engine_offer *offer = item->offer;
    offer->item = item;
    item->offer = NULL;
    struct starpu_task *task = starpu_task_create();
    task->cl = offer->codelet;
    task->cl_arg = offer;
    task->cl_arg_free = 1;
    task->priority = workers_nearest_priority(item->priority);
    workers_submit_among(task, &offer->workers);
}
