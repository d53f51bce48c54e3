/* All that Cleave uses of MPI and StarPU-MPI. It is a library of its own, loaded by a process that
 * is one of several ranks, so that no other needs MPI or pays for loading it. */
#ifndef CLEAVE_SCHEDULER_STARPU_MPI_MODULE_H
#define CLEAVE_SCHEDULER_STARPU_MPI_MODULE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MPI_MODULE_FILE "libcleave-mpi.so"
#define MPI_MODULE_SYMBOL "cleave_mpi_module_2"

typedef struct job_position {
    int rank, count;
    int rank_on_machine, count_on_machine;
} job_position;

typedef struct parcel {
    void *bytes;
    size_t size; /* the same on both sides */
    int peer;
    int64_t tag; /* not negative */
    /* Called once the bytes are the caller's again: on any thread, and perhaps at once. */
    void (*done)(struct parcel *self);
    /* A send that starts only once its receive is posted, so that the bytes go straight there. */
    bool is_synchronous;
    void *handle; /* the module's */
} parcel;

/* Functions that return text give NULL or the reason for a failure. */
typedef struct mpi_module {
    /* Starts MPI, unless it is running. */
    const char *(*join)(job_position *position);
    /* Collective. They start and stop StarPU-MPI, while StarPU is running. */
    const char *(*start)(void);
    const char *(*stop)(void);
    /* Collective: ends MPI for good, if it was `join` that started it. */
    const char *(*leave)(void);
    /* False if the parcel was not taken, and so will never be done. */
    bool (*send)(parcel *p);
    bool (*receive)(parcel *p);
} mpi_module;

#endif
