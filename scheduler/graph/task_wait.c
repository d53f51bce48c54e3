/* Waiting for one task, and refusing a wait that a hold of the same thread would make endless. */
#include "core/host_time.h"
#include "scheduler/graph/dry/log.h"
#include "scheduler/graph/dry_run.h"
#include "scheduler/graph/task.h"

bool task_has_ended(const cleave_runtime *rt, const void *t) {
    (void)rt;
    return ((const task *)t)->has_ended;
}

bool task_is_retired(const cleave_runtime *rt, const void *t) {
    (void)rt;
    return ((const task *)t)->retired;
}

hold_set task_holds(const task *t) {
    hold_set holds = {t->hold ? t->hold->slot : 0, t->runtime->holds.clock};
    hold_set_join(&t->runtime->holds, &holds, t->behind);
    return holds;
}

cleave_status runtime_check_not_held(const cleave_runtime *rt, hold_set behind, const char *what) {
    if (hold_set_blocks_me(&rt->holds, behind))
        return FAIL(CLEAVE_ERR_DEADLOCK,
                    "%s would wait for ever: first release the view that this thread has "
                    "acquired, or end the group that it has open",
                    what);
    return CLEAVE_OK;
}

cleave_status task_wait(task *t, runtime_condition holds, const char *what) {
    if (holds(t->runtime, t))
        return CLEAVE_OK;
    CLEAVE_TRY(runtime_check_may_wait(what));
    CLEAVE_TRY(runtime_check_not_held(t->runtime, task_holds(t), what));
    runtime_sleep(t->runtime, holds, t, 0);
    return CLEAVE_OK;
}

cleave_status task_await_outcome(task *t, const char *what) {
    COUNT_HOST_TIME();
    /* A retired task no longer needs its runtime, which may be gone. */
    if (!t->retired) {
        runtime_lock(t->runtime);
        cleave_status status = task_wait(t, task_is_retired, what);
        runtime_unlock(t->runtime);
        CLEAVE_TRY(status);
    }
    if (t->dry_step && dry_run_is_live(t->runtime) && runtime_may_wait()) {
        runtime_lock(t->runtime);
        dry_log_awaited(t);
        runtime_unlock(t->runtime);
    }
    return failure_report(t->failure);
}
