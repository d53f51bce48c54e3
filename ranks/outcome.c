/* Brings a future's failure and result to every rank. */
#include "ranks/outcome.h"

#include "ranks/agreement.h"
#include "ranks/cluster.h"

bool outcome_is_unsettled(const task *t) {
    return spread_of(t) && spread_of(t)->serial != 0;
}

static cleave_status find_cluster(const task *t, const cluster **found) {
    CLEAVE_TRY(agreement_thread_may_join(WAITING_FOR_FUTURE));
    LIST_EACH (cluster, c, agreement_clusters(), link)
        if (c->serial == spread_of(t)->serial) {
            *found = c;
            return CLEAVE_OK;
        }
    return FAIL(CLEAVE_ERR_UNSUPPORTED,
                "across ranks, wait for a future before destroying its runtime");
}

/* Afterwards the task has the same failure and result everywhere. Even if the agreement check
 * fails, this rank's part is waited for, so that the caller may free what its parameters point to.
 */
cleave_status outcome_await(task *t) {
    const cluster *c = NULL;
    CLEAVE_TRY(runtime_check_may_wait(WAITING_FOR_FUTURE));
    CLEAVE_TRY(find_cluster(t, &c));
    if (agreement_before_wait(t->runtime, t, WAITING_FOR_FUTURE) == CLEAVE_ERR_DEADLOCK)
        return CLEAVE_ERR_DEADLOCK;
    cleave_status status = task_await_outcome(t, WAITING_FOR_FUTURE);
    bool has_retired = t->retired;
    status = agreement_exchange(c, "the end of a wait", status, has_retired ? t->result : NULL,
                                t->result_size);
    if (!has_retired)
        return status;
    if (status == CLEAVE_OK && t->result_size > 0 && spread_of(t)->result_ranks)
        memcpy(t->result, agreement_note(lowest_bit(spread_of(t)->result_ranks)), t->result_size);
    packed_error agreed;
    error_pack(status, &agreed);
    runtime_lock(t->runtime);
    failure_release(t->failure);
    t->failure = failure_unpack(&agreed);
    spread_of(t)->serial = 0;
    runtime_unlock(t->runtime);
    return status;
}

/* It says yes after a failure too, so that a polling loop goes on to find that. */
bool outcome_is_ready(const task *t) {
    bool is_ready = t->retired;
    const cluster *c = NULL;
    if (find_cluster(t, &c) != CLEAVE_OK ||
        agreement_exchange(c, "cleave_future_ready", CLEAVE_OK, &is_ready, sizeof is_ready) !=
            CLEAVE_OK)
        return true;
    for (int rank = 0; rank < c->position.count; rank++)
        is_ready &= *(const bool *)agreement_note(rank);
    return is_ready;
}
