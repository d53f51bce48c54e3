/* A dry run plays one rank of a job on phantom devices, and calls no kernels. rt->dry_run is set in
 * one. An operation whose sizes depend on values must assume them and say so, or refuse.
 *
 * These functions are for such a runtime only. They may be called with or without its lock. */
#ifndef CLEAVE_SCHEDULER_GRAPH_DRY_RUN_H
#define CLEAVE_SCHEDULER_GRAPH_DRY_RUN_H

#include "scheduler/graph/runtime.h"

/* Adds a whole sentence to the statistics, unless it is there. It is copied. */
void dry_run_assume(const cleave_runtime *rt, const char *sentence);

/* Fails with CLEAVE_ERR_UNSUPPORTED: "a dry run cannot follow WHAT". */
cleave_status dry_run_refuse(const cleave_runtime *rt, const char *what);

/* The program has been given zeros for something, such as "array" "x", and may act on them. So the
 * check refuses its next task, unless the user has said that zeros will do. */
void dry_run_note_made_up(const cleave_runtime *rt, const char *what, const char *name);
cleave_status dry_run_check_may_go_on(const cleave_runtime *rt);

/* The sentence of that number, or NULL. */
const char *dry_run_assumption(const cleave_runtime *rt, int64_t number);

/* A future may outlive its runtime, so the live ones are listed. `rt` may be any address. */
void dry_run_enrol(const cleave_runtime *rt);
void dry_run_withdraw(const cleave_runtime *rt);
bool dry_run_is_live(const cleave_runtime *rt);
cleave_runtime *dry_run_newest(void); /* or NULL */

#endif
