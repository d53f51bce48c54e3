/* Holds are tasks that end only when the user says so: acquired views and open groups. Each task
 * knows which holds it is behind, so a wait that could never end is an error instead of a hang. */
#ifndef CLEAVE_SCHEDULER_GRAPH_HOLDS_H
#define CLEAVE_SCHEDULER_GRAPH_HOLDS_H

#include "core/list.h"

#include <pthread.h>

/* Holds beyond this many at a time work as well, but waits behind them are not detected. */
#define WATCHED_HOLDS 64

/* A set of the table's slots. Slots are reused, so it speaks only of holds begun by `as_of`. */
typedef struct hold_set {
    uint64_t slots, as_of;
} hold_set;

typedef struct hold {
    list link;
    struct cleave_future *task;
    struct cleave_group *group; /* the user's handle, if it is a group; it goes with the hold */
    bool is_live;
    uint64_t slot; /* as a set of at most one */
} hold;

typedef struct hold_table {
    list live;
    int64_t live_count;
    uint64_t clock;
    uint64_t taken, with_dependents;
    struct {
        uint64_t begun;
        pthread_t thread;
    } slots[WATCHED_HOLDS];
} hold_table;

void hold_begin(hold_table *table, hold *h);
void hold_end(hold_table *table, hold *h);

/* Adds the live holds of `other` to `set`. */
void hold_set_join(const hold_table *table, hold_set *set, hold_set other);

/* Whether one of the set's holds is live and was begun by this thread. */
bool hold_set_blocks_me(const hold_table *table, hold_set set);

/* The holds that some task is behind. */
static inline hold_set hold_set_of_all_tasks(const hold_table *table) {
    return (hold_set){table->with_dependents, table->clock};
}

#endif
