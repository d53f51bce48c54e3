/* Numeric elements on the CPU and on a GPU: 16-bit floats, loads, stores and conversions. Both give
 * the same bits. */
#ifndef CLEAVE_OPS_BASE_NUMBER_H
#define CLEAVE_OPS_BASE_NUMBER_H

#include "core/base.h"

#include <cleave/dtype.h>

#include <math.h>
#include <string.h>

#define ELEMENT_FUNCTION ALWAYS_INLINE CLEAVE_HOST_DEVICE

typedef struct complex64 {
    float re, im;
} complex64;

typedef struct complex128 {
    double re, im;
} complex128;

/* Name, kind, size, and the wide type in which it is computed. The order is that of promotion,
 * so the types from FLOAT16 on are inexact. Here bfloat16 is of kind FLOAT, unlike its dtype. */
#define EACH_NUMBER_TYPE(X)                                                                        \
    X(BOOL, BOOL, 1, INT64)                                                                        \
    X(UINT8, UINT, 1, INT64)                                                                       \
    X(INT8, INT, 1, INT64)                                                                         \
    X(UINT16, UINT, 2, INT64)                                                                      \
    X(INT16, INT, 2, INT64)                                                                        \
    X(UINT32, UINT, 4, INT64)                                                                      \
    X(INT32, INT, 4, INT64)                                                                        \
    X(UINT64, UINT, 8, UINT64)                                                                     \
    X(INT64, INT, 8, INT64)                                                                        \
    X(FLOAT16, FLOAT, 2, FLOAT32)                                                                  \
    X(BFLOAT16, FLOAT, 2, FLOAT32)                                                                 \
    X(FLOAT32, FLOAT, 4, FLOAT32)                                                                  \
    X(FLOAT64, FLOAT, 8, FLOAT64)                                                                  \
    X(COMPLEX64, COMPLEX, 8, COMPLEX64)                                                            \
    X(COMPLEX128, COMPLEX, 16, COMPLEX128)

typedef enum number_type {
#define X(name, kind, size, wide) NUMBER_##name,
    EACH_NUMBER_TYPE(X)
#undef X
    NUMBER_NONE
} number_type;

/* A value of one of the six wide types. Whoever holds it knows which. Single precision lies apart,
 * because GCC does not vectorise a loop in which a float shares storage with a double. */
typedef struct number {
    union {
        complex128 z;
        double d;
        uint64_t u;
        int64_t i;
    };
    union {
        complex64 c;
        float f;
    };
} number;

ELEMENT_FUNCTION number number_zero(void) {
    number zero = {{{0, 0}}, {{0, 0}}};
    return zero;
}

ELEMENT_FUNCTION int64_t number_size(number_type type) {
#define X(name, kind, size, wide) type == NUMBER_##name ? (size):
    return EACH_NUMBER_TYPE(X) 0;
#undef X
}

ELEMENT_FUNCTION cleave_kind number_kind(number_type type) {
#define X(name, kind, size, wide) type == NUMBER_##name ? CLEAVE_KIND_##kind:
    return EACH_NUMBER_TYPE(X) CLEAVE_KIND_VOID;
#undef X
}

/* The type that number_load gives. It holds every value of `type` exactly. */
ELEMENT_FUNCTION number_type number_wide(number_type type) {
#define X(name, kind, size, wide) type == NUMBER_##name ? NUMBER_##wide:
    return EACH_NUMBER_TYPE(X) NUMBER_NONE;
#undef X
}

/* Booleans do not count. */
ELEMENT_FUNCTION bool number_is_integer(number_type type) {
    return type >= NUMBER_UINT8 && type <= NUMBER_INT64;
}

/* The significant bits of a float, or of a complex number's parts. */
ELEMENT_FUNCTION int number_digits(number_type type) {
    return type == NUMBER_BFLOAT16                              ? 8
           : type == NUMBER_FLOAT16                             ? 11
           : type == NUMBER_FLOAT32 || type == NUMBER_COMPLEX64 ? 24
                                                                : 53;
}

ELEMENT_FUNCTION uint32_t bits_of_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

ELEMENT_FUNCTION float float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

ELEMENT_FUNCTION uint64_t bits_of_double(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

ELEMENT_FUNCTION double double_of_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Chooses without a branch, which keeps loops over float16 vectorisable. */
ELEMENT_FUNCTION uint32_t select_bits(bool condition, uint32_t if_true, uint32_t if_false) {
    uint32_t mask = 0u - (uint32_t)condition;
    return (if_true & mask) | (if_false & ~mask);
}

/* A GPU has an instruction for each direction, which only treats NaN differently. */
ELEMENT_FUNCTION float float_from_half(uint16_t half) {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
    return value == value ? value : float_of_bits((uint32_t)(int16_t)half << 13 | 0x7F800000u);
#else
    uint32_t magnitude = half & 0x7FFFu;
    uint32_t bias = select_bits(magnitude >= 0x7C00u, 255u - 31u, 127u - 15u);
    uint32_t subnormal = bits_of_float((float)(int32_t)magnitude * 0x1p-24f);
    return float_of_bits(
        select_bits(magnitude < 0x400u, subnormal, (magnitude << 13) + (bias << 23)) |
        (half & 0x8000u) << 16);
#endif
}

/* Rounds to nearest, ties to even. */
ELEMENT_FUNCTION uint16_t half_from_float(float value) {
#ifdef __CUDA_ARCH__
    uint16_t half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return value == value ? half : (uint16_t)(bits_of_float(value) >> 16 & 0x8000u) | 0x7E00u;
#else
    uint32_t bits = bits_of_float(value), magnitude = bits & 0x7FFFFFFFu;
    uint32_t normal = (magnitude - ((127u - 15u) << 23) + 0xFFFu + (magnitude >> 13 & 1u)) >> 13;
    /* Floats just above 0.5 are as far apart as subnormal halves, so the addition rounds. */
    uint32_t subnormal = bits_of_float(float_of_bits(magnitude) + 0.5f) - bits_of_float(0.5f);
    uint32_t finite = select_bits(magnitude < bits_of_float(0x1p-14f), subnormal, normal);
    uint32_t beyond = select_bits(magnitude > 0x7F800000u, 0x7E00u, 0x7C00u);
    return (uint16_t)(select_bits(magnitude < bits_of_float(0x1p16f), finite, beyond) |
                      (bits >> 16 & 0x8000u));
#endif
}

/* Rounding twice is harmless if the first goes to the neighbour with an odd last bit. */
ELEMENT_FUNCTION float round_to_odd(double value) {
    float nearest = (float)value;
    uint32_t bits = bits_of_float(nearest);
    bool is_inexact = (double)nearest != value;
    bool rounded_outward = fabs((double)nearest) > fabs(value);
    return float_of_bits((bits - rounded_outward) | is_inexact);
}

ELEMENT_FUNCTION uint16_t half_from_double(double value) {
    return half_from_float(round_to_odd(value));
}

ELEMENT_FUNCTION float float_from_bfloat(uint16_t bfloat) {
    return float_of_bits((uint32_t)bfloat << 16);
}

/* Rounds to nearest, ties to even. A NaN keeps only its sign. */
ELEMENT_FUNCTION uint16_t bfloat_from_float(float value) {
    uint32_t bits = bits_of_float(value);
    return (uint16_t)(select_bits(value == value, bits + 0x7FFFu + (bits >> 16 & 1u),
                                  (bits & 0x80000000u) | 0x7FC00000u) >>
                      16);
}

ELEMENT_FUNCTION uint16_t bfloat_from_double(double value) {
    return bfloat_from_float(round_to_odd(value));
}

/* Truncates, then wraps. C leaves the rest undefined: NaN and values past 64 bits give 2^63. */
ELEMENT_FUNCTION uint64_t integer_from_double(double value) {
    if (value >= -0x1p63 && value < 0x1p63)
        return (uint64_t)(int64_t)value;
    return value > 0 && value < 0x1p64 ? (uint64_t)value : (uint64_t)1 << 63;
}

/* The element at an aligned address, as number_wide(type). Any non-zero boolean is 1. */
ELEMENT_FUNCTION number number_load(number_type type, const void *address) {
    number n = number_zero();
    switch (type) {
    case NUMBER_BOOL:
        n.i = *(const uint8_t *)address != 0;
        break;
    case NUMBER_UINT8:
        n.i = *(const uint8_t *)address;
        break;
    case NUMBER_INT8:
        n.i = (int64_t) * (const int8_t *)address;
        break;
    case NUMBER_UINT16:
        n.i = *(const uint16_t *)address;
        break;
    case NUMBER_INT16:
        n.i = *(const int16_t *)address;
        break;
    case NUMBER_UINT32:
        n.i = *(const uint32_t *)address;
        break;
    case NUMBER_INT32:
        n.i = *(const int32_t *)address;
        break;
    case NUMBER_UINT64:
        n.u = *(const uint64_t *)address;
        break;
    case NUMBER_INT64:
        n.i = *(const int64_t *)address;
        break;
    case NUMBER_FLOAT16:
        n.f = float_from_half(*(const uint16_t *)address);
        break;
    case NUMBER_BFLOAT16:
        n.f = float_from_bfloat(*(const uint16_t *)address);
        break;
    case NUMBER_FLOAT32:
        n.f = *(const float *)address;
        break;
    case NUMBER_FLOAT64:
        n.d = *(const double *)address;
        break;
    case NUMBER_COMPLEX64:
        n.c = *(const complex64 *)address;
        break;
    default:
        n.z = *(const complex128 *)address;
    }
    return n;
}

/* The real part of `n`, which is of a wide type, rounded once to a C type. */
#define NUMBER_REAL_PART(c_type, wide, n)                                                          \
    ((wide) == NUMBER_INT64       ? (c_type)(n).i                                                  \
     : (wide) == NUMBER_UINT64    ? (c_type)(n).u                                                  \
     : (wide) == NUMBER_FLOAT32   ? (c_type)(n).f                                                  \
     : (wide) == NUMBER_FLOAT64   ? (c_type)(n).d                                                  \
     : (wide) == NUMBER_COMPLEX64 ? (c_type)(n).c.re                                               \
                                  : (c_type)(n).z.re)

ELEMENT_FUNCTION float number_to_float(number_type wide, number n) {
    return NUMBER_REAL_PART(float, wide, n);
}

ELEMENT_FUNCTION double number_to_double(number_type wide, number n) {
    return NUMBER_REAL_PART(double, wide, n);
}

ELEMENT_FUNCTION double number_imaginary_part(number_type wide, number n) {
    return wide == NUMBER_COMPLEX64 ? (double)n.c.im : wide == NUMBER_COMPLEX128 ? n.z.im : 0;
}

/* Modulo 2^64. */
ELEMENT_FUNCTION uint64_t number_to_integer(number_type wide, number n) {
    return wide == NUMBER_INT64    ? (uint64_t)n.i
           : wide == NUMBER_UINT64 ? n.u
                                   : integer_from_double(number_to_double(wide, n));
}

ELEMENT_FUNCTION bool number_to_bool(number_type wide, number n) {
    if (wide == NUMBER_INT64 || wide == NUMBER_UINT64)
        return number_to_integer(wide, n) != 0;
    return number_to_double(wide, n) != 0 || number_imaginary_part(wide, n) != 0;
}

/* Stores `n`, which is of a wide type, at an aligned address, as NumPy's astype would. */
ELEMENT_FUNCTION void number_store(number_type type, void *address, number_type wide, number n) {
    switch (type) {
    case NUMBER_BOOL:
        *(uint8_t *)address = number_to_bool(wide, n);
        break;
    case NUMBER_UINT8:
    case NUMBER_INT8:
        *(uint8_t *)address = (uint8_t)number_to_integer(wide, n);
        break;
    case NUMBER_UINT16:
    case NUMBER_INT16:
        *(uint16_t *)address = (uint16_t)number_to_integer(wide, n);
        break;
    case NUMBER_UINT32:
    case NUMBER_INT32:
        *(uint32_t *)address = (uint32_t)number_to_integer(wide, n);
        break;
    case NUMBER_UINT64:
    case NUMBER_INT64:
        *(uint64_t *)address = number_to_integer(wide, n);
        break;
    case NUMBER_FLOAT16:
        *(uint16_t *)address = wide == NUMBER_FLOAT64 || wide == NUMBER_COMPLEX128
                                   ? half_from_double(number_to_double(wide, n))
                                   : half_from_float(number_to_float(wide, n));
        break;
    case NUMBER_BFLOAT16:
        *(uint16_t *)address = bfloat_from_float(wide == NUMBER_FLOAT32 || wide == NUMBER_COMPLEX64
                                                     ? number_to_float(wide, n)
                                                     : round_to_odd(number_to_double(wide, n)));
        break;
    case NUMBER_FLOAT32:
        *(float *)address = number_to_float(wide, n);
        break;
    case NUMBER_FLOAT64:
        *(double *)address = number_to_double(wide, n);
        break;
    case NUMBER_COMPLEX64:
        ((complex64 *)address)->re = number_to_float(wide, n);
        ((complex64 *)address)->im = (float)number_imaginary_part(wide, n);
        break;
    default:
        ((complex128 *)address)->re = number_to_double(wide, n);
        ((complex128 *)address)->im = number_imaginary_part(wide, n);
    }
}

/* Room for one element of any type, which number_store and number_load may alias. */
typedef union any_element {
    complex128 z;
    complex64 c;
    double d;
    float f;
    uint64_t u64;
    int64_t i64;
    uint32_t u32;
    int32_t i32;
    uint16_t u16;
    int16_t i16;
} any_element;

/* `n`, of a wide type, as it would be loaded after being stored as `type`. */
ELEMENT_FUNCTION number number_convert(number_type type, number_type wide, number n) {
    any_element stored = {{0, 0}};
    number_store(type, &stored, wide, n);
    return number_load(type, &stored);
}

/* The rest is for the host only. */

/* NUMBER_NONE for a dtype that is no number. */
number_type number_type_of(const cleave_dtype *dtype);
const cleave_dtype *number_dtype(number_type type);

/* The unsigned twin of a signed integer type. Any other type stays. */
ELEMENT_FUNCTION number_type number_unsigned(number_type type) {
    return number_kind(type) == CLEAVE_KIND_INT ? (number_type)(type - 1) : type;
}

/* Whether a conversion between the two leaves every element's bytes as they are. */
ELEMENT_FUNCTION bool number_same_bits(number_type a, number_type b) {
    return a == b || number_unsigned(a) == number_unsigned(b);
}

/* Whether a boolean or integer type has this value. */
bool number_holds(number_type type, int64_t value);

/* Converts consecutive elements, at about the speed of the cache. The two must not overlap. */
void number_convert_run(number_type to_type, void *to, number_type from_type, const void *from,
                        int64_t count);

/* Fills consecutive elements with one that lies elsewhere. */
void number_repeat(number_type type, void *to, const void *element, int64_t count);

#endif
