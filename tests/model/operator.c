/* Reductions with a program's own operator, which shows any change of order or grouping. */
#include "tests/model/model.h"
#include "tests/support/operators.h"

#include <stdlib.h>

static void check_reduction(model *m, cleave_view in, uint64_t *values) {
    unsigned axes = (unsigned)random_bits(&m->random);
    int list[CLEAVE_MAX_DIMS], count = 0;
    for (int d = 0; d < in.ndim; d++)
        if (axes >> d & 1)
            list[count++] = d;
    cleave_reduction op;
    cleave_view out = {0};
    OK(define_tangle(m->runtime, in.dtype, &op));
    OK(cleave_reduce_axes(&out, in, op, list, count, MODEL_OPTIONS(m)));
    check_bytes(out, values, (size_t)oracle_tangle(&in, values, axes) * sizeof *values, __FILE__,
                __LINE__);
    for (int tries = 0; tries < 20; tries++) {
        cleave_view to = model_view(m);
        if (to.dtype == out.dtype && model_fit(m, &to, &out)) {
            OK(cleave_reduce_axes(&to, in, op, list, count, MODEL_OPTIONS(m)));
            model_store(m, to, (char *)values);
            break;
        }
    }
    OK(cleave_array_destroy(out));
    free(values);
}

MODEL_STEP(reduce_by_own_operator, 2) {
    cleave_view in = model_view(m);
    for (int tries = 0; tries < 8 && in.dtype != CLEAVE_INT64; tries++)
        in = model_view(m);
    if (in.dtype == CLEAVE_INT64 && cleave_count(in) > 0)
        check_reduction(m, in, (uint64_t *)(void *)model_load(m, in));
}

/* The model's own arrays are too small to be cut where their partitions end. */
MODEL_STEP(reduce_many_by_own_operator, 1) {
    if (!random_one_in(&m->random, 3))
        return;
    int64_t rows = random_between(&m->random, 1, 70), shape[] = {rows, 1500 / rows};
    size_t size = (size_t)(shape[0] * shape[1]) * sizeof(uint64_t);
    uint64_t *values = malloc(size);
    random_fill(&m->random, values, size);
    cleave_share shares[MODEL_MOST_SHARES];
    cleave_view in;
    OK(cleave_array_create(m->runtime,
                           &CLEAVE_ARRAY(.dtype = CLEAVE_INT64, CLEAVE_SHAPE(shape[0], shape[1]),
                                         .fortran_order = random_one_in(&m->random, 3),
                                         .layout = model_layout(m, 2, shape, shares)),
                           &in));
    OK(cleave_write(in, values, size));
    check_reduction(m, in, values);
    OK(cleave_array_destroy(in));
}
