/* What a gather or scatter asks of the host, of the links and of single warps, on eight GPUs. */
#include "tests/gpu/support.h"

#include <cleave/create.h>
#include <cleave/index.h>

#include <stdlib.h>

#define NODE ((int64_t)8)
#define COUNT (NODE * 8192 + 5)

typedef enum action {
    GATHER,
    SCATTER,
    SCATTER_ADD
} action;

typedef struct arrays {
    cleave_runtime *runtime;
    cleave_view data, index, values;
} arrays;

static cleave_view make_zeros(cleave_runtime *rt, const cleave_dtype *dtype, int64_t rows,
                              int64_t width) {
    cleave_view array;
    OK(cleave_array_create(rt, &CLEAVE_ARRAY(.dtype = dtype, CLEAVE_SHAPE(rows, width)), &array));
    OK(cleave_fill(array, NULL, 0, NULL));
    return array;
}

/* The indices name the first `used_rows`, at random. */
static arrays make_arrays(cleave_runtime *rt, const cleave_dtype *dtype, int64_t width,
                          int64_t used_rows) {
    arrays a = {rt, make_zeros(rt, dtype, COUNT, width),
                make_vector(rt, CLEAVE_INT64, COUNT, 0, NULL), make_zeros(rt, dtype, COUNT, width)};
    OK(cleave_random_integers(a.index, 0, used_rows, 1, NULL));
    OK(cleave_wait(rt));
    return a;
}

static void submit(arrays *a, action what, bool keeps_plan) {
    const cleave_options options = CLEAVE_OPTIONS(.no_plan_cache = !keeps_plan);
    if (what == GATHER)
        OK(cleave_gather(&a->values, a->data, a->index, 0, &options));
    else if (what == SCATTER)
        OK(cleave_scatter(a->data, a->index, a->values, 0, &options));
    else
        OK(cleave_scatter_add(a->data, a->index, a->values, 0, &options));
}

/* Of a second run, since the first fills the pools of memory and events. */
static cuda_double_costs costs_of(arrays *a, action what, bool keeps_plan) {
    submit(a, what, keeps_plan);
    OK(cleave_wait(a->runtime));
    cuda_double_begin_timing();
    submit(a, what, keeps_plan);
    OK(cleave_wait(a->runtime));
    return cuda_double_take_costs();
}

static bool has_peers(void) {
    return !getenv("CUDA_DOUBLE_PEERS");
}

static void check_few_calls(cleave_runtime *rt, int64_t width) {
    int64_t gpus = cleave_device_count(rt);
    arrays a = make_arrays(rt, CLEAVE_INT64, width, COUNT);
    for (action what = GATHER; what <= SCATTER_ADD; what++)
        for (int keeps_plan = 0; keeps_plan <= 1; keeps_plan++) {
            cuda_double_counts before = cuda_double_count();
            cuda_double_costs costs = costs_of(&a, what, keeps_plan);
            assert_in_range(costs.launches, gpus, (keeps_plan ? 2 : 4) * gpus + !keeps_plan);
            assert_in_range(costs.cuda_calls, gpus, 25 * gpus);
            assert_int_equal(costs.host_round_trips, 0);
            assert_int_equal(SINCE(before, peer_copies) + SINCE(before, groups), 0);
        }
}

static void peers_need_few_calls_and_no_round_trip(void **state) {
    if (!has_peers())
        skip();
    check_few_calls(*state, 1);
    check_few_calls(*state, 4);
}

static void devices_on_one_card_are_peers(void **state) {
    check_few_calls(restart_with(state, &CLEAVE_CONFIG(.devices = "cuda:0,0,0,0")), 1);
}

static void raw_indices_are_issued_while_the_gpus_stand_still(void **state) {
    if (!has_peers())
        skip();
    arrays a = make_arrays(*state, CLEAVE_INT64, 1, COUNT);
    for (action what = GATHER; what <= SCATTER_ADD; what++) {
        int64_t launches = costs_of(&a, what, false).launches;
        cuda_double_counts before = pause_gpus(*state, CUDA_DOUBLE_EVERYTHING);
        submit(&a, what, false);
        EVENTUALLY(SINCE(before, launches) == launches);
        cuda_double_resume();
    }
}

/* Beside its row, each index that crosses takes 4 or 6 bytes, and whole sectors add a little. */
static void the_link_carries_little_but_rows(void **state) {
    if (!has_peers())
        skip();
    for (int64_t width = 1; width <= 16; width *= 16) {
        arrays a = make_arrays(*state, CLEAVE_FLOAT64, width, COUNT);
        int64_t crossing = COUNT / NODE * (NODE - 1), row_bytes = 8 * width;
        assert_in_range(costs_of(&a, GATHER, true).peer_bytes, crossing * row_bytes,
                        crossing * (row_bytes + (width == 1 ? 5 : 10)));
    }
}

static void a_histogram_sends_only_its_tallies(void **state) {
    if (!has_peers())
        skip();
    arrays a = make_arrays(*state, CLEAVE_INT64, 1, 32);
    a.data = make_zeros(*state, CLEAVE_INT64, 32, 1);
    assert_in_range(costs_of(&a, SCATTER_ADD, false).peer_bytes, 1, 8 * KIB);
    assert_int_equal(settled_stats(*state).bytes_between_devices, (NODE - 1) * 2 * 32 * 8);
}

static void without_peers_each_way_is_one_aligned_group(void **state) {
    if (has_peers())
        skip();
    const int64_t widths[] = {3, 8};
    for (int i = 0; i < COUNT_OF(widths); i++) {
        arrays a = make_arrays(*state, CLEAVE_UINT8, widths[i], COUNT);
        for (action what = GATHER; what <= SCATTER_ADD; what++) {
            cuda_double_counts before = cuda_double_count();
            submit(&a, what, false);
            OK(cleave_wait(*state));
            assert_int_equal(SINCE(before, groups), what == GATHER ? 2 : 1);
            assert_int_equal(SINCE(before, sends), 2 * NODE * (NODE - 1));
            assert_int_equal(SINCE(before, unaligned_sends), 0);
            assert_int_equal(SINCE(before, peer_copies), 0);
        }
    }
}

/* Peers cannot reach another library's pool (C15), so only its own GPU may touch these values. */
static void values_may_lie_in_a_pool_that_peers_cannot_reach(void **state) {
    const int64_t rows = 4096, width = 4, count = rows * width;
    cleave_share share = {1, rows};
    assert_false(cudaSetDevice(share.device) ||
                 cudaMallocAsync(&share.data, (size_t)count * sizeof(int64_t), NULL) ||
                 cudaDeviceSynchronize());
    arrays a = {*state, make_zeros(*state, CLEAVE_INT64, rows, width),
                make_vector(*state, CLEAVE_INT64, rows, 0, NULL)};
    OK(cleave_array_adopt(*state,
                          &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(rows, width),
                                        .layout = {.parts = 1, .shares = &share}),
                          &a.values));
    OK(cleave_iota(a.data, cleave_int(0), cleave_int(1), NULL));
    OK(cleave_iota(a.index, cleave_int(rows - 1), cleave_int(-1), NULL));
    submit(&a, GATHER, false);
    OK(cleave_fill(a.data, NULL, 0, NULL));
    submit(&a, SCATTER, false);
    submit(&a, SCATTER_ADD, false);

    const cleave_buffer *found;
    OK(cleave_acquire(a.data, CLEAVE_IN, &found));
    for (int64_t i = 0; i < count; i++)
        assert_int_equal(((const int64_t *)found->data)[i], 2 * i);
    cleave_release(found);
    OK(cleave_array_destroy(a.values));
    assert_int_equal(cudaFreeAsync(share.data, NULL), cudaSuccess);
}

/* The middle piece is local, and the last one starts 8 bytes into its instance. */
static void pieces_that_nccl_cannot_take_do_not_break_an_exchange(void **state) {
    cleave_view pairs = make_counting(*state, 2 * NODE, NODE);
    cleave_view local = make_counting(*state, 2, 1);
    OK(cleave_iota(pairs, cleave_int(0), cleave_int(1), NULL));
    cuda_double_counts before = pause_gpus(*state, 0);
    OK(cleave_submit(*state,
                     &CLEAVE_TASK(CLEAVE_ARGS(cleave_on(1, cleave_in(cleave_rows(pairs, 0, 2))),
                                              cleave_on(1, cleave_in(local)),
                                              cleave_on(2, cleave_in(cleave_rows(pairs, 2, 4))),
                                              cleave_on(3, cleave_in(cleave_rows(pairs, 5, 6))))),
                     NULL));
    OK(cleave_wait(*state));
    assert_int_equal(SINCE(before, groups), 1);
    assert_int_equal(SINCE(before, sends), 2);
    assert_int_equal(SINCE(before, unaligned_sends), 0);
    assert_int_equal(SINCE(before, peer_copies), 1);
}

/* A warp that walked all the indices by itself would make COUNT / 32 requests or more. An ordered
 * float sum is one chain, but takes 256 terms for each request. */
static void no_warp_is_left_with_a_crowded_row(void **state) {
    const cleave_dtype *dtypes[] = {CLEAVE_INT64, CLEAVE_INT8, CLEAVE_FLOAT64};
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.devices = "cuda:0"));
    for (int i = 0; i < COUNT_OF(dtypes); i++) {
        arrays a = make_arrays(rt, dtypes[i], 1, 1);
        assert_in_range(costs_of(&a, SCATTER, false).longest_warp_requests, 1, 40);
        assert_in_range(costs_of(&a, SCATTER_ADD, true).longest_warp_requests, 1,
                        200 + (dtypes[i] == CLEAVE_FLOAT64 ? COUNT / 256 : 0));
    }
}

SUITE_MAIN(GPU_TEST(peers_need_few_calls_and_no_round_trip),
           GPU_TEST(devices_on_one_card_are_peers),
           GPU_TEST(raw_indices_are_issued_while_the_gpus_stand_still),
           GPU_TEST(the_link_carries_little_but_rows), GPU_TEST(a_histogram_sends_only_its_tallies),
           GPU_TEST(without_peers_each_way_is_one_aligned_group),
           GPU_TEST(values_may_lie_in_a_pool_that_peers_cannot_reach),
           GPU_TEST(pieces_that_nccl_cannot_take_do_not_break_an_exchange),
           GPU_TEST(no_warp_is_left_with_a_crowded_row))
