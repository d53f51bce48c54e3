/* Infers dependencies from declared slices.
 *
 * Every slice that an unended task uses has an access list. Tasks leave as they end, so the
 * tracker grows with the work in flight, however many slices a program has used. */
#ifndef CLEAVE_SCHEDULER_GRAPH_TRACKER_H
#define CLEAVE_SCHEDULER_GRAPH_TRACKER_H

#include "scheduler/graph/task.h"

/* Adds the tasks that argument `index` must follow to rt->predecessors. Refuses an argument that
 * conflicts with an earlier one of the same task. Undone by tracker_remove. */
cleave_status tracker_examine(task *t, int index);

/* Adds a predecessor, unless it is there already or has ended. */
cleave_status tracker_follow(task *t, task *predecessor);

/* Enters a task whose arguments have all been examined. */
void tracker_enter(task *t);
void tracker_remove(task *t);

#endif
