/* Assignment.
 *
 * Like every built-in operation, these only submit tasks: they block and fail as cleave_submit
 * does, cut their work to fit the devices' budgets, and may be called from a kernel. An output
 * passed by pointer may be a zeroed view; it then receives a new array for the caller to destroy.
 *
 * Outputs come first, then the inputs, the operator and the axis, and last the options, which hold
 * NumPy's keywords. An optional output or input is a pointer that may be NULL. A list is a pointer
 * and a count. If a call fails, it has created nothing.
 */
#ifndef CLEAVE_COPY_H
#define CLEAVE_COPY_H

#include <cleave/scalar.h>
#include <cleave/task.h>

/* to[...] = from, with broadcasting, for equal dtypes. Views that overlap act as if `from` were
 * copied first. Between different layouts this repartitions. A scalar is converted as by
 * cleave_full, except that a complex one needs a complex array; a time takes an integer. */
CLEAVE_API cleave_status cleave_assign(cleave_view to, cleave_view from,
                                       const cleave_options *options);

/* A typed fill: sets every element to a C number, converted to the view's dtype as above. */
#define CLEAVE_FILL(view, number, options) cleave_assign(view, CLEAVE_SCALAR(number), options)

/* Copies `from` to *to, which if new is in C order and is split where `from` is, or evenly if a
 * reshape has cut `from` into very short runs. */
CLEAVE_API cleave_status cleave_copy(cleave_view *to, cleave_view from,
                                     const cleave_options *options);

/* Sets every element to the `size` bytes at `value`, which must be one element; or to zero bytes
 * if `value` is NULL. A shorter value for a string is padded with zeros. Nothing is converted:
 * for numbers, CLEAVE_FILL is safer. */
CLEAVE_API cleave_status cleave_fill(cleave_view view, const void *value, size_t size,
                                     const cleave_options *options);

#endif
