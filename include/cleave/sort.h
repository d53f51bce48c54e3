/* Sorting, selecting, searching and distinct elements. These are operations, in the sense that
 * copy.h describes.
 *
 * The order is NumPy's, with NaN and NaT after everything else. Complex numbers go by their real
 * and then their imaginary parts, strings by bytes or code points, and records field by field. A
 * key of more than 64 KiB is CLEAVE_ERR_UNSUPPORTED.
 *
 * The sorts take the keyword `descending`, which puts NaN first. Equal elements keep their order
 * either way. Outputs may overlap inputs but not each other, and new ones are split like them. A
 * long vector leaves each device with one range of the result, whose length depends on the values
 * and is close to its share.
 *
 * No size is too large for the devices' budgets: what they could take only in tiny pieces is sorted
 * on the host. */
#ifndef CLEAVE_SORT_H
#define CLEAVE_SORT_H

#include <cleave/task.h>

/* *out = sort(values), for a 1-D view of booleans, integers, floats or times; other types are
 * CLEAVE_ERR_UNSUPPORTED. Every element keeps its bits; -0.0 counts as less than 0.0. */
CLEAVE_API cleave_status cleave_sort(cleave_view *out, cleave_view values,
                                     const cleave_options *options);

/* *out = the int64 positions that sort `values`, which are as for cleave_sort. Equal values keep
 * their order, as do the two zeros and all NaNs. */
CLEAVE_API cleave_status cleave_argsort(cleave_view *out, cleave_view values,
                                        const cleave_options *options);

/* cleave_sort along an axis, for any dtype. */
CLEAVE_API cleave_status cleave_sort_axis(cleave_view *out, cleave_view values, int axis,
                                          const cleave_options *options);

/* cleave_argsort along an axis, by 1 to 32 keys of one shape and of any dtypes. The first key
 * decides, and later ones break its ties: the reverse of NumPy's lexsort. */
CLEAVE_API cleave_status cleave_argsort_by(cleave_view *out, const cleave_view *keys, int key_count,
                                           int axis, const cleave_options *options);

/* outs[i] = payloads[i] in that order, for up to 32 of any dtypes. Each has the keys' shape, which
 * further axes may follow; `axis` is one of the keys'. A key comes out if it is a payload too. */
CLEAVE_API cleave_status cleave_sort_by(cleave_view *outs, const cleave_view *payloads, int count,
                                        const cleave_view *keys, int key_count, int axis,
                                        const cleave_options *options);

/* The k largest elements along an axis, the largest first, and their int64 positions; or for a
 * negative k the -k smallest, the smallest first. They are the start of a stable sort, so NaN is
 * the largest and the first of equal ones wins. One output may be NULL. More than the axis has is
 * CLEAVE_ERR_INVALID. */
CLEAVE_API cleave_status cleave_top_k(cleave_view *values, cleave_view *positions, cleave_view in,
                                      int64_t k, int axis, const cleave_options *options);

/* *out = for each of `values`, as int64, how many elements of the ascending vector `sorted` are
 * smaller; or with the keyword `right`, not larger. Numbers are compared in NumPy's common type,
 * times in their common unit, and strings whatever their lengths; records need one dtype. Other
 * pairs are CLEAVE_ERR_INVALID. A new output is split like `values`.
 *
 * The order of `sorted` is not checked. Without it the counts mean nothing and may depend on the
 * devices, but none exceeds its length. */
CLEAVE_API cleave_status cleave_searchsorted(cleave_view *out, cleave_view sorted,
                                             cleave_view values, const cleave_options *options);

/* The distinct elements of `in`, ascending. For each, as int64: how often it occurs, and its first
 * position in C order. `inverse` has the shape of `in`, and values[inverse] is `in`. All outputs
 * but one may be NULL. All NaNs count as one element, as do the two zeros. That holds in a record's
 * fields too, although NumPy keeps each record that has a NaN or NaT.
 *
 * It blocks as cleave_acquire does, until the number of distinct elements is known. An existing
 * output of another length is then CLEAVE_ERR_INVALID. */
CLEAVE_API cleave_status cleave_unique(cleave_view *values, cleave_view *counts, cleave_view *first,
                                       cleave_view *inverse, cleave_view in,
                                       const cleave_options *options);

#endif
