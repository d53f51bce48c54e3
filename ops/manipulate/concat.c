/* Concatenating and stacking: an assignment for each input. */
#include "core/shape.h"
#include "core/view.h"
#include "ops/copy/copy.h"
#include "ops/elementwise/promote.h"
#include "ops/manipulate/joined.h"

#include <cleave/copy.h>
#include <cleave/elementwise.h>
#include <cleave/manipulate.h>

#include <stdlib.h>

/* Promotion is not associative, and NumPy starts from the highest type. */
static cleave_status common_dtype(const cleave_view *inputs, int count,
                                  const cleave_dtype **dtype) {
    *dtype = inputs[0].dtype;
    for (int i = 1; i < count; i++)
        if (number_type_of(inputs[i].dtype) > number_type_of(*dtype))
            *dtype = inputs[i].dtype;
    for (int i = 0; i < count; i++) {
        if (cleave_dtype_equal(*dtype, inputs[i].dtype))
            continue;
        number_type ours = number_type_of(*dtype), theirs = number_type_of(inputs[i].dtype);
        if (ours == NUMBER_NONE || theirs == NUMBER_NONE)
            return FAIL(CLEAVE_ERR_INVALID, "cannot join %s of array '%s' to %s",
                        cleave_dtype_name(inputs[i].dtype), cleave_name_of(inputs[i]),
                        cleave_dtype_name(*dtype));
        *dtype = number_dtype(promote_types(ours, theirs));
    }
    return CLEAVE_OK;
}

static int64_t length_along(const cleave_view *in, int axis) {
    return axis == CLEAVE_ALL_AXES ? cleave_count(*in) : in->shape[axis];
}

/* Lengths may differ along `axis` alone, which may be -1. */
static cleave_status check_shapes(const cleave_view *inputs, int count, int axis) {
    for (int i = 1; i < count; i++) {
        bool fits = inputs[i].ndim == inputs[0].ndim;
        for (int d = 0; d < inputs[0].ndim && fits; d++)
            fits = d == axis || inputs[i].shape[d] == inputs[0].shape[d];
        if (!fits)
            return FAIL(CLEAVE_ERR_INVALID, "input %d has shape %s, which does not join %s", i,
                        shape_format(inputs[i].ndim, inputs[i].shape).text,
                        shape_format(inputs[0].ndim, inputs[0].shape).text);
    }
    return CLEAVE_OK;
}

static cleave_status create_result(operation *op, cleave_view *out, const cleave_view *inputs,
                                   int count, int axis) {
    bool flattens = axis == CLEAVE_ALL_AXES;
    cleave_array_spec spec = CLEAVE_ARRAY(.ndim = flattens ? 1 : inputs[0].ndim);
    CLEAVE_TRY(common_dtype(inputs, count, &spec.dtype));
    memcpy(spec.shape, inputs[0].shape, sizeof spec.shape);
    int64_t *length = &spec.shape[flattens ? 0 : axis];
    *length = 0;
    for (int i = 0; i < count; i++) /* an impossible length stays one, without overflowing */
        *length = min64(*length + length_along(&inputs[i], axis), SHAPE_MAX_BYTES + 1);
    if (flattens)
        return operation_output(op, out, &spec, NULL);
    return joined_output(op, out, spec, (joined_pieces){inputs, count, axis, 1});
}

/* Where an input goes that begins at `begin`. */
static cleave_view place_of(cleave_view out, const cleave_view *in, int axis, int64_t begin) {
    int64_t end = begin + length_along(in, axis);
    return axis == CLEAVE_ALL_AXES
               ? cleave_reshape(cleave_rows(out, begin, end), in->ndim, in->shape)
               : cleave_range(out, axis, begin, end);
}

/* An input that the output overlaps is replaced by a copy, unless it is in its place already. */
static cleave_status join(operation *op, cleave_view *out, cleave_view *inputs, int count,
                          int axis) {
    CLEAVE_TRY(create_result(op, out, inputs, count, axis));
    int64_t begin = 0;
    for (int i = 0; i < count; begin += length_along(&inputs[i++], axis)) {
        cleave_view place = place_of(*out, &inputs[i], axis, begin);
        if (views_overlap(&inputs[i], out) && !view_equal(&inputs[i], &place))
            CLEAVE_TRY(operation_snapshot(op, &inputs[i]));
    }
    begin = 0;
    for (int i = 0; i < count; begin += length_along(&inputs[i++], axis)) {
        cleave_view place = place_of(*out, &inputs[i], axis, begin);
        CLEAVE_TRY(cleave_dtype_equal(place.dtype, inputs[i].dtype)
                       ? cleave_assign(place, inputs[i], WITHIN(op))
                       : cleave_cast(&place, inputs[i], NULL, WITHIN(op)));
    }
    return CLEAVE_OK;
}

typedef cleave_status (*joiner)(operation *op, cleave_view *out, cleave_view *inputs, int count,
                                int axis);

static cleave_status concat(operation *op, cleave_view *out, cleave_view *inputs, int count,
                            int axis) {
    if (axis != CLEAVE_ALL_AXES) {
        CLEAVE_TRY(shape_resolve_axis(inputs[0].ndim, &axis));
        CLEAVE_TRY(check_shapes(inputs, count, axis));
    }
    return join(op, out, inputs, count, axis);
}

static cleave_status stack(operation *op, cleave_view *out, cleave_view *inputs, int count,
                           int axis) {
    CLEAVE_TRY(shape_resolve_axis(inputs[0].ndim + 1, &axis));
    CLEAVE_TRY(check_shapes(inputs, count, -1));
    for (int i = 0; i < count; i++)
        CLEAVE_TRY(view_new_axis(&inputs[i], axis));
    return join(op, out, inputs, count, axis);
}

/* Hands `run` a list of its own to change. */
static cleave_status join_with(joiner run, cleave_view *out, const cleave_view *inputs, int count,
                               int axis, const cleave_options *options) {
    if (!inputs || count < 1)
        return FAIL(CLEAVE_ERR_INVALID, "there must be at least one view to join");
    operation op;
    CLEAVE_TRY(operation_begin(&op, inputs, count, options));
    cleave_view *own = malloc((size_t)count * sizeof *own);
    cleave_status status =
        own ? run(&op, out, memcpy(own, inputs, (size_t)count * sizeof *own), count, axis)
            : out_of_memory();
    free(own);
    return operation_end(&op, status);
}

cleave_status cleave_concat(cleave_view *out, const cleave_view *inputs, int count, int axis,
                            const cleave_options *options) {
    return join_with(concat, out, inputs, count, axis, options);
}

cleave_status cleave_stack(cleave_view *out, const cleave_view *inputs, int count, int axis,
                           const cleave_options *options) {
    return join_with(stack, out, inputs, count, axis, options);
}
