/* A sort that shares nothing with the library's, for tests to compare with. */
#ifndef CLEAVE_TESTS_SORTING_H
#define CLEAVE_TESTS_SORTING_H

#include <cleave/dtype.h>

/* What cleave_sort or cleave_argsort gives for `values`, for the caller to free. The order of NaNs
 * with different bits is not defined for cleave_sort: here it is the stable one. */
void *reference_sort(const cleave_dtype *dtype, const void *values, int64_t count, bool positions);

/* Below, at or above 0, as cleave_argsort_by compares two elements. Not for complex numbers. */
int reference_compare(const cleave_dtype *dtype, const void *a, const void *b);

/* Dense arrays of one shape, in C order. */
typedef struct reference_keys {
    int count;
    const cleave_dtype *dtypes[2];
    const void *values[2];
    bool descending;
} reference_keys;

/* The stable order of each line along `axis`, as positions in the whole arrays. To be freed. */
int64_t *reference_order(const reference_keys *keys, int ndim, const int64_t *shape, int axis);

/* values[order], for the caller to free. */
void *reference_take(const cleave_dtype *dtype, const void *values, const int64_t *order,
                     int64_t count);

#endif
