/* The runtime: a set of devices, and the workers that serve them. */
#ifndef CLEAVE_RUNTIME_H
#define CLEAVE_RUNTIME_H

#include <cleave/status.h>

/* A runtime, which owns arrays and runs tasks on its devices. */
typedef struct cleave_runtime cleave_runtime;

/* A set of devices, by their position in the runtime's list. The empty set means "any". It can name
 * devices 0 to 63 only, except that with every bit it has all devices, however many there are. */
typedef uint64_t cleave_devices;
#define CLEAVE_ALL_DEVICES (~(cleave_devices)0)

/* Not part of the API: it lets CLEAVE_ON evaluate its argument once. It is not static, since a
 * program's own inline functions could not use it then. */
#ifdef __cplusplus
constexpr
#else
__attribute__((visibility("default")))
#endif
    inline CLEAVE_HOST_DEVICE cleave_devices
    cleave_detail_on(uint64_t device) {
    return device < CLEAVE_MAX_DEVICES ? (cleave_devices)1 << device : 0;
}

/* The set of one device. From device 64 on it is empty, so a wish for such a device is dropped;
 * name those with a cleave_device_range. */
#ifdef __cplusplus
#define CLEAVE_ON(device) cleave_detail_on(static_cast<uint64_t>(device))
#else
#define CLEAVE_ON(device)                                                                          \
    (__builtin_constant_p(device)                                                                  \
         ? (cleave_devices)((uint64_t)(device) / 64 == 0) << (uint64_t)(device) % 64               \
         : cleave_detail_on((uint64_t)(device)))
#endif

/* Consecutive devices, by number. Unlike a cleave_devices it can name any device of a large job.
 * A zeroed range is not set. */
typedef struct cleave_device_range {
    int first, count;
} cleave_device_range;

/* Where a device's memory is, and which variant of a kernel it runs. */
typedef enum cleave_device_kind {
    CLEAVE_DEVICE_HOST = 1, /* host memory, used in place; runs `cpu` kernels */
    CLEAVE_DEVICE_EMU,      /* a private heap in host memory; runs `cpu` kernels */
    CLEAVE_DEVICE_CUDA      /* a GPU; runs `cuda` kernels */
} cleave_device_kind;

/* What a placement policy knows about one device that could run a task. */
typedef struct cleave_candidate {
    int device;
    bool is_home;            /* the task's home: see cleave_task */
    int64_t missing_bytes;   /* what would have to be copied there */
    double transfer_seconds; /* the time those copies would take */
    double queued_seconds;   /* work placed there and not finished */
    double kernel_seconds;   /* the kernel's measured duration; 0 until it has run */
    int64_t queued_tasks;
} cleave_candidate;

/* Returns the position in `candidates` of the device to use; anything else fails the task. It is
 * called when a task becomes ready and has a choice, one call at a time, and must not call Cleave.
 */
typedef int (*cleave_placer)(const char *kernel, const cleave_candidate *candidates, int count,
                             void *context);

/* A runtime's settings. */
typedef struct cleave_config {
    size_t size;
    /* "auto" (every GPU, else the host), "host", "emu:4", "cuda", "cuda:0,1", "cuda:0,0", or
     * several joined by '+'. Default: $CLEAVE_DEVICES, else "auto". */
    const char *devices;
    /* "locality", "owner", "round-robin", "random", or "starpu:NAME". Default: $CLEAVE_POLICY, else
     * "locality". */
    const char *policy;
    cleave_placer placer; /* your own policy, in place of `policy` */
    void *placer_context;
    /* Bytes that each emu or cuda device may hold. Default: $CLEAVE_DEVICE_MEMORY, else 90% of a
     * GPU's free memory, shared among its logical devices; for emu, the host's memory, as far as
     * the job may use it. */
    int64_t device_memory;
    /* Default: $CLEAVE_WORKERS, or one per core. The first live runtime decides, and starts fewer
     * if the job's limits demand it. */
    int64_t workers;
    int64_t window; /* submission waits while this many tasks are unfinished; default 2048 */
    /* Runs `cpu` kernels on guarded copies, and fails a task that misuses an argument. Also on if
     * $CLEAVE_CHECK is 1. What is only doubtful gets a warning: see cleave_warning. */
    int64_t check;
    /* "all" joins every rank of an MPI job (see ranks.h), and `devices` then names each rank's.
     * "alone" never does. Default: $CLEAVE_RANKS, else "auto": all if a launcher started several.
     */
    const char *ranks;
    /* As `check`, and a task that would get a warning is refused with CLEAVE_ERR_INVALID. Also on
     * if $CLEAVE_CHECK is "strict". */
    int64_t strict_check;
    /* The address of an MPI_Comm, whose ranks are joined in place of the whole job's. */
    const void *communicator;
} cleave_config;

/* A cleave_config with its size and the given members. */
#define CLEAVE_CONFIG(...) ((cleave_config){.size = sizeof(cleave_config), __VA_ARGS__})

/* Starts a runtime; `config` may be NULL. Several may be live, with the same "starpu:" policy or
 * none. The first joins the program's StarPU, or else changes some environment variables while it
 * starts one, so no other thread may use the environment meanwhile. Fails with CLEAVE_ERR_INVALID
 * for a malformed setting, CLEAVE_ERR_DEVICE for a missing device, and CLEAVE_ERR_UNSUPPORTED if
 * the program's StarPU has no CPU workers or limits its submitted tasks. A limit of the job's that
 * leaves too little gives CLEAVE_ERR_MEMORY or CLEAVE_ERR_IO. Not for kernels.
 *
 * $CLEAVE_STATS, $CLEAVE_TRACE and $CLEAVE_COPIES name files that are written when the runtime ends
 * (see docs/observing.md). One that cannot be written is CLEAVE_ERR_IO, here or at that end.
 *
 * In a child that was forked while a runtime was live, this and every call that uses a runtime
 * fail with CLEAVE_ERR_UNSUPPORTED. */
CLEAVE_API cleave_status cleave_runtime_create(const cleave_config *config,
                                               cleave_runtime **runtime);

/* Releases acquired views, ends open groups, waits for every task, then frees the runtime with
 * its remaining arrays and streams. Returns what cleave_wait would. No other thread may be using
 * the runtime. Accepts NULL. From a kernel it fails with CLEAVE_ERR_DEADLOCK and does nothing.
 * The last runtime briefly unsets any STARPU_ variable that would abort StarPU's shutdown. */
CLEAVE_API cleave_status cleave_runtime_destroy(cleave_runtime *runtime);

/* Blocks until no task is left. Returns the earliest failure since the last such wait. Fails with
 * CLEAVE_ERR_DEADLOCK in a kernel, or if a task needs a view that this thread has acquired. */
CLEAVE_API cleave_status cleave_wait(cleave_runtime *runtime);

/* How many devices the runtime has. They are numbered from 0. */
CLEAVE_API int cleave_device_count(const cleave_runtime *runtime);
/* How many `cpu` kernels can run at once; across ranks, on the one that has the fewest. */
CLEAVE_API int cleave_worker_count(const cleave_runtime *runtime);
/* The devices of one kind. If there are none this is the empty set, which other calls take to mean
 * any device. With more than 64 devices it is CLEAVE_ALL_DEVICES if all are of that kind, and
 * otherwise has only those among devices 0 to 62. */
CLEAVE_API cleave_devices cleave_devices_of_kind(const cleave_runtime *runtime,
                                                 cleave_device_kind kind);
/* How many devices of one kind there are, on all ranks. Any thread may ask; it does not block. */
CLEAVE_API int cleave_device_count_of_kind(const cleave_runtime *runtime, cleave_device_kind kind);

/* What cleave_device_describe tells about a device. */
typedef struct cleave_device_info {
    size_t size;
    const char *name;  /* "emu:2"; both strings live as long as the runtime */
    const char *model; /* the product's name */
    cleave_device_kind kind;
    int ordinal;          /* CUDA's number for the GPU, else -1 */
    int64_t memory;       /* bytes in all */
    int64_t budget;       /* bytes that Cleave may hold there; INT64_MAX for the host */
    cleave_devices peers; /* whose memory it reaches without the host, of devices 0 to 63 */
    int rank;             /* that drives it */
} cleave_device_info;

/* Fills `info`, whose size the caller has set. */
CLEAVE_API cleave_status cleave_device_describe(const cleave_runtime *runtime, int device,
                                                cleave_device_info *info);

/* Whether `device` reaches the memory of `other` without the host, which it can only within a rank.
 * False for a number that is no device. Any thread may ask; it does not block. */
CLEAVE_API bool cleave_device_has_peer(const cleave_runtime *runtime, int device, int other);

/* What cleave_runtime_describe tells about the libraries and the workers. */
typedef struct cleave_runtime_info {
    size_t size;
    int starpu_version[3];
    int cuda_version; /* of the toolkit, as 13000 for 13.0; 0 in a build without CUDA */
    int nccl_version; /* as 22809 for 2.28.9; 0 if the library is missing */
    int workers;
    int worker_limit; /* the most that this build of StarPU allows */
    int cores;        /* that the job may use, within its quota of CPU time */
} cleave_runtime_info;

/* Fills `info`, whose size the caller has set. Loads NCCL to learn its version. */
CLEAVE_API cleave_status cleave_runtime_describe(const cleave_runtime *runtime,
                                                 cleave_runtime_info *info);

/* Totals since the runtime started. */
typedef struct cleave_stats {
    size_t size;
    int64_t tasks;
    int64_t bytes_to_device;
    int64_t bytes_to_host;
    int64_t bytes_between_devices;
    int64_t bytes_between_ranks;  /* of arrays, sent by this rank */
    int64_t bytes_within_devices; /* in one memory, also by operations for themselves */
    int64_t broadcasts;           /* regions sent to several devices in one step */
    int64_t evictions;
    int64_t peak_device_bytes;  /* the most that any one emu or cuda device has held */
    int64_t device_bytes;       /* what all of them hold now */
    int64_t host_waits;         /* times that a task was set aside until a GPU finished something */
    int64_t peak_process_bytes; /* the most host memory that the whole process has had resident */
    int64_t bytes_staged;       /* of the copies above, packed into a buffer on their way */
    int64_t host_fallbacks;     /* tasks that ran on a CPU because their kernel has no `cuda` */
    int64_t messages;           /* sent to other ranks by this one */
} cleave_stats;

/* Fills `stats`, whose size the caller has set. */
CLEAVE_API cleave_status cleave_runtime_stats(cleave_runtime *runtime, cleave_stats *stats);

/* Check mode's warnings so far, by their number from 0; NULL past the last. There is one for each
 * kernel that was left to a CPU for want of a `cuda` variant. A warning is one line, and lives as
 * long as the runtime. If $CLEAVE_CHECK asked for the mode, it is also printed on stderr. */
CLEAVE_API const char *cleave_warning(cleave_runtime *runtime, int64_t number);

#endif
