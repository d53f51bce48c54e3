/* The MPI module's functions. */
#include "scheduler/starpu/mpi_module.h"

#include "scheduler/starpu/mpi_collectives.h"
#include "scheduler/starpu/mpi_session.h"
#include "scheduler/starpu/tsan.h"

#include <starpu_mpi.h>

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* The world's copies are kept for good; those of another communicator, until it is left. A count
 * of 0 means that there are none. */
static mpi_group world, chosen;

/* The world's ranks meet on this copy to start and to leave, so that neither waits for a rank that
 * does the other. */
static MPI_Comm doorway;

/* Some launchers kill all ranks the moment that one fails. This is the time that the others get to
 * report the failure and to remove their files. */
#define GRACE_NANOSECONDS 1000000000

/* MPI must be ended by the thread that started it, but any thread may create the first runtime,
 * and any may exit. So a thread of the module's does both, and sleeps in between. */
static struct {
    pthread_t thread;
    sem_t has_started, may_end;
    int result;
    bool owns_mpi;
} keeper;

static char problem[128];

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

/* The two families have different types behind MPI's names, but these arguments suit both. */
static bool is_another_library(void) {
    static char version[16384];
    int length;
    if (MPI_Get_library_version(version, &length) != MPI_SUCCESS)
        return false;
#ifdef OPEN_MPI
    return strstr(version, "MPICH") || strstr(version, "MVAPICH") ||
           strstr(version, "Intel(R) MPI");
#else
    return strstr(version, "Open MPI v") != NULL;
#endif
}

static const char *start_mpi(void) {
    int is_running, has_ended, level;
    if (!mpi_session_is_running() && is_another_library())
        return "the program is linked with another MPI library than Cleave was built with";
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

static const char *copy_group(MPI_Comm given, mpi_group *copy) {
    mpi_group g;
    MPI_Comm on_machine;
    MPI_TRY(MPI_Comm_dup, given, &g.control);
    MPI_TRY(MPI_Comm_set_errhandler, g.control, MPI_ERRORS_RETURN);
    MPI_TRY(MPI_Comm_rank, g.control, &g.position.rank);
    MPI_TRY(MPI_Comm_size, g.control, &g.position.count);
    MPI_TRY(MPI_Comm_split_type, g.control, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &on_machine);
    MPI_TRY(MPI_Comm_rank, on_machine, &g.position.rank_on_machine);
    MPI_TRY(MPI_Comm_size, on_machine, &g.position.count_on_machine);
    MPI_TRY(MPI_Comm_free, &on_machine);
    MPI_TRY(MPI_Comm_dup, g.control, &g.transport);
    MPI_TRY(MPI_Comm_set_errhandler, g.transport, MPI_ERRORS_ARE_FATAL);
    *copy = g;
    return NULL;
}

static const char *free_chosen(void) {
    if (chosen.position.count == 0)
        return NULL;
    chosen.position.count = 0;
    MPI_TRY(MPI_Comm_free, &chosen.control);
    MPI_TRY(MPI_Comm_free, &chosen.transport);
    return NULL;
}

static const char *open_doorway(void) {
    MPI_TRY(MPI_Comm_dup, MPI_COMM_WORLD, &doorway);
    MPI_TRY(MPI_Comm_set_errhandler, doorway, MPI_ERRORS_RETURN);
    return NULL;
}

static const char *begin_session(MPI_Comm given) {
    mpi_group *group = given == MPI_COMM_WORLD ? &world : &chosen;
    const char *failed = free_chosen();
    if (!failed && group == &world && world.position.count == 0)
        failed = open_doorway();
    if (!failed && group->position.count == 0)
        failed = copy_group(given, group);
    mpi_session = *group;
    return failed;
}

/* StarPU-MPI runs once in a process, and the ranks' fingerprints cover all their runtimes. */
static const char *check_same_session(MPI_Comm given) {
    int likeness;
    MPI_TRY(MPI_Comm_compare, given, mpi_session.control, &likeness);
    return likeness == MPI_CONGRUENT ? NULL
                                     : "this process has a runtime on a communicator of other "
                                       "ranks, or of these in another order; destroy that first";
}

typedef struct joining {
    MPI_Comm given;
    job_position *position;
} joining;

static const char *find_position(void *context) {
    const joining *j = context;
    int is_between_groups, count;
    if (j->given == MPI_COMM_NULL)
        return "the communicator is MPI_COMM_NULL";
    MPI_TRY(MPI_Comm_test_inter, j->given, &is_between_groups);
    if (is_between_groups)
        return "the communicator is an intercommunicator";
    MPI_TRY(MPI_Comm_size, j->given, &count);
    *j->position = (job_position){.count = 1, .count_on_machine = 1};
    if (count == 1)
        return NULL;
    const char *failed =
        mpi_session_is_running() ? check_same_session(j->given) : begin_session(j->given);
    *j->position = mpi_session.position;
    return failed;
}

static const char *join(const void *communicator, job_position *position) {
    joining j = {communicator ? *(const MPI_Comm *)communicator : MPI_COMM_WORLD, position};
    const char *failed = start_mpi();
    return failed ? failed : mpi_call(find_position, &j);
}

static const char *start(void) {
    bool all_stay = true, is_world = chosen.position.count == 0;
    const char *failed = is_world ? mpi_meet(doorway, true, 0, &all_stay) : NULL;
    if (failed)
        return failed;
    return all_stay ? mpi_session_start(is_world) : "another rank has exited";
}

static const char *stop(void) {
    const char *failed = mpi_session_stop();
    return failed ? failed : free_chosen();
}

/* Over TCP, MPICH 4.0 hangs in MPI_Finalize if one rank begins it while another still polls. */
static void let_others_stop_polling(void) {
#ifdef MPICH
    if (world.position.count > 0)
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
#endif
}

static const char *leave(bool has_failed) {
    int has_ended;
    bool all_stay;
    MPI_TRY(MPI_Finalized, &has_ended);
    if (!keeper.owns_mpi || has_ended || (has_failed && world.position.count == 0))
        return NULL;
    const char *failed =
        world.position.count > 0
            ? mpi_meet(doorway, false, has_failed ? GRACE_NANOSECONDS : 0, &all_stay)
            : NULL;
    if (failed || mpi_session_is_running())
        return has_failed ? NULL : failed;
    let_others_stop_polling();
    sem_post(&keeper.may_end);
    struct timespec limit = {.tv_sec = time(NULL) + 3};
    if (has_failed && pthread_timedjoin_np(keeper.thread, NULL, &limit) != 0)
        return NULL;
    if (!has_failed)
        pthread_join(keeper.thread, NULL);
    return keepers_outcome("MPI_Finalize");
}

static void finish_parcel(void *finished) {
    parcel *p = finished;
    HAPPENS_AFTER(p);
    starpu_data_unregister_submit(p->handle);
    p->done(p);
}

/* starpu_variable_data_register would read the first and last byte, which may be a GPU's. */
static starpu_data_handle_t register_bytes(parcel *p) {
    static char zeros[MOST_ZEROS];
    uintptr_t address = (uintptr_t)(p->bytes ? p->bytes : zeros);
    struct starpu_variable_interface bytes = {.id = STARPU_VARIABLE_INTERFACE_ID,
                                              .ptr = address,
                                              .dev_handle = address,
                                              .elemsize = p->size};
    starpu_data_handle_t handle;
    starpu_data_register(&handle, STARPU_MAIN_RAM, &bytes, &starpu_interface_variable_ops);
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
    return was_posted(
        p, post(register_bytes(p), p->peer, p->tag, mpi_session.transport, finish_parcel, p));
}

static bool receive_parcel(parcel *p) {
    return was_posted(p, starpu_mpi_irecv_detached(register_bytes(p), p->peer, p->tag,
                                                   mpi_session.transport, finish_parcel, p));
}

__attribute__((visibility("default"))) const mpi_module cleave_mpi_module_3 = {
    join, start, stop, leave, send_parcel, receive_parcel, &mpi_session_collectives};
