/* Scans and segmented reductions. They are built-in operations, and follow the conventions in
 * copy.h.
 *
 * Both take CLEAVE_SUM, CLEAVE_PROD, CLEAVE_MIN or CLEAVE_MAX for booleans and numbers, the two
 * extremes for times, and CLEAVE_AND, CLEAVE_OR or CLEAVE_XOR for booleans and integers. The result
 * has the dtype that cleave_reduce gives: integers wrap, and a NaN or NaT wins. The result of no
 * elements is the operator's identity, which for a minimum is infinity or the greatest integer.
 *
 * `out` may overlap the inputs, which then act as if they were copied first.
 *
 * The bits of a result depend on the values and their positions along the axis alone, never on the
 * devices, the partitions, the layout in memory or the budget. */
#ifndef CLEAVE_SCAN_H
#define CLEAVE_SCAN_H

#include <cleave/reduce.h>

/* NumPy's accumulate: out[i] combines in[0] to in[i] along `axis`. CLEAVE_ALL_AXES scans the
 * elements in C order, and gives a vector. With the keyword `exclusive`, every result moves on by
 * one place, and the first is the identity. */
CLEAVE_API cleave_status cleave_scan(cleave_view *out, cleave_view in, cleave_reduction op,
                                     int axis, const cleave_options *options);

/* out[i] combines in[offsets[i]:offsets[i + 1]] along `axis`, as the rows of a CSR matrix do.
 * `offsets` is a vector of n + 1 integers that never decrease, from 0 up to the axis's length, and
 * the result has n in that length's place. CLEAVE_ALL_AXES takes the elements in C order.
 *
 * A bad offset poisons the result with CLEAVE_ERR_INDEX, which names its position and value. The
 * offsets are checked once, until their array is written, unless `no_plan_cache` is set. Across
 * ranks the call blocks until that check is done. */
CLEAVE_API cleave_status cleave_reduce_segments(cleave_view *out, cleave_view in,
                                                cleave_reduction op, cleave_view offsets, int axis,
                                                const cleave_options *options);

#endif
