/* Large messages and broadcasts between three ranks with two devices each, emulated or the
 * double's. Every rank makes every assertion. */
#include "ranks/section.h"
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

#ifdef CUDA_DOUBLE
#include "tests/double/double.h"
#include "tests/ranks/gpu_aware_mpi.h"

#include <mpi.h>
#endif

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define RANKS 3
#define DEVICES 6
#define COLUMNS 1024
#define ROW_BYTES (COLUMNS * (int64_t)sizeof(int64_t))

static bool on_gpus(cleave_runtime *rt) {
    return cleave_devices_of_kind(rt, CLEAVE_DEVICE_CUDA) != 0;
}

static int64_t *cell_at(const cleave_buffer *cells, int64_t row, int64_t column) {
    return (int64_t *)(void *)((char *)cells->data + row * cells->strides[0] +
                               column * cells->strides[1]);
}

/* Of a box in a matrix of COLUMNS. */
static int64_t number_at(const cleave_call *call, int64_t row, int64_t column) {
    const int64_t *origin = call->args[0].origin;
    return *(const int64_t *)call->params + (origin[0] + row) * COLUMNS + origin[1] + column;
}

static cleave_status number(const cleave_call *call) {
    const cleave_buffer *cells = call->args;
    for (int64_t row = 0; row < cells->shape[0]; row++)
        for (int64_t column = 0; column < cells->shape[1]; column++)
            *cell_at(cells, row, column) = number_at(call, row, column);
    return CLEAVE_OK;
}

static cleave_status compare(const cleave_call *call) {
    const cleave_buffer *cells = call->args;
    for (int64_t row = 0; row < cells->shape[0]; row++)
        for (int64_t column = 0; column < cells->shape[1]; column++)
            if (*cell_at(cells, row, column) != number_at(call, row, column))
                return cleave_fail(CLEAVE_ERR_TASK, "wrong at %" PRId64 ", %" PRId64, row, column);
    return CLEAVE_OK;
}

static void use_on(int where, cleave_arg arg) {
    OK(cleave_submit(
        cleave_runtime_of(arg.view),
        &CLEAVE_TASK(.kernel = &idle_kernel, .devices = CLEAVE_ON(where), CLEAVE_ARGS(arg)), NULL));
}

/* Leaves the only copy on the device. */
static void write_on(int where, cleave_view cells, int64_t first) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "number", .cpu = number);
    OK(cleave_submit(cleave_runtime_of(cells),
                     &CLEAVE_TASK(.kernel = &kernel, .on_host = true, .home = CLEAVE_ON(where),
                                  CLEAVE_PARAMS(first), CLEAVE_ARGS(cleave_out(cells))),
                     NULL));
    use_on(where, cleave_inout(cells));
}

/* The device's own copy is what is compared. The next wait reports a difference. */
static void expect_on(int where, cleave_view cells, int64_t first) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "compare", .cpu = compare);
    use_on(where, cleave_inout(cells));
    OK(cleave_submit(cleave_runtime_of(cells),
                     &CLEAVE_TASK(.kernel = &kernel, .on_host = true, .home = CLEAVE_ON(where),
                                  CLEAVE_PARAMS(first), CLEAVE_ARGS(cleave_in(cells))),
                     NULL));
}

static void spoil(cleave_view cells, int where) {
    OK(cleave_submit(cleave_runtime_of(cells),
                     &CLEAVE_TASK(.kernel = &failing_kernel, .devices = CLEAVE_ON(where),
                                  CLEAVE_PARAMS("spoilt"), CLEAVE_ARGS(cleave_inout(cells))),
                     NULL));
    FAILS(cleave_wait(cleave_runtime_of(cells)), CLEAVE_ERR_TASK, "spoilt");
}

static cleave_view make_matrix(cleave_runtime *rt, int64_t rows, cleave_layout layout) {
    assert_int_equal(cleave_device_count(rt), DEVICES);
    cleave_view a;
    OK(cleave_array_create(
        rt, &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(rows, COLUMNS), .layout = layout),
        &a));
    return a;
}

static cleave_view written_on(cleave_runtime *rt, int where, int64_t rows) {
    cleave_view a = make_matrix(rt, rows, (cleave_layout){.parts = 1, .devices = CLEAVE_ON(where)});
    write_on(where, a, 0);
    return a;
}

/* The first three are this rank's, and the rest are the job's. */
typedef struct traffic {
    int64_t gpu_bytes, packings, nccl_calls;
    int64_t messages, sent, staged, through_hosts;
} traffic;

static traffic traffic_so_far(cleave_runtime *rt) {
    cleave_stats s = settled_stats(rt);
    traffic t = {.messages = s.messages,
                 .sent = s.bytes_between_ranks,
                 .staged = s.bytes_staged,
                 .through_hosts = s.bytes_to_host + s.bytes_to_device};
#ifdef CUDA_DOUBLE
    cuda_double_counts counts = cuda_double_count();
    assert_int_equal(counts.pageable_copies, 0);
    t.gpu_bytes = mpi_gpu_bytes;
    t.packings = counts.packed_copies;
    t.nccl_calls = counts.job_broadcasts;
#endif
    return t;
}

static traffic traffic_since(cleave_runtime *rt, traffic before) {
    traffic t = traffic_so_far(rt);
    return (traffic){t.gpu_bytes - before.gpu_bytes,
                     t.packings - before.packings,
                     t.nccl_calls - before.nccl_calls,
                     t.messages - before.messages,
                     t.sent - before.sent,
                     t.staged - before.staged,
                     t.through_hosts - before.through_hosts};
}

static traffic bring(cleave_view cells, int where) {
    cleave_runtime *rt = cleave_runtime_of(cells);
    traffic before = traffic_so_far(rt);
    use_on(where, cleave_in(cells));
    return traffic_since(rt, before);
}

/* From rank 0 to rank 1, in five parcels, so that the lanes are used again. */
static traffic pass_rows(cleave_runtime *rt) {
    const int64_t rows = 520;
    cleave_view a = written_on(rt, 1, rows);
    traffic t = bring(a, 3);
    assert_int_equal(t.messages, 1);
    assert_int_equal(t.sent, rows * ROW_BYTES);
    assert_int_equal(t.through_hosts, 0);
    assert_int_equal(t.packings, 0);
    expect_on(3, a, 0);
    OK(cleave_wait(rt));
    return t;
}

static void contiguous_data_is_never_packed(void **state) {
    traffic t = pass_rows(*state);
    assert_int_equal(t.staged, on_gpus(*state) ? 2 * t.sent : 0);
    assert_int_equal(t.gpu_bytes, 0);
}

static void only_an_end_that_is_strided_packs(void **state) {
    cleave_runtime *rt = *state;
    cleave_view cells = cleave_index(written_on(rt, 0, 500), "1:, 3:704");
    traffic t = bring(cells, 4);
    assert_int_equal(t.messages, 1);
    assert_int_equal(t.sent, sizeof(int64_t) * 499 * 701);
    assert_int_equal(t.staged, on_gpus(rt) ? 2 * t.sent : t.sent);
    assert_int_equal(t.through_hosts, 0);
    assert_int_equal(t.packings > 0, on_gpus(rt) && cleave_rank(rt) == 0);
    expect_on(4, cells, 0);
}

static void small_pieces_of_several_devices_share_parcels(void **state) {
    cleave_runtime *rt = *state;
    cleave_view a = make_matrix(rt, 60, (cleave_layout){.block = 1});
    for (cleave_part part = {0}; cleave_next_part(a, &part);)
        write_on(part.device, part.view, 7);
    traffic t = bring(a, 0);
    assert_int_equal(t.messages, RANKS - 1);
    assert_int_equal(t.sent, 40 * ROW_BYTES);
    expect_on(0, a, 7);
}

static void each_part_leaves_from_its_own_device(void **state) {
    cleave_runtime *rt = *state;
    cleave_view a = make_matrix(rt, 64, (cleave_layout){.devices = CLEAVE_ON(2) | CLEAVE_ON(3)});
    for (cleave_part part = {0}; cleave_next_part(a, &part);)
        write_on(part.device, part.view, 5);
    traffic t = bring(a, 5);
    assert_int_equal(t.messages, 1);
    assert_int_equal(t.through_hosts, 0);
    expect_on(5, a, 5);
}

static void only_the_failed_cells_of_a_large_message_are_poisoned(void **state) {
    cleave_runtime *rt = *state;
    cleave_view a = written_on(rt, 0, 40);
    spoil(cleave_rows(a, 10, 11), 0);
    OK(cleave_prefetch(a, 2, NULL));
    expect_on(2, cleave_rows(a, 0, 10), 0);
    expect_on(2, cleave_rows(a, 11, 40), 0);
    OK(cleave_wait(rt));
    use_on(2, cleave_in(cleave_index(a, "10, -1")));
    FAILS(cleave_wait(rt), CLEAVE_ERR_TASK, "spoilt");
}

/* Rank 0 sends rows in reverse, nothing, and some columns. Rank 2 takes the first as columns.
 * Parcels end within rows. */
static void the_ends_may_have_different_strides(void **state) {
    cleave_runtime *rt = *state;
    const int rank = cleave_rank(rt), own = 2 * rank;
    const char *const sent[] = {"299::-1, :-1", "0:0", "300:, 5:9"};
    section s;
    OK(section_begin(&s, rt, &(section_plan){.name = "strides"}));
    cleave_view a = make_matrix(rt, 310, (cleave_layout){.parts = 1, .devices = CLEAVE_ON(own)});
    write_on(own, a, rank == 0 ? 0 : -1);
    cleave_view views[COUNT_OF(sent)];
    for (int i = 0; i < COUNT_OF(sent); i++)
        views[i] = cleave_index(a, sent[i]);
    if (rank == 0)
        OK(section_send(&s, views, COUNT_OF(views), 2));
    cleave_view wide = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(COLUMNS - 1, 300));
    views[0] = cleave_transpose(wide, NULL);
    if (rank == 2) {
        OK(section_receive(&s, views, COUNT_OF(views), 0, own));
        OK(cleave_assign(cleave_index(a, sent[0]), views[0], NULL));
        expect_on(own, cleave_index(a, ":300, :-1"), 0);
        expect_on(own, views[2], 0);
        expect_on(own, cleave_index(a, "300:, 9:"), -1);
    }
    OK(section_end(&s, CLEAVE_OK));
    assert_int_equal(settled_stats(rt).bytes_between_ranks, (300 * (COLUMNS - 1) + 40) * 8);
}

/* Every device sends while it receives, and has room for little more than one of the arrays. */
static void messages_cross_within_a_tight_budget(void **state) {
    const int64_t rows = 16, budget = rows * ROW_BYTES * 3 / 2;
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.device_memory = budget));
    cleave_view arrays[2 * DEVICES];
    for (int i = 0; i < COUNT_OF(arrays); i++)
        arrays[i] = written_on(rt, i % DEVICES, rows);
    for (int step = 1; step <= 3; step++)
        for (int i = 0; i < COUNT_OF(arrays); i++)
            expect_on((i + (i < DEVICES ? 2 : 4) * step) % DEVICES, arrays[i], 0);
    cleave_stats stats = settled_stats(rt);
    assert_int_equal(stats.bytes_between_ranks, 3 * rows * ROW_BYTES * COUNT_OF(arrays));
    assert_true(stats.peak_device_bytes <= budget);
}

static void a_bad_setting_on_one_rank_is_refused_on_all(void **state) {
    cleave_runtime *other;
    setenv("CLEAVE_GPU_AWARE_MPI", cleave_rank(*state) == 1 ? "yes" : "auto", 1);
    cleave_status status = cleave_runtime_create(NULL, &other);
    unsetenv("CLEAVE_GPU_AWARE_MPI");
    FAILS(status, CLEAVE_ERR_INVALID, "bad CLEAVE_GPU_AWARE_MPI 'yes'");
}

#define REPLICA_ROWS INT64_C(192)

static traffic replicate(cleave_view a) {
    cleave_runtime *rt = cleave_runtime_of(a);
    traffic before = traffic_so_far(rt);
    OK(cleave_replicate(a, 0, NULL));
    return traffic_since(rt, before);
}

/* Each device has a copy, and so no more moves before it is compared. */
static void expect_replicas(cleave_view a) {
    traffic before = traffic_so_far(cleave_runtime_of(a));
    for (int where = 0; where < DEVICES; where++)
        use_on(where, cleave_in(a));
    traffic t = traffic_since(cleave_runtime_of(a), before);
    assert_int_equal(t.sent + t.through_hosts, 0);
    int64_t rows = a.shape[0] / DEVICES;
    for (int where = 0; where < DEVICES; where++)
        expect_on(where, cleave_rows(a, (DEVICES - 1 - where) * rows, (DEVICES - where) * rows), 0);
}

static void a_replica_goes_by_nccl_to_gpus_and_else_by_messages(void **state) {
    cleave_runtime *rt = *state;
    cleave_view a = written_on(rt, 3, REPLICA_ROWS);
    traffic t = replicate(a);
    assert_int_equal(t.sent, (RANKS - 1) * REPLICA_ROWS * ROW_BYTES);
    assert_int_equal(t.nccl_calls, on_gpus(rt) ? 2 : 0);
    assert_int_equal(t.staged + t.through_hosts, 0);
    expect_replicas(a);
}

#ifdef CUDA_DOUBLE
static void gpu_memory_goes_straight_to_an_mpi_that_takes_it(void **state) {
    mpi_claims_gpu_support = true;
    cleave_runtime *rt = restart_with(state, NULL);
    traffic t = pass_rows(rt);
    assert_int_equal(t.staged, 0);
    assert_int_equal(t.gpu_bytes, cleave_rank(rt) < 2 ? t.sent : 0);

    setenv("CLEAVE_GPU_AWARE_MPI", cleave_rank(rt) == 0 ? "0" : "", 1);
    rt = restart_with(state, NULL);
    unsetenv("CLEAVE_GPU_AWARE_MPI");
    mpi_claims_gpu_support = false;
    t = pass_rows(rt);
    assert_int_equal(t.staged, t.sent);
    assert_int_equal(t.gpu_bytes, cleave_rank(rt) == 1 ? t.sent : 0);
}

/* The ranks have time to agree on the message while the upload to its source has not begun. */
static void a_message_waits_for_the_gpus_earlier_work(void **state) {
    cleave_view a = written_on(*state, 0, 16);
    (void)bring(a, 2);
    if (cleave_rank(*state) == 0)
        cuda_double_pause(CUDA_DOUBLE_COPIES);
    write_on(0, a, 9);
    expect_on(2, a, 9);
    usleep(50000);
    cuda_double_resume();
}

static void a_launch_gets_a_split_input_by_one_broadcast_from_each_rank(void **state) {
    cleave_runtime *rt = *state;
    cleave_view a = make_matrix(rt, REPLICA_ROWS, (cleave_layout){0});
    cleave_view out = make_vector(rt, CLEAVE_INT64, DEVICES, 0, NULL);
    for (cleave_part part = {0}; cleave_next_part(a, &part);)
        write_on(part.device, part.view, 0);
    traffic before = traffic_so_far(rt);
    for (int turn = 0; turn < 2; turn++)
        OK(cleave_launch(rt,
                         &CLEAVE_TASK(.kernel = &idle_kernel,
                                      CLEAVE_ARGS(cleave_out(out), cleave_shared(cleave_in(a)))),
                         NULL));
    traffic t = traffic_since(rt, before);
    assert_int_equal(t.nccl_calls, 2 * RANKS);
    assert_int_equal(t.sent, (RANKS - 1) * REPLICA_ROWS * ROW_BYTES);
    assert_int_equal(t.staged + t.through_hosts, 0);
    expect_replicas(a);
}

static void broadcasts_keep_their_order_and_carry_poison(void **state) {
    const int64_t budget = 2 * REPLICA_ROWS * ROW_BYTES;
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.device_memory = budget));
    cleave_view arrays[RANKS];
    for (int i = 0; i < RANKS; i++)
        arrays[i] = written_on(rt, 5 - 2 * i, REPLICA_ROWS);
    spoil(cleave_rows(arrays[1], 0, 1), 3);
    traffic before = traffic_so_far(rt);
    for (int i = 0; i < RANKS; i++)
        OK(cleave_replicate(arrays[i], 0, NULL));
    assert_int_equal(traffic_since(rt, before).nccl_calls, 2 * RANKS);
    for (int i = 0; i < RANKS; i++)
        expect_on(2 * i, cleave_rows(arrays[i], 1, REPLICA_ROWS), 0);
    expect_on(1, cleave_rows(arrays[1], 1, 2), 0);
    assert_true(settled_stats(rt).peak_device_bytes <= budget);
    use_on(5, cleave_in(cleave_index(arrays[1], "0, 0")));
    FAILS(cleave_wait(rt), CLEAVE_ERR_TASK, "spoilt");
}

static void expect_messages_instead(cleave_runtime *rt) {
    cleave_view a = written_on(rt, 0, REPLICA_ROWS);
    traffic t = replicate(a);
    assert_int_equal(t.nccl_calls, 0);
    assert_int_equal(t.messages, RANKS - 1);
    expect_on(cleave_device_count(rt) - 1, a, 0);
}

static void replicas_go_by_messages_if_nccl_cannot_join_the_ranks(void **state) {
    if (cleave_rank(*state) == 1)
        cuda_double_fail(CUDA_DOUBLE_FAIL_COMMUNICATOR, 1, 1);
    expect_messages_instead(*state);
    assert_int_equal(cuda_double_stop_failing(), cleave_rank(*state) == 1);
    expect_messages_instead(restart_with(state, &CLEAVE_CONFIG(.devices = "cuda:0,1,2,3,4,0")));
}

static void ranks_may_release_a_view_at_different_times(void **state) {
    cleave_runtime *rt = *state;
    cleave_view a = written_on(rt, 0, REPLICA_ROWS);
    const cleave_buffer *slab;
    OK(cleave_slab_acquire(make_vector(rt, CLEAVE_INT64, DEVICES, 0, NULL), CLEAVE_OUT, &slab));
    if (cleave_rank(rt) != 1)
        cleave_release(slab);
    OK(cleave_replicate(a, 0, NULL));
    if (cleave_rank(rt) == 1)
        cleave_release(slab);
    expect_on(DEVICES - 1, cleave_rows(a, 0, 1), 0);
    OK(cleave_wait(rt));
    write_on(0, a, 0);
    assert_int_equal(replicate(a).nccl_calls, 2);
}

static void one_runtime_at_a_time_has_nccl_across_ranks(void **state) {
    cleave_runtime *second;
    assert_int_equal(replicate(written_on(*state, 0, REPLICA_ROWS)).nccl_calls, 2);
    OK(cleave_runtime_create(NULL, &second));
    expect_messages_instead(second);
    OK(cleave_runtime_destroy(second));
}

static void a_communicator_of_one_rank_gets_only_its_share_of_gpus(void **state) {
    MPI_Comm self = MPI_COMM_SELF;
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.communicator = &self));
    assert_int_equal(cleave_device_count(rt), DEVICES / RANKS);
}

static void a_rank_that_cannot_take_part_fails_a_broadcast_on_all(void **state) {
    cleave_runtime *rt = *state;
    cleave_view a = written_on(rt, 0, REPLICA_ROWS);
    OK(cleave_wait(rt));
    if (cleave_rank(rt) == 2)
        cuda_double_fail(CUDA_DOUBLE_FAIL_ALLOCATION, 1, INT64_MAX);
    OK(cleave_replicate(a, 0, NULL));
    FAILS(cleave_wait(rt), CLEAVE_ERR_MEMORY, "broadcast to all ranks");
    (void)cuda_double_stop_failing();
    use_on(2, cleave_in(a));
    FAILS(cleave_wait(rt), CLEAVE_ERR_MEMORY, "broadcast to all ranks");

    write_on(0, a, 0);
    if (cleave_rank(rt) == 1)
        cuda_double_fail(CUDA_DOUBLE_FAIL_COLLECTIVE, 1, 1);
    OK(cleave_replicate(a, 0, NULL));
    FAILS(cleave_runtime_destroy(rt), CLEAVE_ERR_DEVICE, "NCCL");
    *state = NULL;
    (void)cuda_double_stop_failing();
}

/* The sender finds no pinned memory, and then the receiver. */
static void an_end_that_fails_leaves_poison_and_no_hang(void **state) {
    for (int failing = 0; failing < 2; failing++) {
        cleave_runtime *rt = restart_with(state, NULL);
        cleave_view a = written_on(rt, 0, 40);
        OK(cleave_wait(rt));
        if (cleave_rank(rt) == failing)
            cuda_double_fail(CUDA_DOUBLE_FAIL_ALLOCATION, 1, INT64_MAX);
        OK(cleave_prefetch(a, 2, NULL));
        FAILS(cleave_wait(rt), CLEAVE_ERR_MEMORY, failing == 0 ? "send to" : "receive from");
        (void)cuda_double_stop_failing();
        use_on(2, cleave_in(a));
        FAILS(cleave_wait(rt), CLEAVE_ERR_MEMORY, failing == 0 ? "send to" : "receive from");
        expect_on(0, a, 0);
        OK(cleave_wait(rt));
    }
}

static cleave_status note_call(const cleave_call *call) {
    **(bool *const *)call->params = true;
    return CLEAVE_OK;
}

/* The copy of its third parcel fails. */
static void no_kernel_reads_a_message_whose_gpu_was_lost_on_the_way(void **state) {
    static const cleave_kernel reader = CLEAVE_KERNEL(.cpu = note_call);
    cleave_runtime *rt = *state;
    cleave_view a = written_on(rt, 0, 300);
    bool was_called = false, *flag = &was_called;
    OK(cleave_wait(rt));
    if (cleave_rank(rt) == 0)
        cuda_double_fail(CUDA_DOUBLE_FAIL_COPY, 3, 1);
    OK(cleave_submit(rt,
                     &CLEAVE_TASK(.kernel = &reader, .on_host = true, .home = CLEAVE_ON(2),
                                  CLEAVE_PARAMS(flag), CLEAVE_ARGS(cleave_in(a))),
                     NULL));
    *state = NULL;
    FAILS(cleave_runtime_destroy(rt), CLEAVE_ERR_DEVICE, "copying");
    (void)cuda_double_stop_failing();
    assert_false(was_called);
}

#define TESTS_ON_THE_DOUBLE                                                                        \
    SUITE_TEST(gpu_memory_goes_straight_to_an_mpi_that_takes_it),                                  \
        SUITE_TEST(a_message_waits_for_the_gpus_earlier_work),                                     \
        SUITE_TEST(a_launch_gets_a_split_input_by_one_broadcast_from_each_rank),                   \
        SUITE_TEST(broadcasts_keep_their_order_and_carry_poison),                                  \
        SUITE_TEST(replicas_go_by_messages_if_nccl_cannot_join_the_ranks),                         \
        SUITE_TEST(ranks_may_release_a_view_at_different_times),                                   \
        SUITE_TEST(one_runtime_at_a_time_has_nccl_across_ranks),                                   \
        SUITE_TEST(a_communicator_of_one_rank_gets_only_its_share_of_gpus),                        \
        SUITE_TEST(a_rank_that_cannot_take_part_fails_a_broadcast_on_all),                         \
        SUITE_TEST(no_kernel_reads_a_message_whose_gpu_was_lost_on_the_way),                       \
        SUITE_TEST(an_end_that_fails_leaves_poison_and_no_hang),
#else
#define TESTS_ON_THE_DOUBLE
#endif

SUITE_MAIN(SUITE_TEST(contiguous_data_is_never_packed),
           SUITE_TEST(only_an_end_that_is_strided_packs),
           SUITE_TEST(small_pieces_of_several_devices_share_parcels),
           SUITE_TEST(each_part_leaves_from_its_own_device),
           SUITE_TEST(only_the_failed_cells_of_a_large_message_are_poisoned),
           SUITE_TEST(the_ends_may_have_different_strides),
           SUITE_TEST(messages_cross_within_a_tight_budget),
           SUITE_TEST(a_bad_setting_on_one_rank_is_refused_on_all),
           SUITE_TEST(a_replica_goes_by_nccl_to_gpus_and_else_by_messages), TESTS_ON_THE_DOUBLE)
