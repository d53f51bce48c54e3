/* The MPI module's collectives, over the session's ranks. */
#ifndef CLEAVE_SCHEDULER_STARPU_MPI_COLLECTIVES_H
#define CLEAVE_SCHEDULER_STARPU_MPI_COLLECTIVES_H

#include "scheduler/starpu/mpi_session.h"

extern const mpi_collectives mpi_session_collectives;

/* Blocks until all ranks of `among` have come, and says whether all stay. It fails after `patience`
 * nanoseconds, unless that is 0. StarPU-MPI need not be running. */
const char *mpi_meet(MPI_Comm among, bool stays, int64_t patience, bool *all_stay);

#endif
