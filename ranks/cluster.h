/* What a runtime that spans ranks keeps about them. */
#ifndef CLEAVE_RANKS_CLUSTER_H
#define CLEAVE_RANKS_CLUSTER_H

#include "core/device_range.h"
#include "core/device_set.h"
#include "ranks/transport.h"
#include "scheduler/graph/task.h"
#include "scheduler/starpu/mpi_module.h"

/* Consecutive ranks. Zeroed, it is empty. */
typedef struct rank_range {
    int first, count;
} rank_range;

static inline rank_range on_rank(int rank) {
    return (rank_range){rank, 1};
}

static inline bool ranks_have(rank_range ranks, int rank) {
    return rank >= ranks.first && rank - ranks.first < ranks.count;
}

/* The least range that holds both. */
static inline rank_range ranks_around(rank_range a, rank_range b) {
    if (a.count == 0 || b.count == 0)
        return a.count > 0 ? a : b;
    int first = (int)min64(a.first, b.first);
    return (rank_range){first, (int)max64(a.first + a.count, b.first + b.count) - first};
}

/* A small message is kept until its task can run, so submission waits while a rank has asked for
 * more than this. */
#define MOST_AWAITED_BYTES (32 * MIB)

/* The annex of each task that the program submits. */
typedef struct spread_task {
    uint64_t serial;  /* of its cluster; 0 once the ranks have agreed on its outcome */
    rank_range ranks; /* where it, its members or what it waits for may have an effect */
    int result_rank;  /* or -1 */
} spread_task;

static inline spread_task *spread_of(const task *t) {
    return t->annex;
}

struct cluster {
    cleave_runtime *runtime;
    job_position position;
    /* These two and `holder_tags` have an entry for each rank. */
    cleave_device_range *devices;
    struct message_names {
        char send[24], receive[24];
    } * task_names;
    transport transport;

    /* For the submitting thread alone. */
    list link;
    uint64_t serial, submissions;
    int64_t since_agreement;                      /* see pace.h */
    bool section_has_written, section_only_tries; /* of the one that is open */

    /* Under the runtime's lock. */
    map_tag *holder_tags; /* and two more: see holders.h */
    int64_t awaited_bytes;
};

static inline rank_range all_ranks(const cluster *c) {
    return (rank_range){0, c->position.count};
}

/* What has no home falls to rank 0. */
static inline int rank_of_device(const cluster *c, int number) {
    return number < 0 ? 0 : c->runtime->machine.devices[number].rank;
}

/* From the rank of the first to that of the last. */
static inline rank_range ranks_of_devices(const cluster *c, device_set set) {
    if (set.count == 0)
        return (rank_range){0};
    return ranks_around(on_rank(rank_of_device(c, set.first)),
                        on_rank(rank_of_device(c, device_set_end(set) - 1)));
}

/* For a range that is not empty. */
static inline cleave_device_range devices_of_ranks(const cluster *c, rank_range ranks) {
    const int first = c->devices[ranks.first].first;
    const cleave_device_range last = c->devices[ranks.first + ranks.count - 1];
    return (cleave_device_range){first, last.first + last.count - first};
}

#endif
