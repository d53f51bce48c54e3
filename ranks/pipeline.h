/* Moves the parcels of a large message between this rank's memory and the network.
 *
 * A parcel that is one run of memory which MPI can take goes straight from or to it. Any other is
 * staged: copied by the CPU, or by its GPU, to or from a buffer. The parcels take turns on a few
 * lanes, so that one is copied while another travels. All of this needs the lock. */
#ifndef CLEAVE_RANKS_PIPELINE_H
#define CLEAVE_RANKS_PIPELINE_H

#include "ranks/conversation.h"
#include "ranks/parcels.h"

#define LANES 3
#define PIPELINE_CHANNELS (2 * LANES)

/* Where a piece lies. Both sides of the copy name that memory. */
typedef struct piece_place {
    device *device;
    strided_copy cells;
} piece_place;

typedef struct pipeline_lane {
    struct pipeline *pipeline;
    parcel_cut cut;
    char *buffer;
    letter letter;
    job step;
    fence *copied; /* of its GPUs' work */
} pipeline_lane;

typedef struct pipeline {
    /* The caller's to fill. */
    conversation *conversation;
    int peer, first_channel;
    bool is_send;
    parcel_plan plan;
    const piece_place *places; /* NULL for a sender that has nothing to give, and so sends zeros */
    void (*finished)(struct pipeline *self);

    failure *fault; /* of a copy; the parcels still all travel. The caller releases it. */
    int busy_lanes;
    pipeline_lane lanes[LANES];
} pipeline;

typedef struct staging_demand {
    int64_t staged_bytes;
    int64_t lane_bytes, buffer_bytes;
} staging_demand;

staging_demand pipeline_demand(const pipeline *p);

/* Nothing else may be using the places. `buffer` is of the size that it demands. */
void pipeline_start(pipeline *p, char *buffer);

#endif
