/* Checks and arithmetic on shapes and strides. */
#include "core/shape.h"

#include "core/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

cleave_status shape_check(int ndim, const int64_t *shape, int64_t item_size, int64_t *bytes) {
    if (ndim < 0)
        return FAIL(CLEAVE_ERR_INVALID, "%d is no number of dimensions", ndim);
    if (ndim > CLEAVE_MAX_DIMS)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "%d dimensions are more than the limit of %d", ndim,
                    CLEAVE_MAX_DIMS);
    /* Zero lengths are skipped, because strides are products of the other lengths. */
    int64_t span = max64(item_size, 1);
    for (int d = 0; d < ndim; d++) {
        if (shape[d] < 0)
            return FAIL(CLEAVE_ERR_INVALID, "shape %s has a negative length",
                        shape_format(ndim, shape).text);
        if (__builtin_mul_overflow(span, max64(shape[d], 1), &span) || span > SHAPE_MAX_BYTES)
            return FAIL(CLEAVE_ERR_UNSUPPORTED, "shape %s overflows the limit of 2^60 bytes",
                        shape_format(ndim, shape).text);
    }
    *bytes = shape_count(ndim, shape) * item_size;
    return CLEAVE_OK;
}

int64_t shape_count(int ndim, const int64_t *shape) {
    int64_t count = 1;
    for (int d = 0; d < ndim; d++)
        count *= shape[d];
    return count;
}

bool shape_equal(int a_ndim, const int64_t *a, int b_ndim, const int64_t *b) {
    return a_ndim == b_ndim && memcmp(a, b, (size_t)a_ndim * sizeof *a) == 0;
}

void shape_dense_strides(int ndim, const int64_t *shape, int64_t item_size, int64_t *strides) {
    for (int d = ndim - 1; d >= 0; d--) {
        strides[d] = item_size;
        item_size *= max64(shape[d], 1);
    }
}

bool shape_is_dense(int ndim, const int64_t *shape, const int64_t *strides, int64_t item_size) {
    bool dense = true;
    for (int d = ndim - 1; d >= 0; d--) {
        dense &= shape[d] == 1 || strides[d] == item_size;
        item_size *= shape[d];
    }
    return dense || item_size == 0;
}

cleave_status shape_resolve_axis(int ndim, int *axis) {
    if (*axis < -ndim || *axis >= ndim)
        return FAIL(CLEAVE_ERR_INVALID, "axis %d is out of range for %d dimension%s", *axis, ndim,
                    ndim == 1 ? "" : "s");
    if (*axis < 0)
        *axis += ndim;
    return CLEAVE_OK;
}

shape_text shape_format(int ndim, const int64_t *shape) {
    shape_text result = {"("};
    size_t used = 1;
    for (int d = 0; d < ndim; d++)
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%" PRId64,
                                 d > 0 ? ", " : "", shape[d]);
    snprintf(result.text + used, sizeof result.text - used, ndim == 1 ? ",)" : ")");
    return result;
}
