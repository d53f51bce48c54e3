/* Carries out the plan of an operation on times. */
#include "ops/elementwise/times.h"

#include "core/view.h"
#include "ops/base/scalar.h"
#include "ops/elementwise/time_plan.h"

static cleave_view as_integers(cleave_view view) {
    if (dtype_is_time(view.dtype))
        view.dtype = CLEAVE_INT64;
    return view;
}

static cleave_status convert(operation *op, const time_conversion *conversion, cleave_view to,
                             cleave_view from) {
    static const cleave_kernel kernel = FORMULA_KERNEL(convert_unit);
    for (int i = 0; i < conversion->count; i++) {
        const struct time_step *step = &conversion->steps[i];
        cleave_view operands[] = {i == 0 ? from : to, cleave_int(step->scalar)};
        const elementwise_function function = {kernel.name, 2, step->op, INTEGERS, AS_COUNT};
        CLEAVE_TRY(elementwise(&kernel, &function, &to, operands, WITHIN(op)));
    }
    return CLEAVE_OK;
}

static cleave_status create_result(operation *op, cleave_view *out, const cleave_view *operands,
                                   int count, cleave_kind kind, time_unit unit) {
    const cleave_dtype *dtype = CLEAVE_BOOL;
    if (kind_is_time(kind))
        CLEAVE_TRY(cleave_dtype_parse(time_code_of(kind, unit).text, &dtype));
    cleave_status status = elementwise_create_output(op, out, operands, count, dtype);
    cleave_dtype_release(dtype);
    return status;
}

static cleave_status submit_plan(operation *op, const time_plan *plan, const cleave_kernel *kernel,
                                 elementwise_function function, cleave_view *out,
                                 const cleave_view *operands) {
    const int count = function.arity;
    if (output_is_new(out))
        CLEAVE_TRY(create_result(op, out, operands, count, plan->kind, plan->unit));
    cleave_view integers[FORMULA_OPERANDS];
    for (int k = 0; k < count; k++) {
        integers[k] = as_integers(operands[k]);
        if (plan->operands[k].count > 0)
            CLEAVE_TRY(operation_temporary_like(op, operands[k], CLEAVE_INT64, &integers[k]));
        CLEAVE_TRY(convert(op, &plan->operands[k], integers[k], as_integers(operands[k])));
    }
    cleave_view result = kind_is_time(plan->kind) ? as_integers(*out) : *out;
    function.op = plan->op;
    function.rule = is_for_times(plan->op) ? AS_COUNT : function.rule;
    CLEAVE_TRY(elementwise(kernel, &function, &result, integers, WITHIN(op)));
    return convert(op, &plan->output, result, result);
}

cleave_status elementwise_with_times(const cleave_kernel *kernel,
                                     const elementwise_function *function, cleave_view *out,
                                     const cleave_view *operands, const cleave_options *options) {
    const int count = function->arity;
    const int typed = function->op == OP_WHERE ? THIRD : count; /* a condition has no unit */
    cleave_view given[FORMULA_OPERANDS];
    const cleave_dtype *dtypes[FORMULA_OPERANDS];
    bool has_times = false;
    for (int k = 0; k < count; k++) {
        if (!view_is_scalar(&operands[k]))
            CLEAVE_TRY(view_check(&operands[k]));
        given[k] = k < typed ? operands[k] : as_integers(operands[k]);
        dtypes[k] = given[k].dtype;
        has_times |= dtype_is_time(dtypes[k]);
    }
    if (!out || !has_times)
        return elementwise(kernel, function, out, given, options);
    if (!output_is_new(out))
        CLEAVE_TRY(view_check(out));
    time_plan plan;
    CLEAVE_TRY(time_plan_make(&plan, function->op, kernel->name, dtypes, typed,
                              output_is_new(out) ? NULL : out->dtype));
    operation op;
    CLEAVE_TRY(elementwise_begin(&op, kernel->name, out, given, count, options));
    return operation_end(&op, submit_plan(&op, &plan, kernel, *function, out, given));
}

static cleave_status submit_cast(operation *op, cleave_view *out, cleave_view in,
                                 const cleave_dtype *dtype) {
    static const cleave_kernel kernel = FORMULA_KERNEL(cast);
    cleave_kind kind = cleave_dtype_kind(dtype);
    time_unit from = time_unit_of(in.dtype), to = time_unit_of(dtype);
    /* A dtype without a unit asks for the input's. */
    if (output_is_new(out) && kind_is_time(kind) && to.base == TIME_GENERIC)
        CLEAVE_TRY(create_result(op, out, &in, 1, kind, to = from));
    else if (output_is_new(out))
        CLEAVE_TRY(elementwise_create_output(op, out, &in, 1, dtype));
    time_conversion conversion = {0};
    if (cleave_dtype_kind(in.dtype) == kind)
        CLEAVE_TRY(time_plan_conversion(kind, from, to, &conversion));
    cleave_view source = as_integers(in), result = as_integers(*out);
    if (conversion.count > 0)
        return convert(op, &conversion, result, source);
    const elementwise_function cast = function_casting_to(number_type_of(result.dtype));
    return elementwise(&kernel, &cast, &result, &source, WITHIN(op));
}

cleave_status cast_with_times(cleave_view *out, cleave_view in, const cleave_dtype *dtype,
                              const cleave_options *options) {
    operation op;
    CLEAVE_TRY(elementwise_begin(&op, "cast", out, &in, 1, options));
    return operation_end(&op, submit_cast(&op, out, in, dtype));
}
