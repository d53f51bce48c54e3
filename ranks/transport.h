/* What a runtime keeps for its messages and broadcasts to other ranks. */
#ifndef CLEAVE_RANKS_TRANSPORT_H
#define CLEAVE_RANKS_TRANSPORT_H

#include "ranks/staging.h"
#include "scheduler/graph/task.h"

typedef struct transport {
    bool takes_gpu_memory; /* this rank's MPI does */
    int64_t eager_limit;   /* of a small message; the same on all ranks */

    /* For the submitting thread alone. */
    collective_support nccl; /* among all ranks' GPUs */
    task *last_broadcast;
    bool may_have_acquired_view; /* on some rank; the same on all */

    /* Under the runtime's lock. */
    list conversations;
    staging_pool receivers_staging, senders_staging;
} transport;

/* Once MPI has started. Closing is harmless on a zeroed one, and comes before the machine's. */
cleave_status transport_open(transport *t, const cleave_runtime *rt);
void transport_close(transport *t, machine *m);

#endif
