/* Reductions and group-by on one small GPU of the double: each kind of layout and of keys gives the
 * host's bits, and reads its data once. */
#include "ops/base/number.h"
#include "tests/double/double.h"
#include "tests/support/harness.h"
#include "tests/support/reduce_oracle.h"

#include <cleave/groupby.h>

#include <math.h>
#include <stdlib.h>

#define ALL CLEAVE_ALL_AXES

static int64_t bytes_of(cleave_view view) {
    return cleave_count(view) * cleave_dtype_size(view.dtype);
}

/* Floats lie near 1 or -1, so that products stay finite and every rounding shows. */
static char *random_values(random_source *r, number_type type, int64_t count) {
    char *values = malloc((size_t)(count * number_size(type)));
    for (int64_t i = 0; i < count; i++) {
        double real =
            (random_one_in(r, 2) ? 1 : -1) * (1 + (double)random_between(r, -9999, 9999) * 1e-7);
        char *to = values + i * number_size(type);
        if (type >= NUMBER_FLOAT16)
            number_store(type, to, NUMBER_COMPLEX128, (number){.z = {real, real / 100}});
        else
            number_store(type, to, NUMBER_UINT64, (number){.u = random_bits(r) | 1});
    }
    return values;
}

static cleave_view on_gpu(cleave_runtime *rt, number_type type, int64_t count, const void *values) {
    cleave_view view = make_vector(rt, number_dtype(type), count, 1, values);
    OK(cleave_submit(rt, &CLEAVE_TASK(.devices = CLEAVE_ON(0), CLEAVE_ARGS(cleave_in(view))),
                     NULL));
    OK(cleave_wait(rt));
    return view;
}

/* Ends the counting, and gives the bytes that kernels moved for each of `bytes`. */
static double traffic_over(cleave_runtime *rt, int64_t bytes) {
    OK(cleave_wait(rt));
    return (double)cuda_double_take_costs().sector_bytes / (double)bytes;
}

static double reduce_and_check(cleave_view in, const char *values, cleave_reduction op, int axis) {
    cleave_view out = {0};
    cuda_double_begin_timing();
    OK(cleave_reduce(&out, in, op, axis, NULL));
    double traffic = traffic_over(cleave_runtime_of(in), bytes_of(in) + bytes_of(out));
    size_t size;
    char *expected = oracle_reduce(&in, values, op, axis, &size);
    check_bytes(out, expected, size, __FILE__, __LINE__);
    free(expected);
    OK(cleave_array_destroy(out));
    return traffic;
}

/* A shape's 0 is as many as make up the bytes. */
static const struct {
    int64_t shape[2];
    int axis;
} layouts[] = {{{0, 4096}, ALL}, {{0, 4}, 1},    {{0, 32}, 1}, {{0, 3001}, 1}, {{4, 0}, 0},
               {{32, 0}, 0},     {{1024, 0}, 0}, {{0, 4}, 0},  {{0, 32}, 0}};

#define MOST_TRAFFIC 1.25

static void reduce_in_every_layout(cleave_view all, const char *values, cleave_reduction op) {
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        int64_t shape[2], given = layouts[i].shape[0] + layouts[i].shape[1];
        for (int d = 0; d < 2; d++)
            shape[d] = layouts[i].shape[d] ? given : cleave_count(all) / given;
        cleave_view in = cleave_reshape(cleave_rows(all, 0, shape[0] * shape[1]), 2, shape);
        double traffic = reduce_and_check(in, values, op, layouts[i].axis);
        if (traffic > MOST_TRAFFIC)
            fail_msg("reduction %d of %s in layout %d moves %.2f times its bytes", op,
                     cleave_dtype_name(all.dtype), i, traffic);
    }
}

static void every_reduction_reads_its_input_once(void **state) {
    random_source r = {1};
    for (number_type type = 0; type < NUMBER_NONE; type++) {
        int64_t count = max64(64 * KIB / number_size(type), 1 << 15);
        char *values = random_values(&r, type, count);
        cleave_view all = on_gpu(*state, type, count, values);
        for (cleave_reduction op = CLEAVE_SUM; op <= CLEAVE_ARGMAX; op++)
            reduce_in_every_layout(all, values, op);
        OK(cleave_array_destroy(all));
        free(values);
    }
}

/* Boxes of every width and alignment, with gaps between their rows or without. */
static void tiles_of_any_shape_match_the_oracle(void **state) {
    static const int64_t lengths[] = {1,  2,  3,  4,   7,   9,   16,  17,
                                      31, 33, 64, 100, 129, 260, 515, 1100};
    const int64_t most = 40000;
    random_source r = {2};
    for (int round = 0; round < 400; round++) {
        number_type type = (number_type)(round % NUMBER_NONE);
        int64_t shape[3], count = 1, start = random_between(&r, 0, 1) * random_between(&r, 1, 15);
        for (int d = 0, first = (int)random_between(&r, 0, 2); d < 3; d++) {
            int64_t length = lengths[random_between(&r, 0, COUNT_OF(lengths) - 1)];
            count *= shape[(first + d) % 3] = min64(length, most / count);
        }
        char *values = random_values(&r, type, start + count);
        cleave_view all = on_gpu(*state, type, start + count, values);
        cleave_view in = cleave_reshape(cleave_rows(all, start, start + count), 3, shape);
        int cut = (int)random_between(&r, 0, 2);
        if (random_one_in(&r, 3) && shape[cut] > 2)
            in = cleave_slice(in, cut, 1, CLEAVE_NONE, random_one_in(&r, 4) ? -1 : 1);
        if (random_one_in(&r, 4))
            in = cleave_transpose(in, NULL);
        OK(cleave_read(in, values, (size_t)bytes_of(in)));
        cleave_reduction op = (cleave_reduction)random_between(&r, CLEAVE_SUM, CLEAVE_ARGMAX);
        for (int axis = 0; axis < 3; axis++)
            (void)reduce_and_check(in, values, op, axis);
        OK(cleave_array_destroy(all));
        free(values);
    }
}

typedef enum key_pattern {
    UNIFORM,
    MOSTLY_ONE,
    ZIPF,
    ASCENDING
} key_pattern;

static int32_t *random_keys(random_source *r, key_pattern pattern, int64_t groups, int64_t count) {
    int32_t *keys = malloc((size_t)count * sizeof *keys);
    for (int64_t i = 0; i < count; i++) {
        double fraction = ldexp((double)random_bits(r), -64);
        int64_t key = (int64_t)(fraction * (double)groups);
        if (pattern == MOSTLY_ONE && !random_one_in(r, 10))
            key = groups / 3;
        else if (pattern == ZIPF)
            key = (int64_t)pow((double)groups + 1, fraction) - 1;
        else if (pattern == ASCENDING)
            key = i * groups / count;
        keys[i] = (int32_t)min64(key, groups - 1);
    }
    return keys;
}

/* A count, if `op` is 0. */
static cleave_view grouped(cleave_view values, cleave_reduction op, cleave_grouping by) {
    cleave_view out = {0};
    OK(op ? cleave_groupby(&out, values, op, &by, NULL)
          : cleave_groupby_count(&out, values, &by, NULL));
    return out;
}

typedef struct grouping_case {
    number_type type;
    cleave_reduction op;
    int64_t groups;
    key_pattern pattern;
} grouping_case;

static double group_and_check(cleave_runtime *rt, grouping_case c, int64_t count,
                              const void *values, const int32_t *keys, const uint8_t *mask) {
    cleave_runtime *host;
    OK(cleave_runtime_create(&CLEAVE_CONFIG(.devices = "host"), &host));
    cleave_grouping by = CLEAVE_GROUPING(.groups = c.groups, .skip_nan = mask != NULL);
    by.keys = make_vector(host, CLEAVE_INT32, count, 1, keys);
    if (mask)
        by.mask = make_vector(host, CLEAVE_BOOL, count, 1, mask);
    cleave_view reference =
        grouped(make_vector(host, number_dtype(c.type), count, 1, values), c.op, by);
    size_t size = (size_t)bytes_of(reference);
    char *expected = malloc(size);
    OK(cleave_read(reference, expected, size));
    OK(cleave_runtime_destroy(host));

    cleave_view in = on_gpu(rt, c.type, count, values);
    by.keys = on_gpu(rt, NUMBER_INT32, count, keys);
    if (mask)
        by.mask = on_gpu(rt, NUMBER_BOOL, count, mask);
    cuda_double_begin_timing();
    cleave_view out = grouped(in, c.op, by);
    double traffic = traffic_over(rt, bytes_of(in) + bytes_of(by.keys) + bytes_of(out));
    check_bytes(out, expected, size, __FILE__, __LINE__);
    free(expected);
    return traffic;
}

static void grouping_reads_its_rows_once(void **state) {
    static const grouping_case cases[] = {
        {NUMBER_FLOAT64, CLEAVE_SUM, 1, UNIFORM},       {NUMBER_FLOAT64, CLEAVE_MEAN, 100, UNIFORM},
        {NUMBER_FLOAT64, CLEAVE_SUM, 1000, MOSTLY_ONE}, {NUMBER_FLOAT64, CLEAVE_SUM, 1000, ZIPF},
        {NUMBER_FLOAT64, CLEAVE_SUM, 100, ASCENDING},   {NUMBER_FLOAT32, CLEAVE_SUM, 500, UNIFORM},
        {NUMBER_INT64, CLEAVE_SUM, 1000, MOSTLY_ONE},   {NUMBER_INT32, CLEAVE_SUM, 500, ZIPF},
        {NUMBER_FLOAT32, CLEAVE_MAX, 500, MOSTLY_ONE},  {NUMBER_FLOAT64, 0, 1000, UNIFORM}};
    const int64_t count = 1 << 18;
    random_source r = {3};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char *values = random_values(&r, cases[i].type, count);
        int32_t *keys = random_keys(&r, cases[i].pattern, cases[i].groups, count);
        double traffic = group_and_check(*state, cases[i], count, values, keys, NULL);
        if (traffic > MOST_TRAFFIC)
            fail_msg("case %d moves %.2f times its bytes", i, traffic);
        free(values);
        free(keys);
    }
}

/* Random bits make tiers rise all the time, and hold NaNs to skip. */
static void any_number_of_groups_gives_the_hosts_bits(void **state) {
    static const int64_t group_counts[] = {3, 700, 9000, 21000, 80000};
    static const cleave_reduction ops[] = {CLEAVE_SUM, CLEAVE_MIN, 0, CLEAVE_MEAN, CLEAVE_MAX};
    enum {
        ROWS = 30000
    };
    static uint64_t values[ROWS];
    static uint8_t mask[ROWS];
    random_source r = {4};
    for (int round = 0; round < 50; round++) {
        grouping_case c = {round < 25 ? NUMBER_FLOAT64 : (number_type)(round % NUMBER_COMPLEX64),
                           ops[round % 5], group_counts[round / 5 % 5],
                           (key_pattern)random_between(&r, UNIFORM, ASCENDING)};
        int64_t count = random_between(&r, 1, ROWS);
        int32_t *keys = random_keys(&r, c.pattern, c.groups, count);
        for (int64_t i = 0; i < count; i++) {
            values[i] = random_bits(&r) & (round % 3 ? ~((uint64_t)0x3E << 57) : UINT64_MAX);
            mask[i] = !random_one_in(&r, 8);
        }
        (void)group_and_check(*state, c, count, values, keys, round % 2 ? mask : NULL);
        free(keys);
    }
}

static void the_first_bad_key_is_reported_among_any_number_of_groups(void **state) {
    static const int64_t group_counts[] = {700, 9000, 21000};
    const int64_t count = 20000;
    random_source r = {5};
    for (int i = 0; i < COUNT_OF(group_counts); i++) {
        int32_t *keys = random_keys(&r, UNIFORM, group_counts[i], count);
        keys[12345] = -7;
        keys[12346] = keys[count - 1] = (int32_t)group_counts[i];
        cleave_view in = on_gpu(*state, NUMBER_INT32, count, keys);
        (void)grouped(in, CLEAVE_MEAN, CLEAVE_GROUPING(.keys = in, .groups = group_counts[i]));
        FAILS(cleave_wait(*state), CLEAVE_ERR_INDEX, "key -7 at position 12345");
        free(keys);
    }
}

SUITE_MAIN(SUITE_TEST(every_reduction_reads_its_input_once),
           SUITE_TEST(tiles_of_any_shape_match_the_oracle),
           SUITE_TEST(grouping_reads_its_rows_once),
           SUITE_TEST(any_number_of_groups_gives_the_hosts_bits),
           SUITE_TEST(the_first_bad_key_is_reported_among_any_number_of_groups))
