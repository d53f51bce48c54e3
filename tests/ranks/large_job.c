/* A permutation, a sum, a sort, a stencil and a file, each over every device of a large job,
 * against serial loops. The sizes follow the number of devices. */
#include "tests/support/harness.h"

#include <cleave/npy.h>

#include <stdio.h>
#include <stdlib.h>

#define COLUMNS 8

static void *read_all(cleave_view view) {
    size_t bytes = (size_t)(cleave_count(view) * cleave_dtype_size(view.dtype));
    void *values = malloc(bytes);
    OK(cleave_read(view, values, bytes));
    return values;
}

static void check_same(cleave_view view, const void *expected) {
    check_bytes(view, expected, (size_t)(cleave_count(view) * cleave_dtype_size(view.dtype)),
                __FILE__, __LINE__);
}

static int compare_integers(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void check_permutation(cleave_view data, const int64_t *values) {
    cleave_view index = cleave_new_like(data, NULL), gathered = {0};
    OK(cleave_random_permutation(index, 2, NULL));
    OK(cleave_gather(&gathered, data, index, 0, NULL));
    int64_t *expected = read_all(index);
    for (int64_t i = 0; i < data.shape[0]; i++)
        expected[i] = values[expected[i]];
    check_same(gathered, expected);
    cleave_view back = cleave_new_like(data, NULL);
    OK(cleave_scatter(back, index, gathered, 0, NULL));
    check_same(back, values);
    free(expected);
}

static void check_sum(cleave_view data, const int64_t *values) {
    cleave_view sum = {0};
    int64_t expected = 0;
    for (int64_t i = 0; i < data.shape[0]; i++)
        expected += values[i];
    OK(cleave_reduce(&sum, data, CLEAVE_SUM, 0, NULL));
    check_same(sum, &expected);
}

/* The launcher gives each job a temporary folder of its own. */
static void check_file(cleave_runtime *rt, cleave_view data, const int64_t *values) {
    char path[400];
    snprintf(path, sizeof path, "%s/large.npy", getenv("TMPDIR"));
    cleave_view loaded;
    const cleave_device_range later = {cleave_device_count(rt) / 3, cleave_device_count(rt) / 2};
    OK(cleave_npy_save(path, data));
    OK(cleave_npy_load(rt, path, &CLEAVE_ARRAY(.device_range = later), &loaded));
    assert_int_equal(cleave_home_device(cleave_at(loaded, 0, -1)), later.first + later.count - 1);
    check_same(loaded, values);
}

static double mean_around(const double *cell) {
    return (cell[-COLUMNS] + cell[COLUMNS] + cell[-1] + cell[1]) / 4;
}

/* Each device has whole rows, and the first and last of the grid stay as they are. */
static cleave_status relax(const cleave_call *call) {
    const cleave_buffer *next = &call->args[0], *now = &call->args[1];
    const int64_t above = call->begin[0] > 0;
    for (int64_t row = 0; row < next->shape[0]; row++) {
        const double *from = (const double *)now->data + (row + above) * COLUMNS;
        const bool is_inner = row + above > 0 && row + above < now->shape[0] - 1;
        for (int64_t j = 0; j < COLUMNS; j++)
            ((double *)next->data)[row * COLUMNS + j] =
                is_inner && j > 0 && j < COLUMNS - 1 ? mean_around(from + j) : from[j];
    }
    return CLEAVE_OK;
}

static void check_jacobi(cleave_runtime *rt) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "relax", .cpu = relax);
    const int64_t rows = 2 * (int64_t)cleave_device_count(rt) + 5, steps = 4;
    cleave_view grids[2] = {CLEAVE_NEW(rt, CLEAVE_FLOAT64, CLEAVE_SHAPE(rows, COLUMNS))};
    grids[1] = cleave_new_like(grids[0], NULL);
    OK(cleave_random(grids[0], 3, NULL));
    double *serial[2] = {read_all(grids[0]), read_all(grids[0])};
    for (int64_t step = 0; step < steps; step++) {
        OK(cleave_launch(rt,
                         &CLEAVE_TASK(.kernel = &kernel,
                                      CLEAVE_ARGS(cleave_out(grids[(step + 1) % 2]),
                                                  cleave_halo(cleave_in(grids[step % 2]), 1))),
                         NULL));
        for (int64_t row = COLUMNS; row < (rows - 1) * COLUMNS; row += COLUMNS)
            for (int64_t i = row + 1; i < row + COLUMNS - 1; i++)
                serial[(step + 1) % 2][i] = mean_around(serial[step % 2] + i);
    }
    check_same(grids[steps % 2], serial[steps % 2]);
    free(serial[0]);
    free(serial[1]);
}

/* Each cell takes the value of the one above and to the left, on a torus. */
static cleave_status shift(const cleave_call *call) {
    const cleave_buffer to = call->args[0], from = call->args[1];
    for (int64_t i = 0; i < to.shape[0]; i++)
        for (int64_t j = 0; j < to.shape[1]; j++)
            CLEAVE_AT2(int64_t, to, i, j) = CLEAVE_AT2(int64_t, from, i, j);
    return CLEAVE_OK;
}

static void check_torus(cleave_runtime *rt) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "shift", .cpu = shift);
    enum {
        SIDE = 67
    };
    static int64_t expected[SIDE][SIDE];
    const cleave_cut halo = CLEAVE_CUT(.halo = 1, .boundary = CLEAVE_PERIODIC);
    cleave_view grids[2] = {CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(SIDE, SIDE),
                                       .layout.grid_axes = 2, .padding = 1)};
    grids[1] = cleave_new_like(grids[0], NULL);
    OK(cleave_iota(grids[0], cleave_int(0), cleave_int(1), NULL));
    for (int step = 0; step < 3; step++)
        OK(cleave_launch(
            rt,
            &CLEAVE_TASK(.kernel = &kernel,
                         CLEAVE_ARGS(cleave_out(grids[(step + 1) % 2]),
                                     cleave_cut_as(cleave_in(grids[step % 2]), &halo))),
            NULL));
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            expected[(i + 3) % SIDE][(j + 3) % SIDE] = i * SIDE + j;
    check_same(grids[1], expected);
}

static cleave_status fail_from_part(const cleave_call *call) {
    if (call->part < *(const int64_t *)call->params)
        return CLEAVE_OK;
    return cleave_fail(CLEAVE_ERR_TASK, "part %d", (int)call->part);
}

/* The first rank hears of the failure from the last two, by way of others. */
static void check_news(cleave_runtime *rt, cleave_view data) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.name = "fail", .cpu = fail_from_part);
    const int64_t first_to_fail = cleave_device_count(rt) - CLEAVE_MAX_DEVICES - 2;
    char message[40];
    snprintf(message, sizeof message, "part %d", (int)first_to_fail);
    cleave_future *launched;
    cleave_view follower = CLEAVE_NEW(rt, CLEAVE_INT64);
    OK(cleave_launch(
        rt,
        &CLEAVE_TASK(.kernel = &kernel, CLEAVE_ARGS(cleave_in(data)), CLEAVE_PARAMS(first_to_fail)),
        &launched));
    OK(CLEAVE_FILL(follower, 1, &CLEAVE_OPTIONS(CLEAVE_AFTER(launched))));
    cleave_future_release(launched);
    int64_t value;
    FAILS(cleave_read(follower, &value, sizeof value), CLEAVE_ERR_TASK, message);
    FAILS(cleave_wait(rt), CLEAVE_ERR_TASK, message);
}

static void results_are_those_of_serial_loops(void **state) {
    cleave_runtime *rt = *state;
    const int devices = cleave_device_count(rt);
    assert_true(devices > CLEAVE_MAX_DEVICES);
    cleave_view data = CLEAVE_NEW(rt, CLEAVE_INT64, CLEAVE_SHAPE(40 * (int64_t)devices + 7));
    assert_int_equal(cleave_home_device(cleave_at(data, 0, -1)), devices - 1);
    OK(cleave_random_integers(data, -1000000, 1000000, 1, NULL));
    int64_t *values = read_all(data);
    check_jacobi(rt);
    check_torus(rt);
    check_news(rt, data);
    check_file(rt, data, values);
    check_sum(data, values);
    check_permutation(data, values);
    cleave_view sorted = {0};
    OK(cleave_sort(&sorted, data, NULL));
    qsort(values, (size_t)data.shape[0], sizeof *values, compare_integers);
    check_same(sorted, values);
    free(values);
}

UNIT_MAIN(SUITE_TEST(results_are_those_of_serial_loops))
