/* Sorts along an axis and by keys, top_k, searchsorted and unique, at the sizes at which a GPU
 * changes its method. The model test and tests/app/test_ordering.py cover views and types. */
#include "tests/support/harness.h"

#include "tests/support/sorting.h"

#include <math.h>
#include <stdlib.h>

typedef struct matrix {
    cleave_view view;
    int32_t *values;
} matrix;

/* Of `kinds` different values, around 0. */
static matrix make_matrix(cleave_runtime *rt, int64_t rows, int64_t columns, int64_t kinds) {
    matrix m = {.values = malloc((size_t)(rows * columns) * sizeof *m.values)};
    random_source source = {(uint64_t)(columns + kinds)};
    for (int64_t i = 0; i < rows * columns; i++)
        m.values[i] = (int32_t)(random_between(&source, 0, kinds - 1) - kinds / 2);
    OK(cleave_array_create(
        rt, &CLEAVE_ARRAY(.dtype = CLEAVE_INT32, CLEAVE_SHAPE(rows, columns), .layout.parts = 1),
        &m.view));
    OK(cleave_write(m.view, m.values, (size_t)(rows * columns) * sizeof *m.values));
    return m;
}

static void check_taken(cleave_view view, const void *values, const int64_t *order) {
    int64_t count = cleave_count(view);
    void *expected = reference_take(view.dtype, values, order, count);
    check_bytes(view, expected, (size_t)(count * cleave_dtype_size(view.dtype)), __FILE__,
                __LINE__);
    free(expected);
}

static void lines_of_every_length_sort(void **state) {
    const int64_t shapes[][2] = {{700, 3}, {5, 65}, {2, 2049}};
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        matrix m = make_matrix(*state, shapes[i][0], shapes[i][1], 40);
        reference_keys keys = {1, {CLEAVE_INT32}, {m.values}, .descending = i % 2 == 0};
        int64_t *order = reference_order(&keys, 2, shapes[i], 1);
        OK(cleave_sort_axis(&m.view, m.view, 1, &CLEAVE_OPTIONS(.descending = keys.descending)));
        check_taken(m.view, m.values, order);
        free(order);
        free(m.values);
    }
}

static void the_first_of_equal_elements_are_selected(void **state) {
    const int64_t cases[][3] = {{9, 30, 4}, {2, 2500, -512}, {1, 2100, 513}, {1, 16500, 9}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        int64_t rows = cases[i][0], columns = cases[i][1], k = abs64(cases[i][2]);
        matrix m = make_matrix(*state, rows, columns, 1 + columns / 4);
        reference_keys keys = {1, {CLEAVE_INT32}, {m.values}, .descending = cases[i][2] > 0};
        int64_t *order = reference_order(&keys, 2, cases[i], 1);
        cleave_view values = {0}, positions = {0};
        OK(cleave_top_k(&values, &positions, m.view, cases[i][2], 1, NULL));
        for (int64_t at = 0; at < rows * k; at++)
            order[at] = order[at / k * columns + at % k];
        check_taken(values, m.values, order);
        for (int64_t at = 0; at < rows * k; at++)
            order[at] %= columns;
        check_bytes(positions, order, (size_t)(rows * k) * sizeof *order, __FILE__, __LINE__);
        free(order);
        free(m.values);
    }
}

static void descending_puts_nans_first_and_keeps_ties_in_order(void **state) {
    double values[] = {0.0, NAN, 2, -0.0, -NAN, 2};
    cleave_view keys = make_vector(*state, CLEAVE_FLOAT64, 6, 0, values), order = {0};
    cleave_view tags = make_vector(*state, CLEAVE_INT8, 6, 2, "abcdef");
    const cleave_options *down = &CLEAVE_OPTIONS(.descending = true);
    OK(cleave_argsort(&order, keys, down));
    HOLDS(order, int64_t, 1, 4, 2, 5, 0, 3);
    OK(cleave_sort_by(&tags, &tags, 1, &keys, 1, 0, down));
    HOLDS(tags, char, 'b', 'e', 'c', 'f', 'a', 'd');
    OK(cleave_sort_by(&keys, &keys, 1, &keys, 1, 0, down));
    HOLDS(keys, double, NAN, -NAN, 2, 2, 0.0, -0.0);
}

static void searches_reach_both_ends_of_the_order(void **state) {
    const cleave_options *right = &CLEAVE_OPTIONS(.right = true);
    float table[] = {-INFINITY, 0.0F, -0.0F, 1, NAN, -NAN}, values[] = {-0.0F, NAN, -INFINITY, 2};
    cleave_view floats = make_vector(*state, CLEAVE_FLOAT32, 6, 0, table), found = {0};
    cleave_view sought = make_vector(*state, CLEAVE_FLOAT32, 4, 0, values);
    OK(cleave_searchsorted(&found, floats, sought, NULL));
    HOLDS(found, int64_t, 1, 4, 0, 4);
    OK(cleave_searchsorted(&found, floats, sought, right));
    HOLDS(found, int64_t, 3, 6, 1, 4);
    cleave_view ends = INTEGERS(*state, 0, INT64_MIN, 3, INT64_MAX, INT64_MAX);
    OK(cleave_searchsorted(&ends, ends, ends, right));
    HOLDS(ends, int64_t, 1, 2, 4, 4);
}

/* Few kinds are hashed, and many are sorted. */
static void unique_finds_counts_firsts_and_the_inverse(void **state) {
    enum {
        COUNT = 1500
    };
    for (int64_t kinds = 3; kinds <= 900; kinds *= 300) {
        matrix m = make_matrix(*state, 1, COUNT, kinds);
        int64_t counts[COUNT], first[COUNT], inverse[COUNT], distinct = 0;
        for (int64_t value = -kinds; value < kinds; value++) {
            counts[distinct] = 0;
            for (int64_t i = COUNT - 1; i >= 0; i--)
                if (m.values[i] == value) {
                    counts[distinct]++;
                    first[distinct] = i;
                    inverse[i] = distinct;
                }
            distinct += counts[distinct] > 0;
        }
        cleave_view in = make_vector(*state, CLEAVE_INT32, COUNT, 0, m.values), outs[4] = {0};
        OK(cleave_unique(outs, outs + 1, outs + 2, outs + 3, in, NULL));
        check_bytes(outs[1], counts, (size_t)distinct * sizeof *counts, __FILE__, __LINE__);
        check_bytes(outs[2], first, (size_t)distinct * sizeof *first, __FILE__, __LINE__);
        check_bytes(outs[3], inverse, sizeof inverse, __FILE__, __LINE__);
        check_taken(outs[0], m.values, first);
        free(m.values);
    }
}

/* With one repeat, some strips of the sorted vector have none. */
static void unique_lists_stretches_without_repeats(void **state) {
    enum {
        COUNT = 4200,
        REPEATED = 5
    };
    static int64_t values[COUNT], distinct[COUNT], counts[COUNT], inverse[COUNT];
    for (int64_t repeats = 0; repeats <= 1; repeats++) {
        int64_t length = COUNT - repeats;
        size_t bytes = (size_t)length * sizeof(int64_t);
        for (int64_t i = 0; i < COUNT; i++) {
            inverse[i] = i < length ? length - 1 - i : REPEATED;
            values[i] = 3 * inverse[i];
            distinct[i] = 3 * i;
            counts[i] = 1 + repeats * (i == REPEATED);
        }
        cleave_view in = make_vector(*state, CLEAVE_INT64, COUNT, 1, values), outs[3] = {0};
        OK(cleave_unique(outs, NULL, NULL, NULL, in, NULL));
        check_bytes(outs[0], distinct, bytes, __FILE__, __LINE__);
        cleave_view reversed = cleave_index(outs[0], "::-1");
        OK(cleave_unique(&reversed, NULL, NULL, NULL, in, NULL));
        check_bytes(reversed, distinct, bytes, __FILE__, __LINE__);
        OK(cleave_unique(NULL, outs + 1, NULL, outs + 2, in, NULL));
        check_bytes(outs[1], counts, bytes, __FILE__, __LINE__);
        check_bytes(outs[2], inverse, sizeof inverse, __FILE__, __LINE__);
    }
}

/* Lanes of a GPU reach the hash table in any order. */
static void unique_takes_the_first_zero_and_the_first_nan(void **state) {
    enum {
        COUNT = 2048
    };
    float values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = i < 30 ? 1 : i % 2 == 0 ? -0.0F : -NAN;
    values[30] = 0.0F;
    values[31] = NAN;
    cleave_view in = make_vector(*state, CLEAVE_FLOAT32, COUNT, 1, values);
    cleave_view distinct = {0}, first = {0};
    OK(cleave_unique(&distinct, NULL, &first, NULL, in, NULL));
    HOLDS(first, int64_t, 30, 0, 31);
    HOLDS(distinct, float, 0.0F, 1, NAN);
}

static void strings_are_keys_of_a_grouped_reduction(void **state) {
    enum {
        COUNT = 300
    };
    typedef struct name {
        char text[10];
    } name;
    const name kinds[] = {{"long name2"}, {"long name1"}, {"elm"}};
    name names[COUNT];
    for (int i = 0; i < COUNT; i++)
        names[i] = kinds[i % 3];
    const cleave_dtype *dtype;
    OK(cleave_dtype_parse("S10", &dtype));
    cleave_view keys = make_vector(*state, dtype, COUNT, 0, names), labels = {0}, ids = {0},
                least = {0};
    cleave_dtype_release(dtype);
    OK(cleave_unique(&labels, NULL, NULL, &ids, keys, NULL));
    OK(cleave_groupby(&least, make_counting(*state, COUNT, 0), CLEAVE_MIN,
                      &CLEAVE_GROUPING(.keys = ids, .groups = labels.shape[0]), NULL));
    HOLDS(labels, name, kinds[2], kinds[1], kinds[0]);
    HOLDS(least, int64_t, 2, 1, 0);
}

static cleave_status rank_columns(const cleave_call *call) {
    cleave_view view = *(const cleave_view *)call->params, values = {0};
    if (cleave_unique(&values, NULL, NULL, NULL, view, NULL) != CLEAVE_ERR_DEADLOCK)
        return cleave_fail(CLEAVE_ERR_TASK, "unique did not refuse to block");
    return cleave_argsort_by(&view, CLEAVE_VIEWS(view, view), 0, NULL);
}

static void a_kernel_may_do_what_does_not_block(void **state) {
    static const cleave_kernel kernel = CLEAVE_KERNEL(.cpu = rank_columns);
    cleave_view a = cleave_reshape(INTEGERS(*state, 0, 7, 1, 5, 3, 6, 2), 2, (int64_t[]){3, 2});
    OK(cleave_submit(*state,
                     &CLEAVE_TASK(.kernel = &kernel, CLEAVE_PARAMS(a),
                                  CLEAVE_ARGS(cleave_for_children(cleave_inout(a)))),
                     NULL));
    HOLDS(a, int64_t, 1, 0, 2, 2, 0, 1);
}

SUITE_MAIN(SUITE_TEST(lines_of_every_length_sort),
           SUITE_TEST(the_first_of_equal_elements_are_selected),
           SUITE_TEST(descending_puts_nans_first_and_keeps_ties_in_order),
           SUITE_TEST(searches_reach_both_ends_of_the_order),
           SUITE_TEST(unique_finds_counts_firsts_and_the_inverse),
           SUITE_TEST(unique_lists_stretches_without_repeats),
           SUITE_TEST(unique_takes_the_first_zero_and_the_first_nan),
           SUITE_TEST(strings_are_keys_of_a_grouped_reduction),
           SUITE_TEST(a_kernel_may_do_what_does_not_block))
