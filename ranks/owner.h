/* Placement across ranks. It depends only on the program, never on timing, so all ranks agree. */
#ifndef CLEAVE_RANKS_OWNER_H
#define CLEAVE_RANKS_OWNER_H

#include "ranks/cluster.h"
#include "scheduler/execute/submit.h"

/* The one rank that runs a kernel; or everyone, for what only concerns their own copies. The
 * description has been admitted. Needs the lock. Fails for a task that cannot cross ranks. */
cleave_status owner_choose(const cluster *c, const submission *s, rank_set *runners);

/* Where such a task uses an argument. */
rank_set owner_of_argument(const cluster *c, const submission *s, const cleave_arg *arg,
                           rank_set runners);

#endif
