/* A program of four ranks that starts MPI itself, lets only one thread at a time call it, and runs
 * Cleave on communicators of its choice. Every rank makes every assertion. */
#include "ranks/agreement.h"
#include "tests/support/harness.h"

#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RANKS 4
#define EXPORTED __attribute__((visibility("default")))

static int world_rank;

/* These take the place of MPI's own, through its profiling interface. */
static atomic_long reductions, reduced_words, tests_under_way, overlaps;

EXPORTED int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype,
                            MPI_Op op, MPI_Comm comm, MPI_Request *request) {
    reductions++;
    reduced_words += count;
    return PMPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, request);
}

EXPORTED int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status) {
    overlaps += tests_under_way++ > 0;
    int result = PMPI_Test(request, flag, status);
    tests_under_way--;
    return result;
}

static MPI_Comm split(int colour, int order) {
    MPI_Comm comm;
    assert_int_equal(MPI_Comm_split(MPI_COMM_WORLD, colour, order, &comm), MPI_SUCCESS);
    return comm;
}

static cleave_runtime *start_on(const MPI_Comm *comm) {
    cleave_runtime *rt;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.communicator = comm), &rt));
    return rt;
}

/* Each rank's slab is one number, and a reversed copy brings it the mirror rank's. */
static int64_t mirrored(cleave_runtime *rt, int64_t own) {
    cleave_view all;
    OK(cleave_slab_bind(rt, &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(1)), &own, &all));
    OK(cleave_assign(all, cleave_index(all, "::-1"), NULL));
    OK(cleave_array_destroy(all));
    return own;
}

static void two_halves_run_different_programs(void **state) {
    (void)state;
    MPI_Comm half = split(world_rank % 2, world_rank);
    char folder[] = "/tmp/cleave-XXXXXX", path[64];
    snprintf(path, sizeof path, "%s/s.json", mkdtemp(folder));
    setenv("CLEAVE_STATS", path, 1);
    cleave_runtime *rt = start_on(&half);
    unsetenv("CLEAVE_STATS");
    assert_int_equal(cleave_rank_count(rt), 2);
    assert_int_equal(cleave_rank(rt), world_rank / 2);
    for (int turn = 0; turn <= world_rank % 2; turn++)
        assert_int_equal(mirrored(rt, world_rank + turn), (world_rank + 2) % RANKS + turn);
    OK(cleave_runtime_destroy(rt));
    MPI_Comm_free(&half);
    /* In one folder, neither half's statistics would replace the other's. */
    snprintf(path, sizeof path, "%s/s%s.json", folder, world_rank == 1 ? ".rank1" : "");
    assert_int_equal(unlink(path) == 0, world_rank < 2);
    assert_int_equal(rmdir(folder), 0);
}

/* Rank 0 has then had fewer runtimes than the others, which must not matter afterwards. */
static void a_rank_may_stay_out(void **state) {
    (void)state;
    MPI_Comm others = split(world_rank == 0 ? MPI_UNDEFINED : 0, -world_rank), self = MPI_COMM_SELF;
    MPI_Comm world = MPI_COMM_WORLD;
    cleave_runtime *rt, *second;
    if (world_rank == 0) {
        FAILS(cleave_runtime_create(&CLEAVE_CONFIG(.communicator = &others), &rt),
              CLEAVE_ERR_UNSUPPORTED, "MPI_COMM_NULL");
        FAILS(cleave_runtime_create(&CLEAVE_CONFIG(.communicator = &self, .ranks = "alone"), &rt),
              CLEAVE_ERR_INVALID, "cannot have a communicator");
        return;
    }
    rt = start_on(&others);
    assert_int_equal(cleave_rank(rt), RANKS - 1 - world_rank);
    FAILS(cleave_runtime_create(&CLEAVE_CONFIG(.communicator = &world), &second),
          CLEAVE_ERR_UNSUPPORTED, "destroy that first");
    second = start_on(&self);
    assert_int_equal(mirrored(second, world_rank), world_rank);
    OK(cleave_runtime_destroy(second));
    second = start_on(&others);
    assert_int_equal(mirrored(second, world_rank), RANKS - world_rank);
    OK(cleave_runtime_destroy(second));
    assert_int_equal(mirrored(rt, -world_rank), world_rank - RANKS);
    OK(cleave_runtime_destroy(rt));
    MPI_Comm_free(&others);
}

static void check_cost_of_agreement(cleave_runtime *rt) {
    long before = reductions, words_before = reduced_words;
    OK(cleave_agree(rt, CLEAVE_OK));
    assert_int_equal(reductions - before, 1);
    assert_int_equal(reduced_words - words_before, 8);
}

static void check_earliest_failure(cleave_runtime *rt) {
    static const uint64_t orders[RANKS] = {0, UINT64_MAX, 7, 7};
    cleave_status own =
        world_rank == 0 ? CLEAVE_OK : cleave_fail(CLEAVE_ERR_IO, "on %d", world_rank);
    error_set_order(orders[world_rank]);
    FAILS(cleave_agree(rt, own), CLEAVE_ERR_IO, "on 2");
    own = world_rank == 1 ? cleave_fail(CLEAVE_ERR_IO, "the very last") : CLEAVE_OK;
    error_set_order(orders[world_rank]);
    FAILS(cleave_agree(rt, own), CLEAVE_ERR_IO, "the very last");
}

static void check_exchanges(const cluster *c) {
    int out[RANKS], in[RANKS];
    for (int rank = 0; rank < RANKS; rank++)
        out[rank] = 10 * world_rank + rank;
    OK(agreement_all_to_all(c, "testing", CLEAVE_OK, out, in, sizeof(int)));
    for (int rank = 0; rank < RANKS; rank++)
        assert_int_equal(in[rank], 10 * rank + world_rank);

    for (size_t size = 32; size <= 33; size++) { /* the first rides on the agreement check */
        char bytes[34];
        memset(bytes, 'a' + world_rank, sizeof bytes);
        OK(agreement_broadcast(c, "testing", CLEAVE_OK, bytes, size, 2));
        assert_true(bytes[0] == 'c' && bytes[size - 1] == 'c' && bytes[size] == 'a' + world_rank);
    }

    static const char *const texts[RANKS] = {"zero", "", "the second", "3"};
    gathered_bytes all;
    OK(agreement_gather(c, "testing", CLEAVE_OK, texts[world_rank], strlen(texts[world_rank]),
                        &all));
    assert_int_equal(all.bytes != NULL, world_rank == 0);
    if (all.bytes) {
        assert_memory_equal(all.starts, ((int64_t[]){0, 4, 4, 14, 15}), 5 * sizeof(int64_t));
        assert_memory_equal(all.bytes, "zerothe second3", 15);
    }
    free(all.bytes);
    free(all.starts);
}

static void then_all_agree_by_collectives(void **state) {
    (void)state;
    cleave_runtime *rt = start_on(NULL);
    assert_int_equal(mirrored(rt, world_rank), RANKS - 1 - world_rank);
    check_cost_of_agreement(rt);
    check_earliest_failure(rt);
    check_exchanges(rt->cluster);
    OK(cleave_runtime_destroy(rt));
    assert_int_equal(overlaps, 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(two_halves_run_different_programs),
                                       cmocka_unit_test(a_rank_may_stay_out),
                                       cmocka_unit_test(then_all_agree_by_collectives)};
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    return cmocka_run_group_tests(tests, NULL, NULL) != 0 || MPI_Finalize() != MPI_SUCCESS;
}
