/* What reductions do with single elements, on a CPU and on a GPU alike.
 *
 * Sums, products and bitwise operators *fold* elements into one of three wide types. Extremes
 * *locate* an element: each has an integer key, and the first with the least key wins. */
#ifndef CLEAVE_OPS_REDUCE_ELEMENT_H
#define CLEAVE_OPS_REDUCE_ELEMENT_H

#include "ops/base/number.h"

typedef uint64_t wide_integer; /* wraps, which is right for signed values too */
typedef double wide_real;
typedef complex128 wide_complex;

typedef union wide_value {
    wide_integer integer;
    wide_real real;
    wide_complex pair;
} wide_value;

__extension__ typedef __int128 widest_key;
#define GREATEST_KEY ((((widest_key)1 << 126) - 1) * 2 + 1)

/* X(name, C type, wide type, a type that holds the sum of 128 elements) */
#define INTEGER_TYPES(X)                                                                           \
    X(BOOL, uint8_t, integer, int16_t)                                                             \
    X(INT8, int8_t, integer, int16_t)                                                              \
    X(INT16, int16_t, integer, int32_t)                                                            \
    X(INT32, int32_t, integer, int64_t)                                                            \
    X(INT64, int64_t, integer, uint64_t)                                                           \
    X(UINT8, uint8_t, integer, int16_t)                                                            \
    X(UINT16, uint16_t, integer, int32_t)                                                          \
    X(UINT32, uint32_t, integer, int64_t)                                                          \
    X(UINT64, uint64_t, integer, uint64_t)

#define REAL_TYPES(X)                                                                              \
    X(FLOAT16, uint16_t, real, double)                                                             \
    X(BFLOAT16, uint16_t, real, double)                                                            \
    X(FLOAT32, float, real, double)                                                                \
    X(FLOAT64, double, real, double)

#define COMPLEX_TYPES(X)                                                                           \
    X(COMPLEX64, complex64, complex, complex128)                                                   \
    X(COMPLEX128, complex128, complex, complex128)

/* X(name, C type, type of its key). Unsigned integers are read as signed ones. */
#define NARROW_KEY_TYPES(X)                                                                        \
    X(BOOL, uint8_t, int8_t)                                                                       \
    X(INT8, int8_t, int8_t)                                                                        \
    X(INT16, int16_t, int16_t)                                                                     \
    X(FLOAT16, uint16_t, int16_t)                                                                  \
    X(BFLOAT16, uint16_t, int16_t)

#define WORD_KEY_TYPES(X)                                                                          \
    X(INT32, int32_t, int32_t)                                                                     \
    X(FLOAT32, float, int32_t)

#define LONG_KEY_TYPES(X)                                                                          \
    X(INT64, int64_t, int64_t)                                                                     \
    X(FLOAT64, double, int64_t)                                                                    \
    X(COMPLEX64, complex64, int64_t)

#define WIDEST_KEY_TYPES(X) X(COMPLEX128, complex128, widest_key)

#define KEY_TYPES(X) NARROW_KEY_TYPES(X) WORD_KEY_TYPES(X) LONG_KEY_TYPES(X) WIDEST_KEY_TYPES(X)

/* The type that holds a fold on its way to a result of `type`. */
ELEMENT_FUNCTION number_type wide_type_of(number_type type) {
    return type >= NUMBER_COMPLEX64 ? NUMBER_COMPLEX128
           : type >= NUMBER_FLOAT16 ? NUMBER_FLOAT64
                                    : NUMBER_INT64;
}

/* A GPU has instructions for these two, which may only change a NaN's payload. */
ELEMENT_FUNCTION double widen_half(uint16_t half) {
#ifdef __CUDA_ARCH__
    double value;
    asm("cvt.f64.f16 %0, %1;" : "=d"(value) : "h"(half));
    return value;
#else
    return float_from_half(half);
#endif
}

ELEMENT_FUNCTION uint16_t narrow_to_half(double value) {
#ifdef __CUDA_ARCH__
    uint16_t half;
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(half) : "d"(value));
    return half;
#else
    return half_from_double(value);
#endif
}

/* NAME_as_WIDE(x) converts an element. */
#define DEFINE_WIDENING(name, type, wide, value)                                                   \
    ELEMENT_FUNCTION wide_##wide name##_as_##wide(type x) {                                        \
        return (wide_##wide)(value);                                                               \
    }

#define DEFINE_INTEGER_WIDENINGS(name, type, wide, sum)                                            \
    DEFINE_WIDENING(name, type, integer, NUMBER_##name == NUMBER_BOOL ? (type)(x != 0) : x)        \
    DEFINE_WIDENING(name, type, real, NUMBER_##name == NUMBER_BOOL ? (type)(x != 0) : x)

INTEGER_TYPES(DEFINE_INTEGER_WIDENINGS)
DEFINE_WIDENING(FLOAT16, uint16_t, real, widen_half(x))
DEFINE_WIDENING(BFLOAT16, uint16_t, real, float_from_bfloat(x))
DEFINE_WIDENING(FLOAT32, float, real, x)
DEFINE_WIDENING(FLOAT64, double, real, x)

ELEMENT_FUNCTION wide_complex COMPLEX64_as_complex(complex64 x) {
    wide_complex wide = {x.re, x.im};
    return wide;
}

ELEMENT_FUNCTION wide_complex COMPLEX128_as_complex(wide_complex x) {
    return x;
}

/* WIDE_fold(a, b, multiplies) adds or multiplies, and WIDE_identity(multiplies) starts a lane. */
#define DEFINE_SCALAR_FOLD(wide)                                                                   \
    ELEMENT_FUNCTION wide_##wide wide##_fold(wide_##wide a, wide_##wide b, bool multiplies) {      \
        return multiplies ? a * b : a + b;                                                         \
    }                                                                                              \
    ELEMENT_FUNCTION wide_##wide wide##_identity(bool multiplies) {                                \
        return multiplies ? 1 : 0;                                                                 \
    }

DEFINE_SCALAR_FOLD(integer)
DEFINE_SCALAR_FOLD(real)

ELEMENT_FUNCTION wide_complex complex_fold(wide_complex a, wide_complex b, bool multiplies) {
    wide_complex result = {multiplies ? a.re * b.re - a.im * b.im : a.re + b.re,
                           multiplies ? a.re * b.im + a.im * b.re : a.im + b.im};
    return result;
}

ELEMENT_FUNCTION wide_complex complex_identity(bool multiplies) {
    wide_complex result = {real_identity(multiplies), 0};
    return result;
}

/* NAME_key(x, flip) orders elements upwards if `flip` is 0 and downwards if it is -1. Either way
 * a NaN comes first, and the two zeros are equal. For unsigned integers, `flip` also has their top
 * bit inverted. */
#define DEFINE_INTEGER_KEY(name, type, key, value)                                                 \
    ELEMENT_FUNCTION key name##_key(type x, int64_t flip) {                                        \
        return (key)((value) ^ (key)flip);                                                         \
    }

DEFINE_INTEGER_KEY(BOOL, uint8_t, int8_t, x != 0)
DEFINE_INTEGER_KEY(INT8, int8_t, int8_t, x)
DEFINE_INTEGER_KEY(INT16, int16_t, int16_t, x)
DEFINE_INTEGER_KEY(INT32, int32_t, int32_t, x)

/* Times are read as int64, of which NaT is the least. To go downwards they are negated instead of
 * inverted, which leaves it there. */
#define FLIP_TIMES (-2)

ELEMENT_FUNCTION int64_t INT64_key(int64_t x, int64_t flip) {
    const int64_t negates = flip == FLIP_TIMES;
    return (int64_t)((uint64_t)(x ^ (flip + negates)) + (uint64_t)negates);
}

#define DEFINE_FLOAT_KEY(name, type, width, infinity)                                              \
    ELEMENT_FUNCTION int##width##_t name##_key(type x, int64_t flip) {                             \
        int##width##_t bits;                                                                       \
        memcpy(&bits, &x, sizeof bits);                                                            \
        int##width##_t size = (int##width##_t)(bits & INT##width##_MAX);                           \
        int##width##_t key = (int##width##_t)((bits ^ (int##width##_t)flip) < 0 ? -size : size);   \
        return size > (infinity) ? (int##width##_t)INT##width##_MIN : key;                         \
    }

DEFINE_FLOAT_KEY(FLOAT16, uint16_t, 16, 0x7C00)
DEFINE_FLOAT_KEY(BFLOAT16, uint16_t, 16, 0x7F80)
DEFINE_FLOAT_KEY(FLOAT32, float, 32, 0x7F800000)
DEFINE_FLOAT_KEY(FLOAT64, double, 64, 0x7FF0000000000000)

/* By real part, then by imaginary part. */
#define DEFINE_COMPLEX_KEY(name, type, key, part, width)                                           \
    ELEMENT_FUNCTION key name##_key(type x, int64_t flip) {                                        \
        const key least = INT##width##_MIN, radix = (key)1 << (width);                             \
        key re = part##_key(x.re, flip), im = part##_key(x.im, flip);                              \
        return re == least || im == least ? least * radix : re * radix + (im - least);             \
    }

DEFINE_COMPLEX_KEY(COMPLEX64, complex64, int64_t, FLOAT32, 32)
DEFINE_COMPLEX_KEY(COMPLEX128, wide_complex, widest_key, FLOAT64, 64)

#endif
