/* The bytes of sorts, and of listing a mask's positions. */
#include "tests/bytes/bytes.h"

#include "ops/sort/plan.h"
#include "tests/support/sorting.h"

#include <cleave/index.h>
#include <cleave/sort.h>
#include <stdlib.h>

/* Samples, splitters and the pieces' offsets. */
#define TABLE_BYTES (16 * KIB)

static int64_t parts_of(cleave_view view) {
    int64_t parts = 0;
    for (cleave_part part = {0}; cleave_next_part(view, &part);)
        parts++;
    return parts;
}

/* In any order, nearly in order, or of a few kinds. */
static int64_t *draw_values(trial *t, int64_t count) {
    int64_t *values = malloc((size_t)count * sizeof *values);
    int64_t kind = random_between(&t->random, 0, 2);
    for (int64_t i = 0; i < count; i++)
        values[i] = kind == 0   ? (int64_t)random_bits(&t->random)
                    : kind == 1 ? i + random_between(&t->random, 0, 500)
                                : random_between(&t->random, 0, 2);
    return values;
}

/* Also checks the result. */
static int64_t moved_by_sort(trial *t, cleave_view out, cleave_view in, const int64_t *values,
                             bool positions) {
    int64_t before = trial_moved(t);
    OK(positions ? cleave_argsort(&out, in, NULL) : cleave_sort(&out, in, NULL));
    int64_t moved = trial_moved(t) - before;
    void *expected = reference_sort(in.dtype, values, in.shape[0], positions);
    check_bytes(out, expected, (size_t)in.shape[0] * sizeof *values, __FILE__, __LINE__);
    free(expected);
    return moved;
}

/* A value must move if its place in the result has another home, and in an argsort its position
 * goes along. Samples place the cuts between homes to within a few percent. Partitions that are too
 * many to follow cost each value one more move, on either side. */
BYTES_PROPERTY(a_sort_moves_the_values_that_change_homes, 12) {
    int64_t count = random_between(&t->random, 300, 500) * 256, *values = draw_values(t, count);
    trial_start(t, 0);
    cleave_view in = trial_view(t, CLEAVE_INT64, 1, &count, values);
    cleave_view out =
        random_one_in(&t->random, 2) ? in : trial_view(t, CLEAVE_INT64, 1, &count, NULL);
    bool positions = random_one_in(&t->random, 3);
    int8_t *from = trial_homes(t, in), *to = trial_homes(t, out);
    int64_t *order = reference_sort(CLEAVE_INT64, values, count, true), least = 0;
    uint64_t homes = 0;
    for (int64_t i = 0; i < count; i++) {
        least += from[order[i]] != to[i] ? 8 : 0;
        homes |= CLEAVE_ON(to[i]);
    }
    int64_t size = 8 * count, each = positions ? 2 : 1;
    int64_t slack = size / 20 * each + TABLE_BYTES * t->device_count;
    if (parts_of(in) > SORT_MOST_PARTS)
        slack += size * (1 + each);
    else if (parts_of(out) > sort_most_output_parts(count, __builtin_popcountll(homes)))
        slack += size * each;
    trial_bound(moved_by_sort(t, out, in, values, positions), least, (double)each, slack);
    free(values);
    free(from);
    free(to);
    free(order);
}

/* The data goes to the devices to be grouped and again to be sorted, and back each time. Far beyond
 * their memory it stays on the host, and only what they held moves. */
BYTES_PROPERTY(a_sort_beyond_the_budget_makes_few_passes, 8) {
    int64_t count = random_between(&t->random, 200, 300) * 256, *values = draw_values(t, count);
    int64_t size = 8 * count, times = random_one_in(&t->random, 2) ? 1 : 16;
    trial_start(t, size / times / t->device_count * 3 / 2);
    cleave_view in = trial_view(t, CLEAVE_INT64, 1, &count, values);
    int64_t moved = moved_by_sort(t, (cleave_view){0}, in, values, false);
    int64_t held = t->budget * t->device_count;
    trial_bound(moved, times == 1 ? size : held, times == 1 ? 5 : 1, TABLE_BYTES * t->device_count);
    free(values);
}

/* A vector's positions are listed where it lies, be that on the devices or beyond their memory. */
BYTES_PROPERTY(listing_a_mask_moves_only_counts, 10) {
    int64_t count = random_between(&t->random, 100000, 200000), found = 0;
    bool *mask = malloc((size_t)count);
    int64_t *expected = malloc((size_t)count * sizeof *expected);
    for (int64_t i = 0; i < count; i++)
        if ((mask[i] = random_one_in(&t->random, 3)))
            expected[found++] = i;
    trial_start(t, random_one_in(&t->random, 2) ? 0 : count / t->device_count / 8);
    cleave_view in = trial_array(t, CLEAVE_BOOL, 1, &count, mask), positions;
    int64_t before = trial_moved(t);
    OK(cleave_nonzero(&positions, in, NULL));
    trial_bound(trial_moved(t) - before, t->budget * t->device_count, 1, KIB);
    check_bytes(positions, expected, (size_t)found * sizeof *expected, __FILE__, __LINE__);
    free(mask);
    free(expected);
}
