/* What each elementwise operator does to numbers of each wide type, on the CPU and on a GPU. */
#ifndef CLEAVE_OPS_BASE_ARITHMETIC_H
#define CLEAVE_OPS_BASE_ARITHMETIC_H

#include "core/time_unit.h"
#include "ops/base/calendar.h"
#include "ops/base/number.h"

#include <math.h>

typedef enum opcode {
    OP_COPY,
    OP_NEGATIVE,
    OP_ABS,
    OP_SQRT,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_MINIMUM,
    OP_MAXIMUM,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_COMPARE,
    OP_WHERE,
    OP_FLOOR_DIVIDE,
    OP_REMAINDER,
    OP_POW,
    OP_POW_OR_SQRT, /* NumPy's for a single exponent: 0.5 takes a root, which differs at -inf and -0
                     */
    OP_COMPARE_SIGNED_TO_UNSIGNED,
    OP_POSITIVE,
    OP_SIGN,
    OP_RECIPROCAL,
    OP_CEIL,
    OP_FLOOR,
    OP_TRUNC,
    OP_ROUND,
    OP_CONJ,
    OP_REAL,
    OP_IMAG,
    OP_COPYSIGN,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    /* Tests, which give booleans. */
    OP_LOGICAL_AND,
    OP_LOGICAL_OR,
    OP_LOGICAL_XOR,
    OP_ISINF,
    OP_ISFINITE,
    OP_SIGNBIT,
    /* `evaluate` leaves these, the elementary functions and OP_TIME_CLIP to formula_evaluate. */
    OP_CLIP,
    OP_NEXTAFTER,
    /* The elementary functions, which a maths library rounds in its own way. */
    OP_EXP,
    OP_EXPM1,
    OP_LOG,
    OP_LOG1P,
    OP_LOG2,
    OP_LOG10,
    OP_SIN,
    OP_COS,
    OP_TAN,
    OP_ASIN,
    OP_ACOS,
    OP_ATAN,
    OP_SINH,
    OP_COSH,
    OP_TANH,
    OP_ASINH,
    OP_ACOSH,
    OP_ATANH,
    OP_ATAN2,
    OP_HYPOT,
    OP_LOGADDEXP,
    /* For times, as int64. NaT gives NaT, or is unordered. */
    OP_TIME_ADD,
    OP_TIME_SUBTRACT,
    OP_TIME_MULTIPLY,
    OP_TIME_FLOOR_DIVIDE,
    OP_TIME_MAXIMUM,
    OP_TIME_CLIP,
    OP_TIME_COMPARE,
    OP_TIME_DAYS_FROM_MONTHS,
    OP_TIME_MONTHS_FROM_DAYS,
    OP_COUNT
} opcode;

ELEMENT_FUNCTION bool is_for_times(opcode op) {
    return op >= OP_TIME_ADD;
}

ELEMENT_FUNCTION bool is_test(opcode op) {
    return op >= OP_LOGICAL_AND && op <= OP_SIGNBIT;
}

ELEMENT_FUNCTION bool is_logical(opcode op) {
    return op >= OP_LOGICAL_AND && op <= OP_LOGICAL_XOR;
}

ELEMENT_FUNCTION bool is_elementary(opcode op) {
    return op >= OP_EXP && op <= OP_LOGADDEXP;
}

/* All six comparisons are one operator, which is given the outcomes that count as true. */
enum outcome {
    IS_LESS = 1,
    IS_EQUAL = 2,
    IS_GREATER = 4,
    IS_UNORDERED = 8
};

ELEMENT_FUNCTION bool outcome_counts(unsigned outcomes, bool less, bool equal, bool greater) {
    return (less & ((outcomes & IS_LESS) != 0)) | (equal & ((outcomes & IS_EQUAL) != 0)) |
           (greater & ((outcomes & IS_GREATER) != 0)) |
           (!(less | equal | greater) & ((outcomes & IS_UNORDERED) != 0));
}

/* Takes the exponent's lowest bit. */
ELEMENT_FUNCTION void integer_power_step(uint64_t *power, uint64_t *base, uint64_t *exponent) {
    *power *= *exponent & 1 ? *base : 1;
    *exponent >>= 1;
    *base *= *base;
}

ELEMENT_FUNCTION uint64_t integer_power(uint64_t base, uint64_t exponent) {
    uint64_t power = 1;
    while (exponent > 0)
        integer_power_step(&power, &base, &exponent);
    return power;
}

ELEMENT_FUNCTION uint64_t integer_divide(bool wants_remainder, bool is_signed, uint64_t a,
                                         uint64_t b) {
    if (b == 0)
        return 0;
    bool a_is_negative = is_signed && (int64_t)a < 0, b_is_negative = is_signed && (int64_t)b < 0;
    uint64_t over = a_is_negative ? 0 - a : a, under = b_is_negative ? 0 - b : b;
    /* The narrow division is several times as fast, on a GPU above all. */
    uint64_t quotient = (over | under) >> 32 ? over / under : (uint32_t)over / (uint32_t)under;
    if (a_is_negative != b_is_negative)
        quotient = 0 - quotient - (quotient * under != over);
    return wants_remainder ? a - quotient * b : quotient;
}

/* The same for operands of at most 16 bits, in floats, since neither a GPU nor a CPU's vectors
 * divide integers. Half a unit away from the whole quotients even a GPU's quick division rounds
 * down right. */
ELEMENT_FUNCTION int64_t small_integer_divide(bool wants_remainder, int32_t a, int32_t b) {
#ifdef __CUDA_ARCH__
    const int32_t quotient = __float2int_rd(__fdividef(a + copysignf(0.5f, b), b));
#else
    const int32_t quotient = (int32_t)floorf((float)a / (float)(b + (b == 0)));
#endif
    return b == 0 ? 0 : wants_remainder ? a - quotient * b : quotient;
}

#define WORD uint8_t
#define SIGNED_WORD int8_t
#define SIZED(name) name##_8
#include "ops/base/arithmetic_integer.inc"

#define WORD uint16_t
#define SIGNED_WORD int16_t
#define SIZED(name) name##_16
#include "ops/base/arithmetic_integer.inc"

#define WORD uint32_t
#define SIGNED_WORD int32_t
#define SIZED(name) name##_32
#include "ops/base/arithmetic_integer.inc"

#define WORD uint64_t
#define SIGNED_WORD int64_t
#define SIZED(name) name
#include "ops/base/arithmetic_integer.inc"

ELEMENT_FUNCTION uint64_t time_arithmetic(opcode op, unsigned outcomes, uint64_t a, uint64_t b) {
    const bool is_ordered = ((int64_t)a != NAT) & ((int64_t)b != NAT);
    const bool less = integer_less(true, a, b), greater = integer_less(true, b, a);
    if (op == OP_TIME_COMPARE)
        return outcome_counts(outcomes, is_ordered & less, is_ordered & (a == b),
                              is_ordered & greater);
    const uint64_t time = op == OP_TIME_ADD                ? a + b
                          : op == OP_TIME_SUBTRACT         ? a - b
                          : op == OP_TIME_MULTIPLY         ? a * b
                          : op == OP_TIME_FLOOR_DIVIDE     ? integer_divide(false, true, a, b)
                          : op == OP_TIME_DAYS_FROM_MONTHS ? days_from_months(a)
                          : op == OP_TIME_MONTHS_FROM_DAYS ? months_from_days(a)
                          : less                           ? b
                                                           : a;
    return is_ordered ? time : (uint64_t)NAT;
}

/* The following lose nothing by serving complex64 as well. */

/* An even power of two that keeps the parts' hypotenuse from overflowing or losing digits. */
ELEMENT_FUNCTION double complex_scale(double re, double im) {
    double larger = fmax(fabs(re), fabs(im));
    return larger > 0x1p1020 ? 0x1p-2 : larger < 0x1p-1000 ? 0x1p100 : 1;
}

ELEMENT_FUNCTION complex128 complex_sqrt(double re, double im) {
    complex128 root = {INFINITY, im};
    if (isinf(im))
        return root;
    double scale = complex_scale(re, im);
    double major = sqrt((fabs(re * scale) + hypot(re * scale, im * scale)) / 2) / sqrt(scale);
    double minor = major == 0 ? 0 : fabs(im) / (2 * major);
    root.re = re < 0 ? minor : major;
    root.im = copysign(re < 0 ? major : minor, im);
    return root;
}

/* Where a number points, if it is infinite. A part that is NaN counts as 0. */
ELEMENT_FUNCTION complex128 complex_direction(complex128 z) {
    bool is_infinite = isinf(z.re) || isinf(z.im);
    complex128 direction = {
        is_infinite || isnan(z.re) ? copysign(isinf(z.re) ? 1.0 : 0.0, z.re) : z.re,
        is_infinite || isnan(z.im) ? copysign(isinf(z.im) ? 1.0 : 0.0, z.im) : z.im};
    return direction;
}

/* exp(b log a), with the special values of C's annex G: an infinite factor makes the product
 * infinite, and a length of 0 or infinity does without an angle. */
ELEMENT_FUNCTION complex128 complex_power_by_logarithm(complex128 a, complex128 b) {
    double scale = complex_scale(a.re, a.im);
    complex128 l = {log(hypot(a.re * scale, a.im * scale)) - log(scale), atan2(a.im, a.re)};
    double growth = b.re * l.re - b.im * l.im, turn = b.im * l.re + b.re * l.im;
    if (isnan(growth) && isnan(turn) && (isinf(l.re) || isinf(b.re) || isinf(b.im))) {
        l = complex_direction(l);
        b = complex_direction(b);
        growth = (double)INFINITY * (b.re * l.re - b.im * l.im);
        turn = (double)INFINITY * (b.im * l.re + b.re * l.im);
    }
    double length = exp(growth);
    complex128 power = {length * cos(turn), turn == 0 ? turn : length * sin(turn)};
    if (isinf(growth) && !isfinite(turn)) {
        power.re = length;
        power.im = growth < 0 ? 0 : power.im;
    }
    return power;
}

#define REAL float
#define COMPLEX complex64
#define TYPED(name) name##f
#include "ops/base/arithmetic_float.inc"

#define REAL double
#define COMPLEX complex128
#define TYPED(name) name
#include "ops/base/arithmetic_float.inc"

/* The type in which `op` gives its result, when it computes in a wide type. */
ELEMENT_FUNCTION number_type made_type(opcode op, number_type wide) {
    if (op == OP_COMPARE || op == OP_COMPARE_SIGNED_TO_UNSIGNED || op == OP_TIME_COMPARE ||
        is_test(op))
        return NUMBER_BOOL;
    if ((op == OP_ABS || op == OP_REAL || op == OP_IMAG) && wide >= NUMBER_COMPLEX64)
        return wide == NUMBER_COMPLEX64 ? NUMBER_FLOAT32 : NUMBER_FLOAT64;
    return wide;
}

ELEMENT_FUNCTION bool compare(unsigned outcomes, number_type wide, number a, number b) {
    bool is_signed = wide == NUMBER_INT64;
    switch (wide) {
    case NUMBER_FLOAT32:
        return outcome_counts(outcomes, a.f<b.f, a.f == b.f, a.f> b.f);
    case NUMBER_FLOAT64:
        return outcome_counts(outcomes, a.d<b.d, a.d == b.d, a.d> b.d);
    case NUMBER_COMPLEX64:
        return complex_comparef(outcomes, a.c, b.c);
    case NUMBER_COMPLEX128:
        return complex_compare(outcomes, a.z, b.z);
    default:
        return outcome_counts(outcomes, integer_less(is_signed, a.u, b.u), a.u == b.u,
                              integer_less(is_signed, b.u, a.u));
    }
}

ELEMENT_FUNCTION bool passes_test(opcode op, number_type wide, number a, number b) {
    if (is_logical(op)) {
        const bool first = number_to_bool(wide, a), second = number_to_bool(wide, b);
        return op == OP_LOGICAL_AND  ? first & second
               : op == OP_LOGICAL_OR ? first | second
                                     : first ^ second;
    }
    switch (wide) {
    case NUMBER_FLOAT32:
        return op == OP_SIGNBIT ? bits_of_float(a.f) >> 31 : is_of_classf(op, a.f, 0);
    case NUMBER_FLOAT64:
        return op == OP_SIGNBIT ? bits_of_double(a.d) >> 63 : is_of_class(op, a.d, 0);
    case NUMBER_COMPLEX64:
        return is_of_classf(op, a.c.re, a.c.im);
    case NUMBER_COMPLEX128:
        return is_of_class(op, a.z.re, a.z.im);
    default:
        return false; /* integers are classified as floats */
    }
}

/* Gives number_wide(made_type(op, wide)). Only OP_WHERE looks at `condition`. */
ELEMENT_FUNCTION number evaluate(opcode op, unsigned outcomes, number_type wide, number a, number b,
                                 bool condition) {
    number n = number_zero();
    if (op == OP_COMPARE)
        n.i = compare(outcomes, wide, a, b);
    else if (op == OP_COMPARE_SIGNED_TO_UNSIGNED)
        n.i = a.i < 0 ? (outcomes & IS_LESS) != 0 : compare(outcomes, NUMBER_UINT64, a, b);
    else if (is_test(op))
        n.i = passes_test(op, wide, a, b);
    else if (wide == NUMBER_INT64 && is_for_times(op))
        n.u = time_arithmetic(op, outcomes, a.u, b.u);
    else if (wide == NUMBER_FLOAT32)
        n.f = real_arithmeticf(op, op == OP_WHERE && !condition ? b.f : a.f, b.f);
    else if (wide == NUMBER_FLOAT64)
        n.d = real_arithmetic(op, op == OP_WHERE && !condition ? b.d : a.d, b.d);
    else if (wide < NUMBER_COMPLEX64)
        n.u = integer_arithmetic(op, wide == NUMBER_INT64, op == OP_WHERE && !condition ? b.u : a.u,
                                 b.u);
    else if (op == OP_ABS && wide == NUMBER_COMPLEX64)
        n.f = (float)hypot((double)a.c.re, (double)a.c.im);
    else if (op == OP_ABS)
        n.d = hypot(a.z.re, a.z.im);
    else if ((op == OP_REAL || op == OP_IMAG) && wide == NUMBER_COMPLEX64)
        n.f = op == OP_REAL ? a.c.re : a.c.im;
    else if (op == OP_REAL || op == OP_IMAG)
        n.d = op == OP_REAL ? a.z.re : a.z.im;
    else if (wide == NUMBER_COMPLEX64)
        n.c = complex_arithmeticf(op, op == OP_WHERE && !condition ? b.c : a.c, b.c);
    else
        n.z = complex_arithmetic(op, op == OP_WHERE && !condition ? b.z : a.z, b.z);
    return n;
}

#endif
