/* Placement across ranks. It depends only on the program, never on timing, so all ranks agree. */
#ifndef CLEAVE_RANKS_OWNER_H
#define CLEAVE_RANKS_OWNER_H

#include "ranks/cluster.h"
#include "scheduler/execute/submit.h"

/* The one rank that runs a kernel; or everyone, for what only concerns their own copies. The
 * description has been admitted. Needs the lock. Fails for a task that cannot cross ranks. */
cleave_status owner_choose(const cluster *c, const submission *s, rank_range *runners);

/* The devices that such a task may use an argument on. Empty if it names no cells. */
device_set owner_of_argument(const cluster *c, const submission *s, const cleave_arg *arg,
                             rank_range runners);

/* The one of those on which the cells are likely to be wanted, or -1 for the host. */
int owner_likely_device(const cluster *c, const submission *s, const cleave_arg *arg,
                        device_set devices);

#endif
