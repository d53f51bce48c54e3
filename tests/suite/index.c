/* Gather, scatter, masks and index views. */
#include "tests/support/harness.h"
#include "tests/support/kernels.h"

#include <stdlib.h>

#define VECTOR_OF(rt, parts, dtype, type, ...)                                                     \
    make_vector(rt, dtype, (int64_t)(sizeof((type[]){__VA_ARGS__}) / sizeof(type)), parts,         \
                (type[]){__VA_ARGS__})

static const int64_t part_counts[] = {1, 2, 3, 11};

static void small_cases_hold_for_any_partitions(void **state) {
    cleave_runtime *rt = *state;
    for (const int64_t *parts = part_counts; parts < part_counts + COUNT_OF(part_counts); parts++) {
        cleave_view a = INTEGERS(rt, *parts, 0, 0, 0), twice = INTEGERS(rt, *parts, 2, 0, 2, -1);
        OK(cleave_scatter(a, twice, INTEGERS(rt, *parts, 5, 6, 7, 8), 0, NULL));
        HOLDS(a, int64_t, 6, 0, 8);
        OK(cleave_scatter_add(a, twice, INTEGERS(rt, *parts, 1), 0, NULL));
        HOLDS(a, int64_t, 7, 0, 11);
        OK(cleave_permute(a, INTEGERS(rt, *parts, 2, 0, 1), 0, NULL));
        HOLDS(a, int64_t, 11, 7, 0);

        cleave_view picked = {0}, mask = VECTOR_OF(rt, *parts, CLEAVE_BOOL, uint8_t, 1, 0, 0, 1);
        OK(cleave_gather(&picked, INTEGERS(rt, *parts, 10, 20, 30, 40), mask, 0, NULL));
        HOLDS(picked, int64_t, 10, 40);

        cleave_view b = INTEGERS(rt, *parts, 0, 0, 0, 0, 0, 0, 0, 0),
                    odd = INTEGERS(rt, *parts, 1, 3, 5);
        affine_params seven = {0, 7};
        OK(cleave_launch(rt,
                         &CLEAVE_TASK(.kernel = &affine_kernel, CLEAVE_PARAMS(seven),
                                      CLEAVE_ARGS(cleave_indexed(cleave_out(b), &odd, 0))),
                         NULL));
        HOLDS(b, int64_t, 0, 7, 0, 7, 0, 7, 0, 0);
    }
}

static void values_may_be_a_scalar(void **state) {
    cleave_view a = INTEGERS(*state, 2, 0, 0, 0, 0), at = INTEGERS(*state, 2, 3, 1, 3);
    OK(cleave_assign(cleave_index(a, "::2"), cleave_float(-2.9), NULL));
    OK(cleave_scatter(a, at, cleave_int(5), 0, NULL));
    OK(cleave_scatter_add(a, at, cleave_bool(true), 0, NULL));
    FAILS(cleave_scatter_add(a, at, cleave_float(0.5), 0, NULL), CLEAVE_ERR_INVALID, "a float");
    FAILS(cleave_assign(a, cleave_complex(1, 1), NULL), CLEAVE_ERR_INVALID, "complex128 to int64");
    HOLDS(a, int64_t, -2, 6, -2, 7);

    cleave_view narrow = VECTOR_OF(*state, 2, CLEAVE_UINT8, uint8_t, 1, 2, 3, 4);
    FAILS(cleave_scatter(narrow, at, cleave_int(256), 0, NULL), CLEAVE_ERR_INVALID, "does not fit");
    HOLDS(narrow, uint8_t, 1, 2, 3, 4);

    cleave_view z = make_vector(*state, CLEAVE_COMPLEX64, 4, 2, NULL);
    OK(cleave_assign(z, cleave_complex(1, 2), NULL));
    OK(cleave_scatter_add(z, at, cleave_float(0.25), 0, NULL));
    HOLDS(z, float, 1, 2, 1.25F, 2, 1, 2, 1.5F, 2);

    const cleave_dtype *seconds;
    OK(cleave_dtype_parse("M8[s]", &seconds));
    cleave_view times = make_vector(*state, seconds, 2, 2, NULL);
    cleave_dtype_release(seconds);
    OK(cleave_assign(times, cleave_int(60), NULL));
    FAILS(cleave_assign(times, cleave_float(1), NULL), CLEAVE_ERR_INVALID, "float64 to M8[s]");
    HOLDS(times, int64_t, 60, 60);
}

static void check_refused(cleave_runtime *rt, cleave_view index, const char *message) {
    cleave_view a = make_counting(rt, 4, 0), out = {0};
    int64_t values[3];
    for (int again = 0; again < 2; again++) {
        OK(cleave_gather(&out, a, index, 0, NULL));
        FAILS(cleave_read(out, values, sizeof values), CLEAVE_ERR_INDEX, message);
        FAILS(cleave_wait(rt), CLEAVE_ERR_INDEX, message);
    }
    OK(cleave_scatter(a, index, INTEGERS(rt, 0, 7, 8, 9), 0, NULL));
    FAILS(cleave_wait(rt), CLEAVE_ERR_INDEX, message);
    OK(cleave_clear_failure(a, NULL));
    HOLDS(a, int64_t, 0, 1, 2, 3);
}

static void a_bad_index_is_named_and_nothing_is_written(void **state) {
    cleave_runtime *rt = *state;
    check_refused(rt, INTEGERS(rt, 0, 0, 4, 9),
                  "index 4 at position 1 is out of range for an axis of length 4");
    check_refused(rt, VECTOR_OF(rt, 1, CLEAVE_INT8, int8_t, -4, 3, -5), "index -5 at position 2");
    check_refused(rt, INTEGERS(rt, 2, 4294967297, 0, 0), "index 4294967297 at position 0");
    check_refused(rt, INTEGERS(rt, 2, 0, 0, INT64_MIN), "index -9223372036854775808 at position 2");
    check_refused(rt, VECTOR_OF(rt, 3, CLEAVE_UINT64, uint64_t, 0, UINT64_MAX, 0),
                  "index 18446744073709551615 at position 1");
    cleave_view a = make_counting(rt, 4, 0), out = {0};
    FAILS(cleave_gather(&out, a, VECTOR_OF(rt, 1, CLEAVE_FLOAT64, double, 1), 0, NULL),
          CLEAVE_ERR_INDEX, "holds float64");
    FAILS(cleave_gather(&out, a, VECTOR_OF(rt, 1, CLEAVE_BOOL, uint8_t, 1), 0, NULL),
          CLEAVE_ERR_INDEX, "mask of shape (1,)");
    FAILS(cleave_gather(&out, a, a, 1, NULL), CLEAVE_ERR_INVALID, "axis 1");
    assert_null(out.array);
    OK(cleave_scatter(cleave_rows(a, 0, 0), INTEGERS(rt, 1, 0), INTEGERS(rt, 1, 5), 0, NULL));
    FAILS(cleave_wait(rt), CLEAVE_ERR_INDEX, "index 0 at position 0");
}

static void an_array_can_index_and_receive_itself(void **state) {
    cleave_view a = INTEGERS(*state, 2, 2, 0, 3, 1);
    OK(cleave_gather(&a, a, a, 0, NULL));
    HOLDS(a, int64_t, 3, 2, 1, 0);
    OK(cleave_scatter(a, a, a, 0, NULL));
    HOLDS(a, int64_t, 0, 1, 2, 3);
}

/* Large enough for several buckets on a CPU, but quick where kernels run thread by thread. */
static int64_t large_count(cleave_runtime *rt) {
    return cleave_devices_of_kind(rt, CLEAVE_DEVICE_CUDA) ? 9001 : 700001;
}

static cleave_view shuffled(cleave_runtime *rt, int64_t count, uint64_t seed) {
    cleave_view index = make_vector(rt, CLEAVE_INT64, count, 0, NULL);
    OK(cleave_random_permutation(index, seed, NULL));
    return index;
}

static void check_same(cleave_view actual, cleave_view expected) {
    size_t size = (size_t)cleave_count(expected) * sizeof(int64_t);
    void *values = malloc(size);
    OK(cleave_read(expected, values, size));
    check_bytes(actual, values, size, __FILE__, __LINE__);
    free(values);
}

static int64_t tasks_for_gather(cleave_view *out, cleave_view data, cleave_view index,
                                const cleave_options *options) {
    int64_t before = settled_stats(cleave_runtime_of(data)).tasks;
    OK(cleave_gather(out, data, index, 0, options));
    int64_t tasks = settled_stats(cleave_runtime_of(data)).tasks - before;
    check_same(*out, index);
    return tasks;
}

static void a_plan_is_kept_until_the_index_changes(void **state) {
    cleave_runtime *rt = *state;
    int64_t count = large_count(rt);
    cleave_view data = make_counting(rt, count, 0), index = shuffled(rt, count, 1), out = {0};
    int64_t raw = tasks_for_gather(&out, data, index, NULL);
    int64_t kept = tasks_for_gather(&out, data, index, NULL);
    assert_in_range(kept, 1, raw - 1);
    assert_int_equal(tasks_for_gather(&out, data, index, &CLEAVE_OPTIONS(.no_plan_cache = true)),
                     raw);
    assert_int_equal(tasks_for_gather(&out, data, index, NULL), kept);
    OK(cleave_write(cleave_at(index, 0, 77), &(int64_t){5}, sizeof(int64_t)));
    assert_int_equal(tasks_for_gather(&out, data, index, NULL), raw);
    cleave_drop_plans(rt);
    assert_int_equal(tasks_for_gather(&out, data, index, NULL), raw);
    OK(cleave_array_destroy(data));
    OK(cleave_array_destroy(out));
    OK(cleave_array_destroy(index));
    assert_int_equal(settled_stats(rt).device_bytes, 0);
}

static void a_permutation_moves_little_and_keeps_indices_on_the_devices(void **state) {
    cleave_runtime *rt = *state;
    require_private_devices(rt, 4);
    int64_t count = large_count(rt);
    cleave_view data = make_counting(rt, count, 0), index = shuffled(rt, count, 2), out = {0};
    OK(cleave_gather(&out, data, index, 0, NULL));
    cleave_stats stats = settled_stats(rt);
    if (cleave_device_count(rt) == 4)
        assert_in_range(stats.bytes_between_devices, 6 * count, 10 * count);
    /* Only the table of bucket sizes. More workers get more chunks and shards, and so more rows and
     * columns, until the pieces are as small as they get. */
    assert_in_range(stats.bytes_to_host, 0, (cleave_worker_count(rt) <= 4 ? 4 : 12) * KIB);
    /* Half of data, index and output. GPUs get below that only with several rounds. */
    bool is_one_round_on_gpus = cleave_devices_of_kind(rt, CLEAVE_DEVICE_CUDA) != 0;
    assert_in_range(stats.peak_device_bytes, 0, (is_one_round_on_gpus ? 14 : 12) * count);
    check_same(out, index);
}

static void data_four_times_the_devices_memory_is_permuted(void **state) {
    bool on_gpus = cleave_devices_of_kind(*state, CLEAVE_DEVICE_CUDA) != 0;
    int64_t count = on_gpus ? 6000 : large_count(*state);
    int64_t budget = count * 2 / (on_gpus ? 1 : cleave_device_count(*state));
    cleave_runtime *rt = restart_with(
        state, &CLEAVE_CONFIG(.devices = on_gpus ? "cuda:0" : NULL, .device_memory = budget));
    cleave_view data = make_counting(rt, count, 0), index = shuffled(rt, count, 3), out = {0};
    OK(cleave_gather(&out, data, index, 0, NULL));
    check_same(out, index);
    cleave_view back = make_vector(rt, CLEAVE_INT64, count, 0, NULL);
    OK(cleave_scatter(back, index, out, 0, NULL));
    check_same(back, data);
    assert_in_range(settled_stats(rt).peak_device_bytes, 0, budget);
}

static cleave_status first_element(const cleave_call *call) {
    *(int64_t *)call->result = CLEAVE_AT(int64_t, call->args[0], 0);
    return CLEAVE_OK;
}

static void a_task_on_an_index_view_has_a_result(void **state) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.cpu = first_element);
    cleave_view a = make_counting(*state, 9, 0), index = INTEGERS(*state, 1, -2);
    cleave_future *future;
    int64_t value;
    OK(cleave_submit(*state,
                     &CLEAVE_TASK(.kernel = &kernel, .result_size = sizeof value,
                                  CLEAVE_ARGS(cleave_indexed(cleave_in(a), &index, 0))),
                     &future));
    OK(cleave_future_get(future, &value, sizeof value));
    cleave_future_release(future);
    assert_int_equal(value, 7);
}

SUITE_MAIN(SUITE_TEST(values_may_be_a_scalar), SUITE_TEST(small_cases_hold_for_any_partitions),
           SUITE_TEST(a_bad_index_is_named_and_nothing_is_written),
           SUITE_TEST(an_array_can_index_and_receive_itself),
           SUITE_TEST(a_plan_is_kept_until_the_index_changes),
           SUITE_TEST(a_permutation_moves_little_and_keeps_indices_on_the_devices),
           SUITE_TEST(data_four_times_the_devices_memory_is_permuted),
           SUITE_TEST(a_task_on_an_index_view_has_a_result))
