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
    atomic_bool is_broken;
} network;

static int number_from(const char *variable, int otherwise) {
    const char *text = getenv(variable);
    return text && *text ? (int)strtol(text, NULL, 10) : otherwise;
}

/* Slurm sets its own variables in any job step, so they count only beside PMIx's. */
job_position network_launched(void) {
    job_position launched = {.count = 1};
    if (getenv("PMIX_RANK"))
        launched.count = number_from("SLURM_STEP_NUM_TASKS", 1);
    launched.count = number_from("OMPI_COMM_WORLD_SIZE", launched.count);
    if (launched.count > 1)
        launched.rank = number_from("OMPI_COMM_WORLD_RANK", number_from("PMIX_RANK", 0));
    return launched;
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

cleave_status network_join(void) {
    if (!network.module)
        CLEAVE_TRY(load_module());
    if (network.references == 0)
        CLEAVE_TRY(startup_run_mpi(join, NULL));
    return CLEAVE_OK;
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

void network_close(void) {
    if (network.references > 0 && !network.is_broken && --network.references == 0)
        network.module->stop();
}

void network_leave(void) {
    if (network.is_broken)
        return;
    if (network.references > 0)
        network.module->stop();
    network.references = 0;
    network.module->leave();
}

void network_break(void) {
    network.is_broken = true;
}

bool network_is_broken(void) {
    return network.is_broken;
}

void network_send(parcel *p) {
    network.module->send(p);
}

void network_receive(parcel *p) {
    network.module->receive(p);
}

typedef struct awaited_parcel {
    parcel parcel;
    sem_t *finished;
} awaited_parcel;

static void count_finished(parcel *p) {
    sem_post(CONTAINER_OF(p, awaited_parcel, parcel)->finished);
}

void network_all_gather(void *records, size_t size) {
    static awaited_parcel parcels[2 * CLEAVE_MAX_DEVICES];
    static sem_t finished;
    if (network.gathers == 0)
        sem_init(&finished, 0, 0);
    int64_t tag = NETWORK_TAGS + network.gathers++;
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
}
