/* A future across ranks: every rank gets the same failure and result. The waits are collective. */
#ifndef CLEAVE_RANKS_OUTCOME_H
#define CLEAVE_RANKS_OUTCOME_H

#include "scheduler/graph/task.h"

#define WAITING_FOR_FUTURE "waiting for a future"

/* Whether the ranks have yet to agree on the task's outcome. False in a single process. */
bool outcome_is_unsettled(const task *t);

/* As cleave_future_wait and cleave_future_ready, for such a task. */
cleave_status outcome_await(task *t);
bool outcome_is_ready(const task *t);

#endif
