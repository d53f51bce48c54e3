/* The MPI module's functions. */
#include "scheduler/starpu/mpi_module.h"

#include "scheduler/starpu/tsan.h"

#include <starpu_mpi.h>

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>

/* Cleave's own, so that its messages never meet the program's. Calls on the first return their
 * errors. The second is StarPU-MPI's, which cannot report one, so there an error ends the job. */
static MPI_Comm control = MPI_COMM_NULL, transport = MPI_COMM_NULL;
static job_position joined;

/* MPI must be ended by the thread that started it, but any thread may create the first runtime,
 * and any may exit. So a thread of the module's does both, and sleeps in between. */
static struct {
    pthread_t thread;
    sem_t has_started, may_end;
    int result;
    bool owns_mpi;
} keeper;

static char problem[MPI_MAX_ERROR_STRING + 64];

static const char *describe(const char *function, int result) {
    char reason[MPI_MAX_ERROR_STRING];
    int length;
    if (MPI_Error_string(result, reason, &length) != MPI_SUCCESS)
        snprintf(reason, sizeof reason, "error %d", result);
    snprintf(problem, sizeof problem, "%s failed: %s", function, reason);
    return problem;
}

#define MPI_TRY(function, ...)                                                                     \
    do {                                                                                           \
        int mpi_result = function(__VA_ARGS__);                                                    \
        if (mpi_result != MPI_SUCCESS)                                                             \
            return describe(#function, mpi_result);                                                \
    } while (0)

static void await(sem_t *signal) {
    while (sem_wait(signal) != 0) {
    }
}

static void *keep_mpi(void *unused) {
    int level;
    bool has_started =
        (keeper.result = MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level)) == MPI_SUCCESS;
    sem_post(&keeper.has_started);
    if (has_started) {
        await(&keeper.may_end);
        keeper.result = MPI_Finalize();
    }
    return unused;
}

/* Outside MPI's life an error has a number only. */
static const char *keepers_outcome(const char *function) {
    snprintf(problem, sizeof problem, "%s failed with error %d", function, keeper.result);
    return keeper.result == MPI_SUCCESS ? NULL : problem;
}

static const char *start_keeper(void) {
    sem_init(&keeper.has_started, 0, 0);
    sem_init(&keeper.may_end, 0, 0);
    int error = pthread_create(&keeper.thread, NULL, keep_mpi, NULL);
    if (error != 0) {
        snprintf(problem, sizeof problem, "no thread can be started for it: %s", strerror(error));
        return problem;
    }
    await(&keeper.has_started);
    keeper.owns_mpi = keeper.result == MPI_SUCCESS;
    if (!keeper.owns_mpi)
        pthread_join(keeper.thread, NULL);
    return keepers_outcome("MPI_Init_thread");
}

static const char *start_mpi(void) {
    int is_running, has_ended, level;
    MPI_TRY(MPI_Initialized, &is_running);
    MPI_TRY(MPI_Finalized, &has_ended);
    if (has_ended)
        return "the program has finalised MPI";
    const char *failed = is_running ? NULL : start_keeper();
    if (failed)
        return failed;
    MPI_TRY(MPI_Query_thread, &level);
    if (level < MPI_THREAD_SERIALIZED)
        return "a thread of StarPU's calls it, so start it with MPI_Init_thread and "
               "MPI_THREAD_MULTIPLE";
    return NULL;
}

static const char *find_position(void) {
    MPI_Comm made, on_machine;
    MPI_TRY(MPI_Comm_dup, MPI_COMM_WORLD, &made);
    MPI_TRY(MPI_Comm_set_errhandler, made, MPI_ERRORS_RETURN);
    MPI_TRY(MPI_Comm_rank, made, &joined.rank);
    MPI_TRY(MPI_Comm_size, made, &joined.count);
    MPI_TRY(MPI_Comm_split_type, made, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &on_machine);
    MPI_TRY(MPI_Comm_rank, on_machine, &joined.rank_on_machine);
    MPI_TRY(MPI_Comm_size, on_machine, &joined.count_on_machine);
    MPI_TRY(MPI_Comm_free, &on_machine);
    MPI_TRY(MPI_Comm_dup, made, &transport);
    MPI_TRY(MPI_Comm_set_errhandler, transport, MPI_ERRORS_ARE_FATAL);
    control = made;
    return NULL;
}

static const char *join(job_position *position) {
    const char *failed = start_mpi();
    if (!failed && control == MPI_COMM_NULL)
        failed = find_position();
    *position = joined;
    return failed;
}

/* Starting and leaving meet here, so that neither waits for a rank that does the other. */
static const char *start(void) {
    int all_stay = true;
    MPI_TRY(MPI_Allreduce, MPI_IN_PLACE, &all_stay, 1, MPI_INT, MPI_MIN, control);
    if (!all_stay)
        return "another rank has exited";
    return starpu_mpi_init_comm(NULL, NULL, 0, transport) == 0 ? NULL : "StarPU-MPI did not start";
}

static const char *stop(void) {
    return starpu_mpi_shutdown() == 0 ? NULL : "StarPU-MPI did not stop";
}

static const char *leave(void) {
    int has_ended, all_stay = false;
    MPI_TRY(MPI_Finalized, &has_ended);
    if (!keeper.owns_mpi || has_ended)
        return NULL;
    MPI_TRY(MPI_Allreduce, MPI_IN_PLACE, &all_stay, 1, MPI_INT, MPI_MIN, control);
    sem_post(&keeper.may_end);
    pthread_join(keeper.thread, NULL);
    return keepers_outcome("MPI_Finalize");
}

static void finish_parcel(void *finished) {
    parcel *p = finished;
    HAPPENS_AFTER(p);
    starpu_data_unregister_submit(p->handle);
    p->done(p);
}

static starpu_data_handle_t register_bytes(parcel *p) {
    starpu_data_handle_t handle;
    starpu_variable_data_register(&handle, STARPU_MAIN_RAM, (uintptr_t)p->bytes, p->size);
    starpu_data_set_sequential_consistency_flag(handle, 0);
    p->handle = handle;
    HAPPENS_BEFORE(p);
    return handle;
}

static bool was_posted(parcel *p, int result) {
    if (result != 0)
        starpu_data_unregister_submit(p->handle);
    return result == 0;
}

static bool send_parcel(parcel *p) {
    __auto_type post = p->is_synchronous ? starpu_mpi_issend_detached : starpu_mpi_isend_detached;
    return was_posted(p, post(register_bytes(p), p->peer, p->tag, transport, finish_parcel, p));
}

static bool receive_parcel(parcel *p) {
    return was_posted(p, starpu_mpi_irecv_detached(register_bytes(p), p->peer, p->tag, transport,
                                                   finish_parcel, p));
}

__attribute__((visibility("default")))
const mpi_module cleave_mpi_module_2 = {join, start, stop, leave, send_parcel, receive_parcel};
