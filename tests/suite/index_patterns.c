/* Gather, scatter and scatter-add against serial loops, over several tiles of indices: for rows of
 * many sizes, and indices that are spread, crowded, sorted or sparse. */
#include "ops/index/kernels.h"
#include "tests/support/harness.h"

#include <stdlib.h>

#define INDICES 9001

typedef enum pattern {
    UNIFORM,
    SORTED,
    SKEWED,
    THREE_ROWS,
    ONE_ROW,
    SPARSE,    /* far more rows than indices, and still many duplicates */
    FEW_BINS,  /* the data has only 5 rows */
    SOME_BINS, /* or a few hundred */
    PATTERNS
} pattern;

/* The arrays of one case, each with its serial copy. */
typedef struct trial {
    random_source random;
    int64_t rows, count, row_bytes;
    cleave_view data, index, values;
    char *serial_data, *serial_values;
    int64_t chosen[INDICES];
} trial;

static int64_t draw_row(trial *t, pattern p, int64_t i) {
    switch (p) {
    case SORTED:
        return i * t->rows / t->count;
    case SKEWED:
        return random_between(&t->random, 0, t->rows - 1) >> random_between(&t->random, 0, 14);
    case THREE_ROWS:
        return random_between(&t->random, 0, 2) * (t->rows - 1) / 2;
    case ONE_ROW:
        return t->rows - 1;
    case SPARSE:
        return (int64_t)(scramble(random_bits(&t->random) % 200) % (uint64_t)t->rows);
    default:
        return random_between(&t->random, 0, t->rows - 1);
    }
}

/* Numbers of many magnitudes, so that a sum in another order has other bits. */
static void fill_rows(trial *t, const cleave_dtype *dtype, char *bytes, int64_t rows) {
    number_type type = number_type_of(dtype);
    random_fill(&t->random, bytes, (size_t)(rows * t->row_bytes));
    for (char *at = bytes; at < bytes + rows * t->row_bytes; at += number_size(type)) {
        number n = number_zero();
        n.z.re = 1 / ((double)random_between(&t->random, -999, 999) + 0.5);
        n.z.im = 1 / ((double)random_between(&t->random, -999, 999) + 0.5);
        if (type == NUMBER_BOOL)
            *at = random_one_in(&t->random, 3000);
        else if (!number_is_integer(type))
            number_store(type, at, NUMBER_COMPLEX128, n);
    }
}

static char *add_rows(trial *t, cleave_runtime *rt, const cleave_dtype *dtype, int64_t rows,
                      int64_t width, cleave_view *array) {
    char *bytes = malloc((size_t)(rows * t->row_bytes));
    fill_rows(t, dtype, bytes, rows);
    OK(cleave_array_create(rt, &CLEAVE_ARRAY(.dtype = dtype, CLEAVE_SHAPE(rows, width)), array));
    OK(cleave_write(*array, bytes, (size_t)(rows * t->row_bytes)));
    return bytes;
}

/* Unless it is bins, the data is too large for a gather to replicate it. */
static trial *trial_begin(cleave_runtime *rt, pattern p, const cleave_dtype *dtype, int64_t width) {
    trial *t = calloc(1, sizeof *t);
    t->row_bytes = width * cleave_dtype_size(dtype);
    t->random.state = (uint64_t)(t->row_bytes * PATTERNS + p);
    t->count = p == SPARSE ? 300 : min64(INDICES, MIB / 2 / t->row_bytes);
    t->rows =
        max64(p == SPARSE ? min64(20000, MIB / t->row_bytes) : t->count, 70000 / t->row_bytes);
    if (p == FEW_BINS || p == SOME_BINS)
        t->rows = p == FEW_BINS ? 5 : t->count / 17;
    int32_t *indices = malloc(INDICES * sizeof *indices);
    for (int64_t i = 0; i < t->count; i++) {
        t->chosen[i] = draw_row(t, p, i);
        indices[i] = (int32_t)(t->chosen[i] - (random_one_in(&t->random, 4) ? t->rows : 0));
    }
    t->index = make_vector(rt, CLEAVE_INT32, t->count, 0, indices);
    free(indices);
    t->serial_data = add_rows(t, rt, dtype, t->rows, width, &t->data);
    t->serial_values = add_rows(t, rt, dtype, t->count, width, &t->values);
    return t;
}

static void check_arrays(const trial *t) {
    check_bytes(t->data, t->serial_data, (size_t)(t->rows * t->row_bytes), __FILE__, __LINE__);
    check_bytes(t->values, t->serial_values, (size_t)(t->count * t->row_bytes), __FILE__, __LINE__);
}

static void trial_end(trial *t) {
    check_arrays(t);
    OK(cleave_array_destroy(t->data));
    OK(cleave_array_destroy(t->index));
    OK(cleave_array_destroy(t->values));
    free(t->serial_data);
    free(t->serial_values);
    free(t);
}

static void gather(trial *t) {
    OK(cleave_gather(&t->values, t->data, t->index, 0, NULL));
    for (int64_t i = 0; i < t->count; i++)
        memcpy(t->serial_values + i * t->row_bytes, t->serial_data + t->chosen[i] * t->row_bytes,
               (size_t)t->row_bytes);
}

static void scatter(trial *t) {
    OK(cleave_scatter(t->data, t->index, t->values, 0, NULL));
    for (int64_t i = 0; i < t->count; i++)
        memcpy(t->serial_data + t->chosen[i] * t->row_bytes, t->serial_values + i * t->row_bytes,
               (size_t)t->row_bytes);
}

static void scatter_add(trial *t) {
    number_type type = number_type_of(t->data.dtype);
    OK(cleave_scatter_add(t->data, t->index, t->values, 0, NULL));
    for (int64_t i = 0; i < t->count; i++)
        for (int64_t at = 0; at < t->row_bytes; at += number_size(type))
            element_fold(CLEAVE_SUM, type, t->serial_data + t->chosen[i] * t->row_bytes + at,
                         t->serial_values + i * t->row_bytes + at);
}

/* The second scatter has a kept plan, and neither direction may take the other's for its own. */
static void move_both_ways(cleave_runtime *rt, pattern p, int64_t row_bytes) {
    trial *t = trial_begin(rt, p, CLEAVE_UINT8, row_bytes);
    scatter(t);
    check_arrays(t);
    fill_rows(t, CLEAVE_UINT8, t->serial_values, t->count);
    OK(cleave_write(t->values, t->serial_values, (size_t)(t->count * row_bytes)));
    scatter(t);
    gather(t);
    check_arrays(t);
    cleave_drop_plans(rt);
    gather(t);
    OK(cleave_fill(t->data, NULL, 0, NULL));
    memset(t->serial_data, 0, (size_t)(t->rows * row_bytes));
    scatter(t);
    trial_end(t);
}

static void rows_of_any_size_move(void **state) {
    const int64_t sizes[] = {1, 2, 3, 4, 12, 16, 17, 40, 128, 1000, 20000};
    for (int i = 0; i < COUNT_OF(sizes); i++)
        move_both_ways(*state, UNIFORM, sizes[i]);
}

static void the_last_duplicate_wins_in_any_pattern(void **state) {
    for (pattern p = 0; p < PATTERNS; p++) {
        move_both_ways(*state, p, 8);
        move_both_ways(*state, p, 48);
    }
}

static void add_once(cleave_runtime *rt, pattern p, number_type type, int64_t width) {
    trial *t = trial_begin(rt, p, number_dtype(type), width);
    scatter_add(t);
    trial_end(t);
}

static void every_type_adds_in_order(void **state) {
    for (number_type type = 0; type < NUMBER_NONE; type++)
        add_once(*state, type % 2 == 0 ? ONE_ROW : SKEWED, type, 1);
}

static void any_pattern_adds_in_order(void **state) {
    for (pattern p = 0; p < PATTERNS; p++) {
        add_once(*state, p, NUMBER_FLOAT64, 1);
        add_once(*state, p, NUMBER_INT64, 1);
    }
    for (int64_t width = 3; width <= 9; width += 6) {
        add_once(*state, THREE_ROWS, NUMBER_FLOAT32, width);
        add_once(*state, THREE_ROWS, NUMBER_INT32, width);
        add_once(*state, ONE_ROW, NUMBER_INT16, width);
        add_once(*state, SOME_BINS, NUMBER_INT32, width);
    }
}

/* Two devices meet a bad index, and the others none. */
static void a_late_bad_index_stops_every_device(void **state) {
    const cleave_dtype *dtypes[] = {CLEAVE_INT64, CLEAVE_FLOAT64, CLEAVE_UINT64};
    for (int i = 0; i < COUNT_OF(dtypes); i++) {
        trial *t = trial_begin(*state, i < 2 ? UNIFORM : FEW_BINS, dtypes[i], 1);
        const char *message = "index -9002 at position 5000 ";
        OK(cleave_write(cleave_rows(t->index, 5000, 5002), (int32_t[]){-9002, 9001}, 8));
        OK(cleave_write(cleave_at(t->index, 0, INDICES - 1), &(int32_t){INT32_MAX}, 4));
        for (int use = 0; use < 4; use++) {
            cleave_view copy = {0};
            OK((use % 2 ? cleave_scatter : cleave_scatter_add)(t->data, t->index, t->values, 0,
                                                               NULL));
            OK(cleave_gather(&copy, t->data, make_counting(*state, 1, 1), 0, NULL));
            FAILS(cleave_read(copy, &(int64_t){0}, 8), CLEAVE_ERR_INDEX, message);
            FAILS(cleave_wait(*state), CLEAVE_ERR_INDEX, message);
            OK(cleave_clear_failure(t->data, NULL));
        }
        cleave_view out = {0};
        OK(cleave_gather(&out, t->data, t->index, 0, NULL));
        FAILS(cleave_read(cleave_rows(out, 0, 1), &(int64_t){0}, 8), CLEAVE_ERR_INDEX, message);
        FAILS(cleave_wait(*state), CLEAVE_ERR_INDEX, message);
        trial_end(t);
    }
}

/* Unequal shares, several to a device, and more of them than peers take. */
static void any_split_gives_the_same(void **state) {
    const int64_t part_counts[] = {1, 7, 12, 40};
    for (int i = 0; i < COUNT_OF(part_counts); i++) {
        trial *t = trial_begin(*state, SKEWED, CLEAVE_INT64, 1);
        cleave_share shares[40];
        int parts = (int)part_counts[i];
        for (int part = 0; part < parts; part++)
            shares[part] = (cleave_share){(parts - part) % cleave_device_count(*state),
                                          part > 0 ? part : t->rows - parts * (parts - 1) / 2};
        OK(cleave_array_destroy(t->data));
        OK(cleave_array_create(*state,
                               &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(t->rows, 1),
                                             .layout = {.parts = parts, .shares = shares}),
                               &t->data));
        OK(cleave_write(t->data, t->serial_data, (size_t)(t->rows * t->row_bytes)));
        scatter(t);
        scatter_add(t);
        gather(t);
        trial_end(t);
    }
}

static void gpus_and_the_host_share_the_work(void **state) {
    if (!cleave_devices_of_kind(*state, CLEAVE_DEVICE_CUDA))
        skip();
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.devices = "host+cuda:0"));
    move_both_ways(rt, SKEWED, 8);
    add_once(rt, THREE_ROWS, NUMBER_FLOAT32, 1);
    add_once(rt, THREE_ROWS, NUMBER_INT64, 1);
}

static void one_gpu_does_it_all(void **state) {
    if (!cleave_devices_of_kind(*state, CLEAVE_DEVICE_CUDA))
        skip();
    cleave_runtime *rt = restart_with(state, &CLEAVE_CONFIG(.devices = "cuda:0"));
    for (pattern p = 0; p < PATTERNS; p++) {
        move_both_ways(rt, p, 12);
        add_once(rt, p, p % 2 == 0 ? NUMBER_UINT32 : NUMBER_INT8, 1);
    }
}

SUITE_MAIN(SUITE_TEST(rows_of_any_size_move), SUITE_TEST(the_last_duplicate_wins_in_any_pattern),
           SUITE_TEST(every_type_adds_in_order), SUITE_TEST(any_pattern_adds_in_order),
           SUITE_TEST(a_late_bad_index_stops_every_device), SUITE_TEST(any_split_gives_the_same),
           SUITE_TEST(gpus_and_the_host_share_the_work), SUITE_TEST(one_gpu_does_it_all))
