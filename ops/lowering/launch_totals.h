/* Takes a launch's accumulating arguments from its tasks' partial results to their totals. */
#ifndef CLEAVE_OPS_LOWERING_LAUNCH_TOTALS_H
#define CLEAVE_OPS_LOWERING_LAUNCH_TOTALS_H

#include "ops/lowering/launch_plan.h"
#include "ops/lowering/rank_total.h"

/* The arrays have an entry for each argument, and are NULL if none accumulates. */
typedef struct launch_totals {
    operation *op;
    launch_plan *plan;
    fresh_total *fresh;
    device_totals **of_devices;
    rank_total *of_ranks; /* only if the launch is a section */
    holders holders;
} launch_totals;

/* The calls come in this order. launch_totals_free is due even if this one fails. */
cleave_status launch_totals_plan(launch_totals *t, operation *op, launch_plan *plan,
                                 bool is_one_section);

/* Within the section, before its tasks. It may change the plan's arguments. */
cleave_status launch_totals_begin(const launch_totals *t, const section *s, bool tasks_stay_home);

/* If the task at `home` accumulates into a total of that device's, makes that its argument. */
bool launch_totals_redirect(const launch_totals *t, int index, int home, cleave_arg *arg);

/* Within the section, after its tasks; and then outside it. */
cleave_status launch_totals_end(const launch_totals *t);
cleave_status launch_totals_join_ranks(const launch_totals *t);

void launch_totals_free(launch_totals *t);

#endif
