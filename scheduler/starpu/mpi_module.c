/* The MPI module's functions. */
#include "scheduler/starpu/mpi_module.h"

#include "scheduler/starpu/tsan.h"

#include <starpu_mpi.h>

/* Cleave's own, so that its messages never meet the program's. */
static MPI_Comm communicator = MPI_COMM_NULL;
static job_position joined;
static bool owns_mpi;

static const char *start_mpi(void) {
    int is_running, has_ended, level = MPI_THREAD_SINGLE;
    MPI_Initialized(&is_running);
    MPI_Finalized(&has_ended);
    if (has_ended)
        return "the program has finalised MPI";
    if (!is_running && MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level) != MPI_SUCCESS)
        return "MPI_Init_thread failed";
    owns_mpi |= !is_running;
    MPI_Query_thread(&level);
    if (level < MPI_THREAD_SERIALIZED)
        return "a thread of StarPU's calls it, so start it with MPI_Init_thread and "
               "MPI_THREAD_MULTIPLE";
    return NULL;
}

static const char *join(job_position *position) {
    const char *problem = start_mpi();
    if (!problem && communicator == MPI_COMM_NULL) {
        MPI_Comm on_machine;
        MPI_Comm_dup(MPI_COMM_WORLD, &communicator);
        MPI_Comm_rank(communicator, &joined.rank);
        MPI_Comm_size(communicator, &joined.count);
        MPI_Comm_split_type(communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &on_machine);
        MPI_Comm_rank(on_machine, &joined.rank_on_machine);
        MPI_Comm_size(on_machine, &joined.count_on_machine);
        MPI_Comm_free(&on_machine);
    }
    *position = joined;
    return problem;
}

/* Starting and leaving meet here, so that neither waits for a rank that does the other. */
static bool all_stay(int stays) {
    MPI_Allreduce(MPI_IN_PLACE, &stays, 1, MPI_INT, MPI_MIN, communicator);
    return stays;
}

static const char *start(void) {
    if (!all_stay(true))
        return "another rank has exited";
    return starpu_mpi_init_comm(NULL, NULL, 0, communicator) == 0 ? NULL
                                                                  : "StarPU-MPI did not start";
}

static void stop(void) {
    starpu_mpi_shutdown();
}

static void leave(void) {
    int has_ended;
    MPI_Finalized(&has_ended);
    if (!owns_mpi || has_ended)
        return;
    all_stay(false);
    MPI_Finalize();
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

static void send_parcel(parcel *p) {
    starpu_mpi_isend_detached(register_bytes(p), p->peer, p->tag, communicator, finish_parcel, p);
}

static void receive_parcel(parcel *p) {
    starpu_mpi_irecv_detached(register_bytes(p), p->peer, p->tag, communicator, finish_parcel, p);
}

__attribute__((visibility("default")))
const mpi_module cleave_mpi_module_1 = {join, start, stop, leave, send_parcel, receive_parcel};
