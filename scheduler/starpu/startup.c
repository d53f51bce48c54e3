/* Calls StarPU's initialisation with its environment and output under control. */
#include "scheduler/starpu/startup.h"

#include "core/error.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <sched.h>
#include <starpu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

/* StarPU takes these from the environment alone. They are put back once it has started. */
typedef struct setting {
    const char *name, *value;
    char *saved;
    bool applied;
} setting;

static bool put(const char *name, const char *value) {
    return (value ? setenv(name, value, 1) : unsetenv(name)) == 0;
}

static bool apply(setting *s) {
    const char *current = getenv(s->name);
    s->saved = current ? strdup(current) : NULL;
    s->applied = (!current || s->saved) && put(s->name, s->value);
    return s->applied;
}

static void restore(setting *s) {
    if (s->applied)
        put(s->name, s->saved);
    free(s->saved);
}

/* StarPU aborts if it cannot write its calibration files, and when it reads some that another
 * process is still writing. Cleave uses none of them, so they go to a private folder. */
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
#else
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

static cleave_status initialise(void *conf) {
    cpu_set_t allowed;
    bool knows_mask = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    int error = start_quietly(conf);
    if (knows_mask)
        sched_setaffinity(0, sizeof allowed, &allowed);
    if (error != 0)
        return FAIL(CLEAVE_ERR_DEVICE, "StarPU did not start: %s", strerror(-error));
    return CLEAVE_OK;
}

static cleave_status run_with(setting *settings, int count, startup_function start, void *context) {
    bool ready = true;
    for (int i = 0; i < count && ready; i++)
        ready = apply(&settings[i]);
    cleave_status status = ready ? start(context) : out_of_memory();
    for (int i = 0; i < count; i++)
        restore(&settings[i]);
    return status;
}

cleave_status startup_run(struct starpu_conf *conf) {
    char folder[PATH_MAX];
    CLEAVE_TRY(make_private_folder(folder, sizeof folder));
    /* Unbound workers inherit the process's CPU mask, which StarPU 1.3 would ignore. hwloc's
     * plugins probe displays and OpenCL, which is slow and of no use here. */
    setting settings[] = {{.name = "STARPU_PERF_MODEL_DIR", .value = folder},
                          {.name = "STARPU_SILENT", .value = "1"},
                          {.name = "STARPU_WORKERS_NOBIND", .value = "1"},
                          {.name = "HWLOC_PLUGINS_PATH", .value = folder},
                          {.name = "STARPU_SCHED", .value = NULL}};
    cleave_status status = run_with(settings, COUNT_OF(settings), initialise, conf);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return status;
}

/* StarPU-MPI's thread polls while it expects a message, and has no core of its own. So it is left
 * unbound, and unless the user says otherwise Open MPI yields between polls. */
cleave_status startup_run_mpi(startup_function start, void *context) {
    setting settings[] = {{.name = "STARPU_MPI_NOBIND", .value = "1"},
                          {.name = "STARPU_MPI_CACHE", .value = "0"},
                          {.name = "OMPI_MCA_mpi_yield_when_idle", .value = "1"}};
    int count = COUNT_OF(settings) - (getenv(settings[COUNT_OF(settings) - 1].name) != NULL);
    return run_with(settings, count, start, context);
}
