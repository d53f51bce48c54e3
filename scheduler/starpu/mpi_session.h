/* What the files of the MPI module share: its communicators, and the way to call MPI. */
#ifndef CLEAVE_SCHEDULER_STARPU_MPI_SESSION_H
#define CLEAVE_SCHEDULER_STARPU_MPI_SESSION_H

#include "scheduler/starpu/mpi_module.h"

#include <mpi.h>

/* Cleave's own copies of the program's communicator, so that its messages never meet the program's.
 * Calls on `control` return their errors. `transport` is StarPU-MPI's, which cannot report one, so
 * there an error ends the job. */
typedef struct mpi_group {
    MPI_Comm control, transport;
    job_position position;
} mpi_group;

/* The ranks that were joined last. It does not change while StarPU-MPI runs. */
extern mpi_group mpi_session;

/* Start and stop StarPU-MPI on those. */
const char *mpi_session_start(bool is_world);
const char *mpi_session_stop(void);
bool mpi_session_is_running(void);

/* Runs a function that calls MPI and does not block, and gives its result. Where MPI allows only
 * one thread at a time, that happens on StarPU-MPI's. For one caller at a time. */
typedef const char *(*mpi_function)(void *context);
const char *mpi_call(mpi_function function, void *context);

/* The text lasts until the next failure. */
const char *mpi_describe(const char *function, int result);

#define MPI_TRY(function, ...)                                                                     \
    do {                                                                                           \
        int mpi_result = function(__VA_ARGS__);                                                    \
        if (mpi_result != MPI_SUCCESS)                                                             \
            return mpi_describe(#function, mpi_result);                                            \
    } while (0)

#endif
