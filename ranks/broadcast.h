/* Gives every GPU of the job a copy of some cells, by NCCL.
 *
 * NCCL has no tags, and occupies a GPU until all the others have made the same call. So broadcasts
 * go one after another, in program order, and the ranks vote three times on each: that their tasks
 * are ready, before any holds memory; that they have the memory, before any GPU waits; and that
 * they have made their calls. The votes also carry poison and failures. */
#ifndef CLEAVE_RANKS_BROADCAST_H
#define CLEAVE_RANKS_BROADCAST_H

#include "ranks/cluster.h"
#include "scheduler/graph/array.h"

/* Cells that one rank holds, and gives to the others. */
typedef struct broadcast_piece {
    int from;
    region cells;
} broadcast_piece;

/* Collective, without the lock. The pieces lie within `cells`, and all of these are contiguous in
 * the array. The GPUs have joined the job's communicator. */
cleave_status broadcast_submit(cluster *c, array_object *array, const region *cells,
                               const broadcast_piece *pieces, int64_t count);

#endif
