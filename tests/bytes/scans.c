/* The bytes of scans and segmented reductions. */
#include "core/shape.h"
#include "tests/bytes/bytes.h"
#include "tests/support/scan_oracle.h"

#include <stdlib.h>

/* Five levels of float64. */
#define CARRY_BYTES 40

static double *draw_values(trial *t, int64_t count) {
    double *values = malloc((size_t)count * sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (double)random_between(&t->random, -999, 999) / 7;
    return values;
}

/* Wherever the home changes along a sequence, something must cross. */
static int64_t changes_of_home(const trial *t, cleave_view in, int axis) {
    int64_t inner = shape_count(in.ndim - axis - 1, in.shape + axis + 1), changes = 0;
    int8_t *homes = trial_homes(t, in);
    for (int64_t i = 0; i < cleave_count(in); i++)
        changes += i / inner % in.shape[axis] > 0 && homes[i] != homes[i - inner];
    free(homes);
    return changes;
}

BYTES_PROPERTY(a_scan_moves_only_carries, 12) {
    trial_start(t, 0);
    int ndim = (int)random_between(&t->random, 1, 3);
    int axis = (int)random_between(&t->random, 0, ndim - 1);
    int64_t shape[3], longest = ndim == 1 ? 20000 : ndim == 2 ? 140 : 26;
    for (int d = 0; d < ndim; d++)
        shape[d] = random_between(&t->random, longest / 3, longest);
    double *values = draw_values(t, shape_count(ndim, shape));
    cleave_view in = trial_array(t, CLEAVE_FLOAT64, ndim, shape, values), out = {0};
    int64_t before = trial_moved(t);
    OK(cleave_scan(&out, in, CLEAVE_SUM, axis, NULL));
    trial_bound(trial_moved(t) - before, changes_of_home(t, in, axis) * CARRY_BYTES, 1, 0);
    size_t size;
    char *expected = oracle_scan(&in, values, CLEAVE_SUM, axis, false, &size);
    check_bytes(out, expected, size, __FILE__, __LINE__);
    free(expected);
    free(values);
}

/* The first call also takes each offset to its segment, and makes a small table on the host. */
BYTES_PROPERTY(repeated_segments_move_only_carries, 12) {
    trial_start(t, 0);
    int64_t length = random_between(&t->random, 5000, 20000);
    int64_t count = (int64_t)1 << random_between(&t->random, 0, 12);
    int64_t *offsets = calloc((size_t)count + 1, sizeof *offsets);
    for (int64_t i = 1; i <= count; i++)
        offsets[i] =
            min64(offsets[i - 1] + random_between(&t->random, 0, 2 * length / count), length);
    double *values = draw_values(t, length);
    cleave_view in = trial_array(t, CLEAVE_FLOAT64, 1, &length, values), out = {0};
    cleave_view bounds = trial_view(t, CLEAVE_INT64, 1, (int64_t[]){count + 1}, offsets);
    OK(cleave_reduce_segments(&out, in, CLEAVE_SUM, bounds, 0, NULL));
    int64_t before = trial_moved(t);
    OK(cleave_reduce_segments(&out, in, CLEAVE_SUM, bounds, 0, NULL));
    trial_bound(trial_moved(t) - before, changes_of_home(t, in, 0) * CARRY_BYTES, 1, 0);
    size_t size;
    char *expected = oracle_segments(&in, values, CLEAVE_SUM, 0, offsets, count, &size);
    check_bytes(out, expected, size, __FILE__, __LINE__);
    free(expected);
    free(values);
    free(offsets);
}
