/* Opens and closes a runtime's transport, and finds out what memory MPI can take. */
#include "ranks/transport.h"

#include "ranks/tags.h"
#include "scheduler/graph/dry/state.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define MPIX_GPU_SUPPORT_CUDA 0

/* These are extensions that many builds of MPI lack, so they are looked up by name. */
static bool ask_mpi(void) {
    int (*in_open_mpi)(void), (*in_mpich)(int kind, int *is_supported), is_supported = 0;
    *(void **)&in_open_mpi = dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
    *(void **)&in_mpich = dlsym(RTLD_DEFAULT, "MPIX_GPU_query_support");
    if (in_open_mpi)
        return in_open_mpi() == 1;
    return in_mpich && in_mpich(MPIX_GPU_SUPPORT_CUDA, &is_supported) == 0 && is_supported;
}

static cleave_status mpi_takes_gpu_memory(const cleave_runtime *rt, bool *takes) {
    const char *setting = getenv("CLEAVE_GPU_AWARE_MPI");
    if (!setting || !*setting || strcmp(setting, "auto") == 0)
        *takes = rt->dry_run ? rt->dry_run->machine.mpi_takes_gpu_memory : ask_mpi();
    else if (strcmp(setting, "0") == 0 || strcmp(setting, "1") == 0)
        *takes = *setting == '1';
    else
        return FAIL(CLEAVE_ERR_INVALID, "bad CLEAVE_GPU_AWARE_MPI '%.40s': expected auto, 0 or 1",
                    setting);
    return CLEAVE_OK;
}

static cleave_status read_eager_limit(int64_t *limit) {
    const char *setting = getenv("CLEAVE_EAGER_LIMIT");
    *limit = LARGEST_SMALL_MESSAGE;
    if (!setting || !*setting)
        return CLEAVE_OK;
    char *rest;
    *limit = strtoll(setting, &rest, 10);
    if (*rest == '\0' && *limit >= 0 && *limit <= LARGEST_SMALL_MESSAGE)
        return CLEAVE_OK;
    return FAIL(CLEAVE_ERR_INVALID, "bad CLEAVE_EAGER_LIMIT '%.40s': expected 0 to %d bytes",
                setting, (int)LARGEST_SMALL_MESSAGE);
}

cleave_status transport_open(transport *t, const cleave_runtime *rt) {
    *t = (transport){0};
    list_init(&t->conversations);
    staging_pool_init(&t->receivers_staging);
    staging_pool_init(&t->senders_staging);
    CLEAVE_TRY(read_eager_limit(&t->eager_limit));
    return mpi_takes_gpu_memory(rt, &t->takes_gpu_memory);
}

void transport_close(transport *t, machine *m) {
    task_release(t->last_broadcast);
    staging_pool_close(&t->receivers_staging, m);
    staging_pool_close(&t->senders_staging, m);
}
