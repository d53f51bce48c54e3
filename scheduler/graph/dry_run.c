/* What a dry run assumes, and what it refuses. */
#include "scheduler/graph/dry_run.h"

#include "core/host_time.h"
#include "scheduler/graph/dry/state.h"

#include <stdio.h>

/* For a program that names a new array in each of them. */
#define MOST_ASSUMPTIONS 64

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static list live = {&live, &live};

/* Without memory the estimate fails too, so nothing is reported without its assumptions. */
void dry_run_assume(const cleave_runtime *rt, const char *sentence) {
    dry_run *dry = rt->dry_run;
    pthread_mutex_lock(&lock);
    int64_t at = 0;
    while (at < dry->assumptions.count && strcmp(dry->assumptions.items[at], sentence) != 0)
        at++;
    if (at == dry->assumptions.count && at < MOST_ASSUMPTIONS) {
        char *kept = strdup(sentence);
        if (!kept || VECTOR_PUSH(&dry->assumptions, kept) != CLEAVE_OK) {
            free(kept);
            dry->has_lost_assumption = true;
        }
    }
    pthread_mutex_unlock(&lock);
}

const char *dry_run_assumption(const cleave_runtime *rt, int64_t number) {
    const dry_run *dry = rt->dry_run;
    pthread_mutex_lock(&lock);
    const char *sentence =
        number >= 0 && number < dry->assumptions.count ? dry->assumptions.items[number] : NULL;
    pthread_mutex_unlock(&lock);
    return sentence;
}

cleave_status dry_run_refuse(const cleave_runtime *rt, const char *what) {
    (void)rt;
    return FAIL(CLEAVE_ERR_UNSUPPORTED, "a dry run cannot follow %s", what);
}

void dry_run_note_made_up(const cleave_runtime *rt, const char *what, const char *name) {
    dry_run *dry = rt->dry_run;
    pthread_mutex_lock(&lock);
    bool is_first = !dry->has_made_up;
    if (is_first)
        snprintf(dry->made_up, sizeof dry->made_up, "%s '%.60s'", what, name);
    dry->has_made_up = true;
    pthread_mutex_unlock(&lock);
    if (!is_first)
        return;
    char sentence[sizeof dry->made_up + 100];
    snprintf(sentence, sizeof sentence,
             "The program read values that the run does not have, first of %s, and got zeros.",
             dry->made_up);
    dry_run_assume(rt, sentence);
}

cleave_status dry_run_check_may_go_on(const cleave_runtime *rt) {
    const dry_run *dry = rt->dry_run;
    if (!dry->has_made_up)
        return CLEAVE_OK;
    if (dry->accepts_zeros) {
        dry_run_assume(rt, "The tasks that followed such a read do not depend on its values.");
        return CLEAVE_OK;
    }
    return FAIL(CLEAVE_ERR_UNSUPPORTED,
                "a dry run cannot follow work that may depend on %s, whose values it does not "
                "have and has read as zeros; if zeros lead to the same work, set "
                "CLEAVE_DRY_RUN_ZEROS=1",
                dry->made_up);
}

void dry_run_enrol(const cleave_runtime *rt) {
    pthread_mutex_lock(&lock);
    list_append(&live, &rt->dry_run->link);
    host_time_users++;
    pthread_mutex_unlock(&lock);
}

void dry_run_withdraw(const cleave_runtime *rt) {
    pthread_mutex_lock(&lock);
    list_remove(&rt->dry_run->link);
    host_time_users--;
    pthread_mutex_unlock(&lock);
}

bool dry_run_is_live(const cleave_runtime *rt) {
    if (host_time_users == 0)
        return false;
    bool is_live = false;
    pthread_mutex_lock(&lock);
    LIST_EACH (const dry_run, dry, &live, link)
        is_live |= dry->runtime == rt;
    pthread_mutex_unlock(&lock);
    return is_live;
}

cleave_runtime *dry_run_newest(void) {
    pthread_mutex_lock(&lock);
    cleave_runtime *rt =
        list_is_empty(&live) ? NULL : CONTAINER_OF(live.previous, dry_run, link)->runtime;
    pthread_mutex_unlock(&lock);
    return rt;
}
