/* Decides which replicas reach the other ranks by NCCL and not by messages. */
#ifndef CLEAVE_RANKS_REPLICAS_H
#define CLEAVE_RANKS_REPLICAS_H

#include "ranks/cluster.h"

/* Whether the devices are all the job's, and GPUs that NCCL may be able to join. */
bool replicas_may_broadcast(const cluster *c, device_set devices);

/* Collective, without the lock, before messages are planned for a view that such devices want. If
 * it is large and contiguous, this broadcasts it and tells the directory. The first time, it blocks
 * to start NCCL. */
cleave_status replicas_broadcast(cluster *c, const cleave_view *view);

/* For the submitting thread: every rank's program has acquired a view, or its slab of one. */
void replicas_note_acquired_view(cleave_runtime *rt);

#endif
