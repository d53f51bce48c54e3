/* The child of a fork has none of its parent's other threads, and their locks stay as they were. */
#ifndef CLEAVE_CORE_FORK_H
#define CLEAVE_CORE_FORK_H

#include "core/error.h"

/* Whether this process was forked from one with a live runtime. It is set before the child has a
 * second thread, and never cleared. */
extern bool forked_from_live_runtime;

cleave_status fork_refuse(void);

/* Begins whatever would touch a runtime or start one. */
static inline cleave_status fork_check(void) {
    if (!forked_from_live_runtime)
        return CLEAVE_OK;
    (void)fork_refuse();
    return CLEAVE_ERR_UNSUPPORTED;
}

#endif
