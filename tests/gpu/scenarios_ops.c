/* Scenarios for the built-in operations. */
#include "tests/gpu/scenario.h"

#include <cleave/accumulate.h>
#include <cleave/create.h>
#include <cleave/elementwise.h>
#include <cleave/index.h>
#include <cleave/reduce.h>
#include <cleave/sort.h>

static cleave_view as_rows(cleave_view view, int64_t rows) {
    return cleave_reshape(view, 2, (int64_t[]){rows, -1});
}

SCENARIO(constructors, 0) {
    cleave_view range, sevens, shuffled, sum = {0};
    CLEAVE_TRY(cleave_arange(rt, NULL, cleave_int(2), cleave_int(8), cleave_int(2), &range, NULL));
    CLEAVE_TRY(cleave_full_like(range, NULL, cleave_int(7), &sevens, NULL));
    CLEAVE_TRY(
        cleave_zeros(rt, &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(5)), &shuffled, NULL));
    CLEAVE_TRY(cleave_random_permutation(shuffled, 1, NULL));
    CLEAVE_TRY(cleave_reduce(&sum, shuffled, CLEAVE_SUM, 0, NULL));
    TRY_HOLDS(range, int64_t, 2, 4, 6);
    TRY_HOLDS(sevens, int64_t, 7, 7, 7);
    TRY_HOLDS(sum, int64_t, 10);
    return CLEAVE_OK;
}

SCENARIO(manipulation, 0) {
    cleave_view x, joined = {0}, tiled = {0}, differences = {0};
    CLEAVE_TRY(try_counting(rt, 2, &x));
    CLEAVE_TRY(cleave_concat(&joined, CLEAVE_VIEWS(x, cleave_rows(x, 1, 2)), 0, NULL));
    CLEAVE_TRY(cleave_roll(&joined, joined, 1, 0, NULL));
    CLEAVE_TRY(cleave_tile(&tiled, joined, (int64_t[]){2}, 1, NULL));
    CLEAVE_TRY(cleave_diff(&differences, tiled, 2, 0, NULL));
    TRY_HOLDS(differences, int64_t, 2, -1, -1, 2);
    return CLEAVE_OK;
}

SCENARIO(arithmetic, 0) {
    cleave_view x, small = {0}, chosen = {0}, halves = {0};
    CLEAVE_TRY(try_counting(rt, 4, &x));
    CLEAVE_TRY(cleave_less(&small, x, cleave_int(2), NULL));
    CLEAVE_TRY(cleave_subtract(&x, x, cleave_index(x, "::-1"), NULL));
    CLEAVE_TRY(cleave_where(&chosen, small, cleave_int(-1), x, NULL));
    CLEAVE_TRY(cleave_divide(&halves, chosen, cleave_int(2), NULL));
    CLEAVE_TRY(cleave_clip(&halves, halves, cleave_int(-1), cleave_int(1), NULL));
    TRY_HOLDS(halves, double, -0.5, -0.5, 0.5, 1);
    return CLEAVE_OK;
}

SCENARIO(expression, 0) {
    cleave_view x, line = {0};
    CLEAVE_TRY(try_counting(rt, 2, &x));
    CLEAVE_TRY(cleave_eval(&line, "5 * x + 3", CLEAVE_VARIABLES({"x", x}), NULL));
    TRY_HOLDS(line, int64_t, 3, 8);
    return CLEAVE_OK;
}

SCENARIO(reductions, 0) {
    const int64_t count = 9000; /* several leaves, which straddle the parts */
    cleave_view x, sum = {0}, columns = {0}, where = {0};
    CLEAVE_TRY(try_counting(rt, count, &x));
    CLEAVE_TRY(cleave_reduce(&sum, x, CLEAVE_SUM, CLEAVE_ALL_AXES, NULL));
    CLEAVE_TRY(cleave_reduce(&columns, as_rows(x, count / 2), CLEAVE_MEAN, 0, NULL));
    CLEAVE_TRY(cleave_reduce(&where, as_rows(cleave_rows(x, 0, 6), 2), CLEAVE_ARGMAX, 1, NULL));
    TRY_HOLDS(sum, int64_t, count * (count - 1) / 2);
    TRY_HOLDS(columns, double, 4499, 4500);
    TRY_HOLDS(where, int64_t, 2, 2);
    return CLEAVE_OK;
}

static cleave_status try_vector(cleave_runtime *rt, const int64_t values[4], cleave_view *array) {
    CLEAVE_TRY(try_counting(rt, 4, array));
    return cleave_write(*array, values, 4 * sizeof *values);
}

SCENARIO(gather_and_scatter, 0) {
    cleave_view x, index, picked = {0};
    CLEAVE_TRY(try_counting(rt, 8, &x));
    CLEAVE_TRY(try_vector(rt, (int64_t[]){7, 0, -3, 0}, &index));
    CLEAVE_TRY(cleave_gather(&picked, x, index, 0, NULL));
    CLEAVE_TRY(cleave_scatter_add(x, index, cleave_index(picked, "::-1"), 0, NULL));
    TRY_HOLDS(x, int64_t, 12, 1, 2, 3, 4, 5, 6, 7);
    CLEAVE_TRY(cleave_scatter(x, index, cleave_rows(x, 1, 5), 0, NULL));
    TRY_HOLDS(x, int64_t, 4, 1, 2, 3, 4, 3, 6, 1);
    return CLEAVE_OK;
}

static cleave_status gather_twice(cleave_runtime *rt) {
    cleave_view x, index, picked = {0};
    CLEAVE_TRY(try_counting(rt, 4000, &x));
    CLEAVE_TRY(try_vector(rt, (int64_t[]){3999, 0, 2500, 1200}, &index));
    for (int repeat = 0; repeat < 2; repeat++)
        CLEAVE_TRY(cleave_gather(&picked, x, index, 0, NULL));
    TRY_HOLDS(picked, int64_t, 3999, 0, 2500, 1200);
    return CLEAVE_OK;
}

/* The source fits on no device, so the indices go to its owners. */
SCENARIO(gather_among_peers, 16 * KIB) {
    return gather_twice(rt);
}

/* Nor does the whole operation fit on them all at once. */
SCENARIO(gather_by_exchange, 8 * KIB) {
    return gather_twice(rt);
}

SCENARIO(ordered_scatter_add, 0) {
    cleave_view x, index;
    CLEAVE_TRY(
        cleave_array_create(rt, &CLEAVE_ARRAY(.dtype = CLEAVE_FLOAT64, CLEAVE_SHAPE(2)), &x));
    CLEAVE_TRY(cleave_write(x, (double[]){1, 2}, 2 * sizeof(double)));
    CLEAVE_TRY(try_vector(rt, (int64_t[]){1, 0, 1, 1}, &index));
    CLEAVE_TRY(cleave_scatter_add(x, index, cleave_rows(x, 0, 1), 0, NULL));
    TRY_HOLDS(x, double, 2, 5);
    return CLEAVE_OK;
}

SCENARIO(repeat_and_histogram, 0) {
    cleave_view x, repeated = {0}, counts = {0};
    CLEAVE_TRY(cleave_array_create(
        rt, &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(2), .layout.parts = 1), &x));
    CLEAVE_TRY(cleave_write(x, (int64_t[]){1, 2}, 2 * sizeof(int64_t)));
    CLEAVE_TRY(cleave_repeat(&repeated, x, x, 0, NULL));
    CLEAVE_TRY(cleave_histogram(&counts, NULL, repeated, NULL, x, NULL, NULL));
    TRY_HOLDS(counts, int64_t, 3);
    return CLEAVE_OK;
}

SCENARIO(masks_and_indexed_arguments, 0) {
    cleave_view x, mask = {0}, positions = {0};
    affine_params negate = {-1, 0};
    CLEAVE_TRY(try_counting(rt, 4, &x));
    CLEAVE_TRY(cleave_greater(&mask, x, cleave_int(1), NULL));
    CLEAVE_TRY(cleave_nonzero(&positions, mask, NULL));
    CLEAVE_TRY(cleave_submit(rt,
                             &CLEAVE_TASK(.kernel = &affine_kernel, CLEAVE_PARAMS(negate),
                                          CLEAVE_ARGS(cleave_indexed(cleave_out(x), &positions, 0),
                                                      cleave_in(positions))),
                             NULL));
    TRY_HOLDS(x, int64_t, 0, 1, -2, -3);
    return CLEAVE_OK;
}

SCENARIO(accumulation, 0) {
    cleave_view x, total;
    affine_params same = {1, 0};
    CLEAVE_TRY(try_counting(rt, SCENARIO_PARTS, &x));
    CLEAVE_TRY(try_counting(rt, 1, &total));
    const cleave_arg sums[] = {cleave_accumulate(total, CLEAVE_SUM),
                               cleave_accumulate_any_order(total, CLEAVE_SUM)};
    for (int i = 0; i < COUNT_OF(sums); i++)
        CLEAVE_TRY(cleave_launch(rt,
                                 &CLEAVE_TASK(.kernel = &affine_kernel, CLEAVE_PARAMS(same),
                                              CLEAVE_ARGS(sums[i], cleave_in(x))),
                                 NULL));
    TRY_HOLDS(total, int64_t, 12);
    return CLEAVE_OK;
}

SCENARIO(sorting, 0) {
    cleave_view x, order = {0};
    CLEAVE_TRY(try_vector(rt, (int64_t[]){5, -1, 9, 5}, &x));
    CLEAVE_TRY(cleave_argsort(&order, x, NULL));
    CLEAVE_TRY(cleave_permute(x, order, 0, NULL));
    TRY_HOLDS(x, int64_t, -1, 5, 5, 9);
    CLEAVE_TRY(cleave_sort(&order, order, NULL));
    TRY_HOLDS(order, int64_t, 0, 1, 2, 3);
    return CLEAVE_OK;
}

SCENARIO(selecting_and_searching, 0) {
    cleave_view x, values = {0}, found = {0}, order = {0}, best = {0};
    CLEAVE_TRY(cleave_array_create(
        rt, &CLEAVE_ARRAY(.dtype = CLEAVE_INT8, CLEAVE_SHAPE(4), .layout.parts = 1), &x));
    CLEAVE_TRY(cleave_write(x, (int8_t[]){5, -1, 9, 5}, 4));
    CLEAVE_TRY(cleave_unique(&values, NULL, NULL, NULL, x, NULL));
    CLEAVE_TRY(cleave_searchsorted(&found, values, x, NULL));
    CLEAVE_TRY(cleave_argsort_by(&order, CLEAVE_VIEWS(as_rows(x, 2), as_rows(x, 2)), 1, NULL));
    CLEAVE_TRY(cleave_top_k(&best, NULL, x, 1, 0, NULL));
    TRY_HOLDS(found, int64_t, 1, 0, 2, 1);
    TRY_HOLDS(order, int64_t, 1, 0, 1, 0);
    TRY_HOLDS(best, int8_t, 9);
    return CLEAVE_OK;
}
