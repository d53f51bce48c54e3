/* Elementary functions of complex numbers, from real ones, with the branch cuts and special values
 * of C's annex G. They lose nothing by serving complex64 as well. */
#ifndef CLEAVE_OPS_ELEMENTWISE_ELEMENTARY_COMPLEX_H
#define CLEAVE_OPS_ELEMENTWISE_ELEMENTARY_COMPLEX_H

#include "ops/base/arithmetic.h"

#define LOG_OF_2 0.6931471805599453
#define LOG_OF_10 2.302585092994046
#define RIGHT_ANGLE 1.5707963267948966

/* The largest whole number whose exponential is finite, and that exponential. */
#define STEEPEST 709
#define EXP_OF_STEEPEST 8.218407461554972e307

/* Beyond this, and below its reciprocal, squares may overflow or vanish. */
#define LARGEST_SQUARED 0x1p500

/* factor * exp(x), which overflows only if the product does. A factor of zero always wins. */
ELEMENT_FUNCTION complex128 times_exp(complex128 factor, double x) {
    for (int step = 0; step < 2 && x > STEEPEST; step++) {
        factor = complex_of(factor.re * EXP_OF_STEEPEST, factor.im * EXP_OF_STEEPEST);
        x -= STEEPEST;
    }
    const double growth = exp(x);
    return complex_of(factor.re == 0 ? factor.re : factor.re * growth,
                      factor.im == 0 ? factor.im : factor.im * growth);
}

/* The cosine and sine of z.im. An infinite z.re makes a real part without them. */
ELEMENT_FUNCTION complex128 turn_of(complex128 z) {
    return complex_of(isinf(z.re) && !isfinite(z.im) ? 1 : cos(z.im), sin(z.im));
}

ELEMENT_FUNCTION complex128 complex_exp(complex128 z, bool less_one) {
    const complex128 turn = turn_of(z);
    complex128 power = times_exp(turn, z.re);
    if (z.re == -(double)INFINITY && !isfinite(z.im))
        power.im = copysign(0.0, z.im);
    /* 1 - cos is sin^2 / (1 + cos), which does not cancel. */
    if (less_one && fabs(z.re) < 1 && turn.re > 0)
        power.re = expm1(z.re) * turn.re - turn.im * turn.im / (1 + turn.re);
    else if (less_one)
        power.re -= 1;
    return power;
}

ELEMENT_FUNCTION double log_of_length(complex128 z) {
    const double scale = complex_scale(z.re, z.im);
    return log(hypot(z.re * scale, z.im * scale)) - log(scale);
}

/* Near the unit circle, the length's square less one is found without rounding the square. */
ELEMENT_FUNCTION complex128 complex_log(complex128 z, bool adds_one) {
    const complex128 w = complex_of(adds_one ? 1 + z.re : z.re, z.im);
    const bool is_flat = fabs(w.re) > fabs(w.im);
    const double major = is_flat ? w.re : w.im, minor = is_flat ? w.im : w.re;
    const double square = major * major;
    const double excess = adds_one ? fma(z.im, z.im, z.re * (2 + z.re))
                                   : fma(minor, minor, square - 1) + fma(major, major, -square);
    return complex_of(square >= 0.5 && square <= 2 ? log1p(excess) / 2 : log_of_length(w),
                      atan2(w.im, w.re));
}

ELEMENT_FUNCTION complex128 complex_sinh_or_cosh(complex128 z, bool is_cosh) {
    const complex128 turn = turn_of(z);
    const bool is_steep = fabs(z.re) > STEEPEST;
    /* Where C leaves a sign open, it is positive, as in NumPy. */
    const double side = !isfinite(z.im) && (is_cosh || isinf(z.re)) ? 1 : z.re;
    const double x = copysign(is_steep ? STEEPEST : z.re, side), odd = sinh(x), even = cosh(x);
    const double across = is_cosh ? even : odd, up = is_cosh ? odd : even;
    /* A zero wins against a NaN. */
    const complex128 w = {across == 0 && isnan(turn.re) ? across : across * turn.re,
                          up == 0 && isnan(turn.im)   ? up
                          : turn.im == 0 && isnan(up) ? turn.im
                                                      : up * turn.im};
    return is_steep ? times_exp(w, fabs(z.re) - STEEPEST) : w;
}

/* Kahan's formula. From a real part of 22 on, the real tanh rounds to 1. */
ELEMENT_FUNCTION complex128 complex_tanh(complex128 z) {
    const double slope = tan(z.im), secant_squared = 1 + slope * slope;
    if (isinf(z.re) && !isfinite(z.im))
        return complex_of(copysign(1.0, z.re), copysign(0.0, z.im));
    if (fabs(z.re) > 22 && isfinite(z.im)) {
        const double decay = exp(-fabs(z.re));
        return complex_of(copysign(1.0, z.re), 4 * slope / secant_squared * decay * decay);
    }
    const double odd = sinh(z.re), under = 1 + secant_squared * odd * odd;
    return complex_of(z.re == 0 ? z.re : secant_squared * sqrt(1 + odd * odd) * odd / under,
                      z.im == 0 ? z.im : slope / under);
}

/* Kahan's formulas, from the roots of 1 - z and 1 + z. Far out, those are the roots of -z and z. */
ELEMENT_FUNCTION complex128 complex_asin_or_acos(complex128 z, bool is_acos) {
    double rise = is_acos ? fabs(z.im) : z.re, run = is_acos ? z.re : fabs(z.im), height;
    const bool is_far = fmax(fabs(z.re), fabs(z.im)) > LARGEST_SQUARED;
    if (is_far) {
        height = log_of_length(z) + LOG_OF_2;
    } else {
        const complex128 below = complex_sqrt(1 - z.re, -z.im),
                         above = complex_sqrt(1 + z.re, z.im);
        rise = is_acos ? below.re : z.re;
        run = is_acos ? above.re : fabs(below.re * above.re - below.im * above.im);
        height = asinh(below.re * above.im - below.im * above.re);
    }
    const double angle = atan2(rise, run) * (is_acos && !is_far ? 2 : 1);
    return complex_of(z.re != 0 ? angle
                      : is_acos ? RIGHT_ANGLE
                                : z.re,
                      copysign(height, is_acos ? -z.im : z.im));
}

ELEMENT_FUNCTION complex128 complex_atanh(complex128 z) {
    const double x = fabs(z.re), y = fabs(z.im);
    double length, angle = isnan(y) || (isnan(x) && !isinf(y)) ? x + y : RIGHT_ANGLE;
    if (isinf(x) || isinf(y)) {
        length = 0;
    } else if (fmax(x, y) > LARGEST_SQUARED) {
        const double half = hypot(x / 2, y / 2);
        length = x / half / 4 / half;
    } else {
        length = x == 1 && y < 1 / LARGEST_SQUARED ? (LOG_OF_2 - log(y)) / 2
                                                   : log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
        angle = atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2;
    }
    return complex_of(copysign(x == 0 ? x : length, z.re), copysign(angle, z.im));
}

/* z / |z|, as NumPy has it: 0 for 0, and the axis along which just one part is infinite. */
ELEMENT_FUNCTION complex128 complex_sign(complex128 z) {
    if (!isinf(z.re) != !isinf(z.im))
        return isinf(z.re) ? complex_of(copysign(1.0, z.re), 0)
                           : complex_of(0, copysign(1.0, z.im));
    const double scale = complex_scale(z.re, z.im), length = hypot(z.re * scale, z.im * scale);
    return length == 0 ? complex_of(0, 0)
                       : complex_of(z.re * scale / length, z.im * scale / length);
}

#endif
