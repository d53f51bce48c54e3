/* A launch's leader, parts and cuts, checked against one another before any task is submitted. */
#ifndef CLEAVE_OPS_LOWERING_LAUNCH_PLAN_H
#define CLEAVE_OPS_LOWERING_LAUNCH_PLAN_H

#include "ops/lowering/cut.h"

typedef struct launch_plan {
    int count;
    argument_cut *cuts;
    const cleave_view *leader;
    int64_t steps[CLEAVE_MAX_DIMS]; /* tasks meet at multiples of these */
    cleave_part first;              /* its number is 0 if the leader has no elements */
} launch_plan;

/* For a task that has passed admit_description. `cuts` has room for its arguments. */
cleave_status launch_plan_make(const cleave_task *t, argument_cut *cuts, launch_plan *plan);

/* Whether each of a launch's tasks runs on the rank of its part. */
bool launch_follows_homes(const cleave_runtime *rt, const cleave_task *t,
                          const cleave_view *leader);

/* The box of the task for a part of the leader, or for a run of them. False if it is empty. */
bool launch_plan_box(const launch_plan *plan, const cleave_part *part, box *b);

/* Adds the argument's number to this thread's error, if there is one. */
cleave_status blame_argument(int index, cleave_status status);

#endif
