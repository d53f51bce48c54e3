/* The devices of one runtime, with the memory and traffic that they account for. */
#ifndef CLEAVE_DEVICE_MACHINE_H
#define CLEAVE_DEVICE_MACHINE_H

#include "core/error.h"
#include "core/list.h"
#include "core/vector.h"
#include "device/device.h"
#include "device/host_pool.h"
#include "device/spec.h"

/* Work that must not run under the lock. Whoever unlocks next runs what is in machine->due. */
typedef struct job {
    list link;
    void (*run)(struct job *self);
} job;

struct machine {
    device *devices;
    int count; /* those that were asked for */
    int total; /* one more if the host is not among them */
    device *host;
    device *gpu;   /* this process's first, or NULL */
    int gpu_count; /* this process's */
    host_pool pool;
    list streams;
    uint64_t streams_created;
    int64_t events_outstanding;
    list launching; /* streams on which a kernel function is enqueuing right now */
    list due;
    failure *lost; /* a device failed for good; nothing more runs */
    cleave_stats stats;
    void *communicator;
    VECTOR(void *) result_slabs, free_results;
};

/* `budget` is 0 for the default. Needs no lock. */
cleave_status machine_open(machine *m, const char *spec, int64_t budget);

/* The same for a list whose devices are numbered from `first`, among `count` in all. The others are
 * left zeroed, for the caller to describe. */
cleave_status machine_open_part(machine *m, const device_list *wanted, int first, int count,
                                int64_t budget);

/* Nothing is outstanding and all memory has been freed. Needs no lock. */
void machine_close(machine *m);

/* Gives back the freed memory that is being kept for reuse. */
void machine_trim(machine *m);

/* Memory that counts against the device's budget. The caller has checked that it fits. */
cleave_status device_allocate(device *d, cleave_host_memory kind, int64_t bytes, void **memory);
void device_free(device *d, cleave_host_memory kind, void *memory, int64_t bytes);

/* CLEAVE_MAX_RESULT zeroed bytes that GPUs can store to and the host can read. */
cleave_status machine_take_result(machine *m, void **slot);
void machine_return_result(machine *m, void *slot);

/* A model of how long a copy takes, for choosing sources and placing tasks. */
double link_seconds(const device *to, const device *from, int64_t bytes);

void transfer_count(const transfer *t);

#endif
