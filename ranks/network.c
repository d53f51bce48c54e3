/* Joins and leaves the other ranks, and carries bytes to them. */
#include "ranks/network.h"

#include "ranks/null_network.h"
#include "scheduler/starpu/startup.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
    const mpi_module *loaded, *module; /* the second is the null network in a dry run */
    int references;
    atomic_bool is_broken, has_lost_parcel;
} network;

static int number_from(const char *variable, int otherwise) {
    const char *text = getenv(variable);
    return text && *text ? (int)strtol(text, NULL, 10) : otherwise;
}

/* In order of precedence, since Open MPI's mpirun may run within a step of Slurm's. */
static const struct launcher {
    const char *count, *rank, *count_on_machine, *rank_on_machine;
} launchers[] = {
    {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE",
     "OMPI_COMM_WORLD_LOCAL_RANK"},
    /* MPICH, Intel MPI, MVAPICH, and srun with PMI-2 */
    {"PMI_SIZE", "PMI_RANK", "MPI_LOCALNRANKS", "MPI_LOCALRANKID"},
    {"MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_LOCAL_SIZE",
     "MV2_COMM_WORLD_LOCAL_RANK"},
    {"SLURM_STEP_NUM_TASKS", "PMIX_RANK", "SLURM_NTASKS_PER_NODE", "SLURM_LOCALID"},
};

/* Slurm sets its own variables in any job step, so they count only beside PMIx's. */
static const struct launcher *find_launcher(void) {
    for (const struct launcher *l = launchers; l < launchers + COUNT_OF(launchers); l++)
        if (number_from(l->count, 0) > 0 && (strncmp(l->count, "SLURM", 5) != 0 || getenv(l->rank)))
            return l;
    return NULL;
}

job_position network_launched(void) {
    const job_position played = null_network_position();
    if (played.count > 0)
        return played;
    const struct launcher *l = find_launcher();
    int count = l ? number_from(l->count, 1) : 1;
    if (count <= 1)
        return (job_position){.count = 1};
    return (job_position){number_from(l->rank, 0), count, number_from(l->rank_on_machine, 0),
                          number_from(l->count_on_machine, 0)};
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
    for (int i = 0; i < COUNT_OF(folders) && !network.loaded; i++) {
        snprintf(path, sizeof path, "%.*s%s" MPI_MODULE_FILE, slash ? (int)(slash + 1 - found) : 0,
                 found, folders[i]);
        /* Open MPI's own plug-ins look for its symbols among the global ones. */
        void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
        network.loaded = library ? dlsym(library, MPI_MODULE_SYMBOL) : NULL;
        if (!network.loaded && i == 0)
            snprintf(problem, sizeof problem, "%s", dlerror());
    }
    if (network.loaded)
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_UNSUPPORTED,
                "running across ranks needs a Cleave that was built with MPI (%s); with "
                "CLEAVE_RANKS=alone each process runs by itself",
                problem);
}

static cleave_status report(const char *problem) {
    return problem ? FAIL(CLEAVE_ERR_UNSUPPORTED, "cannot use MPI: %s", problem) : CLEAVE_OK;
}

typedef struct joining {
    const void *communicator;
    job_position *position;
} joining;

static cleave_status join(void *context) {
    const joining *j = context;
    return report(network.module->join(j->communicator, j->position));
}

/* A process that another MPI's launcher started is rank 0 of 1, and would run the whole job. */
static cleave_status check_launcher(int in_world) {
    const struct launcher *l = find_launcher();
    int count = network_launched().count;
    if (!l || count == in_world)
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_UNSUPPORTED,
                "the launcher started %d ranks (%s), but MPI sees %d: use the launcher of the MPI "
                "that Cleave was built with, or CLEAVE_RANKS=alone to run each process by itself",
                count, l->count, in_world);
}

static cleave_status choose_module(void) {
    const bool is_dry = null_network_position().count > 0;
    if (!is_dry && !network.loaded)
        CLEAVE_TRY(load_module());
    const mpi_module *wanted = is_dry ? &null_network : network.loaded;
    if (network.references > 0 && wanted != network.module)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "a dry run and a real one cannot span ranks at once");
    network.module = wanted;
    return CLEAVE_OK;
}

static cleave_status run_first(startup_function function, void *context) {
    return network.module == &null_network ? function(context) : startup_run_mpi(function, context);
}

cleave_status network_join(const void *communicator, job_position *position) {
    joining j = {communicator, position};
    CLEAVE_TRY(choose_module());
    CLEAVE_TRY(network.references == 0 ? run_first(join, &j) : join(&j));
    return communicator ? CLEAVE_OK : check_launcher(position->count);
}

static cleave_status start(void *unused) {
    (void)unused;
    return report(network.module->start());
}

cleave_status network_open(void) {
    if (network.references == 0)
        CLEAVE_TRY(run_first(start, NULL));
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
    if (network.loaded)
        warn(network.loaded->leave(false));
}

void network_leave_after_failure(void) {
    (void)fflush(NULL); /* the launcher may kill this process before exit gets to that */
    if (network.loaded)
        (void)network.loaded->leave(true);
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

static cleave_status break_after(const char *problem) {
    if (problem)
        network_break();
    return report(problem);
}

cleave_status network_meet(int64_t *words, int count) {
    CLEAVE_TRY(report_loss());
    const char *problem =
        network.module->collectives->all_reduce(words, count, WORDS_OR, &network.has_lost_parcel);
    CLEAVE_TRY(report_loss());
    return break_after(problem);
}

cleave_status network_all_reduce(int64_t *words, int count, word_operation operation) {
    return break_after(network.module->collectives->all_reduce(words, count, operation, NULL));
}

cleave_status network_broadcast(void *bytes, size_t size, int root) {
    return break_after(network.module->collectives->broadcast(bytes, size, root));
}

cleave_status network_all_gather(void *records, size_t size) {
    return break_after(network.module->collectives->all_gather(records, size));
}

cleave_status network_all_to_all(const void *out, void *in, size_t size) {
    return break_after(network.module->collectives->all_to_all(out, in, size));
}

cleave_status network_hand_in(int rank, const void *own, void *received, size_t size) {
    return break_after(network.module->collectives->hand_in(rank, own, received, size));
}
