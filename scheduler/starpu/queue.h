/* Queues of ready work: one that all CPU workers share, and one for each GPU, with a thread that
 * serves nothing else. */
#ifndef CLEAVE_SCHEDULER_STARPU_QUEUE_H
#define CLEAVE_SCHEDULER_STARPU_QUEUE_H

#include "core/list.h"

#include <cleave/runtime.h>

/* NULL names the CPU workers' queue. */
typedef struct engine_queue engine_queue;

/* A piece of work, which is queued at most once at a time. */
typedef struct engine_item {
    /* NULL, or what engine_submit calls first. It sets `queue`, and may set `offer`. */
    void (*place)(struct engine_item *self);
    void (*run)(struct engine_item *self);
    engine_queue *queue;
    struct engine_offer *offer;
    /* Queued items run by priority, then by program_order, then by order: the earliest in the
     * program first, which finishes with data before starting on more. */
    int priority;
    uint64_t program_order, order;
    list link; /* for whoever has it while it is not queued */
    struct engine_item *heap_child[2];
} engine_item;

/* A GPU's queue. Its thread is one of StarPU's workers if any is left, else a plain one. */
cleave_status engine_queue_open(engine_queue **result);

/* Waits until the queue has run dry, and frees it unless it is the CPU workers'. */
void engine_queue_close(engine_queue *queue);

/* The StarPU worker that has a GPU's queue to itself, or -1. */
int engine_queue_worker(const engine_queue *queue);

/* The GPU's queue that this thread serves, or NULL. */
engine_queue *engine_current_queue(void);

/* Puts the item in its queue. It never blocks on other work, so the caller may hold a lock. */
void engine_push(engine_item *item);

/* Says that the item this thread runs is nearly done, so one that it pushes need wake nobody. */
void engine_expect_return(void);

#endif
