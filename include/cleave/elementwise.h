/* Arithmetic, comparisons, elementary functions and casts, element by element, with the meaning
 * that the functions of the same names have in NumPy 2. They follow the conventions in copy.h.
 *
 * Operands are views of booleans or numbers, or scalars (scalar.h). They broadcast, may be
 * partitioned in any way, and may overlap the output, which then acts as if they were copied first.
 * A new output has NumPy's result type. An existing one may have any shape that the operands
 * broadcast to, and any type of the result's kind or a later one in the order boolean, unsigned,
 * signed, float, complex.
 *
 * Add, subtract, negative, positive, sign, abs, minimum, maximum, clip, the comparisons, isnan,
 * isinf, isfinite, where and cast take times too, of any units, and treat NaT like NaN. An existing
 * output of a time may have another unit.
 *
 * Integers wrap, and give 0 when divided by 0. Every device gives the same bits, except in the sign
 * and payload of a NaN and in the last places of the elementary functions, of a non-integer pow and
 * of a complex abs, sign or sqrt. */
#ifndef CLEAVE_ELEMENTWISE_H
#define CLEAVE_ELEMENTWISE_H

#include <cleave/scalar.h>
#include <cleave/task.h>

/* For booleans, add is `or` and multiply is `and`; subtract and negative refuse them. */
CLEAVE_API cleave_status cleave_add(cleave_view *out, cleave_view a, cleave_view b,
                                    const cleave_options *options);
CLEAVE_API cleave_status cleave_subtract(cleave_view *out, cleave_view a, cleave_view b,
                                         const cleave_options *options);
CLEAVE_API cleave_status cleave_multiply(cleave_view *out, cleave_view a, cleave_view b,
                                         const cleave_options *options);
CLEAVE_API cleave_status cleave_negative(cleave_view *out, cleave_view in,
                                         const cleave_options *options);
CLEAVE_API cleave_status cleave_abs(cleave_view *out, cleave_view in,
                                    const cleave_options *options);

/* Integers give floats. */
CLEAVE_API cleave_status cleave_divide(cleave_view *out, cleave_view a, cleave_view b,
                                       const cleave_options *options);
CLEAVE_API cleave_status cleave_sqrt(cleave_view *out, cleave_view in,
                                     const cleave_options *options);

/* The quotient rounds down, so the remainder has the sign of `b`. Not for complex numbers. */
CLEAVE_API cleave_status cleave_floor_divide(cleave_view *out, cleave_view a, cleave_view b,
                                             const cleave_options *options);
CLEAVE_API cleave_status cleave_remainder(cleave_view *out, cleave_view a, cleave_view b,
                                          const cleave_options *options);

/* An integer to a negative integer power is CLEAVE_ERR_INVALID: at once if `b` is a scalar, and
 * otherwise as a failed task, before anything is written. */
CLEAVE_API cleave_status cleave_pow(cleave_view *out, cleave_view a, cleave_view b,
                                    const cleave_options *options);

/* A NaN wins. Here and in comparisons, complex numbers are ordered by real, then imaginary part. */
CLEAVE_API cleave_status cleave_minimum(cleave_view *out, cleave_view a, cleave_view b,
                                        const cleave_options *options);
CLEAVE_API cleave_status cleave_maximum(cleave_view *out, cleave_view a, cleave_view b,
                                        const cleave_options *options);

/* They give booleans. Integers of any two types, and of any scalar, compare exactly. */
CLEAVE_API cleave_status cleave_equal(cleave_view *out, cleave_view a, cleave_view b,
                                      const cleave_options *options);
CLEAVE_API cleave_status cleave_not_equal(cleave_view *out, cleave_view a, cleave_view b,
                                          const cleave_options *options);
CLEAVE_API cleave_status cleave_less(cleave_view *out, cleave_view a, cleave_view b,
                                     const cleave_options *options);
CLEAVE_API cleave_status cleave_less_equal(cleave_view *out, cleave_view a, cleave_view b,
                                           const cleave_options *options);
CLEAVE_API cleave_status cleave_greater(cleave_view *out, cleave_view a, cleave_view b,
                                        const cleave_options *options);
CLEAVE_API cleave_status cleave_greater_equal(cleave_view *out, cleave_view a, cleave_view b,
                                              const cleave_options *options);

/* For integers, and for combining masks of booleans. */
CLEAVE_API cleave_status cleave_bitwise_and(cleave_view *out, cleave_view a, cleave_view b,
                                            const cleave_options *options);
CLEAVE_API cleave_status cleave_bitwise_or(cleave_view *out, cleave_view a, cleave_view b,
                                           const cleave_options *options);
CLEAVE_API cleave_status cleave_bitwise_xor(cleave_view *out, cleave_view a, cleave_view b,
                                            const cleave_options *options);
CLEAVE_API cleave_status cleave_invert(cleave_view *out, cleave_view in,
                                       const cleave_options *options);

/* A count `b` that is negative, or at least the result's width, shifts every bit out. */
CLEAVE_API cleave_status cleave_bitwise_left_shift(cleave_view *out, cleave_view a, cleave_view b,
                                                   const cleave_options *options);
CLEAVE_API cleave_status cleave_bitwise_right_shift(cleave_view *out, cleave_view a, cleave_view b,
                                                    const cleave_options *options);

/* They give booleans, and take any number but zero as true. */
CLEAVE_API cleave_status cleave_logical_and(cleave_view *out, cleave_view a, cleave_view b,
                                            const cleave_options *options);
CLEAVE_API cleave_status cleave_logical_or(cleave_view *out, cleave_view a, cleave_view b,
                                           const cleave_options *options);
CLEAVE_API cleave_status cleave_logical_xor(cleave_view *out, cleave_view a, cleave_view b,
                                            const cleave_options *options);
CLEAVE_API cleave_status cleave_logical_not(cleave_view *out, cleave_view in,
                                            const cleave_options *options);

/* They give booleans. A complex number is NaN or infinite if either part is, and has no signbit. */
CLEAVE_API cleave_status cleave_isnan(cleave_view *out, cleave_view in,
                                      const cleave_options *options);
CLEAVE_API cleave_status cleave_isinf(cleave_view *out, cleave_view in,
                                      const cleave_options *options);
CLEAVE_API cleave_status cleave_isfinite(cleave_view *out, cleave_view in,
                                         const cleave_options *options);
CLEAVE_API cleave_status cleave_signbit(cleave_view *out, cleave_view in,
                                        const cleave_options *options);

/* Not for booleans. The sign is -1, 0, 1 or NaN; that of a complex number is in / abs(in). */
CLEAVE_API cleave_status cleave_positive(cleave_view *out, cleave_view in,
                                         const cleave_options *options);
CLEAVE_API cleave_status cleave_sign(cleave_view *out, cleave_view in,
                                     const cleave_options *options);

/* Integers stay integers, so their reciprocal is 0 except for 1 and -1. */
CLEAVE_API cleave_status cleave_square(cleave_view *out, cleave_view in,
                                       const cleave_options *options);
CLEAVE_API cleave_status cleave_reciprocal(cleave_view *out, cleave_view in,
                                           const cleave_options *options);

/* minimum(maximum(in, min), max) in one pass. An integer scalar beyond the type's range on its own
 * side is no bound. For one bound alone, use cleave_minimum or cleave_maximum. */
CLEAVE_API cleave_status cleave_clip(cleave_view *out, cleave_view in, cleave_view min,
                                     cleave_view max, const cleave_options *options);

/* Integers keep their type and value. Only round takes complex numbers; its ties go to even. */
CLEAVE_API cleave_status cleave_ceil(cleave_view *out, cleave_view in,
                                     const cleave_options *options);
CLEAVE_API cleave_status cleave_floor(cleave_view *out, cleave_view in,
                                      const cleave_options *options);
CLEAVE_API cleave_status cleave_trunc(cleave_view *out, cleave_view in,
                                      const cleave_options *options);
CLEAVE_API cleave_status cleave_round(cleave_view *out, cleave_view in,
                                      const cleave_options *options);

/* They copy, where NumPy's real and imag make views. Other numbers have an imaginary part of 0. */
CLEAVE_API cleave_status cleave_real(cleave_view *out, cleave_view in,
                                     const cleave_options *options);
CLEAVE_API cleave_status cleave_imag(cleave_view *out, cleave_view in,
                                     const cleave_options *options);
CLEAVE_API cleave_status cleave_conj(cleave_view *out, cleave_view in,
                                     const cleave_options *options);

/* `a` with the sign of `b`, and the float next to `a` towards `b`. Integers give floats, and
 * complex numbers are refused. */
CLEAVE_API cleave_status cleave_copysign(cleave_view *out, cleave_view a, cleave_view b,
                                         const cleave_options *options);
CLEAVE_API cleave_status cleave_nextafter(cleave_view *out, cleave_view a, cleave_view b,
                                          const cleave_options *options);

/* The elementary functions. Integers give floats, and angles are in radians. A real result is
 * within 1 unit in the last place on the CPU, and 4 on a GPU: see docs/operations.md. */
CLEAVE_API cleave_status cleave_exp(cleave_view *out, cleave_view in,
                                    const cleave_options *options);
CLEAVE_API cleave_status cleave_expm1(cleave_view *out, cleave_view in,
                                      const cleave_options *options);
CLEAVE_API cleave_status cleave_log(cleave_view *out, cleave_view in,
                                    const cleave_options *options);
CLEAVE_API cleave_status cleave_log1p(cleave_view *out, cleave_view in,
                                      const cleave_options *options);
CLEAVE_API cleave_status cleave_log2(cleave_view *out, cleave_view in,
                                     const cleave_options *options);
CLEAVE_API cleave_status cleave_log10(cleave_view *out, cleave_view in,
                                      const cleave_options *options);
CLEAVE_API cleave_status cleave_sin(cleave_view *out, cleave_view in,
                                    const cleave_options *options);
CLEAVE_API cleave_status cleave_cos(cleave_view *out, cleave_view in,
                                    const cleave_options *options);
CLEAVE_API cleave_status cleave_tan(cleave_view *out, cleave_view in,
                                    const cleave_options *options);
CLEAVE_API cleave_status cleave_asin(cleave_view *out, cleave_view in,
                                     const cleave_options *options);
CLEAVE_API cleave_status cleave_acos(cleave_view *out, cleave_view in,
                                     const cleave_options *options);
CLEAVE_API cleave_status cleave_atan(cleave_view *out, cleave_view in,
                                     const cleave_options *options);
CLEAVE_API cleave_status cleave_sinh(cleave_view *out, cleave_view in,
                                     const cleave_options *options);
CLEAVE_API cleave_status cleave_cosh(cleave_view *out, cleave_view in,
                                     const cleave_options *options);
CLEAVE_API cleave_status cleave_tanh(cleave_view *out, cleave_view in,
                                     const cleave_options *options);
CLEAVE_API cleave_status cleave_asinh(cleave_view *out, cleave_view in,
                                      const cleave_options *options);
CLEAVE_API cleave_status cleave_acosh(cleave_view *out, cleave_view in,
                                      const cleave_options *options);
CLEAVE_API cleave_status cleave_atanh(cleave_view *out, cleave_view in,
                                      const cleave_options *options);

/* The angle of the point (b, a), its distance from 0, and log(exp(a) + exp(b)) without overflow.
 * Not for complex numbers. */
CLEAVE_API cleave_status cleave_atan2(cleave_view *out, cleave_view a, cleave_view b,
                                      const cleave_options *options);
CLEAVE_API cleave_status cleave_hypot(cleave_view *out, cleave_view a, cleave_view b,
                                      const cleave_options *options);
CLEAVE_API cleave_status cleave_logaddexp(cleave_view *out, cleave_view a, cleave_view b,
                                          const cleave_options *options);

/* `a` where the condition is not zero, else `b`. */
CLEAVE_API cleave_status cleave_where(cleave_view *out, cleave_view condition, cleave_view a,
                                      cleave_view b, const cleave_options *options);

/* NumPy's astype. `dtype` may be NULL for that of an existing *out, which must otherwise match.
 * To integers, floats truncate and then wrap; NaN and what exceeds 64 bits count as -2^63. To real
 * types, complex numbers lose their imaginary part. Times cast to and from numbers as their int64
 * counts do, and round down to a longer unit. Other dtypes cast only to themselves. */
CLEAVE_API cleave_status cleave_cast(cleave_view *out, cleave_view in, const cleave_dtype *dtype,
                                     const cleave_options *options);

#endif
