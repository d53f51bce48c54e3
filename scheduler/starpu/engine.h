/* The engine is StarPU: its workers and its policy. One serves the process. */
#ifndef CLEAVE_SCHEDULER_STARPU_ENGINE_H
#define CLEAVE_SCHEDULER_STARPU_ENGINE_H

#include "core/list.h"

#include <cleave/runtime.h>

/* What a StarPU task runs. An item is queued at most once at a time. */
typedef struct engine_item {
    /* Called from Cleave's policy when it is queued; a stock policy never calls it. */
    void (*place)(struct engine_item *self);
    void (*run)(struct engine_item *self, int worker);
    /* Queued items run by priority, then by program_order, then by order: the earliest in the
     * program first, which finishes with data before starting on more. */
    int priority;
    uint64_t program_order, order;
    list link; /* for whoever has it while it is not queued */
    struct starpu_task *node;
    struct engine_item *heap_child[2];
} engine_item;

/* Takes a reference to the engine. `stock_policy` is NULL for Cleave's; `workers` 0 for all. */
cleave_status engine_start(const char *stock_policy, int64_t workers);
void engine_stop(void);
void engine_describe(cleave_runtime_info *info);
int engine_usable_cores(void);
int engine_worker_count(void);
int engine_current_worker(void); /* -1 on any other thread */

/* Brackets work on the runtime's own threads. Once the process is exiting, enter never returns. */
void engine_enter(void);
void engine_leave(void);

/* Submits a StarPU task for the item. That may call `place`, so the caller holds no lock. */
void engine_submit(engine_item *item);

#endif
