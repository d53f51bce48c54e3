/* The agreement checks that submission makes. */
#include "ranks/pace.h"

#include "ranks/agreement.h"
#include "ranks/directory.h"
#include "scheduler/execute/submit.h"

#include <stdio.h>

int64_t pace_messages_for(const cluster *c, const cleave_view *view) {
    region cells;
    bool is_exact;
    if (!directory_cells(view, &cells, &is_exact))
        return 0;
    int64_t parts = partition_count_under(&array_of(view)->store.partition, &cells);
    return min64(parts, c->position.count) - 1;
}

static bool awaits_little(const cleave_runtime *rt, const void *unused) {
    (void)unused;
    return rt->cluster->awaited_bytes <= MOST_AWAITED_BYTES;
}

/* In check mode there is a check for every call, which finds the first that differs before any
 * message has gone out for it. Tasks behind a hold would never make room, even another rank's, so
 * then the window gives way on all. */
cleave_status pace_keep(cluster *c, const char *name, int64_t tasks) {
    cleave_runtime *rt = c->runtime;
    c->since_agreement += tasks;
    if (c->since_agreement < rt->window / 2 && !rt->checks)
        return CLEAVE_OK;
    c->since_agreement = 0;
    char what[100];
    snprintf(what, sizeof what, "task '%.80s'", name);
    if (!runtime_may_wait()) /* a recorded body may, since this is no wait for a task */
        return runtime_check_may_wait(what);
    runtime_lock(rt);
    int64_t is_held_up = hold_set_blocks_me(&rt->holds, hold_set_of_all_tasks(&rt->holds));
    runtime_unlock(rt);
    CLEAVE_TRY(agreement_reduce(c, what, CLEAVE_OK, &is_held_up, 1, WORDS_OR));
    if (is_held_up)
        return CLEAVE_OK;
    runtime_lock(rt);
    submit_wait_for_window(rt);
    runtime_sleep(rt, awaits_little, NULL, 0);
    runtime_unlock(rt);
    return CLEAVE_OK;
}
