/* Rolling: two assignments. */
#include "core/shape.h"
#include "ops/copy/copy.h"

#include <cleave/copy.h>
#include <cleave/manipulate.h>

#include <string.h>

static cleave_status roll_along(operation *op, cleave_view out, cleave_view in, int64_t shift,
                                int axis) {
    int64_t length = in.shape[axis], wrapped = (shift % length + length) % length;
    if (wrapped > 0 && views_overlap(&in, &out))
        CLEAVE_TRY(operation_snapshot(op, &in));
    CLEAVE_TRY(cleave_assign(cleave_range(out, axis, wrapped, length),
                             cleave_range(in, axis, 0, length - wrapped), WITHIN(op)));
    return cleave_assign(cleave_range(out, axis, 0, wrapped),
                         cleave_range(in, axis, length - wrapped, length), WITHIN(op));
}

static cleave_view flattened(cleave_view view) {
    return cleave_reshape(view, 1, (int64_t[]){-1});
}

/* A view that cannot be flattened goes by way of one that can. */
static cleave_status roll_flat(operation *op, cleave_view out, cleave_view in, int64_t shift) {
    cleave_view to = out;
    if (flattened(in).status != CLEAVE_OK)
        CLEAVE_TRY(operation_snapshot(op, &in));
    if (flattened(out).status != CLEAVE_OK)
        CLEAVE_TRY(operation_temporary_like(op, out, NULL, &to));
    CLEAVE_TRY(roll_along(op, flattened(to), flattened(in), shift, 0));
    return cleave_assign(out, to, WITHIN(op));
}

static cleave_status roll(operation *op, cleave_view *out, cleave_view in, int64_t shift,
                          int axis) {
    if (axis != CLEAVE_ALL_AXES)
        CLEAVE_TRY(shape_resolve_axis(in.ndim, &axis));
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = in.dtype, .ndim = in.ndim);
    memcpy(spec.shape, in.shape, sizeof spec.shape);
    CLEAVE_TRY(operation_output(op, out, &spec, &in));
    if (cleave_count(in) == 0)
        return CLEAVE_OK;
    return axis == CLEAVE_ALL_AXES ? roll_flat(op, *out, in, shift)
                                   : roll_along(op, *out, in, shift, axis);
}

cleave_status cleave_roll(cleave_view *out, cleave_view in, int64_t shift, int axis,
                          const cleave_options *options) {
    operation op;
    CLEAVE_TRY(operation_begin(&op, &in, 1, options));
    return operation_end(&op, roll(&op, out, in, shift, axis));
}
