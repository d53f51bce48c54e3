/* An elementwise operation on numbers: resolves its formula, finds its output and maps it. */
#include "ops/elementwise/elementwise.h"

#include "core/shape.h"
#include "core/view.h"
#include "ops/base/scalar.h"
#include "ops/base/tiling.h"
#include "ops/copy/copy.h"
#include "ops/elementwise/promote.h"

/* Widens the spec's shape to what it and `in` broadcast to. */
static cleave_status broadcast_with(cleave_array_spec *spec, const cleave_view *in) {
    int64_t shape[CLEAVE_MAX_DIMS];
    int ndim = spec->ndim > in->ndim ? spec->ndim : in->ndim;
    for (int back = 1; back <= ndim; back++) {
        int64_t ours = back <= spec->ndim ? spec->shape[spec->ndim - back] : 1;
        int64_t theirs = back <= in->ndim ? in->shape[in->ndim - back] : 1;
        if (ours != theirs && ours != 1 && theirs != 1)
            return FAIL(CLEAVE_ERR_INVALID, "shape %s of array '%s' does not broadcast with %s",
                        shape_format(in->ndim, in->shape).text, cleave_name_of(*in),
                        shape_format(spec->ndim, spec->shape).text);
        shape[ndim - back] = ours == 1 ? theirs : ours;
    }
    spec->ndim = ndim;
    memcpy(spec->shape, shape, (size_t)ndim * sizeof *shape);
    return CLEAVE_OK;
}

/* A new output is split like the first input of its shape that has homes, which then stays put. */
cleave_status elementwise_create_output(operation *op, cleave_view *out,
                                        const cleave_view *operands, int count,
                                        const cleave_dtype *dtype) {
    cleave_array_spec spec = CLEAVE_ARRAY(.dtype = dtype);
    const cleave_view *like = NULL;
    for (int k = 0; k < count; k++)
        CLEAVE_TRY(broadcast_with(&spec, &operands[k]));
    for (const cleave_view *in = operands; in < operands + count; in++)
        if (!view_is_scalar(in) && shape_equal(in->ndim, in->shape, spec.ndim, spec.shape) &&
            !view_has_repeats(in) && (!like || !cleave_home(*like)))
            like = in;
    return operation_output(op, out, &spec, like);
}

cleave_status elementwise_begin(operation *op, const char *name, const cleave_view *out,
                                const cleave_view *operands, int count,
                                const cleave_options *options) {
    cleave_view arrays[FORMULA_OPERANDS + 1];
    int array_count = 0;
    for (int k = 0; k < count; k++)
        if (!view_is_scalar(&operands[k]))
            arrays[array_count++] = operands[k];
    if (!output_is_new(out))
        arrays[array_count++] = *out;
    if (array_count == 0)
        return FAIL(CLEAVE_ERR_INVALID, "%s of scalars alone needs an existing output", name);
    return operation_begin(op, arrays, array_count, options);
}

static cleave_status check_output(const cleave_view *out, const char *name, number_type result) {
    CLEAVE_TRY(view_check(out));
    number_type type = number_type_of(out->dtype);
    if (type == NUMBER_NONE || !can_receive(type, result))
        return FAIL(CLEAVE_ERR_INVALID, "%s gives %s, which %s of output '%s' cannot receive", name,
                    cleave_dtype_name(number_dtype(result)), cleave_dtype_name(out->dtype),
                    cleave_name_of(*out));
    return CLEAVE_OK;
}

static cleave_status submit_formula(operation *op, cleave_view *out, mapping *m, formula *f) {
    if (output_is_new(out))
        CLEAVE_TRY(
            elementwise_create_output(op, out, m->inputs, m->input_count, number_dtype(f->result)));
    m->out = *out;
    f->out = number_type_of(out->dtype);
    return operation_map(op, m);
}

cleave_status elementwise(const cleave_kernel *kernel, const elementwise_function *function,
                          cleave_view *out, const cleave_view *operands,
                          const cleave_options *options) {
    const int count = function->arity;
    formula f;
    if (!out)
        return FAIL(CLEAVE_ERR_INVALID, "the output is NULL");
    CLEAVE_TRY(formula_resolve_views(&f, function, operands));
    mapping m = {.kernel = kernel, CLEAVE_PARAMS(f)};
    for (int k = 0; k < count; k++)
        if (!view_is_scalar(&operands[k]))
            m.inputs[m.input_count++] = operands[k];
    if (!output_is_new(out))
        CLEAVE_TRY(check_output(out, kernel->name, f.result));
    operation op;
    CLEAVE_TRY(elementwise_begin(&op, kernel->name, out, operands, count, options));
    for (int k = 0; k < count; k++)
        if (view_is_scalar(&operands[k]))
            operation_note(&op, operands[k].strides, sizeof(number));
    return operation_end(&op, submit_formula(&op, out, &m, &f));
}
