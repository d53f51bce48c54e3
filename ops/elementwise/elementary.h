/* The elementary functions of one element: exponentials, logarithms, trigonometry and their like.
 * A GPU takes all of them from here, and the CPU those of complex numbers. */
#ifndef CLEAVE_OPS_ELEMENTWISE_ELEMENTARY_H
#define CLEAVE_OPS_ELEMENTWISE_ELEMENTARY_H

#include "ops/elementwise/elementary_complex.h"

/* Only a kernel from NVRTC knows its operator. Any other holds one copy of each switch. */
#if defined(__CUDACC_RTC__)
#define LARGE_ELEMENT_FUNCTION ELEMENT_FUNCTION
#elif defined(__CUDACC__)
#define LARGE_ELEMENT_FUNCTION inline __noinline__ CLEAVE_HOST_DEVICE
#else
#define LARGE_ELEMENT_FUNCTION __attribute__((noinline, unused)) static
#endif

/* The operators that are functions of <math.h>, with their names there. */
/* clang-format off */
#define EACH_UNARY_ELEMENTARY(X, ...)                                                              \
    X(EXP, exp, __VA_ARGS__) X(EXPM1, expm1, __VA_ARGS__) X(LOG, log, __VA_ARGS__)                 \
    X(LOG1P, log1p, __VA_ARGS__) X(LOG2, log2, __VA_ARGS__) X(LOG10, log10, __VA_ARGS__)           \
    X(SIN, sin, __VA_ARGS__) X(COS, cos, __VA_ARGS__) X(TAN, tan, __VA_ARGS__)                     \
    X(ASIN, asin, __VA_ARGS__) X(ACOS, acos, __VA_ARGS__) X(ATAN, atan, __VA_ARGS__)               \
    X(SINH, sinh, __VA_ARGS__) X(COSH, cosh, __VA_ARGS__) X(TANH, tanh, __VA_ARGS__)               \
    X(ASINH, asinh, __VA_ARGS__) X(ACOSH, acosh, __VA_ARGS__) X(ATANH, atanh, __VA_ARGS__)
/* clang-format on */

/* log(exp(a) + exp(b)) is the larger plus log1p(exp(gap)). Equal infinities have a gap of 0. */
#define LOGADDEXP_GAP(a, b) ((a) == (b) ? 0 : (a) < (b) ? (a) - (b) : (b) - (a))
#define LOGADDEXP_SUM(a, b, excess) (((a) < (b) ? (b) : (a)) + (excess))

#define UNARY_CASE(code, name, suffix)                                                             \
    case OP_##code:                                                                                \
        return name##suffix(a);

#define DEFINE_REAL_ELEMENTARY(real, suffix)                                                       \
    LARGE_ELEMENT_FUNCTION real real_elementary##suffix(opcode op, real a, real b) {               \
        switch (op) {                                                                              \
            EACH_UNARY_ELEMENTARY(UNARY_CASE, suffix)                                              \
        case OP_ATAN2:                                                                             \
            return atan2##suffix(a, b);                                                            \
        case OP_HYPOT:                                                                             \
            return hypot##suffix(a, b);                                                            \
        default:                                                                                   \
            return LOGADDEXP_SUM(a, b, log1p##suffix(exp##suffix(LOGADDEXP_GAP(a, b))));           \
        }                                                                                          \
    }
DEFINE_REAL_ELEMENTARY(float, f)
DEFINE_REAL_ELEMENTARY(double, )
#undef DEFINE_REAL_ELEMENTARY
#undef UNARY_CASE

/* An odd function's circular and hyperbolic forms differ by exchanging the parts, before and after.
 */
LARGE_ELEMENT_FUNCTION complex128 complex_elementary(opcode op, complex128 z) {
    const bool exchanges = op == OP_SIN || op == OP_TAN || op == OP_ATAN || op == OP_ASINH;
    z = exchanges ? complex_of(z.im, z.re) : op == OP_COS ? complex_of(-z.im, z.re) : z;
    switch (op) {
    case OP_EXP:
    case OP_EXPM1:
        z = complex_exp(z, op == OP_EXPM1);
        break;
    case OP_LOG:
    case OP_LOG1P:
    case OP_LOG2:
    case OP_LOG10: {
        const double base = op == OP_LOG2 ? LOG_OF_2 : op == OP_LOG10 ? LOG_OF_10 : 1;
        z = complex_log(z, op == OP_LOG1P);
        z = complex_of(z.re / base, z.im / base);
        break;
    }
    case OP_SIN:
    case OP_SINH:
    case OP_COS:
    case OP_COSH:
        z = complex_sinh_or_cosh(z, op == OP_COS || op == OP_COSH);
        break;
    case OP_TAN:
    case OP_TANH:
        z = complex_tanh(z);
        break;
    case OP_ASIN:
    case OP_ASINH:
    case OP_ACOS:
    case OP_ACOSH:
        z = complex_asin_or_acos(z, op == OP_ACOS || op == OP_ACOSH);
        z = op == OP_ACOSH ? complex_of(fabs(z.im), copysign(z.re, isnan(z.im) ? 1 : -z.im)) : z;
        break;
    case OP_ATAN:
    case OP_ATANH:
        z = complex_atanh(z);
        break;
    default:
        z = complex_sign(z);
    }
    return exchanges ? complex_of(z.im, z.re) : z;
}

/* As `evaluate`, for an elementary operator or the sign of a complex number. */
ELEMENT_FUNCTION number evaluate_elementary(opcode op, number_type wide, number a, number b) {
    number n = number_zero();
    if (wide == NUMBER_FLOAT32) {
        n.f = real_elementaryf(op, a.f, b.f);
    } else if (wide == NUMBER_FLOAT64) {
        n.d = real_elementary(op, a.d, b.d);
    } else if (wide == NUMBER_COMPLEX64) {
        const complex128 z = complex_elementary(op, complex_of(a.c.re, a.c.im));
        n.c = complex_off((float)z.re, (float)z.im);
    } else if (wide == NUMBER_COMPLEX128) {
        n.z = complex_elementary(op, a.z);
    }
    return n;
}

#endif
