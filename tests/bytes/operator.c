/* The bytes of reductions with a program's own operator. */
#include "tests/bytes/bytes.h"
#include "tests/support/operators.h"

#include <stdlib.h>

#define ELEMENTS 150000
#define EDGE_BYTES (8 * KIB)

/* As the order is kept, one value must travel wherever the home changes along the axis. */
static int64_t changes_of_home(const trial *t, cleave_view in, int axis) {
    int8_t *homes = trial_homes(t, in);
    int64_t changes = 0, step = axis == 0 ? in.shape[1] : 1;
    for (int64_t i = 0; i < cleave_count(in); i++)
        changes += i / step % in.shape[axis] > 0 && homes[i] != homes[i - step];
    free(homes);
    return changes;
}

/* Each step may fetch the rest of a run. */
BYTES_PROPERTY(own_operators_send_partial_results_and_edges, 20) {
    random_source *r = &t->random;
    trial_start(t, 0);
    int axis = (int)random_between(r, 0, 1);
    int64_t shape[2];
    shape[1 - axis] = random_between(r, 1, 1 << random_between(r, 0, 7));
    shape[axis] = ELEMENTS / shape[1 - axis];
    size_t size = (size_t)(shape[0] * shape[1]) * sizeof(uint64_t);
    uint64_t *values = malloc(size);
    random_fill(r, values, size);
    cleave_array_spec spec =
        CLEAVE_ARRAY(.dtype = CLEAVE_UINT64, CLEAVE_SHAPE(shape[0], shape[1]),
                     .fortran_order = random_one_in(r, 3),
                     .layout = {.axis = random_one_in(r, 4) ? 1 - axis : axis,
                                .parts = t->device_count * random_between(r, 1, 2)});
    cleave_view in = trial_laid_out(t, &spec, values), out = {0};
    cleave_reduction op;
    OK(define_tangle(t->runtime, in.dtype, &op));
    int64_t before = trial_moved(t);
    OK(cleave_reduce(&out, in, op, axis, NULL));
    int64_t moved = trial_moved(t) - before;
    check_bytes(out, values, (size_t)oracle_tangle(&in, values, 1u << axis) * sizeof *values,
                __FILE__, __LINE__);
    free(values);
    trial_bound(moved, changes_of_home(t, in, axis) * (int64_t)sizeof *values,
                2 * CLEAVE_LONGEST_RUN, t->device_count * EDGE_BYTES);
}
