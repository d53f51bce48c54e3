/* Waiting for a whole runtime. */
#ifndef CLEAVE_RUNTIME_WAIT_H
#define CLEAVE_RUNTIME_WAIT_H

#include "scheduler/graph/runtime.h"

/* Waits as cleave_wait does, and leaves the lock taken if it succeeds. */
cleave_status runtime_lock_when_quiet(cleave_runtime *rt, const char *what);

/* With the lock: sleeps until nothing is left but holds. */
void runtime_await_quiet(cleave_runtime *rt);

/* The same after ending the holds, but for groups that kernels have open, which are theirs to end.
 */
void runtime_end_holds_and_wait(cleave_runtime *rt);

/* With the lock: the earliest failure since this was last called, as this thread's error. */
cleave_status runtime_take_failure(cleave_runtime *rt);

#endif
