/* The part of arithmetic.h that is included once for each precision. REAL and COMPLEX are the
 * types, and TYPED adds the suffix that <math.h> uses. */

/* fmod, whose library version takes a step for each bit. While the quotient is an exact integer it
 * is at most one too high, and what it leaves is exact as well. */
ELEMENT_FUNCTION REAL TYPED(real_rest)(REAL a, REAL b) {
#ifndef __CUDA_ARCH__
    const REAL over = TYPED(fabs)(a), under = TYPED(fabs)(b), quotient = over / under;
    if (quotient < (REAL)(sizeof(REAL) == 4 ? 0x1p23 : 0x1p52) && under < (REAL)INFINITY) {
        const REAL rest = TYPED(fma)(-(REAL)(int64_t)quotient, under, over);
        return TYPED(copysign)(rest < 0 ? rest + under : rest, a);
    }
#endif
    return TYPED(fmod)(a, b);
}

/* Python's divmod: the quotient is the integer that goes with the exact remainder. */
ELEMENT_FUNCTION REAL TYPED(real_divide)(bool wants_remainder, REAL a, REAL b) {
    REAL rest = TYPED(real_rest)(a, b);
    if (b == 0)
        return wants_remainder ? rest : a / b;
    bool has_wrong_sign = rest != 0 && (rest < 0) != (b < 0);
    if (wants_remainder)
        return has_wrong_sign ? rest + b : rest == 0 ? TYPED(copysign)((REAL)0, b) : rest;
    REAL nearly_whole = (a - rest) / b - (has_wrong_sign ? (REAL)1 : (REAL)0);
    if (nearly_whole == 0)
        return TYPED(copysign)((REAL)0, a / b);
    REAL whole = TYPED(floor)(nearly_whole);
    return nearly_whole - whole > (REAL)0.5 ? whole + 1 : whole;
}

/* A NaN wins, and otherwise the second of two that tie. */
ELEMENT_FUNCTION REAL TYPED(real_extreme)(opcode op, REAL a, REAL b) {
    return ((op == OP_MINIMUM ? a < b : a > b) | (a != a)) ? a : b;
}

ELEMENT_FUNCTION REAL TYPED(real_clip)(REAL a, REAL low, REAL high) {
    return TYPED(real_extreme)(OP_MINIMUM, high, TYPED(real_extreme)(OP_MAXIMUM, low, a));
}

ELEMENT_FUNCTION REAL TYPED(real_arithmetic)(opcode op, REAL a, REAL b) {
    switch (op) {
    case OP_NEGATIVE:
        return -a;
    case OP_ABS:
        return TYPED(fabs)(a);
    case OP_SQRT:
        return TYPED(sqrt)(a);
    case OP_ADD:
        return a + b;
    case OP_SUBTRACT:
        return a - b;
    case OP_MULTIPLY:
        return a * b;
    case OP_DIVIDE:
        return a / b;
    case OP_MINIMUM:
        return TYPED(real_extreme)(OP_MINIMUM, a, b);
    case OP_MAXIMUM:
        return TYPED(real_extreme)(OP_MAXIMUM, a, b);
    case OP_FLOOR_DIVIDE:
    case OP_REMAINDER:
        return TYPED(real_divide)(op == OP_REMAINDER, a, b);
    case OP_POW:
    case OP_POW_OR_SQRT:
        if (op == OP_POW_OR_SQRT && b == (REAL)0.5)
            return TYPED(sqrt)(a);
        return b == 2 ? a * a : TYPED(pow)(a, b);
    case OP_SIGN:
        return a > 0 ? 1 : a < 0 ? -1 : a == 0 ? 0 : a;
    case OP_RECIPROCAL:
        return 1 / a;
    case OP_CEIL:
        return TYPED(ceil)(a);
    case OP_FLOOR:
        return TYPED(floor)(a);
    case OP_TRUNC:
        return TYPED(trunc)(a);
    case OP_ROUND:
        return TYPED(rint)(a);
    case OP_IMAG:
        return 0;
    case OP_COPYSIGN:
        return TYPED(copysign)(a, b);
    default:
        return a;
    }
}

/* For OP_ISINF and OP_ISFINITE. */
ELEMENT_FUNCTION bool TYPED(is_of_class)(opcode op, REAL re, REAL im) {
    const REAL x = TYPED(fabs)(re), y = TYPED(fabs)(im), infinity = (REAL)INFINITY;
    return op == OP_ISINF ? (x == infinity) | (y == infinity) : (x < infinity) & (y < infinity);
}

ELEMENT_FUNCTION COMPLEX TYPED(complex_of)(REAL re, REAL im) {
    COMPLEX value = {re, im};
    return value;
}

ELEMENT_FUNCTION bool TYPED(complex_compare)(unsigned outcomes, COMPLEX a, COMPLEX b) {
    bool is_ordered = !isnan(a.im) && !isnan(b.im), ties = a.re == b.re;
    return outcome_counts(outcomes, ties ? a.im < b.im : is_ordered && a.re < b.re,
                          ties && a.im == b.im, ties ? a.im > b.im : is_ordered && a.re > b.re);
}

ELEMENT_FUNCTION COMPLEX TYPED(complex_extreme)(opcode op, COMPLEX a, COMPLEX b) {
    unsigned keeps_first = IS_EQUAL | (op == OP_MINIMUM ? IS_LESS : IS_GREATER);
    return isnan(a.re) || isnan(a.im) || TYPED(complex_compare)(keeps_first, a, b) ? a : b;
}

ELEMENT_FUNCTION COMPLEX TYPED(complex_clip)(COMPLEX a, COMPLEX low, COMPLEX high) {
    return TYPED(complex_extreme)(OP_MINIMUM, TYPED(complex_extreme)(OP_MAXIMUM, a, low), high);
}

ELEMENT_FUNCTION COMPLEX TYPED(complex_multiply)(COMPLEX a, COMPLEX b) {
    return TYPED(complex_of)(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

/* Smith's method, which never squares the divisor. */
ELEMENT_FUNCTION COMPLEX TYPED(complex_divide)(COMPLEX a, COMPLEX b) {
    if (b.re == 0 && b.im == 0)
        return TYPED(complex_of)(a.re / TYPED(fabs)(b.re), a.im / TYPED(fabs)(b.re));
    if (TYPED(fabs)(b.re) >= TYPED(fabs)(b.im)) {
        REAL ratio = b.im / b.re, scale = 1 / (b.re + b.im * ratio);
        return TYPED(complex_of)((a.re + a.im * ratio) * scale, (a.im - a.re * ratio) * scale);
    }
    REAL ratio = b.re / b.im, scale = 1 / (b.im + b.re * ratio);
    return TYPED(complex_of)((a.re * ratio + a.im) * scale, (a.im * ratio - a.re) * scale);
}

/* The same for a dividend of one. NumPy rounds it differently, and has NaN for zero's. */
ELEMENT_FUNCTION COMPLEX TYPED(complex_reciprocal)(COMPLEX a) {
    const bool is_flat = TYPED(fabs)(a.im) <= TYPED(fabs)(a.re);
    const REAL major = is_flat ? a.re : a.im, minor = is_flat ? a.im : a.re;
    const REAL ratio = minor / major, under = major + minor * ratio;
    return TYPED(complex_of)((is_flat ? 1 : ratio) / under, -(is_flat ? ratio : 1) / under);
}

/* Small whole exponents multiply, so that i squared is exactly -1. */
ELEMENT_FUNCTION COMPLEX TYPED(complex_power)(COMPLEX a, COMPLEX b) {
    const COMPLEX one = {1, 0};
    if (b.re == 0 && b.im == 0)
        return one;
    if (a.re == 0 && a.im == 0)
        return b.re > 0 ? TYPED(complex_of)(0, 0) : TYPED(complex_of)((REAL)NAN, (REAL)NAN);
    if (b.im != 0 || !(TYPED(fabs)(b.re) < 100) || b.re != TYPED(floor)(b.re)) {
        complex128 base = {a.re, a.im}, exponent = {b.re, b.im};
        complex128 power = complex_power_by_logarithm(base, exponent);
        return TYPED(complex_of)((REAL)power.re, (REAL)power.im);
    }
    COMPLEX power = one;
    /* Multiplying by one turns an infinity into a NaN. NumPy spares only the powers 1 to 3 that. */
    bool has_factor = b.re < 0 || b.re > 3;
    for (int left = (int)TYPED(fabs)(b.re); left > 0; left >>= 1) {
        if (left & 1)
            power = has_factor ? TYPED(complex_multiply)(power, a) : a;
        has_factor |= left & 1;
        a = TYPED(complex_multiply)(a, a);
    }
    return b.re < 0 ? TYPED(complex_divide)(one, power) : power;
}

ELEMENT_FUNCTION COMPLEX TYPED(complex_arithmetic)(opcode op, COMPLEX a, COMPLEX b) {
    switch (op) {
    case OP_NEGATIVE:
        return TYPED(complex_of)(-a.re, -a.im);
    case OP_SQRT: {
        complex128 root = complex_sqrt(a.re, a.im);
        return TYPED(complex_of)((REAL)root.re, (REAL)root.im);
    }
    case OP_ADD:
        return TYPED(complex_of)(a.re + b.re, a.im + b.im);
    case OP_SUBTRACT:
        return TYPED(complex_of)(a.re - b.re, a.im - b.im);
    case OP_MULTIPLY:
        return TYPED(complex_multiply)(a, b);
    case OP_DIVIDE:
        return TYPED(complex_divide)(a, b);
    case OP_MINIMUM:
    case OP_MAXIMUM:
        return TYPED(complex_extreme)(op, a, b);
    case OP_POW:
        return TYPED(complex_power)(a, b);
    case OP_RECIPROCAL:
        return TYPED(complex_reciprocal)(a);
    case OP_ROUND:
        return TYPED(complex_of)(TYPED(rint)(a.re), TYPED(rint)(a.im));
    case OP_CONJ:
        return TYPED(complex_of)(a.re, -a.im);
    default:
        return a;
    }
}

#undef REAL
#undef COMPLEX
#undef TYPED
