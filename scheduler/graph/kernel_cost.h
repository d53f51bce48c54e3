/* What one of the library's kernels costs a GPU, for a dry run's estimate. A kernel that streams
 * through its arguments once needs no hint. */
#ifndef CLEAVE_SCHEDULER_GRAPH_KERNEL_COST_H
#define CLEAVE_SCHEDULER_GRAPH_KERNEL_COST_H

#include <cleave/task.h>

/* Totals for the whole task. */
typedef struct kernel_cost {
    double bytes;                             /* read and written in order */
    double scattered_reads, scattered_writes; /* each of a sector that is used for nothing else */
    double peer_bytes;                        /* loaded from or stored to other GPUs */
    double instructions;                      /* counted once for each thread */
    int launches;                             /* on each GPU that works */
    bool is_on_one_gpu; /* the task's own, and not evenly on all that it spans */
} kernel_cost;

/* Corrects `cost`, which starts as one launch that reads and writes its arguments once. It is
 * called with the lock, and may use the call's params and its buffers' shapes, but not `data`. */
typedef void (*cost_hint)(const cleave_call *call, kernel_cost *cost);

#endif
