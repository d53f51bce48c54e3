/* Reductions in plain serial code, to compare with. */
#include "tests/support/reduce_oracle.h"

#include "ops/base/number.h"

#include <math.h>
#include <stdlib.h>

typedef struct series {
    number_type type;
    const char *first;
    int64_t count, stride;
} series;

static number load_as(const series *s, int64_t i, number_type type) {
    return number_convert(type, number_wide(s->type),
                          number_load(s->type, s->first + i * s->stride));
}

static bool is_nan(const series *s, int64_t i) {
    complex128 z = load_as(s, i, NUMBER_COMPLEX128).z;
    return isnan(z.re) || isnan(z.im);
}

static bool is_less(const series *s, int64_t i, int64_t j) {
    if (s->type == NUMBER_UINT64)
        return load_as(s, i, NUMBER_UINT64).u < load_as(s, j, NUMBER_UINT64).u;
    if (s->type < NUMBER_FLOAT16)
        return load_as(s, i, NUMBER_INT64).i < load_as(s, j, NUMBER_INT64).i;
    complex128 a = load_as(s, i, NUMBER_COMPLEX128).z, b = load_as(s, j, NUMBER_COMPLEX128).z;
    return a.re < b.re || (a.re == b.re && a.im < b.im);
}

static int64_t first_extreme(const series *s, bool largest) {
    int64_t best = 0;
    for (int64_t i = 1; i < s->count && !is_nan(s, best); i++)
        if (is_nan(s, i) || (largest ? is_less(s, best, i) : is_less(s, i, best)))
            best = i;
    return best;
}

static complex128 combine(complex128 a, complex128 b, bool multiplies, bool is_complex) {
    if (!multiplies)
        return (complex128){a.re + b.re, a.im + b.im};
    if (!is_complex)
        return (complex128){a.re * b.re, 0};
    return (complex128){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

static complex128 fold_in_order(const series *s, bool multiplies, int64_t block) {
    bool is_complex = s->type >= NUMBER_COMPLEX64;
    int64_t count = s->count;
    complex128 *values = calloc((size_t)count + 1, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = load_as(s, i, NUMBER_COMPLEX128).z;
    do {
        for (int64_t at = 0; at == 0 || at < count; at += block) {
            int64_t length = min64(block, count - at);
            complex128 lanes[32];
            for (int l = 0; l < 32; l++)
                lanes[l] = (complex128){multiplies, 0};
            for (int64_t i = 0; i < length; i++)
                lanes[i % 32] = combine(lanes[i % 32], values[at + i], multiplies, is_complex);
            for (int w = 16; w > 0; w /= 2)
                for (int l = 0; l < w && l + w < length; l++)
                    lanes[l] = combine(lanes[l], lanes[l + w], multiplies, is_complex);
            values[at / block] = lanes[0];
        }
        count = ceil_div(count, block);
        block = 512;
    } while (count > 1);
    complex128 result = values[0];
    free(values);
    return result;
}

static size_t reduce_series(const series *s, cleave_reduction op, int64_t block, void *to) {
    number_type type = s->type;
    number value = {.u = op == CLEAVE_PROD};
    if (op == CLEAVE_MIN || op == CLEAVE_MAX) {
        memcpy(to, s->first + first_extreme(s, op == CLEAVE_MAX) * s->stride,
               (size_t)number_size(type));
    } else if (op == CLEAVE_ARGMIN || op == CLEAVE_ARGMAX) {
        value.i = first_extreme(s, op == CLEAVE_ARGMAX);
        number_store(type = NUMBER_INT64, to, NUMBER_INT64, value);
    } else if (type < NUMBER_FLOAT16 && op != CLEAVE_MEAN) {
        for (int64_t i = 0; i < s->count; i++) {
            uint64_t x = load_as(s, i, NUMBER_UINT64).u;
            value.u = op == CLEAVE_PROD ? value.u * x : value.u + x;
        }
        number_store(type = NUMBER_UINT64, to, NUMBER_UINT64, value);
    } else {
        complex128 z = fold_in_order(s, op == CLEAVE_PROD, block);
        if (op == CLEAVE_MEAN)
            z = (complex128){z.re / (double)s->count, z.im / (double)s->count};
        value.z = (complex128){isnan(z.re) ? NAN : z.re, isnan(z.im) ? NAN : z.im};
        type = type < NUMBER_FLOAT16 ? NUMBER_FLOAT64 : type;
        number_store(type, to, NUMBER_COMPLEX128, value);
    }
    return (size_t)number_size(type);
}

char *oracle_reduce(const cleave_view *in, const char *values, cleave_reduction op, int axis,
                    size_t *size) {
    bool whole = axis == CLEAVE_ALL_AXES || in->ndim == 1;
    int64_t before = 1, length = 1, after = 1, item_size = cleave_dtype_size(in->dtype);
    for (int d = 0; d < in->ndim; d++)
        if (whole || d == axis)
            length *= in->shape[d];
        else if (d < axis)
            before *= in->shape[d];
        else
            after *= in->shape[d];
    complex128 *widest = calloc((size_t)(before * after) + 1, sizeof *widest);
    char *result = (char *)widest;
    *size = 0;
    for (int64_t i = 0; i < before * after; i++) {
        series s = {number_type_of(in->dtype),
                    values + (i / after * length * after + i % after) * item_size, length,
                    after * item_size};
        *size += reduce_series(&s, op, whole ? 4096 : 512, result + *size);
    }
    return result;
}
