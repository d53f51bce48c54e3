/* New arrays with values, and seeded random numbers. They follow the conventions in copy.h.
 *
 * Values are made where the array's parts are at home, so the host's copy stays untouched. Each
 * depends only on the arguments and on the element's position in the view, counted in C order:
 * any devices, partitions and memory order give the same bits.
 *
 * The random functions fill an existing view. They are not for cryptography. They take the keyword
 * `seed_array`: an array of one integer, which their tasks read and add to `seed`, wrapping. A
 * recorded loop that increments it draws afresh in every pass. */
#ifndef CLEAVE_CREATE_H
#define CLEAVE_CREATE_H

#include <cleave/scalar.h>
#include <cleave/task.h>

/* These create an array as cleave_array_create does, for the caller to destroy. Zeros may be of any
 * dtype. A `value` is a scalar or a view that broadcasts, and is converted as by cleave_cast; it
 * supplies the dtype if the spec has none. */
CLEAVE_API cleave_status cleave_zeros(cleave_runtime *runtime, const cleave_array_spec *spec,
                                      cleave_view *array, const cleave_options *options);
CLEAVE_API cleave_status cleave_ones(cleave_runtime *runtime, const cleave_array_spec *spec,
                                     cleave_view *array, const cleave_options *options);
CLEAVE_API cleave_status cleave_full(cleave_runtime *runtime, const cleave_array_spec *spec,
                                     cleave_view value, cleave_view *array,
                                     const cleave_options *options);

/* The same, as cleave_array_create_like does. A NULL dtype keeps that of `like`. */
CLEAVE_API cleave_status cleave_zeros_like(cleave_view like, const cleave_dtype *dtype,
                                           cleave_view *array, const cleave_options *options);
CLEAVE_API cleave_status cleave_ones_like(cleave_view like, const cleave_dtype *dtype,
                                          cleave_view *array, const cleave_options *options);
CLEAVE_API cleave_status cleave_full_like(cleave_view like, const cleave_dtype *dtype,
                                          cleave_view value, cleave_view *array,
                                          const cleave_options *options);

/* NumPy's arange of three real scalars. `spec` may be NULL. Without a dtype the array is int64, or
 * float64 if a scalar is a float. Without dimensions it has one; a given shape must have as many
 * elements as the range, which then fills it in C order. */
CLEAVE_API cleave_status cleave_arange(cleave_runtime *runtime, const cleave_array_spec *spec,
                                       cleave_view start, cleave_view stop, cleave_view step,
                                       cleave_view *array, const cleave_options *options);

/* Fills an existing view with what arange would give for the scalars `start` and `step`. */
CLEAVE_API cleave_status cleave_iota(cleave_view out, cleave_view start, cleave_view step,
                                     const cleave_options *options);

/* Fills an existing view of numbers with evenly spaced values from the scalar `start` to the scalar
 * `stop`, or with the keyword `exclusive` to one step short of it. They are computed in double
 * precision, as by NumPy's linspace, and rounded down for integers. */
CLEAVE_API cleave_status cleave_linspace(cleave_view out, cleave_view start, cleave_view stop,
                                         const cleave_options *options);

/* Fills an existing view of matrices, which are its last two axes, with ones on diagonal `k` and
 * zeros elsewhere. The main diagonal is 0, and those above it are positive. */
CLEAVE_API cleave_status cleave_eye(cleave_view out, int64_t k, const cleave_options *options);

/* Floats, and both parts of complex numbers, are uniform in [0, 1). Integers and booleans are
 * uniform over all their values. */
CLEAVE_API cleave_status cleave_random(cleave_view out, uint64_t seed,
                                       const cleave_options *options);

/* Uniform in [low, high), all of which the view's integer type must hold. */
CLEAVE_API cleave_status cleave_random_integers(cleave_view out, int64_t low, int64_t high,
                                                uint64_t seed, const cleave_options *options);

/* Floats, and both parts of complex numbers, are normal with mean 0 and variance 1. */
CLEAVE_API cleave_status cleave_random_normal(cleave_view out, uint64_t seed,
                                              const cleave_options *options);

/* The numbers from 0 to length - 1 in random order, in a one-dimensional view of integers. */
CLEAVE_API cleave_status cleave_random_permutation(cleave_view out, uint64_t seed,
                                                   const cleave_options *options);

#endif
