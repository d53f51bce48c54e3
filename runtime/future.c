/* Futures. */
#include "ranks/agreement.h"
#include "scheduler/graph/task.h"

#define WAITING "waiting for a future"

static cleave_status wait_here(task *t) {
    /* A retired task no longer needs its runtime, which may be gone. */
    if (!t->retired) {
        runtime_lock(t->runtime);
        cleave_status status = task_wait(t, task_is_retired, WAITING);
        runtime_unlock(t->runtime);
        CLEAVE_TRY(status);
    }
    return failure_report(t->failure);
}

static cleave_status find_cluster(const task *t, const cluster **found) {
    CLEAVE_TRY(agreement_thread_may_join(WAITING));
    LIST_EACH (cluster, c, agreement_clusters(), link)
        if (c->serial == t->spread_serial) {
            *found = c;
            return CLEAVE_OK;
        }
    return FAIL(CLEAVE_ERR_UNSUPPORTED,
                "across ranks, wait for a future before destroying its runtime");
}

/* Afterwards the task has the same failure and result everywhere. Even if the agreement check
 * fails, this rank's part is waited for, so that the caller may free what its parameters point to.
 */
static cleave_status wait_everywhere(task *t) {
    const cluster *c = NULL;
    CLEAVE_TRY(runtime_check_may_wait(WAITING));
    CLEAVE_TRY(find_cluster(t, &c));
    if (agreement_before_wait(t->runtime, t, WAITING) == CLEAVE_ERR_DEADLOCK)
        return CLEAVE_ERR_DEADLOCK;
    cleave_status status = wait_here(t);
    bool has_retired = t->retired;
    status = agreement_exchange(c, "the end of a wait", status, has_retired ? t->result : NULL,
                                t->result_size);
    if (!has_retired)
        return status;
    if (status == CLEAVE_OK && t->result_size > 0 && t->result_ranks)
        memcpy(t->result, agreement_note(lowest_bit(t->result_ranks)), t->result_size);
    packed_error agreed;
    error_pack(status, &agreed);
    runtime_lock(t->runtime);
    failure_release(t->failure);
    t->failure = failure_unpack(&agreed);
    t->spread_serial = 0;
    runtime_unlock(t->runtime);
    return status;
}

cleave_status cleave_future_wait(cleave_future *future) {
    if (!future)
        return FAIL(CLEAVE_ERR_INVALID, "the future is NULL");
    if (current_recording)
        return runtime_check_may_wait(WAITING);
    return future->spread_serial ? wait_everywhere(future) : wait_here(future);
}

cleave_status cleave_future_get(cleave_future *future, void *result, size_t size) {
    if (future && (size != future->result_size || (size > 0 && !result)))
        return FAIL(CLEAVE_ERR_INVALID, "task '%s' has a result of %zu bytes, not %zu",
                    task_name(future), future->result_size, result ? size : 0);
    CLEAVE_TRY(cleave_future_wait(future));
    if (size > 0)
        memcpy(result, future->result, size);
    return CLEAVE_OK;
}

/* Across ranks it says yes after a failure too, so that a polling loop goes on to meet that. */
bool cleave_future_ready(const cleave_future *future) {
    bool is_ready = future && future->retired;
    const cluster *c = NULL;
    if (!future || !future->spread_serial)
        return is_ready;
    if (find_cluster(future, &c) != CLEAVE_OK ||
        agreement_exchange(c, "cleave_future_ready", CLEAVE_OK, &is_ready, sizeof is_ready) !=
            CLEAVE_OK)
        return true;
    for (int rank = 0; rank < c->position.count; rank++)
        is_ready &= *(const bool *)agreement_note(rank);
    return is_ready;
}

void cleave_future_release(cleave_future *future) {
    task_release(future);
}
