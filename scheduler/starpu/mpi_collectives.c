/* Starts each collective without blocking, and polls it. MPI's own waits spin, and would take the
 * core from the workers and from StarPU-MPI's thread, whose work the other ranks are waiting for.
 */
#include "scheduler/starpu/mpi_collectives.h"

#include <limits.h>
#include <sched.h>
#include <time.h>

/* Ranks that arrive together are done within the first. After it a rank sleeps for a fraction of
 * the time that it has waited, so that each round of the collective adds little to a long wait. */
#define AWAKE_NANOSECONDS 200000
#define PAUSE_FRACTION 32
#define LONGEST_PAUSE_NANOSECONDS 500000

#define LARGEST_PIECE ((size_t)1 << 30)

typedef struct collective {
    const void *out;
    void *in;
    int count, peer;
    MPI_Op operation;
    MPI_Comm among;   /* of an all-reduce */
    int64_t patience; /* in nanoseconds; 0 for no limit */
    MPI_Request request;
    int has_ended;
} collective;

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void pause_after(int64_t waited) {
    int64_t pause = waited / PAUSE_FRACTION;
    if (pause > LONGEST_PAUSE_NANOSECONDS)
        pause = LONGEST_PAUSE_NANOSECONDS;
    if (waited < AWAKE_NANOSECONDS)
        sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
}

static const char *test(void *context) {
    collective *c = context;
    MPI_TRY(MPI_Test, &c->request, &c->has_ended, MPI_STATUS_IGNORE);
    return NULL;
}

static const char *run(mpi_function start, collective *c, const atomic_bool *gives_up) {
    int is_finalised;
    MPI_TRY(MPI_Finalized, &is_finalised);
    if (is_finalised)
        return "the program has finalised MPI before destroying its runtimes";
    int64_t began = nanoseconds();
    const char *failed = mpi_call(start, c);
    while (!failed && !(failed = mpi_call(test, c)) && !c->has_ended) {
        int64_t waited = nanoseconds() - began;
        if ((gives_up && *gives_up) || (c->patience > 0 && waited > c->patience))
            return "a collective was given up";
        pause_after(waited);
    }
    return failed;
}

static const char *run_on_bytes(mpi_function start, collective *c, size_t size) {
    if (size > INT_MAX)
        return "a collective cannot take over 2 GiB for one rank";
    c->count = (int)size;
    return run(start, c, NULL);
}

static const char *start_all_reduce(void *context) {
    collective *c = context;
    MPI_TRY(MPI_Iallreduce, MPI_IN_PLACE, c->in, c->count, MPI_INT64_T, c->operation, c->among,
            &c->request);
    return NULL;
}

static const char *all_reduce(int64_t *words, int count, word_operation operation,
                              const atomic_bool *gives_up) {
    const MPI_Op operations[] = {
        [WORDS_OR] = MPI_BOR, [WORDS_SUM] = MPI_SUM, [WORDS_MAX] = MPI_MAX};
    return run(start_all_reduce,
               &(collective){.in = words,
                             .count = count,
                             .operation = operations[operation],
                             .among = mpi_session.control},
               gives_up);
}

const char *mpi_meet(MPI_Comm among, bool stays, int64_t patience, bool *all_stay) {
    static int64_t any_leaves; /* MPI may write to it after the patience has run out */
    any_leaves = !stays;
    collective c = {
        .in = &any_leaves, .count = 1, .operation = MPI_BOR, .among = among, .patience = patience};
    const char *failed = run(start_all_reduce, &c, NULL);
    *all_stay = !failed && !any_leaves;
    return failed;
}

static const char *start_broadcast(void *context) {
    collective *c = context;
    MPI_TRY(MPI_Ibcast, c->in, c->count, MPI_BYTE, c->peer, mpi_session.control, &c->request);
    return NULL;
}

static const char *broadcast(void *bytes, size_t size, int root) {
    return run_on_bytes(start_broadcast, &(collective){.in = bytes, .peer = root}, size);
}

static const char *start_all_gather(void *context) {
    collective *c = context;
    MPI_TRY(MPI_Iallgather, MPI_IN_PLACE, 0, MPI_BYTE, c->in, c->count, MPI_BYTE,
            mpi_session.control, &c->request);
    return NULL;
}

static const char *all_gather(void *records, size_t size) {
    return run_on_bytes(start_all_gather, &(collective){.in = records}, size);
}

static const char *start_all_to_all(void *context) {
    collective *c = context;
    MPI_TRY(MPI_Ialltoall, c->out, c->count, MPI_BYTE, c->in, c->count, MPI_BYTE,
            mpi_session.control, &c->request);
    return NULL;
}

static const char *all_to_all(const void *out, void *in, size_t size) {
    return run_on_bytes(start_all_to_all, &(collective){.out = out, .in = in}, size);
}

static const char *start_hand_in(void *context) {
    collective *c = context;
    if (mpi_session.position.rank == 0)
        MPI_TRY(MPI_Irecv, c->in, c->count, MPI_BYTE, c->peer, 0, mpi_session.control, &c->request);
    else
        MPI_TRY(MPI_Issend, c->out, c->count, MPI_BYTE, 0, 0, mpi_session.control, &c->request);
    return NULL;
}

static const char *hand_in(int rank, const void *own, void *received, size_t size) {
    const char *failed = NULL;
    for (size_t at = 0; at < size && !failed; at += LARGEST_PIECE) {
        collective piece = {.peer = rank};
        if (mpi_session.position.rank == 0)
            piece.in = (char *)received + at;
        else
            piece.out = (const char *)own + at;
        failed = run_on_bytes(start_hand_in, &piece,
                              size - at < LARGEST_PIECE ? size - at : LARGEST_PIECE);
    }
    return failed;
}

const mpi_collectives mpi_session_collectives = {all_reduce, broadcast, all_gather, all_to_all,
                                                 hand_in};
