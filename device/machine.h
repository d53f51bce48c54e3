/* The devices of one runtime, with the memory and traffic that they account for. */
#ifndef CLEAVE_DEVICE_MACHINE_H
#define CLEAVE_DEVICE_MACHINE_H

#include "core/device_set.h"
#include "core/error.h"
#include "core/job_memory.h"
#include "core/list.h"
#include "core/vector.h"
#include "device/device.h"
#include "device/spec.h"

#include <stdatomic.h>

/* Work that must not run under the lock. Whoever unlocks next runs what is in machine->due. */
typedef struct job {
    list link;
    void (*run)(struct job *self);
} job;

/* The same, with a second step under the lock. These are in machine->errands, and go first. */
typedef struct errand {
    list link;
    machine *machine;
    void (*run)(struct errand *self);
    void (*finish)(struct errand *self);
    bool is_long; /* so it gets a thread of its own */
} errand;

typedef enum collective_support {
    COLLECTIVES_UNTRIED,
    COLLECTIVES_STARTING,
    COLLECTIVES_READY,
    COLLECTIVES_UNAVAILABLE
} collective_support;

/* What is often asked about a range of devices, so that no task or array has to visit them. */
typedef struct device_census {
    cleave_device_range range;
    const device *tightest; /* the first with the smallest budget */
    int64_t gpu_memory;
    int of_kind[CLEAVE_DEVICE_CUDA + 1];
} device_census;

struct machine {
    device *devices;
    int count; /* those that were asked for, by all ranks */
    device_census job, own;
    device *here[MOST_PLACES]; /* this process's, and then its host if that is not among them */
    int here_count;
    link_history *links; /* between each two of those */
    device *host;
    device *gpu;   /* this process's first, or NULL */
    int gpu_count; /* this process's */
    job_memory host_memory;
    int64_t host_capacity; /* of every rank's host together */
    list due, errands;
    failure *lost;                          /* a device failed for good; nothing more runs */
    const struct phantom_hardware *phantom; /* NULL unless it is a dry run's */
    cleave_stats stats;
    VECTOR(void *) free_results;
    int64_t result_count;

    /* See block.h. */
    list lasting_blocks;
    atomic_int host_frees; /* of blocks that have been let go of, and are still mapped */
    bool is_pinning;
    list behind_pinning; /* jobs that fall due when it no longer is */
    struct {
        errand errand;
        bool is_busy;
        list begun, waiting;
    } slow_frees;

    /* See gpu_work.h. */
    _Atomic uint64_t streams_created;
    list next_in_line;        /* posted work that heads its first stream and cannot begin yet */
    int64_t kernel_functions; /* that are running now, for GPUs */
    int64_t collectives;      /* that are decided and not yet enqueued */
    list behind_collectives;  /* jobs that fall due when there are none */

    /* See poll.h. */
    list busy_streams;
    int64_t events_outstanding;
    bool is_polled;
    atomic_bool poll_is_outdated; /* a poll that began now would look at more */

    struct {
        collective_support support;
        errand start;
        bool has_started; /* the errand's outcome */
        list waiters;     /* jobs that fall due when the start is over */
    } nccl;
    _Atomic(void *) communicator, job_communicator; /* of this process's GPUs, and of all */
};

/* A gpu_counter for the GPUs that a machine would open now. */
cleave_status machine_count_gpus(int *count);

/* `budget` is 0 for the default. Needs no lock. */
cleave_status machine_open(machine *m, const char *spec, int64_t budget);

/* The same for a list whose devices are numbered from `first`, among `count` in all. The others are
 * left zeroed, for the caller to describe. */
cleave_status machine_open_part(machine *m, const device_list *wanted, int first, int count,
                                int64_t budget);

/* Once the other ranks' devices have been described. */
void machine_take_census(machine *m);

/* Of a non-empty set: the first device with the smallest budget. */
const device *machine_tightest(const machine *m, device_set set);

/* Nothing is outstanding and all memory has been freed. Needs no lock. */
void machine_close(machine *m);

/* Without the lock: gives the memory that has been freed back to the drivers. */
void machine_trim(machine *m);

/* The most data that the hosts and the GPUs could hold at once. Needs no lock. */
int64_t machine_capacity(const machine *m);

/* Counts memory, or less of it, against the device's budget. */
void device_count_used(device *d, int64_t bytes);

/* Whether the GPUs form a communicator. The first call starts the attempt. */
collective_support machine_collective_support(machine *m);

/* CLEAVE_MAX_RESULT zeroed bytes that GPUs can store to and the host can read. If it must first
 * order a block it gives NULL. */
struct memory_block;
cleave_status machine_take_result(machine *m, struct memory_block **orders, void **slot);
void machine_return_result(machine *m, void *slot);

void transfer_count(const transfer *t);

#endif
