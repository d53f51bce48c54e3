/* Dot products, as the sum of a program. */
#include "core/shape.h"
#include "ops/elementwise/promote.h"
#include "ops/reduce/reduce.h"

static cleave_view with_axis_moved(cleave_view view, int from, int to) {
    int axes[CLEAVE_MAX_DIMS];
    for (int d = 0, next = 0; d < view.ndim; d++) {
        next += next == from;
        axes[d] = d == to ? from : next++;
    }
    return cleave_transpose(view, axes);
}

/* NumPy counts the axis in each operand, and broadcasts only their other axes. */
static cleave_status align_along(cleave_view *operands, int axis) {
    int ndim = (int)max64(operands[0].ndim, operands[1].ndim), own[] = {axis, axis};
    for (int k = 0; k < 2; k++)
        CLEAVE_TRY(shape_resolve_axis(operands[k].ndim, &own[k]));
    if (operands[0].shape[own[0]] != operands[1].shape[own[1]])
        return FAIL(CLEAVE_ERR_INVALID, "vecdot needs equal lengths on axis %d, but got %s and %s",
                    axis, shape_format(operands[0].ndim, operands[0].shape).text,
                    shape_format(operands[1].ndim, operands[1].shape).text);
    for (int k = 0; k < 2; k++) {
        int missing = ndim - operands[k].ndim;
        operands[k] = with_axis_moved(with_axes(operands[k], (1u << missing) - 1), own[k] + missing,
                                      axis < 0 ? axis + ndim : axis);
    }
    return CLEAVE_OK;
}

static cleave_status align_all(cleave_view *operands) {
    if (cleave_count(operands[0]) != cleave_count(operands[1]))
        return FAIL(CLEAVE_ERR_INVALID, "vecdot needs equal counts, but got %s and %s",
                    shape_format(operands[0].ndim, operands[0].shape).text,
                    shape_format(operands[1].ndim, operands[1].shape).text);
    int reshaped = cleave_reshape(operands[1], operands[0].ndim, operands[0].shape).status == 0;
    const cleave_view *other = &operands[!reshaped];
    operands[reshaped] = cleave_reshape(operands[reshaped], other->ndim, other->shape);
    return cleave_view_check(operands[reshaped]);
}

/* Floats are multiplied in double precision, which is exact for the narrower ones. */
static cleave_status sum_products(operation *op, cleave_view *out, cleave_view *operands,
                                  int axis) {
    program_builder b;
    program_value values[2], product;
    CLEAVE_TRY(axis == CLEAVE_ALL_AXES ? align_all(operands) : align_along(operands, axis));
    program_begin(&b);
    for (int k = 0; k < 2; k++)
        CLEAVE_TRY(program_operand(&b, &operands[k], "vecdot", &values[k]));
    number_type result = promote_types(values[0].type, values[1].type);
    if (values[0].type >= NUMBER_COMPLEX64)
        CLEAVE_TRY(program_apply(&b, FUNCTION(conj), values, values));
    for (int k = 0; k < 2 && result >= NUMBER_FLOAT16; k++)
        CLEAVE_TRY(program_cast(&b, &values[k], wide_type_of(result)));
    CLEAVE_TRY(program_apply(&b, FUNCTION(multiply), values, &product));
    return reduce_value(op, out, &b, product, "vecdot",
                        (reduction_request){CLEAVE_SUM, &axis, 1, number_dtype(result)});
}

cleave_status cleave_vecdot(cleave_view *out, cleave_view a, cleave_view b, int axis,
                            const cleave_options *options) {
    cleave_view operands[] = {a, b};
    operation op;
    CLEAVE_TRY(operation_begin_taking(&op, operands, 2, options, reduction_keywords(CLEAVE_SUM)));
    return operation_end(&op, sum_products(&op, out, operands, axis));
}
