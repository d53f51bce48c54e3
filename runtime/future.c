/* Futures. */
#include "core/fork.h"
#include "ranks/outcome.h"
#include "scheduler/graph/dry_run.h"
#include "scheduler/graph/task.h"

cleave_status cleave_future_wait(cleave_future *future) {
    CLEAVE_TRY(fork_check());
    if (!future)
        return FAIL(CLEAVE_ERR_INVALID, "the future is NULL");
    if (current_recording)
        return runtime_check_may_wait(WAITING_FOR_FUTURE);
    return outcome_is_unsettled(future) ? outcome_await(future)
                                        : task_await_outcome(future, WAITING_FOR_FUTURE);
}

cleave_status cleave_future_get(cleave_future *future, void *result, size_t size) {
    if (future && (size != future->result_size || (size > 0 && !result)))
        return FAIL(CLEAVE_ERR_INVALID, "task '%s' has a result of %zu bytes, not %zu",
                    task_name(future), future->result_size, result ? size : 0);
    CLEAVE_TRY(cleave_future_wait(future));
    if (size > 0 && future->dry_step && dry_run_is_live(future->runtime))
        dry_run_note_made_up(future->runtime, "the result of task", task_name(future));
    if (size > 0)
        memcpy(result, future->result, size);
    return CLEAVE_OK;
}

bool cleave_future_ready(const cleave_future *future) {
    if (forked_from_live_runtime) /* a wait would fail at once */
        return future != NULL;
    return future && (outcome_is_unsettled(future) ? outcome_is_ready(future) : future->retired);
}

void cleave_future_release(cleave_future *future) {
    task_release(future);
}
