/* Counting values into bins. These are built-in operations, and follow the conventions in copy.h.
 *
 * `in` may have any shape. Counts are int64. Optional `weights` are real numbers that broadcast to
 * that shape; a bin then gets their sum, as from cleave_groupby, whose bits do not depend on the
 * devices or on the order of the values. */
#ifndef CLEAVE_HISTOGRAM_H
#define CLEAVE_HISTOGRAM_H

#include <cleave/scalar.h>
#include <cleave/task.h>

/* counts[v] = how often the integer v occurs. Sums of weights are float64.
 *
 * A new output is long enough for the largest value, and at least `minlength`; the call then blocks
 * as cleave_acquire does. An existing one sets the number of bins itself, and the call does not
 * block. A value without a bin, such as a negative one, fails it later with CLEAVE_ERR_INDEX. */
CLEAVE_API cleave_status cleave_bincount(cleave_view *counts, cleave_view in,
                                         const cleave_view *weights, int64_t minlength,
                                         const cleave_options *options);

/* NumPy's histogram of real numbers, in at most 2^30 bins. Each bin holds its lower edge, and the
 * last its upper one too. Other values, and NaN, are left out. Sums have the weights' dtype.
 *
 * `bins` is a 1-D array of two or more edges that never fall, or cleave_int(n) for n even bins from
 * range[0] to range[1]. If `range` is NULL they span the values. `edges` is optional, and receives
 * the edges. It does not block, so edges that fall, bins too narrow for the dtype, and values
 * without a finite span fail it later, with CLEAVE_ERR_INVALID. */
CLEAVE_API cleave_status cleave_histogram(cleave_view *counts, cleave_view *edges, cleave_view in,
                                          const cleave_view *weights, cleave_view bins,
                                          const double *range, const cleave_options *options);

#endif
