/* StarPU's workers as Cleave uses them: which do CPU work, and how they sleep and get their tasks.
 * In a StarPU that Cleave has started, the first do CPU work and the rest are kept for GPUs. */
#ifndef CLEAVE_SCHEDULER_STARPU_WORKERS_H
#define CLEAVE_SCHEDULER_STARPU_WORKERS_H

#include <starpu.h>
#include <stdbool.h>

/* A set of workers, as starpu_task.workerids has it. */
typedef struct worker_set {
    uint32_t words[(STARPU_NMAXWORKERS + 31) / 32];
} worker_set;

static inline void worker_set_add(worker_set *set, int worker) {
    set->words[worker / 32] |= (uint32_t)1 << worker % 32;
}

/* Constant while the engine runs. */
extern struct worker_roster {
    int ids[STARPU_NMAXWORKERS];
    int cpu_count, gpu_count; /* in that order among `ids` */
    worker_set cpu_set;
    unsigned context; /* StarPU's scheduling context for Cleave's tasks */
    bool is_guest; /* the program started StarPU, so its policy and its workers are the program's */
    bool has_stock_policy;
} roster;

/* The policy to start StarPU with: the named stock one, or for NULL a first-in first-out one that
 * leaves the GPUs' workers alone. Either way idle workers sleep. NULL if StarPU lacks the name. */
struct starpu_sched_policy *workers_policy(const char *stock_name, int cpu_count);

/* Whether anything but Cleave's own turns may be waiting for a worker. */
bool workers_are_shared(void);

/* Begins each StarPU task of Cleave's: one of the program's may have left another GPU current. */
void workers_forget_current_gpu(void);

/* The nearest that a stock policy allows. */
int workers_nearest_priority(int priority);

/* Submits a task to one of a set of workers, which must last until it has run, or to one worker. */
void workers_submit_among(struct starpu_task *task, worker_set *set);
void workers_submit_to(struct starpu_task *task, int worker);

/* Gives up Cleave's reference to StarPU, which stops unless the program has one too. */
void workers_shut_down(void);

#endif
