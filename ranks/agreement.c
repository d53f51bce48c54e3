/* Checks that the ranks have made the same calls. */
#include "ranks/agreement.h"

#include "device/gpu_work.h"
#include "ranks/cluster.h"
#include "ranks/conversation.h"
#include "ranks/network.h"
#include "ranks/tags.h"
#include "scheduler/graph/task.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdio.h>

/* Every agreement check exchanges these, so that ranks that came for different reasons still match
 * up. */
typedef struct record {
    uint64_t fingerprint, submissions;
    uint64_t last_message;
    epoch_set busy_epochs;
    char what[104];
    packed_error error;
    alignas(max_align_t) char note[AGREEMENT_NOTE_SIZE];
} record;

static struct {
    list clusters;
    pthread_t thread;
    uint64_t serials, fingerprint;
    uint64_t last_message; /* where this is the same on all ranks, so is every message before it */
    packed_error refusal;
    record records[MOST_RANKS];
} state = {.clusters = {&state.clusters, &state.clusters}};

cleave_status agreement_enrol(cluster *c) {
    if (list_is_empty(&state.clusters)) {
        CLEAVE_TRY(tags_open(c->position.count));
        state.thread = pthread_self();
        state.fingerprint = 0;
        state.last_message = 0;
        state.refusal.status = CLEAVE_OK;
    }
    CLEAVE_TRY(agreement_may_join("creating a runtime"));
    c->serial = ++state.serials;
    list_append(&state.clusters, &c->link);
    return CLEAVE_OK;
}

void agreement_withdraw(cluster *c) {
    list_remove(&c->link);
    if (list_is_empty(&state.clusters))
        tags_close();
}

list *agreement_clusters(void) {
    return &state.clusters;
}

cleave_status agreement_thread_may_join(const char *what) {
    if (!pthread_equal(state.thread, pthread_self()) || !runtime_may_wait())
        return FAIL(CLEAVE_ERR_UNSUPPORTED,
                    "across ranks, %s is only for the thread that created the runtime", what);
    return CLEAVE_OK;
}

cleave_status agreement_may_join(const char *what) {
    CLEAVE_TRY(agreement_thread_may_join(what));
    return error_unpack(&state.refusal);
}

void agreement_close(cleave_status status) {
    error_pack(status, &state.refusal);
}

void fingerprint_add(int64_t word) {
    state.fingerprint = scramble(state.fingerprint + 1) + (uint64_t)word;
}

void fingerprint_add_text(const char *text) {
    for (; *text; text++)
        fingerprint_add(*text);
}

uint64_t fingerprint_message(void) {
    state.last_message = state.fingerprint;
    return state.last_message;
}

/* Some messages may never come, so every task that is left fails. */
static void abandon(cluster *c) {
    machine *m = &c->runtime->machine;
    runtime_lock(c->runtime);
    machine_lose(m, failure_unpack(&state.refusal));
    conversations_abandon(c);
    runtime_unlock(c->runtime);
}

static cleave_status refuse_from_now_on(void) {
    LIST_EACH (cluster, c, &state.clusters, link)
        if (network_is_broken() && c->runtime->cluster)
            abandon(c);
    return error_unpack(&state.refusal);
}

static const record *earliest_failure(int count) {
    const record *earliest = NULL;
    for (const record *r = state.records; r < state.records + count; r++)
        if (r->error.status != CLEAVE_OK && (!earliest || r->error.order < earliest->error.order))
            earliest = r;
    return earliest;
}

/* A rank that has failed by itself is the likely reason, and has the more useful message. */
static cleave_status part_ways(int count, const record *other) {
    const record *first = state.records, *failed = earliest_failure(count);
    if (failed)
        agreement_close(cleave_fail((cleave_status)failed->error.status, "rank %td: %.490s",
                                    failed - first, failed->error.message));
    else
        agreement_close(cleave_fail(
            CLEAVE_ERR_INVALID,
            "the ranks have submitted different programs: after %" PRIu64
            " submissions rank 0 is at %.104s, and after %" PRIu64 " rank %td is at %.104s",
            first->submissions, first->what, other->submissions, other - first, other->what));
    for (const record *r = first; r < first + count; r++)
        if (r->last_message != first->last_message)
            network_break();
    return refuse_from_now_on();
}

cleave_status agreement_exchange(const cluster *c, const char *what, cleave_status status,
                                 const void *note, size_t size) {
    packed_error own;
    error_pack(status, &own);
    CLEAVE_TRY(agreement_may_join(what));
    fingerprint_add((int64_t)c->serial);
    fingerprint_add_text(what);
    record *mine = &state.records[c->position.rank];
    *mine = (record){state.fingerprint, c->submissions, state.last_message, tags_busy_epochs(),
                     .error = own};
    snprintf(mine->what, sizeof mine->what, "%s", what);
    if (note)
        memcpy(mine->note, note, size);
    cleave_status gathered = network_all_gather(state.records, sizeof(record));
    if (gathered != CLEAVE_OK) {
        agreement_close(gathered);
        return refuse_from_now_on();
    }
    epoch_set busy = 0;
    for (const record *r = state.records; r < state.records + c->position.count; r++) {
        if (r->fingerprint != state.records[0].fingerprint)
            return part_ways(c->position.count, r);
        busy |= r->busy_epochs;
    }
    tags_begin_epoch(busy);
    const record *failed = earliest_failure(c->position.count);
    return failed ? error_unpack(&failed->error) : CLEAVE_OK;
}

const void *agreement_note(int rank) {
    return state.records[rank].note;
}

cleave_status agreement_check(const cleave_runtime *rt, const char *what) {
    if (!rt->cluster)
        return CLEAVE_OK;
    CLEAVE_TRY(runtime_check_may_wait(what));
    return agreement_exchange(rt->cluster, what, CLEAVE_OK, NULL, 0);
}

cleave_status agreement_before_wait(cleave_runtime *rt, const task *awaited, const char *what) {
    if (!rt->cluster)
        return CLEAVE_OK;
    runtime_lock(rt);
    cleave_status status = awaited && !awaited->has_ended
                               ? runtime_check_not_held(rt, task_holds(awaited), what)
                               : CLEAVE_OK;
    runtime_unlock(rt);
    return agreement_exchange(rt->cluster, what, status, NULL, 0);
}

cleave_status agreement_on_status(const cleave_runtime *rt, cleave_status status) {
    return rt->cluster ? agreement_exchange(rt->cluster, "cleave_agree", status, NULL, 0) : status;
}

cleave_status agreement_broadcast(const cluster *c, void *bytes, size_t size) {
    for (size_t at = 0; at < size; at += AGREEMENT_NOTE_SIZE) {
        size_t length = size - at < AGREEMENT_NOTE_SIZE ? size - at : AGREEMENT_NOTE_SIZE;
        CLEAVE_TRY(agreement_exchange(c, "sharing", CLEAVE_OK, (char *)bytes + at, length));
        memcpy((char *)bytes + at, agreement_note(0), length);
    }
    return CLEAVE_OK;
}
