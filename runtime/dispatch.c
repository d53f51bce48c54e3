/* Sends a task to this process's graph, or to every rank's. */
#include "runtime/dispatch.h"

#include "core/fork.h"
#include "core/host_time.h"
#include "ranks/spread.h"
#include "scheduler/execute/dry_task.h"

cleave_status dispatch_submit(cleave_runtime *rt, const submission *s, task **result) {
    CLEAVE_TRY(fork_check());
    if (!rt)
        return FAIL(CLEAVE_ERR_INVALID, "the runtime is NULL");
    COUNT_HOST_TIME();
    if (rt->dry_run)
        CLEAVE_TRY(dry_task_admit(rt, s));
    return rt->cluster ? spread_submit(rt->cluster, s, result) : submit_here(rt, s, result);
}

cleave_status submit_plain(cleave_runtime *rt, const cleave_task *given, cleave_future **future) {
    submission s;
    CLEAVE_TRY(submission_from_task(given, &s));
    return dispatch_submit(rt, &s, future);
}
