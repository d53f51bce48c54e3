/* The bytes of sorts along an axis and by keys, of top_k, searchsorted and unique. */
#include "tests/bytes/bytes.h"

#include <stdlib.h>

/* Samples, splitters, the pieces' offsets and counts of runs, for each device. */
#define TABLE_BYTES (16 * KIB)

static int64_t *draw_values(trial *t, int64_t count, int64_t kinds) {
    int64_t *values = malloc((size_t)count * sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = random_between(&t->random, 0, kinds - 1) * 1000003;
    return values;
}

/* In even parts along `axis`, one or more for each device. */
static cleave_view draw_array(trial *t, cleave_array_spec spec, int axis, int64_t kinds) {
    spec.dtype = CLEAVE_INT64;
    spec.layout.axis = axis;
    spec.layout.parts = t->device_count * random_between(&t->random, 1, 2);
    int64_t *values = draw_values(t, spec.shape[0] * (spec.ndim > 1 ? spec.shape[1] : 1), kinds);
    cleave_view view = trial_laid_out(t, &spec, values);
    free(values);
    return view;
}

/* Otherwise a line is collected once, and its results stay where they were made. */
BYTES_PROPERTY(whole_lines_are_sorted_where_they_lie, 6) {
    trial_start(t, 0);
    cleave_array_spec spec = CLEAVE_ARRAY(
        CLEAVE_SHAPE(random_between(&t->random, 40, 90), random_between(&t->random, 40, 90)),
        .fortran_order = random_one_in(&t->random, 2));
    int split = (int)random_between(&t->random, 0, 1), axis = 1 - split;
    cleave_view a = draw_array(t, spec, split, 9), outs[5] = {0};
    int64_t before = trial_moved(t);
    OK(cleave_sort_axis(outs, a, axis, NULL));
    OK(cleave_sort_by(outs + 1, CLEAVE_VIEWS(a, outs[0]), CLEAVE_VIEWS(a, outs[0]), axis, NULL));
    OK(cleave_top_k(outs + 3, outs + 4, a, 3, axis, NULL));
    trial_bound(trial_moved(t) - before, 0, 1, 0);
    OK(cleave_sort_axis(outs, a, split, NULL));
    trial_bound(trial_moved(t) - before,
                8 * cleave_count(a) / t->device_count * (t->device_count - 1), 1.05, 0);
}

BYTES_PROPERTY(a_payload_travels_once_with_its_key, 3) {
    trial_start(t, 0);
    int64_t count = random_between(&t->random, 50000, 70000);
    cleave_view columns[2] = {draw_array(t, CLEAVE_ARRAY(CLEAVE_SHAPE(count)), 0, count)};
    OK(cleave_copy(&columns[1], columns[0], NULL));
    int64_t before = trial_moved(t), least = 16 * count / t->device_count * (t->device_count - 1);
    OK(cleave_sort_by(columns, columns, 2, columns, 1, 0, NULL));
    trial_bound(trial_moved(t) - before, least, 1.05, TABLE_BYTES * t->device_count);
}

/* A candidate is a value and its position. */
BYTES_PROPERTY(only_candidates_for_the_top_k_travel, 6) {
    trial_start(t, 0);
    int64_t count = random_between(&t->random, 50000, 200000),
            k = random_between(&t->random, 1, 99);
    cleave_view in = draw_array(t, CLEAVE_ARRAY(CLEAVE_SHAPE(count)), 0, count), outs[2] = {0};
    int64_t before = trial_moved(t);
    OK(cleave_top_k(outs, outs + 1, in, k, 0, NULL));
    trial_bound(trial_moved(t) - before, 16 * k * (t->device_count - 1), 1, 0);
}

/* The smaller goes to the other: the table, or the values with their counts. */
BYTES_PROPERTY(a_search_moves_the_table_or_the_values, 6) {
    trial_start(t, 0);
    int64_t lengths[] = {random_between(&t->random, 20, 500),
                         random_between(&t->random, 20000, 40000)};
    bool is_table_long = random_one_in(&t->random, 2);
    cleave_view table = draw_array(t, CLEAVE_ARRAY(CLEAVE_SHAPE(lengths[is_table_long])), 0, 1);
    cleave_view values = draw_array(t, CLEAVE_ARRAY(CLEAVE_SHAPE(lengths[!is_table_long])), 0, 9);
    cleave_view out = {0};
    int64_t before = trial_moved(t);
    OK(cleave_searchsorted(&out, table, values, NULL));
    trial_bound(trial_moved(t) - before, 8 * lengths[0] * (t->device_count - 1), 1 + is_table_long,
                0);
}

/* If they are few, only the distinct elements travel, even for the inverse. */
BYTES_PROPERTY(unique_moves_few_kinds_or_sorts, 6) {
    trial_start(t, 0);
    bool are_few = random_one_in(&t->random, 2);
    int64_t count = random_between(&t->random, 50000, 70000), kinds = are_few ? 50 : count;
    cleave_view in = draw_array(t, CLEAVE_ARRAY(CLEAVE_SHAPE(count)), 0, kinds), outs[3] = {0};
    int64_t before = trial_moved(t);
    OK(cleave_unique(outs, outs + 1, NULL, are_few ? outs + 2 : NULL, in, NULL));
    int64_t least = are_few ? 0 : 8 * count / t->device_count * (t->device_count - 1);
    trial_bound(trial_moved(t) - before, least, 1.1, TABLE_BYTES * t->device_count);
}
