/* Where a dry run treats a task differently. Neither needs the lock. */
#ifndef CLEAVE_SCHEDULER_EXECUTE_DRY_TASK_H
#define CLEAVE_SCHEDULER_EXECUTE_DRY_TASK_H

#include "scheduler/execute/submit.h"

/* Refuses what the program submits, if the run cannot follow it. */
cleave_status dry_task_admit(const cleave_runtime *rt, const submission *s);

/* Calls a kernel that `is_called_when_dry`, with zeros in place of its arguments. */
cleave_status dry_task_call(task *t, const cleave_call *call);

/* A build without CUDA has no `cuda` variants, so this gives every kernel one that is never called.
 */
void dry_task_complete_kernel(cleave_kernel *kernel);

#endif
