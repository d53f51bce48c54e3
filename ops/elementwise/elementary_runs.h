/* The CPU's loops for the elementary functions of floats, which come from SLEEF. */
#ifndef CLEAVE_OPS_ELEMENTWISE_ELEMENTARY_RUNS_H
#define CLEAVE_OPS_ELEMENTWISE_ELEMENTARY_RUNS_H

#include "ops/elementwise/run.h"

/* All kinds of vector give the same bits. Scalars do without fused multiply-adds, and may not. */
typedef enum vector_width {
    NO_VECTORS,
    NARROW_VECTORS, /* AVX2 or NEON */
    BROAD_VECTORS   /* AVX-512 */
} vector_width;

/* The widest that this processor has. */
vector_width widest_vectors(void);

/* For an elementary operator and float32 or float64. Each result depends on its operands alone. */
void elementary_run(vector_width width, opcode op, number_type type, const run *r);

#endif
