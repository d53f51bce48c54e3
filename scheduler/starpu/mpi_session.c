/* Runs StarPU-MPI, and shares MPI with its thread. */
#include "scheduler/starpu/mpi_session.h"

#include "scheduler/starpu/tsan.h"

#include <starpu_mpi.h>

#include <dlfcn.h>
#include <semaphore.h>
#include <stdio.h>

mpi_group mpi_session;
static bool is_running;

const char *mpi_describe(const char *function, int result) {
    static char problem[MPI_MAX_ERROR_STRING + 64];
    char reason[MPI_MAX_ERROR_STRING];
    int length;
    if (MPI_Error_string(result, reason, &length) != MPI_SUCCESS)
        snprintf(reason, sizeof reason, "error %d", result);
    snprintf(problem, sizeof problem, "%s failed: %s", function, reason);
    return problem;
}

/* StarPU-MPI's thread may be inside MPI at any time, and has no lock that another could take. But
 * it is the one that calls back when a send has ended. So under MPI_THREAD_SERIALIZED a rank sends
 * itself a byte, and calls MPI from there. */
static struct {
    bool is_needed;
    char sent, received;
    starpu_data_handle_t sent_handle, received_handle;
    sem_t ends;
    mpi_function function;
    void *context;
    const char *result;
} relay;

static starpu_data_handle_t register_byte(char *byte) {
    starpu_data_handle_t handle;
    starpu_variable_data_register(&handle, STARPU_MAIN_RAM, (uintptr_t)byte, 1);
    starpu_data_set_sequential_consistency_flag(handle, 0);
    return handle;
}

static void count_end(void *unused) {
    (void)unused;
    sem_post(&relay.ends);
}

static void call_relayed(void *unused) {
    HAPPENS_AFTER(&relay);
    relay.result = relay.function(relay.context);
    count_end(unused);
}

const char *mpi_call(mpi_function function, void *context) {
    if (!relay.is_needed)
        return function(context);
    relay.function = function;
    relay.context = context;
    HAPPENS_BEFORE(&relay);
    int self = mpi_session.position.rank;
    if (starpu_mpi_irecv_detached(relay.received_handle, self, PARCEL_TAGS, mpi_session.transport,
                                  count_end, NULL) != 0 ||
        starpu_mpi_isend_detached(relay.sent_handle, self, PARCEL_TAGS, mpi_session.transport,
                                  call_relayed, NULL) != 0)
        return "StarPU-MPI refused a message";
    for (int ends = 0; ends < 2;)
        ends += sem_wait(&relay.ends) == 0;
    return relay.result;
}

/* starpu_mpi_shutdown begins with a barrier on MPI_COMM_WORLD. StarPU 1.4 has a form for other
 * communicators; 1.3 has none, but exports the steps that follow the barrier. */
static struct {
    bool is_needed;
    int (*all)(MPI_Comm comm);
    void (*thread)(void **result);
    void (*rest[3])(void);
} part_shutdown;

static bool find_part_shutdown(void) {
    static const char *const rest[] = {"_starpu_mpi_comm_amounts_shutdown",
                                       "_starpu_mpi_cache_shutdown",
                                       "_starpu_mpi_mpi_backend_shutdown"};
    *(void **)&part_shutdown.all = dlsym(RTLD_DEFAULT, "starpu_mpi_shutdown_comm");
    *(void **)&part_shutdown.thread = dlsym(RTLD_DEFAULT, "_starpu_mpi_progress_shutdown");
    bool has_steps = part_shutdown.thread != NULL;
    for (size_t i = 0; i < sizeof rest / sizeof *rest; i++)
        has_steps &= (*(void **)&part_shutdown.rest[i] = dlsym(RTLD_DEFAULT, rest[i])) != NULL;
    return part_shutdown.all || has_steps;
}

static int shut_down(void) {
    if (!part_shutdown.is_needed)
        return starpu_mpi_shutdown();
    if (part_shutdown.all)
        return part_shutdown.all(mpi_session.transport);
    void *result;
    starpu_mpi_wait_for_all(mpi_session.transport);
    part_shutdown.thread(&result);
    for (size_t i = 0; i < sizeof part_shutdown.rest / sizeof *part_shutdown.rest; i++)
        part_shutdown.rest[i]();
    return 0;
}

const char *mpi_session_start(bool is_world) {
    int level;
    part_shutdown.is_needed = !is_world;
    if (!is_world && !find_part_shutdown())
        return "this StarPU-MPI works only on MPI_COMM_WORLD; another communicator needs 1.4";
    MPI_TRY(MPI_Query_thread, &level);
    if (starpu_mpi_init_comm(NULL, NULL, 0, mpi_session.transport) != 0)
        return "StarPU-MPI did not start";
    is_running = true;
    relay.is_needed = level < MPI_THREAD_MULTIPLE;
#ifdef __SANITIZE_THREAD__
    /* MPI lets any thread in it copy any call's bytes, under locks that the sanitizer cannot see.
     */
    relay.is_needed = true;
#endif
    if (relay.is_needed) {
        sem_init(&relay.ends, 0, 0);
        relay.sent_handle = register_byte(&relay.sent);
        relay.received_handle = register_byte(&relay.received);
    }
    return NULL;
}

const char *mpi_session_stop(void) {
    if (relay.is_needed) {
        starpu_data_unregister(relay.sent_handle);
        starpu_data_unregister(relay.received_handle);
        sem_destroy(&relay.ends);
    }
    is_running = relay.is_needed = false;
    return shut_down() == 0 ? NULL : "StarPU-MPI did not stop";
}

bool mpi_session_is_running(void) {
    return is_running;
}
