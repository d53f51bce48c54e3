/* Chooses a task's device from each device's backlog, the kernel's time there and the data that is
 * missing there. Unless noted, everything is called with the runtime's lock. */
#ifndef CLEAVE_SCHEDULER_PLACEMENT_PLACEMENT_H
#define CLEAVE_SCHEDULER_PLACEMENT_PLACEMENT_H

#include "coherence/plan.h"
#include "scheduler/placement/policy.h"
#include "scheduler/placement/timings.h"
#include "scheduler/starpu/offer.h"

typedef struct placement {
    machine *machine;
    policy policy;
    void *context;
    policy_state state;
    bool has_users_placer;
    pthread_mutex_t placer_lock; /* the user's placer is called with this, and not the runtime's */
    int workers;
    engine_queue *queues[MOST_PLACES];        /* NULL for all but GPUs */
    engine_queue *brief_work, *moves_to_host; /* NULL without GPUs */
    timing_table timings;
    struct device_load {
        double seconds;
        int64_t tasks;
    } loads[MOST_PLACES];
} placement;

/* A task's part in its device's backlog. */
typedef struct placement_ticket {
    bool queued;
    bool is_timed; /* then whoever runs the kernel sets `measured_seconds` */
    run_sampling sampling;
    double seconds, measured_seconds;
    kernel_timing *timing;
} placement_ticket;

typedef struct placement_request {
    const cleave_kernel *kernel;
    const need *needs;
    int count;
    device_set allowed, preferred; /* of this process's */
    int64_t bytes;                 /* placement_bytes */
    kernel_timing *timing;         /* may be NULL */
} placement_request;

/* Gives the name of the stock StarPU policy that `config` asks for, or NULL. */
cleave_status placement_init(placement *p, machine *m, const cleave_config *config,
                             const char **stock_policy);

/* Without the lock, while the engine runs and the machine is open. They open and close the GPUs'
 * queues and the models. Stopping is harmless if starting has failed or was never tried. */
cleave_status placement_start(placement *p);
void placement_stop(placement *p);

/* Of all that the task reads or writes. */
int64_t placement_bytes(const need *needs, int count);

/* The devices among which the policy must choose. If there is one, it need not be asked. */
device_set placement_choices(const placement *p, device_set allowed, device_set preferred);

/* Fills in a candidate for each allowed device, and returns their number. */
int placement_describe(const placement *p, const placement_request *request,
                       cleave_candidate *candidates);

/* Asks the policy: without the runtime's lock if it is the user's. */
cleave_status placement_choose(placement *p, const char *kernel, const cleave_candidate *candidates,
                               int count, device **chosen);

/* For a stock policy: what the task would cost on each allowed device. */
engine_offer *placement_offer(const placement *p, const placement_request *request);

/* Counts the task in its device's backlog until placement_finish, which also learns its time. */
void placement_enqueue(placement *p, const placement_request *request, const device *d,
                       placement_ticket *ticket);
void placement_finish(placement *p, placement_ticket *ticket, const device *d);

#endif
