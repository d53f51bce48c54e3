/* The machine that a dry run makes its estimate for. docs/dry-run.md gives the file's format. */
#ifndef CLEAVE_SCHEDULER_ESTIMATE_DESCRIPTION_H
#define CLEAVE_SCHEDULER_ESTIMATE_DESCRIPTION_H

#include "core/vector.h"

#define DESCRIPTION_NAME_SIZE 64

/* One of the two figures is 0. */
typedef struct kernel_rate {
    char name[DESCRIPTION_NAME_SIZE];
    double bytes_per_second;    /* of all its arguments */
    double elements_per_second; /* of a launch's part, or else of the first argument */
} kernel_rate;

/* In bytes and seconds. A rank has one machine; all but the host's figures are for one GPU. */
typedef struct machine_description {
    char name[DESCRIPTION_NAME_SIZE];
    char models_from[DESCRIPTION_NAME_SIZE]; /* a host name, or empty */
    double gpu_memory, gpu_bandwidth;
    double scattered_reads, scattered_writes, instructions; /* in a second */
    double launch_time;
    double peer_bandwidth, host_link_bandwidth;
    double host_memory, host_cores, core_bandwidth;
    double task_time;
    bool measures_submission; /* on this machine, in place of `task_time` */
    double network_bandwidth, network_latency, message_time, gpus_per_card;
    bool mpi_takes_gpu_memory;
    VECTOR(kernel_rate) kernels;
} machine_description;

/* The default description, in the format of a file. */
extern const char default_description[];

/* The default, with what the file changes if `path` is not NULL. On success, free it. */
cleave_status description_read(const char *path, machine_description *d);
void description_free(machine_description *d);

/* NULL unless the description names the kernel. */
const kernel_rate *description_find_kernel(const machine_description *d, const char *name);

#endif
