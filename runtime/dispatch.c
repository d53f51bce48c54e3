/* The one way in for tasks: to this process's graph, or to every rank's. */
#include "ranks/spread.h"

cleave_status scheduler_submit(cleave_runtime *rt, const submission *s, task **result) {
    if (!rt)
        return FAIL(CLEAVE_ERR_INVALID, "the runtime is NULL");
    return rt->cluster ? spread_submit(rt->cluster, s, result) : submit_here(rt, s, result);
}
