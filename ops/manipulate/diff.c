/* Differences: a subtraction of two shifted views, repeated. */
#include "core/shape.h"
#include "core/view.h"
#include "ops/base/operation.h"

#include <cleave/copy.h>
#include <cleave/elementwise.h>
#include <cleave/manipulate.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static cleave_view without_first(cleave_view view, int axis, int64_t count) {
    return cleave_slice(view, axis, count, CLEAVE_NONE, 1);
}

static cleave_status subtract_neighbours(const operation *op, cleave_view out, cleave_view in,
                                         int axis) {
    cleave_view later = without_first(in, axis, 1), earlier = cleave_slice(in, axis, 0, -1, 1);
    return cleave_dtype_kind(in.dtype) == CLEAVE_KIND_BOOL
               ? cleave_not_equal(&out, later, earlier, WITHIN(op))
               : cleave_subtract(&out, later, earlier, WITHIN(op));
}

/* The passes take turns with two temporaries, of which each uses one position less. */
static cleave_status take_differences(operation *op, cleave_view out, cleave_view in, int64_t n,
                                      int axis) {
    cleave_view temporaries[2] = {{0}};
    for (int64_t pass = 1; pass < n && cleave_count(out) > 0; pass++) {
        cleave_view *temporary = &temporaries[pass % 2];
        if (!temporary->array)
            CLEAVE_TRY(
                operation_temporary_like(op, without_first(in, axis, 1), out.dtype, temporary));
        cleave_view to = cleave_slice(*temporary, axis, 1 - in.shape[axis], CLEAVE_NONE, 1);
        CLEAVE_TRY(subtract_neighbours(op, to, in, axis));
        in = to;
    }
    /* An empty result skips the passes, but still has its dtype checked. */
    return subtract_neighbours(op, out, cleave_slice(in, axis, 0, out.shape[axis] + 1, 1), axis);
}

/* Datetimes differ by spans of their unit. The caller releases it. */
static cleave_status difference_dtype(const cleave_dtype *in, const cleave_dtype **dtype) {
    if (cleave_dtype_kind(in) != CLEAVE_KIND_DATETIME) {
        *dtype = cleave_dtype_retain(in);
        return CLEAVE_OK;
    }
    char code[64];
    snprintf(code, sizeof code, "m%s", cleave_dtype_code(in) + 1);
    return cleave_dtype_parse(code, dtype);
}

static cleave_status diff(operation *op, cleave_view *out, cleave_view in, int64_t n, int axis) {
    CLEAVE_TRY(shape_resolve_axis(in.ndim, &axis));
    if (n < 0)
        return FAIL(CLEAVE_ERR_INVALID, "differences cannot be taken %" PRId64 " times", n);
    if (n == 0)
        return cleave_copy(out, in, WITHIN(op));
    cleave_view like = without_first(in, axis, n);
    cleave_array_spec spec = CLEAVE_ARRAY(.ndim = like.ndim);
    memcpy(spec.shape, like.shape, sizeof spec.shape);
    CLEAVE_TRY(difference_dtype(in.dtype, &spec.dtype));
    cleave_status status = operation_output(op, out, &spec, &like);
    cleave_dtype_release(spec.dtype);
    return status == CLEAVE_OK ? take_differences(op, *out, in, n, axis) : status;
}

cleave_status cleave_diff(cleave_view *out, cleave_view in, int64_t n, int axis,
                          const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin(&op, &in, 1, options));
    return operation_end(&op, diff(&op, out, in, n, axis));
}
