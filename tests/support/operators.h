/* Operators for the tests. The product of 2x2 matrices, modulo 2^16, does not commute. */
#ifndef CLEAVE_TESTS_OPERATORS_H
#define CLEAVE_TESTS_OPERATORS_H

#include "ops/base/kernel.h"

typedef struct matrix2 {
    uint16_t a, b, c, d;
} matrix2;

static inline CLEAVE_HOST_DEVICE matrix2 matrix2_product(matrix2 x, matrix2 y) {
    uint32_t a = x.a, b = x.b, c = x.c, d = x.d;
    matrix2 product = {(uint16_t)(a * y.a + b * y.c), (uint16_t)(a * y.b + b * y.d),
                       (uint16_t)(c * y.a + d * y.c), (uint16_t)(c * y.b + d * y.d)};
    return product;
}

/* Not associative, so that any change of grouping or order shows. */
static inline CLEAVE_HOST_DEVICE uint64_t tangle(uint64_t left, uint64_t right) {
    return scramble(left) + right;
}

CUDA_VARIANT(matrix2_product_cuda);
CUDA_VARIANT(tangle_cuda);

#ifndef __cplusplus
#include "tests/support/harness.h"

/* The matrices are held as records or as any dtype of 8 bytes. */
cleave_status define_matrix2_product(cleave_runtime *rt, const cleave_dtype *dtype,
                                     cleave_reduction *op);
cleave_status define_tangle(cleave_runtime *rt, const cleave_dtype *dtype, cleave_reduction *op);

/* Invertible ones, whose products never vanish. The caller frees them. */
matrix2 *random_matrices(random_source *r, int64_t count);

/* What `tangle` makes of a view's values, in C order, along the axes in a set of bits, by the
 * documented grouping. It works in place, and returns the number of results. */
int64_t oracle_tangle(const cleave_view *in, uint64_t *values, unsigned axes);
#endif

#endif
