/* Making one runtime of all the ranks' devices, and taking it apart. All collective. */
#ifndef CLEAVE_RANKS_MEMBERSHIP_H
#define CLEAVE_RANKS_MEMBERSHIP_H

#include "ranks/cluster.h"

/* The default number of workers for a rank, which leaves the machine's other ranks their share. */
int64_t cluster_default_workers(const job_position *position);

/* With the engine running: opens rt->machine, with this rank's share of `spec` and descriptions of
 * the other ranks' devices, and sets rt->cluster. It fails on all ranks or on none. */
cleave_status cluster_open(cleave_runtime *rt, const job_position *position, const char *spec,
                           int64_t budget);

/* For a communicator of one rank, which needs no cluster: opens its share of `spec`. */
cleave_status cluster_open_lone_rank(cleave_runtime *rt, const job_position *position,
                                     const char *spec, int64_t budget);

/* No task or message is left. */
void cluster_close(cluster *c);

#endif
