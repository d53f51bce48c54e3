/* Gives every GPU of the job a copy of some cells, by NCCL.
 *
 * NCCL has no tags, and occupies a GPU until all the others have made the same call. So broadcasts
 * go one after another, in program order, and the ranks vote three times on each: that their tasks
 * are ready, before any holds memory; that they have the memory, before any GPU waits; and that
 * they have made their calls. The votes also carry poison and failures.
 *
 * Both functions are collective, and for the thread that submits, without the lock. */
#ifndef CLEAVE_RANKS_BROADCAST_H
#define CLEAVE_RANKS_BROADCAST_H

#include "ranks/cluster.h"
#include "scheduler/graph/array.h"

/* Below this, the votes take longer than messages would. */
#define SMALLEST_BROADCAST MIB

/* Cells that one rank holds, and gives to the others. */
typedef struct broadcast_piece {
    int from;
    region cells;
} broadcast_piece;

/* Whether pieces that lie within `cells` can go this way. All ranks get the same answer. The first
 * time that it may be yes, this blocks to start NCCL. */
cleave_status broadcast_suits(cluster *c, const array_object *array, const region *cells,
                              const broadcast_piece *pieces, int64_t count, bool *suits);

cleave_status broadcast_submit(cluster *c, array_object *array, const region *cells,
                               const broadcast_piece *pieces, int64_t count);

#endif
