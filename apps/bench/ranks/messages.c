/* mpirun -n 2 cleave-bench-messages BYTES HOPS ROUNDS passes a buffer to and fro between two ranks,
 * in turns by Cleave and by plain MPI. Rank 0 prints a line of JSON for each round, with the
 * seconds of one hop. Each holder adds one to the buffer's first and last word, which checks the
 * result. */
#include <cleave/cleave.h>

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE (2 << 20)

static int rank;
static int64_t words, hops;

static void require(bool holds, const char *otherwise) {
    if (holds)
        return;
    fprintf(stderr, "cleave-bench-messages: %s\n", otherwise);
    _Exit(1);
}

static void must(cleave_status status) {
    require(status == CLEAVE_OK, cleave_error_message());
}

static void mark(int64_t *buffer) {
    buffer[words - 1] = ++buffer[0];
}

static cleave_status mark_kernel(const cleave_call *call) {
    int64_t *buffer = call->args[0].data;
    if (buffer[0] != buffer[words - 1])
        return cleave_fail(CLEAVE_ERR_TASK, "only a part of the buffer has come");
    mark(buffer);
    return CLEAVE_OK;
}

static double hop_by_cleave(cleave_view buffer) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "mark", .cpu = mark_kernel);
    cleave_runtime *rt = cleave_runtime_of(buffer);
    must(cleave_wait(rt));
    double started = MPI_Wtime();
    for (int64_t hop = 1; hop <= hops; hop++)
        must(cleave_submit(rt,
                           &CLEAVE_TASK(.kernel = &kernel, .devices = CLEAVE_ON(hop % 2),
                                        CLEAVE_ARGS(cleave_inout(buffer))),
                           NULL));
    must(cleave_wait(rt));
    return (MPI_Wtime() - started) / (double)hops;
}

static double hop_by_mpi(int64_t *buffer) {
    MPI_Barrier(MPI_COMM_WORLD);
    double started = MPI_Wtime();
    for (int64_t hop = 1; hop <= hops; hop++) {
        if (hop % 2 != rank) {
            MPI_Send(buffer, (int)words, MPI_INT64_T, 1 - rank, 0, MPI_COMM_WORLD);
            continue;
        }
        MPI_Recv(buffer, (int)words, MPI_INT64_T, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        mark(buffer);
    }
    return (MPI_Wtime() - started) / (double)hops;
}

/* On huge pages, as Cleave's arrays are. */
static int64_t *make_plain_buffer(void) {
    size_t bytes = ((size_t)words * sizeof(int64_t) / HUGE_PAGE + 1) * HUGE_PAGE;
    void *buffer = aligned_alloc(HUGE_PAGE, bytes);
    require(buffer != NULL, "out of memory");
    (void)madvise(buffer, bytes, MADV_HUGEPAGE);
    return memset(buffer, 0, bytes);
}

int main(int argc, char **argv) {
    cleave_runtime *rt; /* which starts MPI, and ends it at exit */
    must(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host"), &rt));
    rank = cleave_rank(rt);
    require(argc == 4 && cleave_rank_count(rt) == 2,
            "usage: mpirun -n 2 cleave-bench-messages BYTES HOPS ROUNDS");
    words = strtoll(argv[1], NULL, 10) / (int64_t)sizeof(int64_t);
    hops = strtoll(argv[2], NULL, 10) / 2 * 2;
    int64_t rounds = strtoll(argv[3], NULL, 10), last;
    require(words > 0 && words <= INT32_MAX && hops > 0 && rounds > 0, "a number is out of range");

    cleave_view buffer;
    must(cleave_zeros(rt,
                      &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(words), .layout.parts = 1),
                      &buffer, NULL));
    int64_t *plain = make_plain_buffer();
    for (int64_t round = 0; round <= rounds; round++) { /* the first warms up */
        double ours = hop_by_cleave(buffer), theirs = hop_by_mpi(plain);
        if (round > 0 && rank == 0)
            printf("{\"cleave\": %.9g, \"mpi\": %.9g}\n", ours, theirs);
    }
    must(cleave_read(cleave_at(buffer, 0, -1), &last, sizeof last));
    require(last == hops * (rounds + 1) && (rank != 0 || plain[words - 1] == last),
            "the result is wrong");
    free(plain);
    must(cleave_runtime_destroy(rt));
    return 0;
}
