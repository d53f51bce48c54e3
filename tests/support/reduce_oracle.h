/* Reductions the slow and obvious way, straight from the rules in docs/reductions.md. It shares no
 * code with the kernels but the conversion of elements. */
#ifndef CLEAVE_TESTS_REDUCE_ORACLE_H
#define CLEAVE_TESTS_REDUCE_ORACLE_H

#include <cleave/reduce.h>

/* The bytes of the result in C order, for the caller to free. `values` holds the elements of `in`
 * in C order; of the view only the dtype and shape count. An extreme needs an element. */
char *oracle_reduce(const cleave_view *in, const char *values, cleave_reduction op, int axis,
                    size_t *size);

/* The same along a set of axes, with a bit for each. */
char *oracle_reduce_axes(const cleave_view *in, const char *values, cleave_reduction op,
                         unsigned axes, double correction, size_t *size);

#endif
