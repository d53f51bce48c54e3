/* Joins and leaves the other ranks, and carries bytes to them. */
#include "ranks/network.h"

#include "scheduler/starpu/startup.h"

#include <dlfcn.h>
#include <limits.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
    const mpi_module *module;
    job_position position;
    int references;
    int64_t gathers;
    atomic_bool is_broken, has_lost_parcel;
} network;

static int number_from(const char *variable, int otherwise) {
    const char *text = getenv(variable);
    return text && *text ? (int)strtol(text, NULL, 10) : otherwise;
}

/* In order of precedence, since Open MPI's mpirun may run within a step of Slurm's. */
static const struct launcher {
    const char *count, *rank;
} launchers[] = {
    {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
    {"PMI_SIZE", "PMI_RANK"}, /* MPICH, Intel MPI, MVAPICH, and srun with PMI-2 */
    {"MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK"},
    {"SLURM_STEP_NUM_TASKS", "PMIX_RANK"},
};

/* Slurm sets its own variables in any job step, so they count only beside PMIx's. */
static const struct launcher *find_launcher(void) {
    for (const struct launcher *l = launchers; l < launchers + COUNT_OF(launchers); l++)
        if (number_from(l->count, 0) > 0 && (strncmp(l->count, "SLURM", 5) != 0 || getenv(l->rank)))
            return l;
    return NULL;
}

job_position network_launched(void) {
    const struct launcher *l = find_launcher();
    int count = l ? number_from(l->count, 1) : 1;
    return (job_position){.rank = count > 1 ? number_from(l->rank, 0) : 0, .count = count};
}

cleave_status network_is_wanted(const char *setting, bool *is_wanted) {
    setting = setting ? setting : getenv("CLEAVE_RANKS");
    if (!setting || !*setting || strcmp(setting, "auto") == 0)
        *is_wanted = network_launched().count > 1;
    else if (strcmp(setting, "all") == 0 || strcmp(setting, "alone") == 0)
        *is_wanted = strcmp(setting, "all") == 0;
    else
        return FAIL(CLEAVE_ERR_INVALID, "bad ranks '%.40s': expected auto, all or alone", setting);
    return CLEAVE_OK;
}

/* It lies beside the library, or for a program that has Cleave built in, in ../lib. */
static cleave_status load_module(void) {
    Dl_info self;
    char found[PATH_MAX] = "", path[PATH_MAX + 32], problem[ERROR_MESSAGE_SIZE] = "";
    if (!dladdr(&network, &self) || !realpath(self.dli_fname, found))
        (void)!realpath("/proc/self/exe", found);
    const char *slash = strrchr(found, '/'), *const folders[] = {"", "../lib/"};
    for (int i = 0; i < COUNT_OF(folders) && !network.module; i++) {
        snprintf(path, sizeof path, "%.*s%s" MPI_MODULE_FILE, slash ? (int)(slash + 1 - found) : 0,
                 found, folders[i]);
        /* Open MPI's own plug-ins look for its symbols among the global ones. */
        void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
        network.module = library ? dlsym(library, MPI_MODULE_SYMBOL) : NULL;
        if (!network.module && i == 0)
            snprintf(problem, sizeof problem, "%s", dlerror());
    }
    if (network.module)
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_UNSUPPORTED,
                "running across ranks needs a Cleave that was built with MPI (%s); with "
                "CLEAVE_RANKS=alone each process runs by itself",
                problem);
}

static cleave_status report(const char *problem) {
    return problem ? FAIL(CLEAVE_ERR_UNSUPPORTED, "cannot use MPI: %s", problem) : CLEAVE_OK;
}

static cleave_status join(void *unused) {
    (void)unused;
    return report(network.module->join(&network.position));
}

/* A process that another MPI's launcher started is rank 0 of 1, and would run the whole job. */
static cleave_status check_launcher(void) {
    const struct launcher *l = find_launcher();
    int count = network_launched().count;
    if (!l || count == network.position.count)
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_UNSUPPORTED,
                "the launcher started %d ranks (%s), but MPI sees %d: use the launcher of the MPI "
                "that Cleave was built with, or CLEAVE_RANKS=alone to run each process by itself",
                count, l->count, network.position.count);
}

cleave_status network_join(void) {
    if (!network.module)
        CLEAVE_TRY(load_module());
    if (network.references == 0)
        CLEAVE_TRY(startup_run_mpi(join, NULL));
    return check_launcher();
}

const job_position *network_position(void) {
    return &network.position;
}

static cleave_status start(void *unused) {
    (void)unused;
    return report(network.module->start());
}

cleave_status network_open(void) {
    if (network.references == 0)
        CLEAVE_TRY(startup_run_mpi(start, NULL));
    network.references++;
    return CLEAVE_OK;
}

/* The program's results are complete by now, and at exit there is no caller to tell. */
static void warn(const char *problem) {
    if (problem)
        fprintf(stderr, "cleave: cannot end MPI: %s\n", problem);
}

void network_close(void) {
    if (network.references > 0 && !network.is_broken && --network.references == 0)
        warn(network.module->stop());
}

void network_leave(void) {
    if (network.is_broken)
        return;
    if (network.references > 0)
        warn(network.module->stop());
    network.references = 0;
    warn(network.module->leave());
}

void network_break(void) {
    network.is_broken = true;
}

bool network_is_broken(void) {
    return network.is_broken;
}

static void lose(parcel *p) {
    network.has_lost_parcel = network.is_broken = true;
    p->done(p);
}

static cleave_status report_loss(void) {
    return report(network.has_lost_parcel ? "StarPU-MPI refused a message" : NULL);
}

void network_send(parcel *p) {
    if (!network.module->send(p))
        lose(p);
}

void network_receive(parcel *p) {
    if (!network.module->receive(p))
        lose(p);
}

typedef struct awaited_parcel {
    parcel parcel;
    sem_t *finished;
} awaited_parcel;

static void count_finished(parcel *p) {
    sem_post(CONTAINER_OF(p, awaited_parcel, parcel)->finished);
}

cleave_status network_all_gather(void *records, size_t size) {
    static awaited_parcel parcels[2 * CLEAVE_MAX_DEVICES];
    static sem_t finished;
    CLEAVE_TRY(report_loss());
    if (network.gathers == 0)
        sem_init(&finished, 0, 0);
    /* No rank gets two rounds ahead of another. */
    int64_t tag = NETWORK_TAGS + network.gathers++ % 2;
    int posted = 0, own = network.position.rank;
    for (int peer = 0; peer < network.position.count; peer++) {
        for (int sends = 0; sends <= 1 && peer != own; sends++) {
            char *bytes = (char *)records + (size_t)(sends ? own : peer) * size;
            parcels[posted] = (awaited_parcel){{bytes, size, peer, tag, count_finished}, &finished};
            if (sends)
                network_send(&parcels[posted++].parcel);
            else
                network_receive(&parcels[posted++].parcel);
        }
    }
    while (posted > 0)
        posted -= sem_wait(&finished) == 0;
    return report_loss();
}
