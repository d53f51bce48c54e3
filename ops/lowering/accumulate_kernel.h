/* Starting and combining partial results, element by element. */
#ifndef CLEAVE_OPS_LOWERING_ACCUMULATE_KERNEL_H
#define CLEAVE_OPS_LOWERING_ACCUMULATE_KERNEL_H

#include "ops/base/arithmetic.h"
#include "ops/base/kernel.h"

#include <cleave/reduce.h>

typedef struct accumulation {
    cleave_reduction op;
    number_type type;
} accumulation;

/* Minus zero is the identity of a sum: adding plus zero would turn a minus zero into it. */
ELEMENT_FUNCTION void accumulation_start(accumulation a, void *element) {
    number n = number_zero();
    bool starts_high = a.op == CLEAVE_MIN;
    cleave_kind kind = number_kind(a.type);
    if (kind == CLEAVE_KIND_FLOAT || kind == CLEAVE_KIND_COMPLEX) {
        double extreme = starts_high ? (double)INFINITY : -(double)INFINITY;
        n.z.re = a.op == CLEAVE_SUM ? -0.0 : a.op == CLEAVE_PROD ? 1 : extreme;
        n.z.im = a.op == CLEAVE_PROD ? 0 : n.z.re;
        number_store(a.type, element, NUMBER_COMPLEX128, n);
        return;
    }
    uint64_t sign = kind == CLEAVE_KIND_INT ? (uint64_t)1 << (number_size(a.type) * 8 - 1) : 0;
    n.u = a.op == CLEAVE_SUM ? 0 : a.op == CLEAVE_PROD ? 1 : starts_high ? sign - 1 : sign;
    number_store(a.type, element, NUMBER_UINT64, n);
}

ELEMENT_FUNCTION void accumulation_combine(accumulation a, void *total, const void *partial) {
    number_type wide = number_wide(a.type);
    number x = number_load(a.type, total), y = number_load(a.type, partial);
    number_store(a.type, total, wide,
                 a.op == CLEAVE_SUM    ? evaluate(OP_ADD, 0, wide, x, y, false)
                 : a.op == CLEAVE_PROD ? evaluate(OP_MULTIPLY, 0, wide, x, y, false)
                 : a.op == CLEAVE_MIN  ? evaluate(OP_MINIMUM, 0, wide, x, y, false)
                                       : evaluate(OP_MAXIMUM, 0, wide, x, y, false));
}

#ifdef __cplusplus
extern "C" {
#endif

/* Combines `partial` into argument `total`, or sets that to the identity if `partial` is NULL. */
cleave_status accumulate_cuda(const cleave_call *call, int total, const cleave_buffer *partial,
                              accumulation a);

#ifdef __cplusplus
}
#endif

#endif
