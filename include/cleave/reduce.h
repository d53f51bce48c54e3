/* Reductions. They are built-in operations, and follow the conventions in copy.h. */
#ifndef CLEAVE_REDUCE_H
#define CLEAVE_REDUCE_H

#include <cleave/task.h>

/* How many values are combined into one. */
typedef enum cleave_reduction {
    CLEAVE_SUM = 1,
    CLEAVE_PROD,
    CLEAVE_MIN,
    CLEAVE_MAX,
    CLEAVE_MEAN,
    CLEAVE_ARGMIN,
    CLEAVE_ARGMAX,
    CLEAVE_AND, /* bitwise, of integers or booleans */
    CLEAVE_OR,
    CLEAVE_XOR,
    CLEAVE_ANY,
    CLEAVE_ALL,
    CLEAVE_COUNT_NONZERO,
    CLEAVE_VAR,
    CLEAVE_STD,
    CLEAVE_NORM,                 /* the root of the sum of the squared magnitudes */
    CLEAVE_FIRST_DEFINED = 1024, /* the range of what cleave_operator_define gives */
    CLEAVE_LAST_DEFINED = 2047
} cleave_reduction;

/* In place of an axis: all the elements, in C order. */
#define CLEAVE_ALL_AXES INT32_MIN

/* Reduces booleans or numbers along `axis`, which disappears, or along CLEAVE_ALL_AXES to no
 * dimensions. The result has NumPy's dtype and follows its rules: integers wrap, a NaN wins, and of
 * equal extremes the first in C order wins. An extreme of no elements is CLEAVE_ERR_INVALID.
 * Times have extremes too, and there NaT wins. It takes the keyword `keep_dims`, and CLEAVE_VAR and
 * CLEAVE_STD also `correction`. No temporary is of the input's size.
 *
 * Its bits depend on the values and their positions in `in` alone, never on the devices, the
 * partitions, the layout in memory or the budget. The option `any_order` gives that up for
 * floating-point arithmetic, so that only partial results travel. */
CLEAVE_API cleave_status cleave_reduce(cleave_view *out, cleave_view in, cleave_reduction op,
                                       int axis, const cleave_options *options);

/* A list of axes, as the two arguments that a function takes for one. */
#define CLEAVE_AXES(...) CLEAVE_DETAIL_LIST(int, __VA_ARGS__)

/* The same along several different axes, in any order. A position counts in C order of those axes.
 * With none, each element is reduced alone. */
CLEAVE_API cleave_status cleave_reduce_axes(cleave_view *out, cleave_view in, cleave_reduction op,
                                            const int *axes, int axis_count,
                                            const cleave_options *options);

/* The sum of conj(a) * b along `axis`, which counts in each of the two and has one length in both.
 * Their other axes broadcast. With CLEAVE_ALL_AXES it is NumPy's vdot, for operands of which one
 * can be reshaped to the other. The result has their common dtype, and floats are multiplied in
 * double precision. Otherwise as cleave_reduce. */
CLEAVE_API cleave_status cleave_vecdot(cleave_view *out, cleave_view a, cleave_view b, int axis,
                                       const cleave_options *options);

#endif
