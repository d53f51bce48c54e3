/* What a runtime that spans ranks keeps about them. */
#ifndef CLEAVE_RANKS_CLUSTER_H
#define CLEAVE_RANKS_CLUSTER_H

#include "ranks/transport.h"
#include "scheduler/graph/task.h"
#include "scheduler/starpu/mpi_module.h"

typedef uint64_t rank_set;

/* Every rank has a device, so there are no more ranks than that. */
#define MOST_RANKS CLEAVE_MAX_DEVICES
#define ON_RANK(rank) ((rank_set)1 << (rank))

/* A small message is kept until its task can run, so submission waits while a rank has asked for
 * more than this. The ranks check their agreement whenever as much again is on its way to one of
 * them.
 */
#define MOST_AWAITED_BYTES (32 * MIB)

/* The annex of each task that the program submits. */
typedef struct spread_task {
    uint64_t serial; /* of its cluster; 0 once the ranks have agreed on its outcome */
    rank_set ranks;  /* where it, its members or what it waits for may have an effect */
    rank_set result_ranks;
} spread_task;

static inline spread_task *spread_of(const task *t) {
    return t->annex;
}

struct cluster {
    cleave_runtime *runtime;
    job_position position;
    rank_set everyone;
    /* These two, `inbound_bytes` and `holder_tags` have an entry for each rank. */
    cleave_device_range *devices;
    struct message_names {
        char send[24], receive[24];
    } * task_names;
    transport transport;

    /* For the submitting thread alone. */
    list link;
    uint64_t serial, submissions;
    int64_t since_agreement, *inbound_bytes;
    bool is_agreement_due;

    /* Under the runtime's lock. */
    map_tag *holder_tags; /* with two more at the end */
    int64_t awaited_bytes;
};

#endif
