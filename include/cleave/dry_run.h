/* Dry runs. With $CLEAVE_DRY_RUN set, a process plays one rank of a job of any size: it allocates
 * no arrays and calls no kernels, but counts and estimates what they would take. A program needs
 * none of these calls for that; see docs/dry-run.md. */
#ifndef CLEAVE_DRY_RUN_H
#define CLEAVE_DRY_RUN_H

#include <cleave/runtime.h>

/* Whether the runtime is a dry run, so that the program can skip its checks. False for NULL. */
CLEAVE_API bool cleave_is_dry_run(const cleave_runtime *runtime);

/* What an estimated time is spent on. */
typedef enum cleave_resource {
    CLEAVE_RESOURCE_RUNTIME,   /* the host, submitting tasks and messages */
    CLEAVE_RESOURCE_GPU,       /* kernels, and copies within a GPU */
    CLEAVE_RESOURCE_CPU,       /* kernels and copies on the host's cores */
    CLEAVE_RESOURCE_PEER_LINK, /* between a rank's GPUs */
    CLEAVE_RESOURCE_HOST_LINK, /* between a GPU and the host */
    CLEAVE_RESOURCE_NETWORK,   /* bytes between ranks */
    CLEAVE_RESOURCE_LATENCY    /* of messages and collectives */
} cleave_resource;

/* How many there are room for; some are not used yet. */
#define CLEAVE_RESOURCES 12

/* "gpu", "peer_link" and so on, as in the statistics; NULL for one that is not used. */
CLEAVE_API const char *cleave_resource_name(cleave_resource resource);

/* Figures of the rank that is played. */
typedef struct cleave_dry_run_stats {
    size_t size;
    double host_seconds;    /* measured: processor time in Cleave, on all threads */
    double program_seconds; /* measured: that of the calling thread, outside Cleave */
    int64_t tasks;
    int64_t messages, bytes_sent; /* to other ranks */
    int64_t peak_device_bytes;    /* since the runtime started */
    double estimated_seconds;
    double critical_path[CLEAVE_RESOURCES]; /* the estimate's parts, by cleave_resource */
    int64_t bound;                          /* the cleave_resource that has the largest part */
    const char *machine;                    /* its name; lives as long as the runtime */
} cleave_dry_run_stats;

/* Mark the part of the program that it would time. Each waits as cleave_wait does. Outside a dry
 * run they do nothing. A step within another, or an end without a beginning, is
 * CLEAVE_ERR_INVALID. Call them, and the next, from the thread that created the runtime. */
CLEAVE_API cleave_status cleave_dry_run_begin_step(cleave_runtime *runtime);
CLEAVE_API cleave_status cleave_dry_run_end_step(cleave_runtime *runtime);

/* Fills `stats`, whose size the caller has set, with the figures of a step: the medians of those
 * after the first, if there are several. Without any it covers all that has finished so far. It
 * does not wait. Fails with CLEAVE_ERR_INVALID outside a dry run. */
CLEAVE_API cleave_status cleave_dry_run_describe(cleave_runtime *runtime,
                                                 cleave_dry_run_stats *stats);

/* What the dry run has assumed so far, by number from 0; NULL past the last, and outside a dry run.
 * Each is a sentence that lives as long as the runtime. Any thread may ask. */
CLEAVE_API const char *cleave_dry_run_assumption(cleave_runtime *runtime, int64_t number);

#endif
