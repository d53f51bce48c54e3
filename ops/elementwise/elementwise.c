/* An elementwise operation on numbers: builds its program, finds its output and maps it. */
#include "ops/elementwise/elementwise.h"

#include "core/shape.h"
#include "core/view.h"
#include "ops/base/scalar.h"
#include "ops/base/tiling.h"
#include "ops/copy/copy.h"
#include "ops/elementwise/promote.h"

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
            !view_has_repeats(in) && (!like || cleave_home_device(*like) < 0))
            like = in;
    return operation_output(op, out, &spec, like);
}

cleave_status elementwise_begin(operation *op, const char *name, const cleave_view *out,
                                const cleave_view *operands, int count,
                                const cleave_options *options) {
    cleave_view arrays[count + 1];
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

static cleave_status submit_program(operation *op, const cleave_kernel *kernel, cleave_view *out,
                                    const program_builder *b, const program *p) {
    if (output_is_new(out))
        CLEAVE_TRY(
            elementwise_create_output(op, out, b->inputs, b->input_count, number_dtype(p->out)));
    cleave_view views[1 + b->input_count];
    views[0] = *out;
    memcpy(views + 1, b->inputs, (size_t)b->input_count * sizeof *views);
    operation_note(op, p, program_size(p));
    return operation_map(op, &(mapping){kernel, {1 + b->input_count, views}, p, program_size(p)});
}

cleave_status elementwise_program(const cleave_kernel *kernel, cleave_view *out,
                                  const program_builder *b, const program_value *result,
                                  const cleave_options *options) {
    if (!out)
        return FAIL(CLEAVE_ERR_INVALID, "the output is NULL");
    if (!output_is_new(out))
        CLEAVE_TRY(check_output(out, kernel->name, result->type));
    program p;
    CLEAVE_TRY(program_finish(b, result,
                              output_is_new(out) ? result->type : number_type_of(out->dtype), &p));
    operation op;
    CLEAVE_TRY(elementwise_begin(&op, kernel->name, out, b->inputs, b->input_count, options));
    return operation_end(&op, submit_program(&op, kernel, out, b, &p));
}

cleave_status elementwise(const cleave_kernel *kernel, const elementwise_function *function,
                          cleave_view *out, const cleave_view *operands,
                          const cleave_options *options) {
    program_builder b;
    program_value result;
    CLEAVE_TRY(program_of_function(&b, function, operands, &result));
    return elementwise_program(kernel, out, &b, &result, options);
}
