/* Arrays made of pieces of others, with the meaning that the functions of the same names have in
 * NumPy. They are built-in operations, and follow the conventions in copy.h.
 *
 * An existing output has the result's dtype and shape, and may overlap the inputs. A new one is
 * split so that elements stay on their devices where they can. */
#ifndef CLEAVE_MANIPULATE_H
#define CLEAVE_MANIPULATE_H

#include <cleave/reduce.h>

/* Joins one or more views along `axis`, or their elements in C order for CLEAVE_ALL_AXES. Booleans
 * and numbers are promoted to a common type, and other dtypes must be equal. */
CLEAVE_API cleave_status cleave_concat(cleave_view *out, const cleave_view *inputs, int count,
                                       int axis, const cleave_options *options);

/* The same for views of one shape, along a new axis that becomes axis `axis` of the result. */
CLEAVE_API cleave_status cleave_stack(cleave_view *out, const cleave_view *inputs, int count,
                                      int axis, const cleave_options *options);

/* Moves each element `shift` places along `axis`, or in C order for CLEAVE_ALL_AXES. What leaves at
 * one end enters at the other. */
CLEAVE_API cleave_status cleave_roll(cleave_view *out, cleave_view in, int64_t shift, int axis,
                                     const cleave_options *options);

/* Repeats the whole view along each of its last `count` axes, as often as `repeats` says. If it has
 * fewer axes, it gets leading ones of length 1. */
CLEAVE_API cleave_status cleave_tile(cleave_view *out, cleave_view in, const int64_t *repeats,
                                     int count, const cleave_options *options);

/* in[i + 1] - in[i] along `axis`, taken `n` times, for numbers and times. Booleans give whether
 * they differ. Each of the `n` is a pass. */
CLEAVE_API cleave_status cleave_diff(cleave_view *out, cleave_view in, int64_t n, int axis,
                                     const cleave_options *options);

/* Copy matrices of booleans or numbers, which are the last two axes, with zeros above (tril) or
 * below (triu) diagonal `k`. The main one is 0, and those above it are positive. A vector counts as
 * a square matrix that has it in every row. */
CLEAVE_API cleave_status cleave_tril(cleave_view *out, cleave_view in, int64_t k,
                                     const cleave_options *options);
CLEAVE_API cleave_status cleave_triu(cleave_view *out, cleave_view in, int64_t k,
                                     const cleave_options *options);

#endif
