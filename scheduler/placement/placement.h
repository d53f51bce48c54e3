/* Gathers what a policy needs to know: each device's queue, and how long kernels take. */
#ifndef CLEAVE_SCHEDULER_PLACEMENT_PLACEMENT_H
#define CLEAVE_SCHEDULER_PLACEMENT_PLACEMENT_H

#include "coherence/plan.h"
#include "scheduler/placement/policy.h"

#include <cleave/task.h>

typedef struct kernel_timing kernel_timing;

typedef struct placement {
    machine *machine;
    policy policy; /* without a function, the worker that pops a task picks its device */
    void *context;
    policy_state state;
    int workers;
    kernel_timing *timings;
    struct device_load {
        double seconds;
        int64_t tasks, last_finish;
        uint64_t worker_turns;
    } loads[CLEAVE_MAX_DEVICES + 1];
} placement;

/* A task's entry in its device's queue. */
typedef struct placement_ticket {
    bool queued;
    double seconds;
    kernel_timing *timing;
    int64_t started; /* when its kernel was called, or 0 */
} placement_ticket;

typedef struct placement_request {
    const cleave_kernel *kernel;
    const need *needs;
    int count;
    cleave_devices allowed, preferred;
    int worker; /* the one that popped it; used under a stock policy */
} placement_request;

/* Gives the name of the stock StarPU policy that `config` asks for, or NULL. */
cleave_status placement_init(placement *p, machine *m, const cleave_config *config,
                             const char **stock_policy);
void placement_free(placement *p);

cleave_status placement_choose(placement *p, const placement_request *request, device **chosen);

/* Counts the task in its device's queue until placement_finish, which also learns its duration. */
void placement_enqueue(placement *p, const placement_request *request, const device *d,
                       placement_ticket *ticket);
void placement_finish(placement *p, placement_ticket *ticket, const device *d);

#endif
