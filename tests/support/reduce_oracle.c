/* Reductions in plain serial code, to compare with. */
#include "tests/support/reduce_oracle.h"

#include "ops/base/number.h"

#include <math.h>
#include <stdlib.h>

/* The elements behind one result, in C order of the reduced axes. */
typedef struct series {
    number_type type;
    const char *first;
    int64_t count, stride;
    int ndim; /* 0 for a whole */
    int64_t shape[CLEAVE_MAX_DIMS];
    double correction;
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

static complex128 fold_block(const complex128 *values, int64_t length, bool multiplies,
                             bool is_complex) {
    complex128 lanes[32];
    for (int l = 0; l < 32; l++)
        lanes[l] = (complex128){multiplies, 0};
    for (int64_t i = 0; i < length; i++)
        lanes[i % 32] = combine(lanes[i % 32], values[i], multiplies, is_complex);
    for (int w = 16; w > 0; w /= 2)
        for (int l = 0; l < w && l + w < length; l++)
            lanes[l] = combine(lanes[l], lanes[l + w], multiplies, is_complex);
    return lanes[0];
}

/* Frees the values. */
static complex128 fold_in_order(series s, complex128 *values, bool multiplies) {
    bool is_complex = s.type >= NUMBER_COMPLEX64;
    int64_t longest = s.ndim == 0 ? 4096 : 512;
    if (s.ndim == 0)
        s.shape[s.ndim++] = s.count;
    if (s.count == 0)
        values[0] = (complex128){multiplies, 0};
    for (bool is_first = s.count > 0; is_first || s.count > 1; is_first = false, longest = 512) {
        int64_t inner = 1, made = 0;
        while (s.ndim > 1 && inner * s.shape[s.ndim - 1] <= longest)
            inner *= s.shape[--s.ndim];
        int64_t row = s.shape[s.ndim - 1] * inner, block = longest / inner * inner;
        for (int64_t start = 0; start < s.count; start += row)
            for (int64_t at = 0; at < row; at += block)
                values[made++] =
                    fold_block(values + start + at, min64(block, row - at), multiplies, is_complex);
        s.shape[s.ndim - 1] = ceil_div(row, block);
        s.count = made;
    }
    complex128 result = values[0];
    free(values);
    return result;
}

static complex128 *widened(const series *s) {
    complex128 *values = calloc((size_t)s->count + 1, sizeof *values);
    for (int64_t i = 0; i < s->count; i++)
        values[i] = load_as(s, i, NUMBER_COMPLEX128).z;
    return values;
}

static complex128 mean_of(const series *s) {
    complex128 sum = fold_in_order(*s, widened(s), false);
    return (complex128){sum.re / (double)s->count, sum.im / (double)s->count};
}

static double squares_around(const series *s, complex128 centre) {
    complex128 *values = widened(s);
    for (int64_t i = 0; i < s->count; i++) {
        double re = values[i].re - centre.re, im = values[i].im - centre.im;
        values[i] = (complex128){s->type >= NUMBER_COMPLEX64 ? re * re + im * im : re * re, 0};
    }
    return fold_in_order(*s, values, false).re;
}

static complex128 inexact_result(const series *s, cleave_reduction op) {
    if (op == CLEAVE_SUM || op == CLEAVE_PROD)
        return fold_in_order(*s, widened(s), op == CLEAVE_PROD);
    if (op == CLEAVE_MEAN)
        return mean_of(s);
    if (op == CLEAVE_NORM)
        return (complex128){sqrt(squares_around(s, (complex128){0, 0})), 0};
    double variance = squares_around(s, mean_of(s)) / fmax((double)s->count - s->correction, 0);
    return (complex128){op == CLEAVE_STD ? sqrt(variance) : variance, 0};
}

static uint64_t exact_result(const series *s, cleave_reduction op) {
    uint64_t value = op == CLEAVE_AND ? UINT64_MAX : op == CLEAVE_PROD;
    for (int64_t i = 0; i < s->count; i++) {
        uint64_t x = load_as(s, i, NUMBER_UINT64).u;
        value = op == CLEAVE_SUM    ? value + x
                : op == CLEAVE_PROD ? value * x
                : op == CLEAVE_AND  ? value & x
                : op == CLEAVE_OR   ? value | x
                                    : value ^ x;
    }
    return value;
}

static size_t reduce_series(const series *s, cleave_reduction op, void *to) {
    number_type type = s->type;
    number value = {0};
    if (op == CLEAVE_MIN || op == CLEAVE_MAX) {
        memcpy(to, s->first + first_extreme(s, op == CLEAVE_MAX) * s->stride,
               (size_t)number_size(type));
    } else if (op == CLEAVE_ARGMIN || op == CLEAVE_ARGMAX) {
        value.i = first_extreme(s, op == CLEAVE_ARGMAX);
        number_store(type = NUMBER_INT64, to, NUMBER_INT64, value);
    } else if (op == CLEAVE_ANY || op == CLEAVE_ALL || op == CLEAVE_COUNT_NONZERO) {
        for (int64_t i = 0; i < s->count; i++)
            value.i += load_as(s, i, NUMBER_BOOL).i;
        value.i = op == CLEAVE_ALL ? value.i == s->count : value.i;
        type = op == CLEAVE_COUNT_NONZERO ? NUMBER_INT64 : NUMBER_BOOL;
        number_store(type, to, NUMBER_INT64, value);
    } else if (type < NUMBER_FLOAT16 && op != CLEAVE_MEAN && op < CLEAVE_VAR) {
        value.u = exact_result(s, op);
        type = op == CLEAVE_SUM || op == CLEAVE_PROD ? NUMBER_UINT64 : type;
        number_store(type, to, NUMBER_UINT64, value);
    } else {
        complex128 z = inexact_result(s, op);
        value.z = (complex128){isnan(z.re) ? NAN : z.re, isnan(z.im) ? NAN : z.im};
        if (op >= CLEAVE_VAR && type >= NUMBER_COMPLEX64)
            type = type == NUMBER_COMPLEX64 ? NUMBER_FLOAT32 : NUMBER_FLOAT64;
        type = type < NUMBER_FLOAT16 ? NUMBER_FLOAT64 : type;
        number_store(type, to, NUMBER_COMPLEX128, value);
    }
    return (size_t)number_size(type);
}

/* Where in C order of `in` the element lies that is `position`th in C order of a set of axes. */
static int64_t place_of(const cleave_view *in, unsigned axes, int64_t position) {
    int64_t place = 0, stride = 1;
    for (int d = in->ndim - 1; d >= 0 && position > 0; stride *= in->shape[d--]) {
        if (axes >> d & 1) {
            place += position % in->shape[d] * stride;
            position /= in->shape[d];
        }
    }
    return place;
}

char *oracle_reduce_axes(const cleave_view *in, const char *values, cleave_reduction op,
                         unsigned axes, double correction, size_t *size) {
    int64_t results = 1, item_size = cleave_dtype_size(in->dtype);
    series s = {number_type_of(in->dtype), .count = 1, item_size, .correction = correction};
    for (int d = 0; d < in->ndim; d++) {
        if (axes >> d & 1)
            s.count *= s.shape[s.ndim++] = in->shape[d];
        else
            results *= in->shape[d];
    }
    if (s.ndim == in->ndim)
        s.ndim = 0;
    int64_t *places = calloc((size_t)s.count + 1, sizeof *places);
    for (int64_t i = 0; i < s.count; i++)
        places[i] = place_of(in, axes, i);
    size_t widest = sizeof(complex128);
    char *result = calloc((size_t)results + 1, widest);
    char *elements = calloc((size_t)s.count + 1, widest);
    s.first = elements;
    *size = 0;
    for (int64_t which = 0; which < results; which++) {
        const char *first = values + place_of(in, ~axes, which) * item_size;
        for (int64_t i = 0; i < s.count; i++)
            memcpy(elements + i * item_size, first + places[i] * item_size, (size_t)item_size);
        *size += reduce_series(&s, op, result + *size);
    }
    free(elements);
    free(places);
    return result;
}

char *oracle_reduce(const cleave_view *in, const char *values, cleave_reduction op, int axis,
                    size_t *size) {
    return oracle_reduce_axes(in, values, op, axis == CLEAVE_ALL_AXES ? ~0u : 1u << axis, 0, size);
}
