/* The engine is StarPU with the queues that its workers serve. One serves the process. */
#ifndef CLEAVE_SCHEDULER_STARPU_ENGINE_H
#define CLEAVE_SCHEDULER_STARPU_ENGINE_H

#include "scheduler/starpu/exit_guard.h"
#include "scheduler/starpu/offer.h"
#include "scheduler/starpu/queue.h"
#include "scheduler/starpu/threads.h"

/* Takes a reference to the engine. `stock_policy` is NULL for Cleave's, and `workers` 0 for one on
 * each core. The first call starts that many for CPU work, and one more for each of `gpus`. If
 * the job's limits are tight it starts fewer, and leaves room for `other_threads`. */
cleave_status engine_start(const char *stock_policy, int64_t workers, int gpus, int other_threads);
void engine_stop(void);
void engine_describe(cleave_runtime_info *info);
int engine_usable_cores(void);
int engine_worker_count(void);   /* for CPU work */
int engine_current_worker(void); /* -1 on a thread that is not StarPU's */
bool engine_has_stock_policy(void);

/* Places the item and hands it to its queue, or to the stock policy. The caller holds no lock. */
void engine_submit(engine_item *item);

#endif
