/* A stand-in keeps the place, in this rank's graph, of a write that another rank makes. Later
 * receives follow it, and so follow whatever read the old values here. It frees their copies. */
#ifndef CLEAVE_RANKS_STAND_IN_H
#define CLEAVE_RANKS_STAND_IN_H

#include "ranks/cluster.h"
#include "scheduler/graph/array.h"

/* For submission.admitted: turns a task that has passed its checks into its stand-in. */
void stand_in_become(task *t);

typedef VECTOR(cleave_arg) stale_list;

/* With the lock: adds cells to the list, unless this rank has nothing to do with them. */
cleave_status stand_in_add(stale_list *stale, array_object *array, const region *cells);

/* Submits stand-ins for those, and empties the list. */
cleave_status stand_in_submit(cluster *c, stale_list *stale, bool fills_padding);

#endif
