/* Brings a future's failure and result to every rank. */
#include "ranks/outcome.h"

#include "ranks/agreement.h"
#include "ranks/cluster.h"
#include "ranks/held_up.h"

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
    if (held_up_check_task(t->runtime, t, WAITING_FOR_FUTURE) == CLEAVE_ERR_DEADLOCK)
        return CLEAVE_ERR_DEADLOCK;
    cleave_status status = task_await_outcome(t, WAITING_FOR_FUTURE);
    bool has_retired = t->retired;
    int source = spread_of(t)->result_rank;
    status = agreement_broadcast(c, "the end of a wait", status, t->result,
                                 source >= 0 ? t->result_size : 0, source >= 0 ? source : 0);
    if (!has_retired)
        return status;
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
    int64_t is_pending = !t->retired;
    const cluster *c = NULL;
    return find_cluster(t, &c) != CLEAVE_OK ||
           agreement_reduce(c, "cleave_future_ready", CLEAVE_OK, &is_pending, 1, WORDS_OR) !=
               CLEAVE_OK ||
           !is_pending;
}
