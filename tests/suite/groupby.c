/* Grouped reductions. tests/app/test_groupby.py compares more types with exact arithmetic. */
#include "tests/support/harness.h"

#include <cleave/groupby.h>
#include <cleave/replay.h>

#include <float.h>
#include <math.h>
#include <stdlib.h>

#define VECTOR_OF(dtype, type, parts, ...)                                                         \
    make_vector(*state, dtype, COUNT_OF(((type[]){__VA_ARGS__})), parts, (type[]){__VA_ARGS__})

static cleave_view grouped(cleave_view values, cleave_reduction op, cleave_grouping by) {
    cleave_view out = {0};
    OK(cleave_groupby(&out, values, op, &by, NULL));
    return out;
}

static cleave_view counted(cleave_view values, cleave_grouping by) {
    cleave_view out = {0};
    OK(cleave_groupby_count(&out, values, &by, NULL));
    return out;
}

static void every_statistic_for_any_parts(void **state) {
    static const int64_t part_counts[] = {1, 2, 3, 9};
    for (int i = 0; i < COUNT_OF(part_counts); i++) {
        cleave_view narrow = VECTOR_OF(CLEAVE_INT8, int8_t, part_counts[i], 100, -7, 100, 100, 2);
        cleave_grouping by =
            CLEAVE_GROUPING(.keys = VECTOR_OF(CLEAVE_UINT16, uint16_t, 2, 2, 0, 2, 2, 0),
                            .groups = 3);
        HOLDS(counted(narrow, by), int64_t, 2, 0, 3);
        HOLDS(grouped(narrow, CLEAVE_SUM, by), int64_t, -5, 0, 300);
        HOLDS(grouped(narrow, CLEAVE_MEAN, by), double, -2.5, NAN, 100);
        HOLDS(grouped(narrow, CLEAVE_MIN, by), int8_t, -7, 0, 100);
        HOLDS(grouped(narrow, CLEAVE_MAX, by), int8_t, 2, 0, 100);
    }
}

static void nan_wins_unless_skipped(void **state) {
    cleave_view values =
        VECTOR_OF(CLEAVE_FLOAT32, float, 3, 2, NAN, -5, INFINITY, -INFINITY, -NAN, 1, -INFINITY);
    cleave_grouping by =
        CLEAVE_GROUPING(.keys = VECTOR_OF(CLEAVE_INT32, int32_t, 1, 0, 0, 0, 1, 1, 2, 3, 3),
                        .groups = 4);
    HOLDS(grouped(values, CLEAVE_SUM, by), float, NAN, NAN, NAN, -INFINITY);
    HOLDS(grouped(values, CLEAVE_MIN, by), float, NAN, -INFINITY, NAN, -INFINITY);
    by.skip_nan = true;
    HOLDS(counted(values, by), int64_t, 2, 2, 0, 2);
    HOLDS(grouped(values, CLEAVE_MEAN, by), float, -1.5f, NAN, NAN, -INFINITY);
    HOLDS(grouped(values, CLEAVE_MAX, by), float, 2, INFINITY, NAN, 1);
}

static void sums_are_rounded_once(void **state) {
    cleave_view values = VECTOR_OF(CLEAVE_FLOAT64, double, 5, 1e20, 1, -1e20, DBL_MAX, DBL_MAX,
                                   0x1p53, 1, 0x1p-40, DBL_TRUE_MIN, -3 * DBL_TRUE_MIN);
    cleave_grouping by =
        CLEAVE_GROUPING(.keys = VECTOR_OF(CLEAVE_INT8, int8_t, 1, 0, 0, 0, 1, 1, 2, 2, 2, 3, 3),
                        .groups = 4);
    HOLDS(grouped(values, CLEAVE_SUM, by), double, 1, INFINITY, 0x1p53 + 2, -2 * DBL_TRUE_MIN);
    HOLDS(cleave_rows(grouped(values, CLEAVE_MEAN, by), 0, 2), double, 1.0 / 3, DBL_MAX);
}

/* The magnitudes differ by more than a sum keeps, so what is dropped must not depend on order. */
static void bits_depend_on_nothing_but_the_values(void **state) {
    enum {
        ROWS = 3000,
        GROUPS = 700
    };
    static double values[ROWS], expected[GROUPS];
    static int32_t keys[ROWS];
    random_source random = {6};
    for (int i = 0; i < ROWS; i++) {
        keys[i] = i % 3 == 2 ? keys[i - 1] : (int32_t)random_between(&random, 0, GROUPS - 1);
        values[i] = i % 3 == 2 ? -values[i - 1]
                               : ldexp((double)(int64_t)random_bits(&random),
                                       (int)random_between(&random, -90, 90));
    }
    const cleave_config configs[] = {CLEAVE_CONFIG(.devices = "host"), CLEAVE_CONFIG(),
                                     CLEAVE_CONFIG(.device_memory = 40000, .policy = "random")};
    for (int i = 0; i < COUNT_OF(configs); i++) {
        cleave_runtime *rt = restart_with(state, &configs[i]);
        const char *order = i == 1 ? "::-1" : ":";
        cleave_view sums =
            grouped(cleave_index(make_vector(rt, CLEAVE_FLOAT64, ROWS, 1 + 3 * i, values), order),
                    CLEAVE_SUM,
                    CLEAVE_GROUPING(.keys = cleave_index(
                                        make_vector(rt, CLEAVE_INT32, ROWS, 2, keys), order),
                                    .groups = GROUPS));
        if (i == 0)
            OK(cleave_read(sums, expected, sizeof expected));
        else
            check_bytes(sums, expected, sizeof expected, __FILE__, __LINE__);
    }
}

/* The same rows go to a few groups, which a table takes, and to those groups spread among many,
 * which travel as lists. Groups have from one row to thousands, of near or far magnitudes. */
static void lists_give_the_bits_of_tables(void **state) {
    enum {
        ROWS = 6000,
        FEW = 250
    };
    static const cleave_reduction ops[] = {CLEAVE_SUM, CLEAVE_MEAN, CLEAVE_MIN, CLEAVE_MAX, 0};
    static const double special[] = {-0.0, NAN, INFINITY, -INFINITY, DBL_MAX, DBL_TRUE_MIN};
    static double reals[ROWS];
    static int64_t few[ROWS];
    static bool mask[ROWS];
    random_source r = {7};
    for (int i = 0; i < ROWS; i++) {
        few[i] = random_between(&r, 0, FEW - 1) >> (i < 700 ? 0 : random_between(&r, 4, 9));
        int spread = (int)(few[i] % 5) * 12, centre = few[i] % 7 == 6 ? -1090 : 0;
        reals[i] = few[i] > 20 && random_one_in(&r, 25)
                       ? special[random_between(&r, 0, COUNT_OF(special) - 1)]
                       : ldexp((double)(int64_t)random_bits(&r),
                               centre + (int)random_between(&r, 0, spread));
        mask[i] = !random_one_in(&r, 10);
    }
    cleave_view keys = make_vector(*state, CLEAVE_INT64, ROWS, 7, few);
    cleave_grouping by = CLEAVE_GROUPING(.mask = make_vector(*state, CLEAVE_BOOL, ROWS, 2, mask));
    bool has_gpus = cleave_devices_of_kind(*state, CLEAVE_DEVICE_CUDA) != 0;
    for (int round = 0; round < 20; round++) {
        const cleave_dtype *dtypes[] = {CLEAVE_FLOAT64, CLEAVE_FLOAT64, CLEAVE_FLOAT32,
                                        CLEAVE_INT64};
        cleave_view values = make_vector(*state, dtypes[round / 5], ROWS, 9, reals), results[2];
        cleave_reduction op = ops[round % 5];
        int64_t steps[] = {1, round % 2 ? (has_gpus ? 5 : 2) : 37};
        by.skip_nan = round / 5 == 1;
        for (int i = 0; i < 2; i++) {
            by.keys = (cleave_view){0};
            by.groups = FEW * steps[i] + steps[i] / 2;
            OK(cleave_multiply(&by.keys, keys, cleave_int(steps[i]), NULL));
            results[i] = op ? grouped(values, op, by) : counted(values, by);
        }
        char expected[FEW * sizeof(double)];
        size_t size = (size_t)(FEW * cleave_dtype_size(results[0].dtype));
        OK(cleave_read(results[0], expected, size));
        check_bytes(cleave_slice(results[1], 0, 0, FEW * steps[1], steps[1]), expected, size,
                    __FILE__, __LINE__);
    }
}

static void only_the_groups_that_occur_travel(void **state) {
    require_private_devices(*state, 4);
    cleave_view keys = {0};
    OK(cleave_multiply(&keys, cleave_index(make_counting(*state, 1000, 4), "::-1"), cleave_int(50),
                       NULL));
    cleave_stats before = settled_stats(*state);
    cleave_view least = grouped(keys, CLEAVE_MIN, CLEAVE_GROUPING(.keys = keys, .groups = 50000));
    cleave_stats after = settled_stats(*state);
    assert_in_range(after.bytes_between_devices - before.bytes_between_devices, 1, 17 * KIB);
    assert_in_range(after.bytes_to_host - before.bytes_to_host, 1, 9 * KIB);
    assert_int_equal(after.bytes_to_device, before.bytes_to_device);
    HOLDS(cleave_rows(least, 49949, 49952), int64_t, 0, 49950, 0);
}

static void groups_beyond_the_budget_take_one_pass(void **state) {
    const int64_t rows = 200000, budget = 16 * KIB;
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.device_memory = budget));
    require_private_devices(rt, 1);
    cleave_view keys = make_counting(rt, rows, 0);
    cleave_stats before = settled_stats(rt);
    cleave_view sums = grouped(keys, CLEAVE_SUM,
                               CLEAVE_GROUPING(.keys = cleave_index(keys, "::-1"), .groups = rows));
    cleave_stats after = settled_stats(rt);
    assert_int_equal(after.bytes_to_device, before.bytes_to_device);
    assert_in_range(after.tasks - before.tasks, 1, 100);
    HOLDS(cleave_rows(sums, 0, 2), int64_t, 199999, 199998);
}

static void masks_and_keys_are_broadcast(void **state) {
    cleave_view values = cleave_reshape(make_counting(*state, 6, 2), 2, (int64_t[]){2, 3});
    cleave_grouping by =
        CLEAVE_GROUPING(.keys = VECTOR_OF(CLEAVE_INT64, int64_t, 1, 1, 99, 0),
                        .mask = VECTOR_OF(CLEAVE_BOOL, bool, 3, 1, 0, 1), .groups = 2);
    HOLDS(grouped(values, CLEAVE_SUM, by), int64_t, 7, 3);
}

static void no_rows_or_no_groups(void **state) {
    cleave_view none = make_counting(*state, 0, 3);
    HOLDS(counted(none, CLEAVE_GROUPING(.keys = none, .groups = 2)), int64_t, 0, 0);
    assert_int_equal(cleave_count(grouped(none, CLEAVE_MAX, CLEAVE_GROUPING(.keys = none))), 0);
}

static void no_rows_for_many_groups(void **state) {
    cleave_view none = make_counting(*state, 0, 3);
    cleave_view means = grouped(none, CLEAVE_MEAN, CLEAVE_GROUPING(.keys = none, .groups = 1900));
    HOLDS(cleave_index(means, "::1899"), double, NAN, NAN);
}

static cleave_status count_keys(void *context) {
    cleave_view *views = context;
    return cleave_groupby_count(&views[1], views[0],
                                &CLEAVE_GROUPING(.keys = views[0], .groups = 1900), NULL);
}

static void a_replay_makes_its_lists_anew(void **state) {
    cleave_view views[] = {VECTOR_OF(CLEAVE_INT32, int32_t, 3, 5, 5, 1899), {0}};
    cleave_recording *recording;
    OK(cleave_record(*state, count_keys, views, &recording));
    OK(cleave_write(views[0], (int32_t[]){1899, 0, 1899}, 3 * sizeof(int32_t)));
    OK(cleave_replay(recording, 2, NULL));
    cleave_recording_destroy(recording);
    HOLDS(cleave_index(views[1], "::1899"), int64_t, 1, 2);
    HOLDS(cleave_rows(views[1], 5, 6), int64_t, 0);
}

static void the_output_may_be_an_input(void **state) {
    cleave_view x = make_counting(restart_with(state, &CLEAVE_CONFIG(.device_memory = 600)), 8, 2);
    OK(cleave_groupby(&x, x, CLEAVE_SUM,
                      &CLEAVE_GROUPING(.keys = cleave_index(x, "::-1"), .groups = 8), NULL));
    HOLDS(x, int64_t, 7, 6, 5, 4, 3, 2, 1, 0);
}

static void the_first_bad_key_is_reported(void **state) {
    cleave_view keys = cleave_reshape(
        VECTOR_OF(CLEAVE_INT64, int64_t, 3, 0, 1, 1, -5, 4294967297, 2), 2, (int64_t[]){3, 2});
    int64_t counts[2];
    FAILS(cleave_read(counted(keys, CLEAVE_GROUPING(.keys = keys, .groups = 2)), counts,
                      sizeof counts),
          CLEAVE_ERR_INDEX, "key -5 at position 3 is out of range for 2 groups");
    keys = cleave_transpose(keys, NULL);
    FAILS(cleave_read(counted(keys, CLEAVE_GROUPING(.keys = keys, .groups = 2)), counts,
                      sizeof counts),
          CLEAVE_ERR_INDEX, "key 4294967297 at position 2");
    FAILS(
        cleave_read(cleave_rows(counted(keys, CLEAVE_GROUPING(.keys = keys, .groups = 1900)), 0, 2),
                    counts, sizeof counts),
        CLEAVE_ERR_INDEX, "key 4294967297 at position 2 is out of range for 1900 groups");
    FAILS(cleave_wait(*state), CLEAVE_ERR_INDEX, "key -5");
}

static void bad_arguments_are_refused(void **state) {
    cleave_view x = make_counting(*state, 4, 1), out = {0};
    cleave_view floats = make_vector(*state, CLEAVE_FLOAT32, 4, 1, NULL);
    cleave_grouping by = CLEAVE_GROUPING(.keys = x, .groups = 4);
    FAILS(cleave_groupby(&out, x, CLEAVE_PROD, &by, NULL), CLEAVE_ERR_INVALID, "sum, mean");
    for (cleave_reduction op = CLEAVE_ARGMIN; op <= CLEAVE_NORM; op++)
        FAILS(cleave_groupby(&out, x, op, &by, NULL), CLEAVE_ERR_INVALID, "sum, mean");
    FAILS(cleave_groupby(&floats, x, CLEAVE_SUM, &by, NULL), CLEAVE_ERR_INVALID, "is float32");
    FAILS(cleave_groupby(&out, cleave_rows(x, 0, 3), CLEAVE_SUM, &by, NULL), CLEAVE_ERR_INVALID,
          "broadcast");
    FAILS(cleave_groupby_count(&out, x, &CLEAVE_GROUPING(.keys = floats), NULL), CLEAVE_ERR_INVALID,
          "not integers");
    FAILS(cleave_groupby_count(&out, x, &CLEAVE_GROUPING(.keys = x, .mask = x), NULL),
          CLEAVE_ERR_INVALID, "not bool");
    FAILS(cleave_groupby_count(&out, x, &CLEAVE_GROUPING(.keys = x, .groups = -1), NULL),
          CLEAVE_ERR_INVALID, "-1 groups");
    FAILS(cleave_groupby_count(&out, cleave_broadcast(x, 2, (int64_t[]){1LL << 33, 4}), &by, NULL),
          CLEAVE_ERR_UNSUPPORTED, "more than");
    assert_null(out.array);
}

SUITE_MAIN(SUITE_TEST(every_statistic_for_any_parts), SUITE_TEST(nan_wins_unless_skipped),
           SUITE_TEST(sums_are_rounded_once), SUITE_TEST(bits_depend_on_nothing_but_the_values),
           SUITE_TEST(masks_and_keys_are_broadcast), SUITE_TEST(no_rows_or_no_groups),
           SUITE_TEST(the_output_may_be_an_input), SUITE_TEST(the_first_bad_key_is_reported),
           SUITE_TEST(bad_arguments_are_refused), SUITE_TEST(no_rows_for_many_groups),
           SUITE_TEST(a_replay_makes_its_lists_anew), SUITE_TEST(lists_give_the_bits_of_tables),
           SUITE_TEST(only_the_groups_that_occur_travel),
           SUITE_TEST(groups_beyond_the_budget_take_one_pass))
