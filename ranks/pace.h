/* Keeps the ranks' submissions in step. A full window is a wait like any other, so it can only
 * follow an agreement check, and all ranks must come to that check at the same call. So they count
 * the tasks that a typical rank gets, in a way that depends on the program alone. */
#ifndef CLEAVE_RANKS_PACE_H
#define CLEAVE_RANKS_PACE_H

#include "ranks/cluster.h"

/* How many messages a task might need for this view. */
int64_t pace_messages_for(const cluster *c, const cleave_view *view);

/* Before the task or section `name`, which gives a rank about so many tasks and messages. */
cleave_status pace_keep(cluster *c, const char *name, int64_t tasks);

#endif
