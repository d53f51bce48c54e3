/* Grids, parts for workers, balanced parts and padding. */
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

#include <stdlib.h>

static int64_t count_parts(cleave_view view) {
    cleave_part part = {0};
    OK(cleave_view_check(view));
    while (cleave_next_part(view, &part))
        continue;
    return part.number;
}

static void check_same_parts(cleave_view a, cleave_view b) {
    assert_int_equal(count_parts(a), count_parts(b));
    for (cleave_part p = {0}, q = {0}; cleave_next_part(a, &p) && cleave_next_part(b, &q);) {
        assert_int_equal(p.device, q.device);
        assert_memory_equal(p.end, q.end, (size_t)a.ndim * sizeof *p.end);
    }
}

static void arrays_like_a_view_of_blocks_have_its_blocks(void **state) {
    for (int i = 0; i < 4; i++) {
        cleave_view a = CLEAVE_NEW(*state, CLEAVE_INT32, CLEAVE_SHAPE(6, 7, 8), .padding = i / 2,
                                   .fortran_order = i % 2, .layout = {CLEAVE_GRID(2, 3, 2)});
        assert_int_equal(count_parts(a), 12);
        OK(CLEAVE_FILL(a, 1, NULL));
        const cleave_view views[] = {a, cleave_index(a, "1:-1, 1:-1, 1:-1"),
                                     cleave_index(a, "::-1, 2, ::3"), cleave_transpose(a, NULL)};
        for (int v = 0; v < COUNT_OF(views); v++) {
            cleave_view sum = {0};
            OK(cleave_add(&sum, views[v], views[v], NULL));
            check_same_parts(views[v], sum);
            check_same_parts(views[v], cleave_new_like(views[v], CLEAVE_UINT8));
        }
    }
}

static void there_is_a_part_for_each_gpu_and_worker(void **state) {
    cleave_runtime *rt = *state;
    const cleave_devices gpus = cleave_devices_of_kind(rt, CLEAVE_DEVICE_CUDA);
    const int64_t devices = cleave_device_count(rt), workers = cleave_worker_count(rt);
    for (int64_t axes = 0; axes <= 2; axes++) {
        cleave_layout layout = {.parts = CLEAVE_PER_WORKER, .grid_axes = axes};
        cleave_view a = CLEAVE_NEW(rt, CLEAVE_INT8, CLEAVE_SHAPE(999, 999), .layout = layout);
        assert_int_equal(count_parts(a), gpus ? devices : max64(devices, workers));
        cleave_devices homes = 0;
        for (cleave_part part = {0}; cleave_next_part(a, &part);)
            homes |= CLEAVE_ON(part.device);
        assert_int_equal(__builtin_popcountll(homes), devices);
        layout.devices = CLEAVE_ON(devices - 1);
        a = CLEAVE_NEW(rt, CLEAVE_INT8, CLEAVE_SHAPE(999, 999), .layout = layout);
        assert_int_equal(count_parts(a), gpus ? 1 : workers);
    }
    assert_int_equal(count_parts(CLEAVE_NEW(rt, CLEAVE_INT8, .layout.parts = CLEAVE_PER_WORKER)),
                     1);
}

static void a_host_beside_a_gpu_has_the_workers_parts(void **state) {
    if (!cleave_devices_of_kind(*state, CLEAVE_DEVICE_CUDA))
        skip();
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.devices = "host+cuda:0"));
    cleave_view a =
        CLEAVE_NEW(rt, CLEAVE_INT8, CLEAVE_SHAPE(999), .layout.parts = CLEAVE_PER_WORKER);
    assert_int_equal(count_parts(a), cleave_worker_count(rt) + 1);
    for (cleave_part part = {0}; cleave_next_part(a, &part);)
        assert_int_equal(part.device, part.number > cleave_worker_count(rt));
}

static void each_cut_is_at_the_offset_nearest_to_its_share(void **state) {
    random_source source = {1};
    const cleave_dtype *const types[] = {CLEAVE_INT64, CLEAVE_INT32, CLEAVE_UINT32};
    const int64_t lengths[] = {1, 2, 255, 256, 257, 70000}, parts = 7;
    for (int trial = 0; trial < COUNT_OF(lengths); trial++) {
        CLEAVE_SCOPE();
        const int64_t rows = lengths[trial];
        int64_t *starts = malloc((size_t)(rows + 1) * sizeof *starts);
        int32_t *narrow = malloc((size_t)(rows + 1) * sizeof *narrow);
        narrow[0] = (int32_t)(starts[0] = trial);
        for (int64_t i = 1; i <= rows; i++)
            narrow[i] =
                (int32_t)(starts[i] = starts[i - 1] + random_between(&source, 1, 9 + i / 9));
        const cleave_dtype *type = types[trial % COUNT_OF(types)];
        cleave_view offsets = make_vector(*state, type, rows + 1, 0,
                                          type == CLEAVE_INT64 ? (void *)starts : (void *)narrow);
        cleave_view y = CLEAVE_NEW(*state, CLEAVE_INT8, CLEAVE_SHAPE(rows),
                                   .layout = {.parts = parts, .balance = &offsets});
        OK(cleave_view_check(y));
        cleave_part part = {0};
        for (int64_t i = 1, cut = 0; i <= parts; i++) {
            const int64_t target = starts[0] + ceil_div((starts[rows] - starts[0]) * i, parts);
            while (cut < rows && starts[cut + 1] - target <= target - starts[cut])
                cut++;
            if (cut > part.end[0])
                assert_true(cleave_next_part(y, &part));
            assert_int_equal(part.end[0], cut);
        }
        check_same_parts(y, cleave_new_like(y, NULL));
        free(starts);
        free(narrow);
    }
}

static void balancing_reads_few_of_the_offsets(void **state) {
    enum {
        ROWS = 40000
    };
    require_private_devices(*state, 1);
    cleave_view offsets = CLEAVE_NEW(*state, CLEAVE_INT64, CLEAVE_SHAPE(ROWS + 1));
    OK(cleave_iota(offsets, cleave_int(0), cleave_int(3), NULL));
    cleave_view y = CLEAVE_NEW(*state, CLEAVE_INT8, CLEAVE_SHAPE(ROWS),
                               .layout = {.parts = 4, .balance = &offsets});
    check_same_parts(y, CLEAVE_NEW(*state, CLEAVE_INT8, CLEAVE_SHAPE(ROWS), .layout.parts = 4));
    assert_in_range(settled_stats(*state).bytes_to_host, 1, sizeof(int64_t) * 4 * 256);
}

static cleave_status create_balanced(cleave_view offsets, int64_t rows) {
    return cleave_view_check(CLEAVE_NEW(cleave_runtime_of(offsets), CLEAVE_INT8, CLEAVE_SHAPE(rows),
                                        .layout = {.parts = 2, .balance = &offsets}));
}

static cleave_status balance_in_kernel(const cleave_call *call) {
    return create_balanced(*(const cleave_view *)call->params, 2);
}

static void bad_offsets_are_refused(void **state) {
    cleave_runtime *rt = *state;
    cleave_view good = INTEGERS(rt, 1, 4, 4, 4);
    OK(create_balanced(good, 2));
    OK(create_balanced(cleave_rows(good, 0, 1), 0));
    FAILS(cleave_view_check(CLEAVE_NEW(rt, CLEAVE_INT8, .layout.devices = CLEAVE_ON(63))),
          CLEAVE_ERR_INVALID, "the layout: there is no device 63");
    FAILS(create_balanced(good, 3), CLEAVE_ERR_INVALID, "3 rows need 4 integers, not int64 of");
    FAILS(create_balanced(make_vector(rt, CLEAVE_FLOAT32, 3, 1, NULL), 2), CLEAVE_ERR_INVALID,
          "float32");
    FAILS(create_balanced(INTEGERS(rt, 1, 0, 9, 4), 2), CLEAVE_ERR_INVALID,
          "from 9 at 1 to 4 at 2");
    FAILS(create_balanced(make_vector(rt, CLEAVE_INT8, 3, 1, (int8_t[]){-1, 0, 4}), 2),
          CLEAVE_ERR_INVALID, "from -1 at 0");
    FAILS(cleave_view_check(CLEAVE_NEW(rt, CLEAVE_INT8, .layout.balance = &good)),
          CLEAVE_ERR_INVALID, "no axis");
    FAILS(cleave_view_check(
              CLEAVE_NEW(rt, CLEAVE_INT8, CLEAVE_SHAPE(2), .layout.balance = &(cleave_view){0})),
          CLEAVE_ERR_INVALID, "balance the layout: the view names no array");

    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "balance", .cpu = balance_in_kernel);
    OK(cleave_submit(rt, &CLEAVE_TASK(.kernel = &kernel, .on_host = true, CLEAVE_PARAMS(good)),
                     NULL));
    FAILS(cleave_wait(rt), CLEAVE_ERR_DEADLOCK, "balance the layout");
}

static void padding_is_hidden(void **state) {
    cleave_array_spec spec =
        CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(5, 3), .layout.parts = 3);
    cleave_view plain = cleave_new_array(*state, &spec), padded, copy = {0};
    spec.padding = 2;
    OK(cleave_arange(*state, &spec, cleave_int(0), cleave_int(15), cleave_int(1), &padded, NULL));
    check_same_parts(plain, padded);
    assert_int_equal(padded.strides[0], 7 * sizeof(int64_t));
    assert_int_equal(cleave_new_like(padded, CLEAVE_INT8).strides[0], 7);
    assert_true(cleave_is_contiguous(cleave_new_like(cleave_rows(padded, 1, 5), NULL)));
    OK(cleave_copy(&copy, padded, NULL));
    assert_true(cleave_is_contiguous(copy));
    HOLDS(cleave_index(copy, "::2"), int64_t, 0, 1, 2, 6, 7, 8, 12, 13, 14);

    const cleave_buffer *held;
    OK(cleave_acquire(cleave_index(padded, "1:, :"), CLEAVE_IN, &held));
    assert_memory_equal(held->origin, ((int64_t[]){1, 0}), 2 * sizeof(int64_t));
    cleave_release(held);

    int64_t memory[15];
    FAILS(cleave_array_bind(*state, &spec, memory, &copy), CLEAVE_ERR_INVALID, "padding");
    spec.padding = -1;
    FAILS(cleave_array_create(*state, &spec, &copy), CLEAVE_ERR_INVALID, "-1 is no width");
    spec.padding = INT64_C(1) << 40;
    FAILS(cleave_array_create(*state, &spec, &copy), CLEAVE_ERR_UNSUPPORTED, "2^60");
}

static void work_on_blocks_moves_nothing_between_devices(void **state) {
    cleave_view a = CLEAVE_NEW(*state, CLEAVE_INT64, CLEAVE_SHAPE(8, 8, 8), .padding = 1,
                               .layout.grid_axes = 3);
    cleave_view b = cleave_new_like(a, NULL), inner = {0};
    affine_params params = {3, 1};
    OK(CLEAVE_FILL(a, 2, NULL));
    OK(cleave_launch(*state,
                     &CLEAVE_TASK(.kernel = &affine_kernel, CLEAVE_PARAMS(params),
                                  CLEAVE_ARGS(cleave_out(b), cleave_in(a))),
                     NULL));
    OK(cleave_copy(&inner, cleave_index(b, "3:5, 3:5, 3:5"), NULL));
    HOLDS(inner, int64_t, 7, 7, 7, 7, 7, 7, 7, 7);
    assert_int_equal(settled_stats(*state).bytes_between_devices, 0);
}

SUITE_MAIN(SUITE_TEST(arrays_like_a_view_of_blocks_have_its_blocks),
           SUITE_TEST(there_is_a_part_for_each_gpu_and_worker),
           SUITE_TEST(a_host_beside_a_gpu_has_the_workers_parts),
           SUITE_TEST(each_cut_is_at_the_offset_nearest_to_its_share),
           SUITE_TEST(balancing_reads_few_of_the_offsets), SUITE_TEST(bad_offsets_are_refused),
           SUITE_TEST(padding_is_hidden), SUITE_TEST(work_on_blocks_moves_nothing_between_devices))
