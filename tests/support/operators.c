/* Defines the tests' operators, and their inputs and expected results. */
#include "tests/support/operators.h"

#include "core/shape.h"

#include <stdlib.h>

CLEAVE_COMBINE_CPU(matrix2_product_cpu, matrix2, matrix2_product)
CLEAVE_COMBINE_CPU(tangle_cpu, uint64_t, tangle)

cleave_status define_matrix2_product(cleave_runtime *rt, const cleave_dtype *dtype,
                                     cleave_reduction *op) {
    const cleave_kernel kernel = CLEAVE_KERNEL(.name = "matrix product", .cpu = matrix2_product_cpu,
                                               .cuda = IF_CUDA(matrix2_product_cuda));
    return cleave_operator_define(
        rt,
        &CLEAVE_OPERATOR(.dtype = dtype, .identity = &(matrix2){1, 0, 0, 1}, .combine = &kernel),
        op);
}

cleave_status define_tangle(cleave_runtime *rt, const cleave_dtype *dtype, cleave_reduction *op) {
    const cleave_kernel kernel =
        CLEAVE_KERNEL(.name = "tangle", .cpu = tangle_cpu, .cuda = IF_CUDA(tangle_cuda));
    return cleave_operator_define(
        rt, &CLEAVE_OPERATOR(.dtype = dtype, .identity = &(uint64_t){0}, .combine = &kernel), op);
}

matrix2 *random_matrices(random_source *r, int64_t count) {
    matrix2 *all = malloc((size_t)count * sizeof *all + 1);
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = random_bits(r);
        all[i] = (matrix2){(uint16_t)(bits | 1), (uint16_t)(bits >> 16),
                           (uint16_t)(bits >> 32 << 1), (uint16_t)(bits >> 48 | 1)};
    }
    return all;
}

static uint64_t tangle_block(const uint64_t *first, int64_t stride, int64_t length) {
    int64_t part = 1;
    while (part * CLEAVE_LONGEST_RUN < length)
        part *= CLEAVE_LONGEST_RUN;
    if (length <= 1)
        return length == 1 ? *first : 0;
    uint64_t total = tangle_block(first, stride, part);
    for (int64_t at = part; at < length; at += part)
        total = tangle(total, tangle_block(first + at * stride, stride, min64(part, length - at)));
    return total;
}

int64_t oracle_tangle(const cleave_view *in, uint64_t *values, unsigned axes) {
    int64_t inner = 1;
    for (int d = in->ndim - 1; d >= 0; d--) {
        int64_t length = in->shape[d];
        if (!(axes >> d & 1)) {
            inner *= length;
            continue;
        }
        for (int64_t i = 0; i < shape_count(d, in->shape) * inner; i++)
            values[i] =
                tangle_block(values + i / inner * length * inner + i % inner, inner, length);
    }
    return inner;
}
