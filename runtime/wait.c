/* Waiting until a runtime is quiet, and taking its failure. */
#include "runtime/wait.h"

#include "core/host_time.h"
#include "ranks/agreement.h"
#include "ranks/spread.h"
#include "scheduler/execute/execute.h"
#include "scheduler/execute/export_registry.h"
#include "scheduler/graph/dry/log.h"

static bool is_quiet(const cleave_runtime *rt, const void *unused) {
    (void)unused;
    return rt->unretired == rt->holds.live_count && rt->running_jobs == 0 &&
           rt->machine.events_outstanding == 0 && !export_awaits_collection(rt) &&
           !spread_is_sending(rt);
}

void runtime_await_quiet(cleave_runtime *rt) {
    runtime_sleep(rt, is_quiet, NULL, 0);
    coherence_collect(&rt->coherence);
    if (rt->dry_run)
        dry_log_settle(rt);
}

cleave_status runtime_take_failure(cleave_runtime *rt) {
    cleave_status status = failure_report(rt->unreported ? rt->unreported : rt->machine.lost);
    failure_release(rt->unreported);
    rt->unreported = NULL;
    return status;
}

cleave_status runtime_lock_when_quiet(cleave_runtime *rt, const char *what) {
    if (!rt)
        return FAIL(CLEAVE_ERR_INVALID, "the runtime is NULL");
    CLEAVE_TRY(runtime_check_may_wait(what));
    runtime_lock(rt);
    cleave_status status = runtime_check_not_held(rt, hold_set_of_all_tasks(&rt->holds), what);
    if (runtime_spans_ranks(rt)) { /* a task may be held up on some ranks alone */
        runtime_unlock(rt);
        status = agreement_exchange(rt->cluster, what, status);
        runtime_lock(rt);
    }
    if (status == CLEAVE_OK)
        runtime_await_quiet(rt);
    else
        runtime_unlock(rt);
    return status;
}

cleave_status cleave_wait(cleave_runtime *rt) {
    COUNT_HOST_TIME();
    CLEAVE_TRY(runtime_lock_when_quiet(rt, "cleave_wait"));
    cleave_status status = runtime_take_failure(rt);
    runtime_unlock(rt);
    return agreement_on_status(rt, status);
}

void runtime_end_holds_and_wait(cleave_runtime *rt) {
    LIST_EACH (hold, h, &rt->holds.live, link)
        if (!h->task->parent)
            execute_end_hold(h->task);
    runtime_await_quiet(rt);
}
