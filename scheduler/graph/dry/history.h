/* Which steps of a dry run's log have accessed which cells in which memory. The task graph cannot
 * say: it forgets a task as soon as that ends, and knows nothing of copies. All need the lock. */
#ifndef CLEAVE_SCHEDULER_GRAPH_DRY_HISTORY_H
#define CLEAVE_SCHEDULER_GRAPH_DRY_HISTORY_H

#include "scheduler/graph/array.h"
#include "scheduler/graph/dry/state.h"

/* Makes it if need be. Without memory it gives NULL, and the estimate fails. */
dry_array *dry_array_of(array_object *array);
void dry_array_free(dry_array *a); /* accepts NULL */

typedef struct dry_access {
    store *store;
    const region *region;
    const device *device;
    bool writes;
} dry_access;

/* Orders the step behind those whose accesses conflict with this one. */
void history_follow(dry_log *log, dry_access access, step_number step);

/* Notes an access that has been ordered so, and that ends with the step. */
void history_note(dry_log *log, dry_access access, step_number step);

#endif
