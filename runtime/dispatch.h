/* The one way in for tasks: to this process's graph, or to every rank's. */
#ifndef CLEAVE_RUNTIME_DISPATCH_H
#define CLEAVE_RUNTIME_DISPATCH_H

#include "scheduler/execute/submit.h"

/* Takes arguments that are plain views. Gives a reference if `result` is not NULL. */
cleave_status dispatch_submit(cleave_runtime *rt, const submission *s, task **result);

/* cleave_submit for the library's own tasks, which have no index views, halos or accumulation. */
cleave_status submit_plain(cleave_runtime *rt, const cleave_task *given, cleave_future **future);

/* For a call that a replay repeats, whose parameters name a group of the recorded pass: this
 * thread's tasks go to `live` in its place, until `recorded` is given as NULL. */
void dispatch_substitute_group(const cleave_group *recorded, cleave_group *live);

#endif
