/* Arithmetic, comparisons and casts, element by element, with the meaning that the functions of
 * the same names have in NumPy 2. They follow the conventions in copy.h.
 *
 * Operands are views of booleans or numbers, or scalars (scalar.h). They broadcast, may be
 * partitioned in any way, and may overlap the output, which then acts as if they were copied first.
 * A new output has NumPy's result type. An existing one may have any shape that the operands
 * broadcast to, and any type of the result's kind or a later one in the order boolean, unsigned,
 * signed, float, complex.
 *
 * Add, subtract, negative, abs, minimum, maximum, the comparisons, where and cast take times too,
 * of any units, and treat NaT like NaN. An existing output of a time may have another unit.
 *
 * Integers wrap, and give 0 when divided by 0. Every device gives the same bits, except in the
 * payload of a NaN and in the last places of a non-integer pow or of a complex abs or sqrt. */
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
