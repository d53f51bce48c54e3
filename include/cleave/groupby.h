/* Grouped reductions. They are built-in operations, and follow the conventions in copy.h. */
#ifndef CLEAVE_GROUPBY_H
#define CLEAVE_GROUPBY_H

#include <cleave/reduce.h>

/* Which group each value belongs to. */
typedef struct cleave_grouping {
    size_t size;
    /* Integers, each the number of its element's group. A key outside 0 .. groups - 1 fails the
     * operation with CLEAVE_ERR_INDEX, its position and its value. For keys of any other kind,
     * pass the inverse that cleave_unique gives. */
    cleave_view keys;
    int64_t groups;
    cleave_view mask; /* optional booleans; where false, neither key nor value counts */
    bool skip_nan;    /* leaves NaN values out, instead of letting them win */
} cleave_grouping;

/* A cleave_grouping with its size and the given members. */
#define CLEAVE_GROUPING(...) ((cleave_grouping){.size = sizeof(cleave_grouping), __VA_ARGS__})

/* out[g] = the sum, mean, min or max of the booleans or real numbers whose key is g. The keys and
 * the mask are broadcast to the shape of `values`. The result has cleave_reduce's dtype. An empty
 * group gives 0, or NaN for the mean, min and max of floats.
 *
 * Its bits depend on the values in each group alone, never on their order, the devices, the
 * partitions or the budget. More than 2^35 - 1 values are CLEAVE_ERR_UNSUPPORTED.
 * Across ranks, with more than 256 groups, it may block until the sizes of its messages are known.
 */
CLEAVE_API cleave_status cleave_groupby(cleave_view *out, cleave_view values, cleave_reduction op,
                                        const cleave_grouping *by, const cleave_options *options);

/* out[g] = how many values cleave_groupby would reduce for group g, as int64. To count keys alone,
 * pass them as `values` too. */
CLEAVE_API cleave_status cleave_groupby_count(cleave_view *out, cleave_view values,
                                              const cleave_grouping *by,
                                              const cleave_options *options);

#endif
