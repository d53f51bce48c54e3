/* Sorting. These are operations, in the sense that copy.h describes.
 *
 * Both take a 1-D view of booleans, integers, floats or times; other types are
 * CLEAVE_ERR_UNSUPPORTED. The order is NumPy's: ascending, with NaN and NaT last. The output may
 * overlap the input, and if new is split like it. Each device ends up with one range of the result,
 * whose length depends on the values and is close to its share.
 *
 * No size is too large for the devices' budgets: what they could take only in tiny pieces is sorted
 * on the host. */
#ifndef CLEAVE_SORT_H
#define CLEAVE_SORT_H

#include <cleave/task.h>

/* *out = sort(values). Every element keeps its bits; -0.0 comes before 0.0. */
CLEAVE_API cleave_status cleave_sort(cleave_view *out, cleave_view values,
                                     const cleave_options *options);

/* *out = the int64 positions that sort `values`. Equal values keep their order, as do the two
 * zeros and all NaNs. */
CLEAVE_API cleave_status cleave_argsort(cleave_view *out, cleave_view values,
                                        const cleave_options *options);

/* *out = for each of `values`, as int64, how many elements of the ascending vector `sorted` are
 * smaller; or with the keyword `right`, not larger. Numbers are compared in NumPy's common type,
 * times in their common unit, and strings whatever their lengths; records need one dtype. A new
 * output is split like `values`. */
CLEAVE_API cleave_status cleave_searchsorted(cleave_view *out, cleave_view sorted,
                                             cleave_view values, const cleave_options *options);

#endif
