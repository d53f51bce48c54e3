/* Reductions and streaming input, under every failure. */
#include "tests/gpu/scenario.h"
#include "tests/support/memory_source.h"
#include "tests/support/operators.h"

SCENARIO(reduction_of_two_levels, 0) {
    cleave_view values, position = {0};
    CLEAVE_TRY(try_counting(rt, 4100, &values));
    CLEAVE_TRY(cleave_reduce(&position, cleave_reshape(values, 2, (int64_t[]){1025, 4}),
                             CLEAVE_ARGMAX, CLEAVE_ALL_AXES, NULL));
    TRY_HOLDS(position, int64_t, 4099);
    return CLEAVE_OK;
}

SCENARIO(variance, 0) {
    cleave_view values, variance = {0};
    CLEAVE_TRY(try_counting(rt, 4, &values));
    CLEAVE_TRY(cleave_reduce(&variance, values, CLEAVE_VAR, 0, NULL));
    TRY_HOLDS(variance, double, 1.25);
    return CLEAVE_OK;
}

SCENARIO(streamed_reduction, 0) {
    memory_source m = {
        CLEAVE_SOURCE(.dtype = CLEAVE_INT8, CLEAVE_SHAPE(2, 2), .fortran_order = true),
        (int8_t[]){1, 9, 2, 3}};
    cleave_view position = {0};
    CLEAVE_TRY(cleave_reduce_source(rt, &position, from_memory(&m), NULL, CLEAVE_ARGMAX,
                                    CLEAVE_ALL_AXES, NULL));
    TRY_HOLDS(position, int64_t, 2);
    return CLEAVE_OK;
}

SCENARIO(own_operator, 0) {
    cleave_view values, total = {0};
    cleave_reduction op;
    CLEAVE_TRY(define_tangle(rt, CLEAVE_INT64, &op));
    CLEAVE_TRY(try_counting(rt, 2, &values));
    CLEAVE_TRY(cleave_reduce(&total, values, op, 0, NULL));
    CLEAVE_TRY(cleave_submit(
        rt, &CLEAVE_TASK(.kernel = &idle_kernel, CLEAVE_ARGS(cleave_accumulate(total, op))), NULL));
    TRY_HOLDS(total, uint64_t, tangle(tangle(0, 1), 0));
    return CLEAVE_OK;
}
