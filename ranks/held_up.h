/* A rank knows only its own tasks of a section, so it cannot see that a message which it expects is
 * behind a hold on another rank. Before a wait the ranks therefore tell one another, if any of them
 * has a task behind a hold. */
#ifndef CLEAVE_RANKS_HELD_UP_H
#define CLEAVE_RANKS_HELD_UP_H

#include "ranks/cluster.h"
#include "scheduler/execute/submit.h"

/* Each is an agreement check before a wait. If any rank has the task behind a hold, all get
 * CLEAVE_ERR_DEADLOCK, and none must wait. After another failure a wait is safe. */

/* `awaited` may be NULL. It does nothing unless runtime_spans_ranks. */
cleave_status held_up_check_task(cleave_runtime *rt, const task *awaited, const char *what);

/* For a submission with a `waiter`, which is only tried. */
cleave_status held_up_check_submission(const cluster *c, submission s);

#endif
