/* What each elementwise operator does to numbers of each wide type, on the CPU and on a GPU. */
#ifndef CLEAVE_OPS_BASE_ARITHMETIC_H
#define CLEAVE_OPS_BASE_ARITHMETIC_H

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
    OP_COMPARE_SIGNED_TO_UNSIGNED
} opcode;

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

/* Narrow integers are computed in 64 bits, and wrap when they are stored. */
ELEMENT_FUNCTION uint64_t integer_power(uint64_t base, uint64_t exponent) {
    uint64_t power = 1;
    for (; exponent > 0; exponent >>= 1, base *= base)
        power *= exponent & 1 ? base : 1;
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

/* The same for operands of at most 16 bits. A GPU has no integer divider, but half a unit away from
 * the whole quotients even its quick division of floats rounds down right. */
ELEMENT_FUNCTION int64_t small_integer_divide(bool wants_remainder, int32_t a, int32_t b) {
#ifdef __CUDA_ARCH__
    const int32_t quotient = __float2int_rd(__fdividef(a + copysignf(0.5f, b), b));
    return b == 0 ? 0 : wants_remainder ? a - quotient * b : quotient;
#else
    return (int64_t)integer_divide(wants_remainder, true, (uint64_t)a, (uint64_t)b);
#endif
}

ELEMENT_FUNCTION bool integer_less(bool is_signed, uint64_t a, uint64_t b) {
    return is_signed ? (int64_t)a < (int64_t)b : a < b;
}

ELEMENT_FUNCTION uint64_t integer_arithmetic(opcode op, bool is_signed, uint64_t a, uint64_t b) {
    switch (op) {
    case OP_NEGATIVE:
        return 0 - a;
    case OP_ABS:
        return integer_less(is_signed, a, 0) ? 0 - a : a;
    case OP_ADD:
        return a + b;
    case OP_SUBTRACT:
        return a - b;
    case OP_MULTIPLY:
        return a * b;
    case OP_MINIMUM:
        return integer_less(is_signed, a, b) ? a : b;
    case OP_MAXIMUM:
        return integer_less(is_signed, a, b) ? b : a;
    case OP_AND:
        return a & b;
    case OP_OR:
        return a | b;
    case OP_XOR:
        return a ^ b;
    case OP_FLOOR_DIVIDE:
    case OP_REMAINDER:
        return integer_divide(op == OP_REMAINDER, is_signed, a, b);
    case OP_POW:
        return integer_power(a, b);
    default:
        return a;
    }
}

/* These two lose nothing by serving complex64 as well. */
ELEMENT_FUNCTION complex128 complex_sqrt(double re, double im) {
    complex128 root = {INFINITY, im};
    if (isinf(im))
        return root;
    /* Scaled by an even power of two, so that the sum neither overflows nor loses digits. */
    double larger = fmax(fabs(re), fabs(im));
    double scale = larger > 0x1p1020 ? 0x1p-2 : larger < 0x1p-1000 ? 0x1p100 : 1;
    double major = sqrt((fabs(re * scale) + hypot(re * scale, im * scale)) / 2) / sqrt(scale);
    double minor = major == 0 ? 0 : fabs(im) / (2 * major);
    root.re = re < 0 ? minor : major;
    root.im = copysign(re < 0 ? major : minor, im);
    return root;
}

ELEMENT_FUNCTION complex128 complex_power_by_logarithm(complex128 a, complex128 b) {
    double log_length = log(hypot(a.re, a.im)), angle = atan2(a.im, a.re);
    double length = exp(b.re * log_length - b.im * angle);
    double turn = b.im * log_length + b.re * angle;
    complex128 power = {length * cos(turn), turn == 0 ? turn : length * sin(turn)};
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
    if (op == OP_COMPARE || op == OP_COMPARE_SIGNED_TO_UNSIGNED)
        return NUMBER_BOOL;
    if (op == OP_ABS && wide >= NUMBER_COMPLEX64)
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

/* Gives number_wide(made_type(op, wide)). Only OP_WHERE looks at `condition`. */
ELEMENT_FUNCTION number evaluate(opcode op, unsigned outcomes, number_type wide, number a, number b,
                                 bool condition) {
    number n = number_zero();
    if (op == OP_COMPARE)
        n.i = compare(outcomes, wide, a, b);
    else if (op == OP_COMPARE_SIGNED_TO_UNSIGNED)
        n.i = a.i < 0 ? (outcomes & IS_LESS) != 0 : compare(outcomes, NUMBER_UINT64, a, b);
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
    else if (wide == NUMBER_COMPLEX64)
        n.c = complex_arithmeticf(op, op == OP_WHERE && !condition ? b.c : a.c, b.c);
    else
        n.z = complex_arithmetic(op, op == OP_WHERE && !condition ? b.z : a.z, b.z);
    return n;
}

#endif
