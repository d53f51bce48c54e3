/* A negative power of an integer is the one thing for which an elementwise function fails. A GPU
 * kernel cannot fail, so the work waits for a task on the host that sees the least exponent. */
#include "ops/expression/submit.h"

#include "ops/reduce/reduce.h"

#include <inttypes.h>
#include <stdlib.h>

evaluation *evaluation_create(const cleave_kernel *kernel, const syntax *text) {
    evaluation *e = malloc(sizeof *e);
    if (e) {
        e->kernel = kernel;
        e->text = text;
    }
    return e;
}

static cleave_status reduce_noted(operation *op, cleave_view *out, const program_builder *b,
                                  program_value value, const syntax_reduction *r) {
    static const int every_axis = CLEAVE_ALL_AXES;
    program p;
    CLEAVE_TRY(program_finish(b, &value, value.type, &p));
    operation_note(op, &p, program_size(&p));
    op->options.keep_dims = r->keep_dims;
    op->options.correction = r->correction;
    return reduce_value(op, out, b, value, "expression",
                        (reduction_request){r->op, r->has_axes ? r->axes : &every_axis,
                                            r->has_axes ? r->axis_count : 1});
}

static cleave_status reduce(cleave_view *out, const program_builder *b, program_value value,
                            const syntax_reduction *r, const cleave_options *options) {
    if (b->input_count == 0)
        return FAIL(CLEAVE_ERR_INVALID, "a reduction needs an array");
    operation op;
    CLEAVE_TRY(operation_begin(&op, b->inputs, b->input_count, options));
    return operation_end(&op, reduce_noted(&op, out, b, value, r));
}

static cleave_status submit_value(const evaluation *e, cleave_view *out,
                                  const cleave_options *options) {
    const syntax_reduction *r = e->text ? &e->text->reduction : NULL;
    if (!r || !r->op)
        return elementwise_program(e->kernel, out, &e->builder, &e->value, options);
    return locate_error(e->text->text, r->position, reduce(out, &e->builder, e->value, r, options));
}

static bool may_fail(const program_step *step) {
    const struct step_operand *exponent = &step->operands[SECOND];
    return step->op == OP_POW && step->wide == NUMBER_INT64 && !place_is_scalar(exponent->place) &&
           number_kind(exponent->stored) == CLEAVE_KIND_INT;
}

static bool needs_checks(const program_builder *b) {
    for (int k = 0; k < b->input_count; k++)
        if (cleave_count(b->inputs[k]) == 0)
            return false;
    EACH_STEP (word, b)
        if (may_fail(&word->step))
            return true;
    return false;
}

static cleave_status refuse_negative_cpu(const cleave_call *call) {
    int64_t least = number_load(number_type_of(call->args[0].dtype), call->args[0].data).i;
    return least >= 0 ? CLEAVE_OK
                      : FAIL(CLEAVE_ERR_INVALID,
                             "an integer cannot be raised to the power %" PRId64, least);
}

static cleave_status submit_checks(operation *op, const program_builder *b) {
    static const cleave_kernel check = CLEAVE_KERNEL(.name = "pow", .cpu = refuse_negative_cpu);
    EACH_STEP (word, b) {
        if (!may_fail(&word->step))
            continue;
        const struct step_operand *from = &word->step.operands[SECOND];
        cleave_view least = {0};
        if (place_is_input(from->place))
            CLEAVE_TRY(cleave_reduce(&least, b->inputs[from->place - 1], CLEAVE_MIN,
                                     CLEAVE_ALL_AXES, WITHIN(op)));
        else
            CLEAVE_TRY(reduce(&least, b, (program_value){from->stored, from->place},
                              &(syntax_reduction){CLEAVE_MIN}, WITHIN(op)));
        CLEAVE_TRY(operation_own(op, least));
        CLEAVE_TRY(operation_submit(
            op, CLEAVE_TASK(.kernel = &check, CLEAVE_ARGS(cleave_in(least)), .on_host = true)));
    }
    return CLEAVE_OK;
}

static cleave_status check_and_submit(const operation *op, const evaluation *e, cleave_view *out) {
    operation checks;
    cleave_future *checked;
    CLEAVE_TRY(operation_begin(&checks, e->builder.inputs, 1,
                               &CLEAVE_OPTIONS(.group = op->group, .done = &checked)));
    CLEAVE_TRY(operation_end(&checks, submit_checks(&checks, &e->builder)));
    const cleave_status status =
        submit_value(e, out, &CLEAVE_OPTIONS(.group = op->group, CLEAVE_AFTER(checked)));
    cleave_future_release(checked);
    return status;
}

cleave_status evaluation_submit(const evaluation *e, cleave_view *out,
                                const cleave_options *options) {
    if (!needs_checks(&e->builder))
        return submit_value(e, out, options);
    operation op;
    CLEAVE_TRY(operation_begin(&op, e->builder.inputs, e->builder.input_count, options));
    return operation_end(&op, check_and_submit(&op, e, out));
}
