/* The bytes of reductions and group-by. */
#include "core/shape.h"
#include "tests/bytes/bytes.h"
#include "tests/support/reduce_oracle.h"

#include <cleave/groupby.h>

#include <stdlib.h>
#include <string.h>

#define MOST_ELEMENTS 30000

/* A partial result is at most a value with its index or its group. */
#define PARTIAL_BYTES 16

/* Whole numbers, so that every order gives the oracle's sum. */
static int32_t *small_numbers(trial *t, int64_t count) {
    int32_t *numbers = malloc((size_t)count * sizeof *numbers);
    for (int64_t i = 0; i < count; i++)
        numbers[i] = (int32_t)random_between(&t->random, -50, 50);
    return numbers;
}

typedef struct reduction_case {
    cleave_view in;
    void *values;
    cleave_reduction op;
    int axis;
} reduction_case;

static reduction_case draw_reduction(trial *t) {
    static const cleave_reduction ops[] = {CLEAVE_SUM, CLEAVE_MEAN, CLEAVE_MIN, CLEAVE_ARGMAX};
    random_source *r = &t->random;
    int ndim = (int)random_between(r, 1, 3);
    int64_t shape[3], longest = ndim == 1 ? MOST_ELEMENTS : ndim == 2 ? 170 : 30;
    for (int d = 0; d < ndim; d++)
        shape[d] = random_between(r, longest / 3, longest);
    int64_t count = shape_count(ndim, shape);
    int32_t *numbers = small_numbers(t, count);
    bool has_floats = random_one_in(r, 2);
    for (int64_t i = 0; has_floats && i < count; i++)
        memcpy(&numbers[i], &(float){(float)numbers[i]}, sizeof(float));
    reduction_case c = {
        trial_view(t, has_floats ? CLEAVE_FLOAT32 : CLEAVE_INT32, ndim, shape, numbers), numbers};
    c.op = ops[random_between(r, 0, COUNT_OF(ops) - 1)];
    c.axis = (int)random_between(r, -1, ndim - 1);
    c.axis = c.axis < 0 ? CLEAVE_ALL_AXES : c.axis;
    return c;
}

static int64_t bytes_to_reduce(trial *t, reduction_case c) {
    cleave_view out = {0};
    int64_t before = trial_moved(t);
    OK(cleave_reduce(&out, c.in, c.op, c.axis, &CLEAVE_OPTIONS(.any_order = true)));
    int64_t moved = trial_moved(t) - before;
    size_t size;
    char *expected = oracle_reduce(&c.in, c.values, c.op, c.axis, &size);
    check_bytes(out, expected, size, __FILE__, __LINE__);
    free(expected);
    free(c.values);
    return moved;
}

/* Of the devices that hold a result's elements, all but one must send something. */
static int64_t least_partials(const trial *t, reduction_case c) {
    int64_t count = cleave_count(c.in), length = count, inner = 1, partials = 0;
    if (c.axis != CLEAVE_ALL_AXES) {
        length = c.in.shape[c.axis];
        inner = shape_count(c.in.ndim - c.axis - 1, c.in.shape + c.axis + 1);
    }
    int8_t *homes = trial_homes(t, c.in);
    for (int64_t result = 0; result < count / length; result++) {
        cleave_devices holders = 0;
        for (int64_t i = 0; i < length; i++)
            holders |= CLEAVE_ON(homes[(result / inner * length + i) * inner + result % inner]);
        partials += __builtin_popcountll(holders) - 1;
    }
    free(homes);
    return partials;
}

/* Along an axis of a reshaped array, a few KiB may move wherever the home changes within a row. */
static int64_t slack_for_reshape(const trial *t, reduction_case c) {
    cleave_view whole = t->arrays[0].whole;
    int64_t count = cleave_count(c.in), changes = 0;
    if (c.axis == CLEAVE_ALL_AXES || c.in.ndim == 1 || !cleave_is_contiguous(c.in) ||
        count < cleave_count(whole) || shape_equal(c.in.ndim, c.in.shape, whole.ndim, whole.shape))
        return 0;
    int8_t *homes = trial_homes(t, c.in);
    for (int64_t i = 1; i < count; i++)
        changes += homes[i] != homes[i - 1];
    free(homes);
    return min64(changes * 4 * KIB, t->device_count * count * (int64_t)sizeof(int32_t));
}

BYTES_PROPERTY(reductions_send_partial_results, 80) {
    trial_start(t, random_one_in(&t->random, 2) ? 16 * MIB : 0);
    reduction_case c = draw_reduction(t);
    int64_t least = least_partials(t, c) * (int64_t)sizeof(int32_t);
    int64_t slack = slack_for_reshape(t, c);
    trial_bound(bytes_to_reduce(t, c), least, PARTIAL_BYTES / (double)sizeof(int32_t), slack);
}

/* Each device sends at most a partial result for each result, and for a variance gets its mean and
 * sends another. The operands of a dot product are split alike, and so stay. */
BYTES_PROPERTY(statistics_along_axes_send_partial_results, 40) {
    static const cleave_reduction ops[] = {CLEAVE_MAX, CLEAVE_ANY, CLEAVE_NORM, CLEAVE_VAR, 0};
    random_source *r = &t->random;
    trial_start(t, 0);
    int64_t shape[] = {random_between(r, 30, 60), random_between(r, 2, 8),
                       random_between(r, 30, 60)};
    int32_t *numbers = small_numbers(t, shape_count(3, shape));
    cleave_view in = trial_array(t, CLEAVE_INT32, 3, shape, numbers), twin = {0}, out = {0};
    OK(cleave_copy(&twin, in, NULL));
    cleave_reduction op = ops[random_between(r, 0, COUNT_OF(ops) - 1)];
    const cleave_options *options = &CLEAVE_OPTIONS(.any_order = true);
    int64_t before = trial_moved(t);
    OK(op ? cleave_reduce_axes(&out, in, op, CLEAVE_AXES(0, 2), options)
          : cleave_vecdot(&out, in, twin, CLEAVE_ALL_AXES, options));
    int64_t least = t->device_count * cleave_count(out) * (int64_t)sizeof(double);
    trial_bound(trial_moved(t) - before, least, op == CLEAVE_VAR ? 3 : 1, 0);
    free(numbers);
}

/* What is read may push as much out, and partial results may go the same way. Rows of a reshape
 * that straddle partitions are fetched again once they have been evicted. */
BYTES_PROPERTY(reductions_beyond_the_budget_read_their_input_once, 20) {
    trial_start(t, random_between(&t->random, 12, 40) * KIB);
    reduction_case c = draw_reduction(t);
    int64_t count = cleave_count(c.in);
    int64_t results = c.axis == CLEAVE_ALL_AXES ? 1 : count / c.in.shape[c.axis];
    int64_t least =
        count * (int64_t)sizeof(int32_t) + (results + least_partials(t, c)) * PARTIAL_BYTES;
    double factor = slack_for_reshape(t, c) > 0 ? 12 : 4;
    trial_bound(bytes_to_reduce(t, c), least, factor, t->device_count * t->budget);
}

typedef struct grouping_case {
    cleave_view values, out;
    cleave_grouping by;
    int32_t *numbers, *keys;
    cleave_reduction op;
} grouping_case;

/* The keys are random, sorted, skewed, or a few that repeat. */
static grouping_case draw_grouping(trial *t, int64_t rows) {
    static const cleave_reduction ops[] = {CLEAVE_SUM, CLEAVE_MIN, CLEAVE_MEAN};
    random_source *r = &t->random;
    int64_t groups = random_between(r, 1, (int64_t)1 << random_between(r, 4, 17));
    int64_t pattern = random_between(r, 0, 3), few = random_between(r, 1, 100);
    grouping_case c = {.numbers = small_numbers(t, rows), .keys = small_numbers(t, rows)};
    for (int64_t i = 0; i < rows; i++) {
        int64_t key = random_between(r, 0, groups - 1);
        c.keys[i] =
            (int32_t)(pattern == 0   ? key
                      : pattern == 1 ? i * groups / rows
                      : pattern == 2 ? key >> random_between(r, 0, 17)
                                     : (int64_t)(scramble((uint64_t)(key % few)) >> 1) % groups);
    }
    c.op = ops[random_between(r, 0, COUNT_OF(ops) - 1)];
    c.values = trial_view(t, CLEAVE_INT32, 1, &rows, c.numbers);
    c.by = CLEAVE_GROUPING(.keys = trial_view(t, CLEAVE_INT32, 1, &rows, c.keys), .groups = groups);
    c.out = trial_array(t,
                        c.op == CLEAVE_SUM   ? CLEAVE_INT64
                        : c.op == CLEAVE_MIN ? CLEAVE_INT32
                                             : CLEAVE_FLOAT64,
                        1, &groups, NULL);
    return c;
}

static int64_t bytes_to_group(trial *t, grouping_case c) {
    int64_t before = trial_moved(t);
    OK(cleave_groupby(&c.out, c.values, c.op, &c.by, NULL));
    int64_t moved = trial_moved(t) - before;
    int64_t *totals = calloc((size_t)c.by.groups, 2 * sizeof *totals),
            *counts = totals + c.by.groups;
    for (int64_t i = 0; i < c.values.shape[0]; i++) {
        int64_t *total = &totals[c.keys[i]];
        bool is_first = counts[c.keys[i]]++ == 0;
        *total =
            c.op != CLEAVE_MIN || is_first ? *total + c.numbers[i] : min64(*total, c.numbers[i]);
    }
    const cleave_buffer *out;
    OK(cleave_acquire(c.out, CLEAVE_IN, &out));
    for (int64_t g = 0; g < c.by.groups; g++) {
        if (c.op != CLEAVE_MEAN)
            assert_int_equal(c.op == CLEAVE_SUM ? CLEAVE_AT(int64_t, *out, g)
                                                : CLEAVE_AT(int32_t, *out, g),
                             totals[g]);
        else if (counts[g] > 0)
            assert_true(CLEAVE_AT(double, *out, g) == (double)totals[g] / (double)counts[g]);
    }
    cleave_release(out);
    free(totals);
    free(c.numbers);
    free(c.keys);
    return moved;
}

/* A key must meet its value, and each device must send a key and a value for each of its groups
 * that is at home elsewhere. */
static int64_t least_to_group(const trial *t, grouping_case c) {
    int8_t *homes = trial_homes(t, c.values), *key_homes = trial_homes(t, c.by.keys);
    int8_t *out_homes = trial_homes(t, c.out);
    cleave_devices *senders = calloc((size_t)c.by.groups, sizeof *senders);
    int64_t words = 0;
    for (int64_t i = 0; i < c.values.shape[0]; i++) {
        words += homes[i] != key_homes[i];
        senders[c.keys[i]] |= CLEAVE_ON(homes[i]) & ~CLEAVE_ON(out_homes[c.keys[i]]);
    }
    for (int64_t g = 0; g < c.by.groups; g++)
        words += (int64_t)2 * __builtin_popcountll(senders[g]);
    free(senders);
    free(out_homes);
    free(key_homes);
    free(homes);
    return words * (int64_t)sizeof(int32_t);
}

/* A mean takes up to six entries. The slack is a small table, or the index of a list. */
BYTES_PROPERTY(grouping_sends_each_group_once, 60) {
    trial_start(t, random_one_in(&t->random, 2) ? 16 * MIB : 0);
    grouping_case c = draw_grouping(t, random_between(&t->random, 100, MOST_ELEMENTS));
    int64_t least = least_to_group(t, c);
    double factor = c.op == CLEAVE_MEAN ? 12 : 4;
    trial_bound(bytes_to_group(t, c), least, factor, 17 * KIB * (t->device_count + 1));
}

BYTES_PROPERTY(grouping_beyond_the_budget_reads_its_rows_once, 20) {
    trial_start(t, random_between(&t->random, 4, 40) * KIB);
    grouping_case c = draw_grouping(t, MOST_ELEMENTS);
    trial_bound(bytes_to_group(t, c), 2 * (int64_t)sizeof(int32_t) * MOST_ELEMENTS, 2,
                2 * t->budget * t->device_count);
}
