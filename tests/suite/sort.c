/* Sorting and argsort. */
#include "tests/support/harness.h"

#include "ops/sort/plan.h"
#include "tests/support/kernels.h"
#include "tests/support/sorting.h"

#include <cleave/sort.h>
#include <math.h>
#include <stdlib.h>

typedef enum pattern {
    RANDOM,
    EQUAL,
    ASCENDING,
    DESCENDING,
    FEW,
    PERIODIC,
    SPREAD
} pattern;

static int64_t *make_values(pattern kind, int64_t count) {
    random_source source = {(uint64_t)kind};
    int64_t *values = malloc((size_t)count * sizeof *values);
    for (int64_t i = 0; i < count; i++) {
        int64_t bits = (int64_t)random_bits(&source);
        int64_t choices[] = {bits, 7, i, -i, bits % 2, i % 8, bits / ((int64_t)1 << (i % 63))};
        values[i] = choices[kind];
    }
    return values;
}

static void check_sorts(cleave_view view, const void *values) {
    for (int positions = 0; positions < 2; positions++) {
        cleave_view out = {0};
        OK(positions ? cleave_argsort(&out, view, NULL) : cleave_sort(&out, view, NULL));
        void *expected = reference_sort(view.dtype, values, view.shape[0], positions);
        check_bytes(out, expected, (size_t)(view.shape[0] * cleave_dtype_size(out.dtype)), __FILE__,
                    __LINE__);
        free(expected);
        OK(cleave_array_destroy(out));
    }
}

static void nans_go_last(void **state) {
    double values[] = {2, NAN, -5, NAN, 9};
    for (int64_t parts = 1; parts <= 7; parts++) {
        cleave_view sorted = {0};
        OK(cleave_sort(&sorted, make_vector(*state, CLEAVE_FLOAT64, 5, parts, values), NULL));
        HOLDS(sorted, double, -5, 2, 9, NAN, NAN);
    }
}

static void zeros_and_nans_tie_but_keep_their_bits(void **state) {
    float values[] = {-NAN, 0.0F, INFINITY, -0.0F, -INFINITY, 0.0F, -NAN, -1};
    cleave_view a = make_vector(*state, CLEAVE_FLOAT32, 8, 0, values), order = {0};
    OK(cleave_sort(&a, a, NULL));
    HOLDS(a, float, -INFINITY, -1, -0.0F, 0.0F, 0.0F, INFINITY, -NAN, -NAN);
    values[0] = values[7] = NAN;
    OK(cleave_write(a, values, sizeof values));
    OK(cleave_argsort(&order, a, NULL));
    HOLDS(order, int64_t, 4, 1, 3, 5, 2, 0, 6, 7);
}

/* Random bits reach every exponent. NaNs of different bits have no order, so there is one kind. */
static void every_type_sorts(void **state) {
    const char *names[] = {"i1", "i2", "i4", "i8", "u1", "u2",    "u4",
                           "u8", "f2", "f4", "f8", "b1", "M8[s]", "m8[D]"};
    enum {
        COUNT = 700
    };
    for (int t = 0; t < COUNT_OF(names); t++) {
        const cleave_dtype *dtype;
        OK(cleave_dtype_parse(names[t], &dtype));
        int size = (int)cleave_dtype_size(dtype);
        uint64_t sign = (uint64_t)1 << (8 * size - 1), values[COUNT];
        uint64_t infinity = size == 8 ? 0x7FF0000000000000 : size == 4 ? 0x7F800000 : 0x7C00;
        uint64_t edges[] = {0, sign, sign - 1, sign + 1, UINT64_MAX, infinity, sign | infinity};
        random_source source = {(uint64_t)t};
        for (int64_t i = 0; i < COUNT; i++) {
            uint64_t bits = i % 9 == 0 ? edges[i % 7] : random_bits(&source);
            if (names[t][0] == 'f' && (bits & (sign - 1)) > infinity)
                bits = UINT64_MAX;
            store_bits((char *)values + i * size, size, names[t][0] == 'b' ? bits & 1 : bits);
        }
        check_sorts(make_vector(*state, dtype, COUNT, t % 4, values), values);
        cleave_dtype_release(dtype);
    }
}

static void every_pattern_sorts(void **state) {
    int64_t count = cleave_devices_of_kind(*state, CLEAVE_DEVICE_CUDA) ? 5000 : 70000;
    for (pattern kind = RANDOM; kind <= SPREAD; kind++) {
        int64_t *values = make_values(kind, count), parts = kind == FEW ? 300 : 0;
        check_sorts(make_vector(*state, CLEAVE_INT64, count, parts, values), values);
        free(values);
    }
}

static void views_may_be_strided_empty_or_overlapping(void **state) {
    cleave_view a = make_vector(*state, CLEAVE_INT32, 6, 3, (int32_t[]){5, 1, 4, 2, 6, 3});
    cleave_view backwards = cleave_index(a, "::-2"), tail = cleave_index(a, "1:");
    check_sorts(backwards, (int32_t[]){3, 2, 1});
    check_sorts(cleave_rows(a, 2, 2), "");
    check_sorts(cleave_broadcast(cleave_at(a, 0, 0), 1, (int64_t[]){3}), (int32_t[]){5, 5, 5});
    OK(cleave_sort(&backwards, cleave_rows(a, 0, 3), NULL));
    HOLDS(a, int32_t, 5, 5, 4, 4, 6, 1);
    OK(cleave_sort(&tail, cleave_index(a, ":-1"), NULL));
    HOLDS(a, int32_t, 5, 4, 4, 5, 5, 6);
}

/* Each device must end up with all but the edges of its share of the result. */
static void devices_stay_balanced(void **state) {
    require_private_devices(*state, 2);
    int devices = cleave_device_count(*state);
    int64_t share = 4096, count = share * devices, edge = share / 8;
    for (pattern kind = RANDOM; kind <= SPREAD; kind++) {
        int64_t *values = make_values(kind, count);
        cleave_view in = make_vector(*state, CLEAVE_INT64, count, 0, values), out = {0};
        free(values);
        int64_t before = settled_stats(*state).bytes_between_devices;
        OK(kind % 2 ? cleave_sort(&out, in, NULL) : cleave_argsort(&out, in, NULL));
        int64_t moved = settled_stats(*state).bytes_between_devices - before;
        if (kind == EQUAL || kind == ASCENDING)
            assert_in_range(moved, 0, count * 8 / 100);
        for (int d = 0; d < devices; d++) {
            cleave_location where;
            OK(cleave_locate(cleave_rows(out, d * share + edge, (d + 1) * share - edge), &where));
            assert_int_equal(where.devices, CLEAVE_ON(d));
        }
    }
}

#define BUDGET (256 * KIB)

static void data_may_exceed_the_budget(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.device_memory = BUDGET));
    int64_t *values = make_values(RANDOM, 40000);
    /* So few buckets still go to a device, each value once to be grouped and most again. */
    check_sorts(make_vector(rt, CLEAVE_INT64, 15000, 1, values), values);
    cleave_stats stats = settled_stats(rt);
    assert_true(stats.peak_device_bytes == 0 || stats.bytes_to_device > (int64_t)2 * 15000 * 8);
    check_sorts(make_vector(rt, CLEAVE_INT64, 40000, 1, values), values);
    free(values);
    assert_in_range(settled_stats(rt).peak_device_bytes, 0, BUDGET);
}

/* Only the sampled elements are small, so one bucket gets nearly everything. */
static void a_misleading_sample_costs_only_time(void **state) {
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.device_memory = BUDGET));
    require_private_devices(rt, 1);
    sort_request request = {
        .dtype = CLEAVE_INT64, .count = 20000, .devices = 1, .task_bytes = BUDGET / 3};
    sort_plan plan;
    OK(sort_plan_make(&request, &plan));
    int64_t *values = make_values(ASCENDING, plan.count);
    for (int64_t i = 0; i < plan.samples; i++)
        values[sample_position(&plan, i)] = -i;
    check_sorts(make_vector(rt, CLEAVE_INT64, plan.count, 1, values), values);
    free(values);
}

/* Its tasks do not multiply with the size, and none of them needs a device. */
static void data_far_beyond_the_budget_is_sorted_on_the_host(void **state) {
    const int64_t budgets[] = {KIB, 32 * KIB}, count = 200000;
    int64_t *values = make_values(RANDOM, count);
    for (int i = 0; i < COUNT_OF(budgets); i++) {
        cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.device_memory = budgets[i]));
        check_sorts(make_vector(rt, CLEAVE_INT64, count, 0, values), values);
        cleave_stats stats = settled_stats(rt);
        assert_int_equal(stats.bytes_to_device, 0);
        assert_in_range(stats.tasks, 2, 100);
    }
    free(values);
}

static void pieces_grow_no_faster_than_the_data(void **state) {
    (void)state;
    int on_devices = 0;
    for (int64_t budget = KIB; budget <= 64 * KIB * MIB; budget *= 8)
        for (int64_t count = 40; count < (int64_t)1 << 40; count *= 10) {
            sort_request request = {CLEAVE_INT64, count, .devices = 4, .workers = 8,
                                    .task_bytes = budget / 3};
            sort_plan plan;
            OK(sort_plan_make(&request, &plan));
            int64_t pieces = ceil_div(count, plan.longest_chunk) * plan.buckets;
            assert_in_range(pieces, 1, max64(count / 2048, 1024));
            assert_in_range(plan.buckets, 1, SORT_MOST_BUCKETS - SORT_MOST_PARTS);
            on_devices += !plan.on_host && count * 8 > 4 * budget;
        }
    assert_true(on_devices > 0); /* long pieces are still worth the way to a GPU */
}

static void bad_arguments_are_refused(void **state) {
    cleave_view a = make_counting(*state, 6, 2), out = {0}, shorter = cleave_rows(a, 0, 5);
    FAILS(cleave_sort(&out, cleave_reshape(a, 2, (int64_t[]){2, 3}), NULL), CLEAVE_ERR_INVALID,
          "has shape (2, 3)");
    FAILS(cleave_argsort(&out, make_vector(*state, CLEAVE_COMPLEX64, 3, 0, NULL), NULL),
          CLEAVE_ERR_UNSUPPORTED, "cannot sort complex64");
    FAILS(cleave_sort(&shorter, a, NULL), CLEAVE_ERR_INVALID, "the result is int64 of (6");
    FAILS(cleave_sort(NULL, a, NULL), CLEAVE_ERR_INVALID, "NULL");
    assert_null(out.array);
}

static void a_failed_input_poisons_the_result(void **state) {
    cleave_view a = make_counting(*state, 40000, 4), out = {0};
    int64_t value;
    OK(cleave_submit(*state,
                     &CLEAVE_TASK(.kernel = &failing_kernel, CLEAVE_PARAMS("no data"),
                                  CLEAVE_ARGS(cleave_out(cleave_rows(a, 0, 1)))),
                     NULL));
    OK(cleave_sort(&out, a, NULL));
    FAILS(cleave_read(cleave_at(out, 0, -1), &value, sizeof value), CLEAVE_ERR_TASK, "no data");
    FAILS(cleave_wait(*state), CLEAVE_ERR_TASK, "no data");
}

static cleave_status sort_as_children(const cleave_call *call) {
    cleave_view view = *(const cleave_view *)call->params;
    return cleave_sort(&view, view, NULL);
}

static void a_kernel_may_sort(void **state) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.cpu = sort_as_children);
    cleave_view a = make_vector(*state, CLEAVE_INT16, 5, 0, (int16_t[]){3, -1, 2, 9, 0});
    OK(cleave_submit(*state,
                     &CLEAVE_TASK(.kernel = &kernel, CLEAVE_PARAMS(a),
                                  CLEAVE_ARGS(cleave_for_children(cleave_inout(a)))),
                     NULL));
    HOLDS(a, int16_t, -1, 0, 2, 3, 9);
}

SUITE_MAIN(SUITE_TEST(nans_go_last), SUITE_TEST(zeros_and_nans_tie_but_keep_their_bits),
           SUITE_TEST(every_type_sorts), SUITE_TEST(every_pattern_sorts),
           SUITE_TEST(views_may_be_strided_empty_or_overlapping), SUITE_TEST(devices_stay_balanced),
           SUITE_TEST(data_may_exceed_the_budget), SUITE_TEST(a_misleading_sample_costs_only_time),
           SUITE_TEST(data_far_beyond_the_budget_is_sorted_on_the_host),
           SUITE_TEST(pieces_grow_no_faster_than_the_data), SUITE_TEST(bad_arguments_are_refused),
           SUITE_TEST(a_failed_input_poisons_the_result), SUITE_TEST(a_kernel_may_sort))
