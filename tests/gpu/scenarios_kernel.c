/* A kernel that is written once, under every failure. */
#include <cleave/kernel.h>

CLEAVE_DEFINE_KERNEL(double_and_sum, (i), inout(int64_t, x), sum(int64_t, total)) {
    CLEAVE_CONTRIBUTE(total, CLEAVE_REF(x, i) *= 2);
}

#ifndef CLEAVE_GPU_PASS
#include "tests/gpu/scenario.h"

SCENARIO(one_source_kernel, 0) {
    cleave_view values, total = CLEAVE_NEW(rt, CLEAVE_INT64);
    CLEAVE_TRY(try_counting(rt, 2, &values));
    CLEAVE_TRY(double_and_sum(values, total, NULL));
    TRY_HOLDS(total, int64_t, 2);
    return CLEAVE_OK;
}
#endif
