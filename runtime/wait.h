/* Waiting for a whole runtime. Both need the lock. */
#ifndef CLEAVE_RUNTIME_WAIT_H
#define CLEAVE_RUNTIME_WAIT_H

#include "scheduler/graph/runtime.h"

/* Sleeps until nothing is left but holds. */
void runtime_await_quiet(cleave_runtime *rt);

/* The earliest failure since this was last called, as this thread's error. */
cleave_status runtime_take_failure(cleave_runtime *rt);

#endif
