/* All that Cleave uses of MPI and StarPU-MPI. It is a library of its own, loaded by a process that
 * is one of several ranks, so that no other needs MPI or pays for loading it. */
#ifndef CLEAVE_SCHEDULER_STARPU_MPI_MODULE_H
#define CLEAVE_SCHEDULER_STARPU_MPI_MODULE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MPI_MODULE_FILE "libcleave-mpi.so"
#define MPI_MODULE_SYMBOL "cleave_mpi_module_3"

typedef struct job_position {
    int rank, count;
    int rank_on_machine, count_on_machine;
} job_position;

/* Tags from here on are the module's own. */
#define PARCEL_TAGS ((int64_t)1 << 62)

#define MOST_ZEROS (16 << 20)

typedef struct parcel {
    void *bytes; /* NULL sends zeros, up to MOST_ZEROS */
    size_t size; /* the same on both sides */
    int peer;
    int64_t tag; /* not negative */
    /* Called once the bytes are the caller's again: on any thread, and perhaps at once. */
    void (*done)(struct parcel *self);
    /* A send that starts only once its receive is posted, so that the bytes go straight there. */
    bool is_synchronous;
    void *handle; /* the module's */
} parcel;

typedef enum word_operation {
    WORDS_OR,
    WORDS_SUM,
    WORDS_MAX
} word_operation;

/* They block, are for one thread, and need StarPU-MPI to be running. Here and below, functions that
 * return text give NULL or the reason for a failure. */
typedef struct mpi_collectives {
    /* In place. It fails once `gives_up`, which may be NULL, is set; `words` then stays MPI's. */
    const char *(*all_reduce)(int64_t *words, int count, word_operation operation,
                              const atomic_bool *gives_up);
    const char *(*broadcast)(void *bytes, size_t size, int root);
    /* In these two, each rank has a record of `size` bytes. The first is in place. */
    const char *(*all_gather)(void *records, size_t size);
    const char *(*all_to_all)(const void *out, void *in, size_t size);
    /* For `rank` and rank 0 alone: the former's `own` bytes become the latter's `received`. */
    const char *(*hand_in)(int rank, const void *own, void *received, size_t size);
} mpi_collectives;

typedef struct mpi_module {
    /* Starts MPI, unless it is running. `communicator` points to an MPI_Comm, or is NULL for the
     * world. Unless it has one rank, the other functions then work over it. It is collective, but
     * while StarPU-MPI runs it only checks that the ranks are the same. */
    const char *(*join)(const void *communicator, job_position *position);
    /* Collective. They start and stop StarPU-MPI, while StarPU is running. */
    const char *(*start)(void);
    const char *(*stop)(void);
    /* Collective: ends MPI for good, if it was `join` that started it. A process that has failed
     * waits only briefly for the others, and ends MPI only if they come and StarPU-MPI has stopped.
     */
    const char *(*leave)(bool has_failed);
    /* False if the parcel was not taken, and so will never be done. */
    bool (*send)(parcel *p);
    bool (*receive)(parcel *p);
    const mpi_collectives *collectives;
} mpi_module;

#endif
