/* Calls StarPU's initialisation with its environment and output under control. */
#include "scheduler/starpu/startup.h"

#include "core/error.h"
#include "core/file_limit.h"
#include "scheduler/starpu/model_folder.h"
#include "scheduler/starpu/threads.h"
#include "scheduler/starpu/variables.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <starpu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* For the private folder, and for one file at a time. */
#define DESCRIPTORS_TO_START 2

/* StarPU aborts if it cannot write its calibration files, and when it reads some that another
 * process is still writing. Cleave uses none of them, so it starts in a private folder. */
static cleave_status make_private_folder(char *path, size_t capacity) {
    const char *parents[] = {getenv("TMPDIR"), "/dev/shm", "/tmp", getenv("HOME"), "."};
    /* Its paths have a fixed size, so a long parent would be cut short. */
    const size_t longest_parent = 100;
    for (int i = 0; i < COUNT_OF(parents); i++) {
        if (!parents[i] || !*parents[i] || strlen(parents[i]) > longest_parent)
            continue;
        snprintf(path, capacity, "%s/cleave-XXXXXX", parents[i]);
        if (!mkdtemp(path))
            continue;
        struct statvfs disk;
        if (statvfs(path, &disk) == 0 && (disk.f_blocks == 0 || disk.f_bavail >= 64))
            return CLEAVE_OK;
        remove(path);
    }
    return FAIL(CLEAVE_ERR_IO, "StarPU needs a writable directory: set TMPDIR to one");
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk) {
    (void)about, (void)kind, (void)walk;
    remove(path);
    return 0;
}

#if STARPU_MAJOR_VERSION == 1 && STARPU_MINOR_VERSION < 4
#define start_quietly starpu_init

static void switch_workers_off(struct starpu_conf *conf) {
    conf->ncuda = conf->nopencl = conf->nmic = conf->nmpi_ms = 0;
}
#else
#define switch_workers_off starpu_conf_noworker

static FILE *real_stderr;

static ssize_t forward_message(void *cookie, const char *text, size_t size) {
    static const char unwanted[] = "as set by installation directory does not exist";
    (void)cookie;
    bool drops = memmem(text, size, unwanted, sizeof unwanted - 1) != NULL;
    return (ssize_t)(drops ? size : fwrite(text, 1, size, real_stderr));
}

/* StarPU 1.4 warns, even when told to be silent, of a folder that Debian does not ship. Every other
 * message passes the filter, which stays open because another thread may still be writing to it. */
static int start_quietly(struct starpu_conf *conf) {
    static FILE *filter;
    if (!filter) {
        filter = fopencookie(NULL, "w", (cookie_io_functions_t){.write = forward_message});
        if (!filter)
            return -ENOMEM;
        setvbuf(filter, NULL, _IOLBF, 0);
    }
    real_stderr = stderr;
    stderr = filter;
    int error = starpu_init(conf);
    stderr = real_stderr;
    fflush(filter);
    return error;
}
#endif

/* StarPU aborts without descriptors, and if it cannot read back its table of each pair of memories.
 * The other files that it writes may be cut short. */
static cleave_status check_file_limits(void) {
    const int64_t table_bytes = STARPU_MAXNODES * (4 * STARPU_MAXNODES + 32) + 256;
    if (file_size_limit() < table_bytes)
        return FAIL(CLEAVE_ERR_IO,
                    "StarPU needs to write files of %" PRId64
                    " bytes, but the limit on file size (ulimit -f) is %" PRId64,
                    table_bytes, file_size_limit());
    int descriptors[DESCRIPTORS_TO_START], opened = 0;
    while (opened < COUNT_OF(descriptors) &&
           (descriptors[opened] = open("/", O_PATH | O_CLOEXEC)) >= 0)
        opened++;
    for (int i = 0; i < opened; i++)
        close(descriptors[i]);
    if (opened < COUNT_OF(descriptors))
        return FAIL(CLEAVE_ERR_IO,
                    "StarPU needs to open %d files, but the limit on open files (ulimit -n) "
                    "leaves %d",
                    COUNT_OF(descriptors), opened);
    return CLEAVE_OK;
}

typedef struct starpu_wanted {
    struct starpu_sched_policy *policy;
    int workers;
} starpu_wanted;

static cleave_status initialise(void *context) {
    const starpu_wanted *wanted = context;
    struct starpu_conf conf;
    starpu_conf_init(&conf);
    switch_workers_off(&conf);
    conf.precedence_over_environment_variables = 1;
    conf.catch_signals = 0;
    conf.reserve_ncpus = 0;
    conf.ncpus = wanted->workers;
    conf.sched_policy = wanted->policy;
    bool has_muted = file_limit_mute();
    cpu_set_t allowed;
    bool knows_mask = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    int error = start_quietly(&conf);
    if (knows_mask)
        sched_setaffinity(0, sizeof allowed, &allowed);
    file_limit_unmute(has_muted);
    if (error != 0)
        return FAIL(CLEAVE_ERR_DEVICE, "StarPU did not start: %s", strerror(-error));
    return CLEAVE_OK;
}

/* Unbound workers inherit the job's CPU mask, which StarPU 1.3 would ignore. hwloc's plugins probe
 * displays and OpenCL, and its I/O phases read every PCI device: slow, and of no use here. The
 * plugins are named too, since MPI may have loaded them already. */
static cleave_status prepare_environment(environment_changes *changes, const char *folder) {
    CLEAVE_TRY(variables_hide_all_but_safe(changes));
    CLEAVE_TRY(environment_set(changes, "STARPU_PERF_MODEL_DIR", folder));
    CLEAVE_TRY(environment_set(changes, "STARPU_SILENT", "1"));
    CLEAVE_TRY(environment_set(changes, "STARPU_WORKERS_NOBIND", "1"));
    /* Each emulated device has a history of its own, as a CPU with a number of its own. */
    CLEAVE_TRY(environment_set(changes, "STARPU_PERF_MODEL_HOMOGENEOUS_CPU", "0"));
    if (!getenv("HWLOC_COMPONENTS"))
        CLEAVE_TRY(
            environment_set(changes, "HWLOC_COMPONENTS", "-linux:pci,-linux:io,-pci,-gl,-opencl"));
    return environment_set(changes, "HWLOC_PLUGINS_PATH", folder);
}

/* StarPU keeps the name of its folder for good, and will save there the models of any codelets of
 * the program's. So the name is that of a descriptor, which afterwards leads to the user's folder.
 */
static int folder_descriptor = -1;

static void name_through_descriptor(const char *folder, char *name, size_t capacity) {
    /* A child of a fork may have closed it, and have a file of its own by that number. */
    int flags = fcntl(folder_descriptor, F_GETFL);
    if (flags >= 0 && (flags & O_PATH))
        close(folder_descriptor);
    folder_descriptor = open(folder, O_PATH | O_CLOEXEC);
    snprintf(name, capacity, "/proc/self/fd/%d", folder_descriptor);
    if (access(name, W_OK) != 0)
        snprintf(name, capacity, "%s", folder);
}

static void lead_descriptor_to_users_folder(void) {
    int users = model_folder_open();
    if (users < 0)
        return;
    dup3(users, folder_descriptor, O_CLOEXEC);
    close(users);
}

cleave_status startup_run(struct starpu_sched_policy *policy, int workers) {
    char folder[PATH_MAX], name[PATH_MAX];
    CLEAVE_TRY(check_file_limits());
    CLEAVE_TRY(make_private_folder(folder, sizeof folder));
    name_through_descriptor(folder, name, sizeof name);
    environment_changes changes = {0};
    cleave_status status = prepare_environment(&changes, name);
    if (status == CLEAVE_OK)
        status = threads_lend_plan(initialise, &(starpu_wanted){policy, workers});
    environment_restore(&changes);
    lead_descriptor_to_users_folder();
    nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    return status;
}

/* StarPU-MPI's thread polls while it expects a message, and has no core of its own. So it is left
 * unbound, and unless the user says otherwise Open MPI yields between polls. */
static cleave_status prepare_mpi_environment(environment_changes *changes) {
    static const char yields[] = "OMPI_MCA_mpi_yield_when_idle";
    CLEAVE_TRY(variables_hide_all_but_safe(changes));
    CLEAVE_TRY(environment_set(changes, "STARPU_MPI_NOBIND", "1"));
    CLEAVE_TRY(environment_set(changes, "STARPU_MPI_CACHE", "0"));
    /* Cleave limits its sends itself, and what a rank sends to itself must not queue behind them.
     */
    CLEAVE_TRY(environment_set(changes, "STARPU_MPI_NDETACHED_SEND", "1000000"));
    return getenv(yields) ? CLEAVE_OK : environment_set(changes, yields, "1");
}

cleave_status startup_run_mpi(startup_function start, void *context) {
    environment_changes changes = {0};
    cleave_status status = prepare_mpi_environment(&changes);
    if (status == CLEAVE_OK)
        status = threads_lend_plan(start, context);
    environment_restore(&changes);
    return status;
}
