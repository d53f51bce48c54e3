/* Checks that the ranks have made the same calls. */
#include "ranks/agreement.h"

#include "device/gpu_work.h"
#include "ranks/cluster.h"
#include "ranks/conversation.h"
#include "ranks/network.h"
#include "ranks/tags.h"
#include "ranks/verdict.h"
#include "scheduler/graph/task.h"

#include <stdio.h>

#define NOTE_SIZE 32

/* Every agreement check combines these by a bitwise or, so that ranks that came for different
 * reasons still match up. A value that differs among them then shares a bit with its complement. */
typedef union record {
    struct {
        uint64_t fingerprint, complement;
        epoch_set busy_epochs;
        uint64_t has_failed;
        char note[NOTE_SIZE];
    };
    int64_t words[4 + NOTE_SIZE / sizeof(int64_t)];
} record;

static struct {
    list clusters;
    pthread_t thread;
    uint64_t fingerprint;
    uint64_t serials, earlier_serials; /* the latter may have been on other communicators */
    uint64_t unmatched; /* a sum over messages, which the two ends of each cancel in */
    packed_error refusal;
    record record;
} state = {.clusters = {&state.clusters, &state.clusters}};

cleave_status agreement_enrol(cluster *c) {
    if (list_is_empty(&state.clusters)) {
        CLEAVE_TRY(tags_open(c->position.count));
        state.thread = pthread_self();
        state.fingerprint = 0;
        state.earlier_serials = state.serials;
        state.unmatched = 0;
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

static bool may_take_part(void) {
    return pthread_equal(state.thread, pthread_self()) && runtime_may_wait();
}

cleave_status agreement_thread_may_join(const char *what) {
    if (!may_take_part())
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

uint64_t fingerprint_now(void) {
    return state.fingerprint;
}

void agreement_note_message(int from, int to, int64_t size, bool is_sender) {
    uint64_t hash = scramble(scramble((uint64_t)from << 32 | (uint64_t)to) + (uint64_t)size) | 1;
    state.unmatched += is_sender ? hash : -hash;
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

/* `status` is that of a call to the network. */
static cleave_status close_after(cleave_status status) {
    if (status == CLEAVE_OK)
        return CLEAVE_OK;
    agreement_close(status);
    return refuse_from_now_on();
}

static cleave_status break_if_messages_differ(void) {
    const int64_t modulus = INT64_C(1) << 40; /* so that the ranks' sum does not overflow */
    int64_t unmatched = (int64_t)(state.unmatched % (uint64_t)modulus);
    CLEAVE_TRY(network_all_reduce(&unmatched, 1, WORDS_SUM));
    if (unmatched % modulus != 0)
        network_break();
    return CLEAVE_OK;
}

/* Always fails. A rank that has failed by itself is the likely reason, and has the more useful
 * message. */
static cleave_status part_ways(const cluster *c, const char *what, packed_error *error) {
    CLEAVE_TRY(break_if_messages_differ());
    if (state.record.has_failed) {
        int rank;
        CLEAVE_TRY(verdict_earliest_failure(c->position.rank, error, &rank));
        return cleave_fail((cleave_status)error->status, "rank %d: %.490s", rank, error->message);
    }
    whereabouts own = {state.fingerprint, c->submissions};
    snprintf(own.what, sizeof own.what, "%s", what);
    return verdict_difference(c->position.rank, &own);
}

/* The ranks' notes are combined as the rest of the record is. */
static cleave_status exchange_note(const cluster *c, const char *what, cleave_status status,
                                   void *note, size_t size) {
    packed_error error;
    error_pack(status, &error);
    CLEAVE_TRY(agreement_may_join(what));
    fingerprint_add((int64_t)(c->serial - state.earlier_serials));
    fingerprint_add_text(what);
    record *r = &state.record;
    *r = (record){.fingerprint = state.fingerprint,
                  .complement = ~state.fingerprint,
                  .busy_epochs = tags_busy_epochs(),
                  .has_failed = status != CLEAVE_OK};
    if (size > 0 && status == CLEAVE_OK)
        memcpy(r->note, note, size);
    CLEAVE_TRY(close_after(network_meet(r->words, COUNT_OF(r->words))));
    if (r->fingerprint & r->complement)
        return close_after(part_ways(c, what, &error));
    tags_begin_epoch(r->busy_epochs);
    if (r->has_failed) {
        int rank;
        CLEAVE_TRY(close_after(verdict_earliest_failure(c->position.rank, &error, &rank)));
        return error_unpack(&error);
    }
    if (size > 0)
        memcpy(note, r->note, size);
    return CLEAVE_OK;
}

cleave_status agreement_exchange(const cluster *c, const char *what, cleave_status status) {
    return exchange_note(c, what, status, NULL, 0);
}

cleave_status agreement_check(const cleave_runtime *rt, const char *what) {
    if (!runtime_spans_ranks(rt))
        return CLEAVE_OK;
    CLEAVE_TRY(runtime_check_may_wait(what));
    return agreement_exchange(rt->cluster, what, CLEAVE_OK);
}

cleave_status agreement_on_status(const cleave_runtime *rt, cleave_status status) {
    return runtime_spans_ranks(rt) ? agreement_exchange(rt->cluster, "cleave_agree", status)
                                   : status;
}

static cleave_status agree_on_size(const cluster *c, const char *what, cleave_status status,
                                   size_t size) {
    if (may_take_part())
        fingerprint_add((int64_t)size);
    return agreement_exchange(c, what, status);
}

cleave_status agreement_reduce(const cluster *c, const char *what, cleave_status status,
                               int64_t *words, int count, word_operation operation) {
    size_t size = (size_t)count * sizeof *words;
    if (operation == WORDS_OR && size <= NOTE_SIZE)
        return exchange_note(c, what, status, words, size);
    CLEAVE_TRY(agree_on_size(c, what, status, size));
    return close_after(network_all_reduce(words, count, operation));
}

cleave_status agreement_broadcast(const cluster *c, const char *what, cleave_status status,
                                  void *bytes, size_t size, int root) {
    if (size > NOTE_SIZE) {
        CLEAVE_TRY(agree_on_size(c, what, status, size));
        return close_after(network_broadcast(bytes, size, root));
    }
    char note[NOTE_SIZE] = {0};
    if (c->position.rank == root && status == CLEAVE_OK && size > 0)
        memcpy(note, bytes, size);
    CLEAVE_TRY(exchange_note(c, what, status, note, size));
    if (size > 0)
        memcpy(bytes, note, size);
    return CLEAVE_OK;
}

cleave_status agreement_all_gather(const cluster *c, const char *what, cleave_status status,
                                   void *records, size_t size) {
    CLEAVE_TRY(agree_on_size(c, what, status, size));
    return size > 0 ? close_after(network_all_gather(records, size)) : CLEAVE_OK;
}

cleave_status agreement_all_to_all(const cluster *c, const char *what, cleave_status status,
                                   const void *out, void *in, size_t size) {
    CLEAVE_TRY(agree_on_size(c, what, status, size));
    return size > 0 ? close_after(network_all_to_all(out, in, size)) : CLEAVE_OK;
}

static cleave_status collect(const cluster *c, const char *what, const void *bytes, size_t size,
                             gathered_bytes *all) {
    int ranks = c->position.count;
    bool collects = c->position.rank == 0;
    int64_t *starts = all->starts;
    for (int rank = 0; rank < ranks; rank++)
        starts[rank + 1] += starts[rank];
    all->bytes = collects ? malloc((size_t)starts[ranks] + 1) : NULL;
    CLEAVE_TRY(agreement_exchange(c, what, !collects || all->bytes ? CLEAVE_OK : out_of_memory()));
    if (!all->bytes)
        return close_after(network_hand_in(c->position.rank, bytes, NULL, size));
    if (size > 0)
        memcpy(all->bytes, bytes, size);
    for (int rank = 1; rank < ranks; rank++)
        CLEAVE_TRY(close_after(network_hand_in(rank, bytes, all->bytes + starts[rank],
                                               (size_t)(starts[rank + 1] - starts[rank]))));
    return CLEAVE_OK;
}

cleave_status agreement_gather(const cluster *c, const char *what, cleave_status status,
                               const void *bytes, size_t size, gathered_bytes *all) {
    *all = (gathered_bytes){.starts = calloc((size_t)c->position.count + 1, sizeof(int64_t))};
    if (!all->starts)
        return agreement_all_gather(c, what, out_of_memory(), NULL, sizeof(int64_t));
    all->starts[c->position.rank + 1] = (int64_t)size;
    status = agreement_all_gather(c, what, status, all->starts + 1, sizeof(int64_t));
    if (status == CLEAVE_OK)
        status = collect(c, what, bytes, size, all);
    if (status != CLEAVE_OK || c->position.rank != 0) {
        free(all->bytes);
        free(all->starts);
        *all = (gathered_bytes){0};
    }
    return status;
}
