/* Single numbers as operands: cleave_multiply(&y, x, cleave_float(0.5), NULL).
 *
 * A scalar is a view without dimensions that carries its value instead of naming an array. The
 * functions in elementwise.h and create.h take one wherever they read a view, and cleave_assign and
 * the scatters as their values; no others do. Like a Python number in NumPy 2, it takes on the
 * precision of the array that it meets: float32 times cleave_float(0.5) is float32. An integer that
 * such a type cannot hold is CLEAVE_ERR_INVALID. */
#ifndef CLEAVE_SCALAR_H
#define CLEAVE_SCALAR_H

#include <cleave/view.h>

CLEAVE_API cleave_view cleave_bool(bool value);
CLEAVE_API cleave_view cleave_int(int64_t value);
CLEAVE_API cleave_view cleave_uint(uint64_t value);
CLEAVE_API cleave_view cleave_float(double value);
CLEAVE_API cleave_view cleave_complex(double real, double imaginary);

#endif
