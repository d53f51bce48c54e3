/* Gathers and scatters. The least that one can move is, for each device, the elements of
 * the distinct rows that its indices name and that are at home elsewhere. Floats that are added in
 * order cannot be combined, so there each index counts. */
#include "tests/bytes/bytes.h"

#include <stdlib.h>

#define ITEM 8

typedef enum action {
    GATHER,
    SCATTER,
    ADD_INTEGERS,
    FLOAT_MAXIMA,
    ADD_FLOATS,
    ADD_FLOATS_IN_ANY_ORDER
} action;

typedef struct indexing {
    action action;
    int64_t rows, width, count;
    int64_t *chosen;
    void *table, *terms; /* serial copies, of int64 or of doubles that are whole numbers */
    cleave_view data, index, values;
} indexing;

static void draw_rows(random_source *r, indexing *x) {
    int64_t pattern = random_between(r, 0, 6), few = random_between(r, 1, 300);
    for (int64_t i = 0; i < x->count; i++) {
        int64_t any = random_between(r, 0, x->rows - 1), along = i * x->rows / x->count;
        const int64_t rows[] = {any,
                                along,
                                x->rows - 1 - along,
                                along + x->rows + random_between(r, -4, 4), /* a periodic band */
                                random_one_in(r, 100) ? any : along,
                                (int64_t)(scramble((uint64_t)(any % few)) >> 1),
                                any >> random_between(r, 0, 14)};
        x->chosen[i] = rows[pattern] % x->rows;
    }
}

static void *random_numbers(random_source *r, const indexing *x, int64_t count) {
    void *numbers = malloc((size_t)count * ITEM);
    for (int64_t i = 0; i < count; i++)
        if (x->action >= FLOAT_MAXIMA)
            ((double *)numbers)[i] = (double)random_between(r, 1, 999);
        else
            ((int64_t *)numbers)[i] = random_between(r, 1, 999);
    return numbers;
}

static cleave_view split_by_rows(trial *t, const cleave_dtype *dtype, int64_t rows, int64_t width,
                                 const void *values) {
    return trial_laid_out(
        t, &CLEAVE_ARRAY(.dtype = dtype, .ndim = 1 + (width > 0), .shape = {rows, width}), values);
}

static indexing draw(trial *t, int64_t rows, int64_t width, int64_t count, bool is_any_view) {
    random_source *r = &t->random;
    indexing x = {(action)random_between(r, GATHER, ADD_FLOATS_IN_ANY_ORDER), rows, width, count,
                  malloc((size_t)count * sizeof(int64_t))};
    const cleave_dtype *dtype = x.action >= FLOAT_MAXIMA ? CLEAVE_FLOAT64 : CLEAVE_INT64;
    draw_rows(r, &x);
    x.table = random_numbers(r, &x, rows * width);
    x.terms = random_numbers(r, &x, count * width);
    x.data = is_any_view ? trial_view(t, dtype, 2, (int64_t[]){rows, width}, x.table)
                         : split_by_rows(t, dtype, rows, width, x.table);
    x.index = split_by_rows(t, CLEAVE_INT64, count, 0, x.chosen);
    x.values = split_by_rows(t, dtype, count, width, x.terms);
    return x;
}

static int64_t least_bytes(const trial *t, const indexing *x) {
    int8_t *homes = trial_homes(t, x->data), *users = trial_homes(t, x->index);
    uint8_t *has_row = calloc((size_t)x->rows, 1);
    int64_t bytes = 0;
    for (int64_t i = 0; i < x->count; i++) {
        int64_t row = x->chosen[i];
        for (int64_t column = 0; column < x->width && !(has_row[row] >> users[i] & 1); column++)
            bytes += homes[row * x->width + column] != users[i] ? ITEM : 0;
        has_row[row] |= (uint8_t)((x->action != ADD_FLOATS) << users[i]);
    }
    free(homes);
    free(users);
    free(has_row);
    return bytes;
}

static void apply_serially(const indexing *x) {
    for (int64_t at = 0; at < x->count * x->width; at++) {
        int64_t cell = x->chosen[at / x->width] * x->width + at % x->width;
        int64_t *table = x->table, *terms = x->terms;
        if (x->action == GATHER)
            terms[at] = table[cell];
        else if (x->action <= ADD_INTEGERS)
            table[cell] = terms[at] + (x->action == SCATTER ? 0 : table[cell]);
        else if (x->action == FLOAT_MAXIMA) /* positive doubles are in the order of their bits */
            table[cell] = max64(table[cell], terms[at]);
        else
            ((double *)x->table)[cell] += ((double *)x->terms)[at];
    }
}

/* Gives the bytes that it moved, once its results have been checked. */
static int64_t run(trial *t, indexing *x) {
    const cleave_options *options =
        &CLEAVE_OPTIONS(.any_order = x->action == ADD_FLOATS_IN_ANY_ORDER);
    int64_t before = trial_moved(t);
    if (x->action == GATHER)
        OK(cleave_gather(&x->values, x->data, x->index, 0, options));
    else if (x->action == SCATTER)
        OK(cleave_scatter(x->data, x->index, x->values, 0, options));
    else if (x->action == FLOAT_MAXIMA)
        OK(cleave_scatter_reduce(x->data, x->index, x->values, CLEAVE_MAX, 0, options));
    else
        OK(cleave_scatter_add(x->data, x->index, x->values, 0, options));
    int64_t moved = trial_moved(t) - before;
    apply_serially(x);
    check_bytes(x->data, x->table, (size_t)(x->rows * x->width * ITEM), __FILE__, __LINE__);
    check_bytes(x->values, x->terms, (size_t)(x->count * x->width * ITEM), __FILE__, __LINE__);
    free(x->chosen);
    free(x->table);
    free(x->terms);
    return moved;
}

/* An offset travels with each row, and duplicates are combined within a chunk, if they are many. */
BYTES_PROPERTY(indexing_a_table_split_by_rows_moves_at_most_four_times_the_least, 150) {
    random_source *r = &t->random;
    trial_start(t, 0);
    indexing x = draw(t, random_between(r, 3000, 20000), random_between(r, 1, 5),
                      (int64_t)1 << random_between(r, 5, 15), false);
    int64_t least = least_bytes(t, &x);
    trial_bound(run(t, &x), least, 4, 8 * KIB);
}

/* After a reshape, a row that runs across the end of one of its array's rows counts as both. */
static int64_t bytes_around_rows(const trial *t, const indexing *x) {
    const cleave_view *whole = &t->arrays[0].whole;
    bool is_reshaped = whole->ndim == 2 && cleave_is_contiguous(x->data) &&
                       cleave_count(*whole) == x->rows * x->width &&
                       whole->shape[1] % x->width != 0;
    return is_reshaped ? x->count * 2 * whole->shape[1] * ITEM : 0;
}

/* The host lists the index, for 20 bytes each, once for every partition that cuts a row. */
BYTES_PROPERTY(few_indices_move_what_they_touch_in_any_view, 150) {
    random_source *r = &t->random;
    trial_start(t, 0);
    indexing x = draw(t, random_between(r, 5000, 9000), random_between(r, 1, 12),
                      random_between(r, 1, 40), true);
    int64_t least = least_bytes(t, &x) + bytes_around_rows(t, &x);
    trial_bound(run(t, &x), least, 2, 32 * x.count * x.width + 4 * KIB);
}

/* Rows may be on the host, and making room for the values may evict one piece on each device. */
BYTES_PROPERTY(few_indices_do_not_bring_an_evicted_table_back, 100) {
    random_source *r = &t->random;
    int64_t rows = random_between(r, 5000, 9000), width = random_between(r, 4, 12);
    int64_t budget = rows * width * ITEM / t->device_count / random_between(r, 1, 8);
    bool evicts_all = random_one_in(r, 2);
    trial_start(t, budget);
    indexing x = draw(t, rows, width, random_between(r, 1, 40), true);
    if (evicts_all)
        OK(cleave_evict(t->arrays[0].whole, 0, NULL));
    trial_bound(run(t, &x), x.count * width * ITEM + bytes_around_rows(t, &x), 6,
                evicts_all ? 4 * KIB : t->device_count * budget / 2);
}

/* The table may be put in plain form and back, or go to the host with all else. */
BYTES_PROPERTY(many_indices_move_a_few_times_their_arrays_in_any_view_and_budget, 100) {
    random_source *r = &t->random;
    int64_t rows = random_between(r, 500, 4000), width = random_between(r, 1, 6);
    int64_t count = random_between(r, rows / 8, 3 * rows);
    int64_t bytes = ((rows + count) * width + count) * ITEM;
    trial_start(t, random_one_in(r, 3) ? 0 : max64(bytes >> random_between(r, 0, 7), 2 * KIB));
    indexing x = draw(t, rows, width, count, true);
    trial_bound(run(t, &x), bytes, 6, 8 * KIB);
}

static int64_t *random_below(trial *t, int64_t count, int64_t bound) {
    int64_t *numbers = malloc((size_t)count * ITEM);
    for (int64_t i = 0; i < count; i++)
        numbers[i] = random_between(&t->random, 0, bound - 1);
    return numbers;
}

static void index_by_few_pairs(trial *t, cleave_view table) {
    const int64_t count = 20;
    cleave_view indices[2], out = {0};
    for (int d = 0; d < 2; d++) {
        int64_t *chosen = random_below(t, count, table.shape[d]);
        indices[d] = split_by_rows(t, CLEAVE_INT64, count, 0, chosen);
        free(chosen);
    }
    int64_t before = trial_moved(t);
    OK(cleave_gather_nd(&out, table, indices, 2, 0, NULL));
    OK(cleave_scatter_nd(table, indices, 2, out, CLEAVE_MIN, 0, NULL));
    trial_bound(trial_moved(t) - before, 2 * count * ITEM, 6, KIB);
}

BYTES_PROPERTY(few_pairs_of_indices_leave_a_table_where_it_is_in_any_view, 30) {
    random_source *r = &t->random;
    trial_start(t, 0);
    int64_t shape[] = {random_between(r, 100, 200), random_between(r, 100, 200)};
    index_by_few_pairs(t, trial_view(t, CLEAVE_INT64, 2, shape, NULL));
}

BYTES_PROPERTY(few_pairs_of_indices_cost_no_more_if_each_device_has_several_blocks, 4) {
    t->device_count = TRIAL_MOST_DEVICES;
    trial_start(t, 0);
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(144, 100),
                                          .layout.block = random_between(&t->random, 6, 8));
    index_by_few_pairs(t, trial_laid_out(t, &spec, NULL));
}

/* Every row is wanted at its own home, and only tables of sizes move. */
BYTES_PROPERTY(working_along_the_rows_of_a_matrix_moves_none_of_it, 10) {
    random_source *r = &t->random;
    trial_start(t, 0);
    int64_t rows = random_between(r, 300, 600), width = random_between(r, 50, 100);
    int64_t *chosen = random_below(t, rows * width, width);
    cleave_view matrix = split_by_rows(t, CLEAVE_INT64, rows, width, chosen), out = {0};
    free(chosen);
    int64_t before = trial_moved(t);
    OK(cleave_take_along_axis(&out, matrix, matrix, 1, NULL));
    OK(cleave_put_along_axis(out, matrix, matrix, CLEAVE_MAX, 1, NULL));
    trial_bound(trial_moved(t) - before, 0, 1, 8 * KIB);
}

BYTES_PROPERTY(working_down_a_matrix_that_is_split_by_columns_moves_none_of_it, 5) {
    trial_start(t, 0);
    int64_t rows = random_between(&t->random, 50, 100),
            width = random_between(&t->random, 300, 600);
    int64_t *chosen = random_below(t, rows * width, rows);
    cleave_view by_rows = split_by_rows(t, CLEAVE_INT64, rows, width, chosen), matrix, out = {0};
    free(chosen);
    OK(cleave_array_create(
        cleave_runtime_of(by_rows),
        &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(rows, width), .layout.axis = 1),
        &matrix));
    OK(cleave_assign(matrix, by_rows, NULL));
    int64_t before = trial_moved(t);
    OK(cleave_take_along_axis(&out, matrix, matrix, 0, NULL));
    trial_bound(trial_moved(t) - before, 0, 1, KIB);
}

BYTES_PROPERTY(repeating_moves_only_totals, 10) {
    trial_start(t, 0);
    int64_t count = random_between(&t->random, 2000, 9000), *given = random_below(t, count, 5);
    cleave_view counts = split_by_rows(t, CLEAVE_INT64, count, 0, given), even = {0}, out = {0};
    free(given);
    int64_t before = trial_moved(t);
    OK(cleave_repeat(&even, counts, cleave_int(3), 0, NULL));
    OK(cleave_repeat(&out, counts, counts, 0, NULL));
    trial_bound(trial_moved(t) - before, 0, 1, KIB);
}

/* A device gets the edges, and sends a table for each of the two. */
BYTES_PROPERTY(counting_into_bins_moves_only_tables_in_any_layout, 20) {
    random_source *r = &t->random;
    trial_start(t, 0);
    int64_t shape[] = {random_between(r, 100, 200), 100}, bins = random_between(r, 1, 100);
    int64_t *given = random_below(t, shape[0] * shape[1], bins);
    cleave_view values = trial_array(t, CLEAVE_INT64, 2, shape, given), counts = {0};
    free(given);
    int64_t before = trial_moved(t);
    OK(cleave_histogram(&counts, NULL, values, NULL, cleave_int(bins), (double[]){0, 50}, NULL));
    OK(cleave_bincount(&counts, values, NULL, 0, NULL));
    trial_bound(trial_moved(t) - before, bins * ITEM * 3 * t->device_count, 2, KIB);
}
