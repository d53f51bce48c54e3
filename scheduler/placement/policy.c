/* The built-in placement policies. */
#include "scheduler/placement/policy.h"

#include "core/base.h"

#include <string.h>

/* Leaving home has to win clearly, or noise in the timings would move data back and forth. */
#define AWAY_FACTOR 1.25
#define AWAY_SECONDS 100e-6

static int find_home(const cleave_candidate *candidates, int count) {
    for (int i = 0; i < count; i++)
        if (candidates[i].is_home)
            return i;
    return -1;
}

static int earliest_finish(const char *kernel, const cleave_candidate *candidates, int count,
                           void *context) {
    (void)kernel, (void)context;
    int home = find_home(candidates, count), best = 0;
    double best_finish = 0;
    for (int i = 0; i < count; i++) {
        const cleave_candidate *c = &candidates[i];
        double start = c->transfer_seconds + c->queued_seconds;
        if (home >= 0 && i != home)
            start = start * AWAY_FACTOR + AWAY_SECONDS;
        double finish = start + c->kernel_seconds;
        if (i == 0 || finish < best_finish ||
            (finish == best_finish && c->queued_tasks < candidates[best].queued_tasks)) {
            best = i;
            best_finish = finish;
        }
    }
    return best;
}

static int in_turn(const char *kernel, const cleave_candidate *candidates, int count,
                   void *context) {
    (void)kernel, (void)candidates;
    return (int)(((policy_state *)context)->turn++ % (uint64_t)count);
}

static int at_home(const char *kernel, const cleave_candidate *candidates, int count,
                   void *context) {
    int home = find_home(candidates, count);
    return home >= 0 ? home : in_turn(kernel, candidates, count, context);
}

static int at_random(const char *kernel, const cleave_candidate *candidates, int count,
                     void *context) {
    (void)kernel, (void)candidates;
    return (int)(scramble(++((policy_state *)context)->turn) % (uint64_t)count);
}

const policy policy_beneath_stock = {"stock", earliest_finish, false, true};

const policy *policy_named(const char *name) {
    static const policy policies[] = {{"locality", earliest_finish, true, true},
                                      {"owner", at_home, true, false},
                                      {"round-robin", in_turn, false, false},
                                      {"random", at_random, false, false}};
    for (int i = 0; i < COUNT_OF(policies); i++)
        if (strcmp(name, policies[i].name) == 0)
            return &policies[i];
    return NULL;
}
