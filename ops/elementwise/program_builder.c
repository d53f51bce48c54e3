/* Builds programs: shares equal steps, computes constants at once, and assigns registers. */
#include "ops/elementwise/program_builder.h"

#include "core/error.h"
#include "core/float_mode.h"
#include "core/shape.h"
#include "core/view.h"
#include "ops/base/scalar.h"
#include "ops/elementwise/promote.h"
#include "ops/elementwise/run_plan.h"

#include <inttypes.h>

void program_begin(program_builder *b) {
    b->input_count = b->length = 0;
}

cleave_status program_operand(program_builder *b, const cleave_view *view, const char *name,
                              program_value *value) {
    *value = (program_value){.is_weak = view_is_scalar(view), .has_no_dimensions = view->ndim == 0};
    CLEAVE_TRY(operand_type(view, name, &value->type));
    if (value->is_weak)
        return scalar_convert(view, value->type, &value->constant);
    int k = 0;
    while (k < b->input_count &&
           !(view_equal(&b->inputs[k], view) && b->inputs[k].dtype == view->dtype))
        k++;
    if (k == PROGRAM_INPUTS)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "one pass reads at most %d arrays", PROGRAM_INPUTS);
    if (k == b->input_count)
        b->inputs[b->input_count++] = *view;
    value->place = 1 + k;
    return CLEAVE_OK;
}

/* Gives a formula whose `arg`s are places. A constant that is not weak has the type rules of an
 * array, and only then becomes a scalar. */
static cleave_status resolve(formula *f, const elementwise_function *function,
                             const program_value *operands) {
    cleave_view scalars[FORMULA_OPERANDS];
    operand_spec specs[FORMULA_OPERANDS] = {0};
    const program_value *arguments[1 + FORMULA_OPERANDS];
    for (int k = 0, count = 0; k < function->arity; k++) {
        specs[k] = (operand_spec){operands[k].type, NULL, operands[k].has_no_dimensions};
        if (operands[k].is_weak) {
            scalars[k] = scalar_of(operands[k].type, operands[k].constant);
            specs[k].scalar = &scalars[k];
        } else {
            arguments[++count] = &operands[k];
        }
    }
    CLEAVE_TRY(formula_resolve(f, function, specs));
    for (formula_operand *operand = f->operands; operand < f->operands + FORMULA_OPERANDS;
         operand++) {
        if (operand->arg == 0)
            continue;
        const program_value *value = arguments[operand->arg];
        operand->arg = value->place;
        if (value->place == 0)
            operand->scalar =
                number_convert(operand->as, number_wide(value->type), value->constant);
    }
    const formula_operand *exponent = &f->operands[SECOND];
    if (f->op == OP_POW && f->wide == NUMBER_INT64 && exponent->arg == 0 && exponent->scalar.i < 0)
        return FAIL(CLEAVE_ERR_INVALID, "an integer cannot be raised to the power %" PRId64,
                    exponent->scalar.i);
    return CLEAVE_OK;
}

/* By the CPU's own loop, so that it rounds as a step would. */
static number compute_constant(const formula *f) {
    const run_plan plan = run_plan_of(f);
    any_element made = plan.scalars[FIRST];
    run r = {.out = (char *)&made, .count = 1, .outcomes = plan.outcomes};
    for (int k = 0; k < FORMULA_OPERANDS; k++)
        r.in[k] = (const char *)&plan.scalars[k];
    if (plan.each)
        plan.each(&r);
    return number_convert(f->result, number_wide(plan.makes), number_load(plan.makes, &made));
}

static cleave_status add_step(program_builder *b, const formula *f, int arity, int *place) {
    program_word words[1 + FORMULA_OPERANDS];
    step_encode(words, f, arity);
    const int length = words->step.length;
    const size_t bytes = (size_t)length * sizeof *words;
    int at = 0;
    while (at < b->length &&
           (b->words[at].step.length != length || memcmp(&b->words[at], words, bytes) != 0))
        at += b->words[at].step.length;
    *place = PLACE_REGISTER + at;
    if (at < b->length)
        return CLEAVE_OK;
    if (at + length > PROGRAM_WORDS)
        return FAIL(CLEAVE_ERR_UNSUPPORTED, "one pass has at most %d operations and constants",
                    PROGRAM_WORDS);
    memcpy(&b->words[at], words, bytes);
    b->length += length;
    return CLEAVE_OK;
}

cleave_status program_apply(program_builder *b, const elementwise_function *function,
                            const program_value *operands, program_value *result) {
    USE_STANDARD_FLOAT_MODE();
    formula f;
    CLEAVE_TRY(resolve(&f, function, operands));
    program_value made = {.type = f.result, .has_no_dimensions = true};
    bool is_constant = true;
    for (int k = 0; k < function->arity; k++) {
        made.has_no_dimensions &= operands[k].has_no_dimensions;
        is_constant &= operands[k].place == 0;
    }
    if (is_constant)
        made.constant = compute_constant(&f);
    else
        CLEAVE_TRY(add_step(b, &f, function->arity, &made.place));
    *result = made;
    return CLEAVE_OK;
}

cleave_status program_of_function(program_builder *b, const elementwise_function *function,
                                  const cleave_view *operands, program_value *result) {
    program_value values[FORMULA_OPERANDS];
    program_begin(b);
    for (int k = 0; k < function->arity; k++)
        CLEAVE_TRY(program_operand(b, &operands[k], function->name, &values[k]));
    return program_apply(b, function, values, result);
}

cleave_status program_cast(program_builder *b, program_value *value, number_type type) {
    if (value->type == type && !value->is_weak)
        return CLEAVE_OK;
    const elementwise_function cast = function_casting_to(type);
    return program_apply(b, &cast, value, value);
}

/* For each word that begins a needed step, the word of the last step that reads its result. The
 * others keep 0, which no reader can have. */
static void find_last_readers(const program_builder *b, int last, uint8_t *readers) {
    uint8_t starts[PROGRAM_WORDS];
    int count = 0;
    for (int at = 0; at <= last; at += b->words[at].step.length)
        starts[count++] = (uint8_t)at;
    readers[last] = PROGRAM_WORDS;
    while (count-- > 0)
        for (int k = 0; k < FORMULA_OPERANDS && readers[starts[count]]; k++) {
            const int source = b->words[starts[count]].step.operands[k].place - PLACE_REGISTER;
            if (source >= 0 && !readers[source])
                readers[source] = starts[count];
        }
}

static cleave_status assign_registers(const program_builder *b, int last, program *p) {
    uint8_t readers[PROGRAM_WORDS] = {0}, register_of[PROGRAM_WORDS] = {0};
    uint64_t taken = 0;
    find_last_readers(b, last, readers);
    for (int at = 0; at <= last; at += b->words[at].step.length) {
        if (!readers[at])
            continue;
        program_step *step = memcpy(&p->words[p->length], &b->words[at],
                                    b->words[at].step.length * sizeof(program_word));
        p->length = (uint16_t)(p->length + step->length);
        if (at < last) {
            register_of[at] = (uint8_t)lowest_bit(~taken);
            if (register_of[at] == PROGRAM_REGISTERS)
                return FAIL(CLEAVE_ERR_UNSUPPORTED, "one pass keeps at most %d results at a time",
                            PROGRAM_REGISTERS);
            taken |= (uint64_t)1 << register_of[at];
            step->to = (uint8_t)(PLACE_REGISTER + register_of[at]);
            p->register_count = (uint16_t)max64(p->register_count, register_of[at] + 1);
        }
        for (int k = 0; k < FORMULA_OPERANDS; k++) {
            const int source = step->operands[k].place - PLACE_REGISTER;
            if (source < 0)
                continue;
            step->operands[k].place = (uint8_t)(PLACE_REGISTER + register_of[source]);
            if (readers[source] == at)
                taken &= ~((uint64_t)1 << register_of[source]);
        }
    }
    return CLEAVE_OK;
}

cleave_status program_finish(const program_builder *b, const program_value *result, number_type out,
                             program *p) {
    if (result->place >= PLACE_REGISTER) {
        p->length = p->register_count = 0;
        CLEAVE_TRY(assign_registers(b, result->place - PLACE_REGISTER, p));
    } else {
        const number_type wide = number_wide(result->type);
        const formula_operand source = {result->place, result->type, wide, result->constant};
        program_of_formula(p, &(formula){OP_COPY, 0, wide, result->type, out, {source}}, 1);
    }
    p->input_count = (uint16_t)b->input_count;
    p->out = (uint16_t)out;
    return CLEAVE_OK;
}

cleave_status broadcast_with(cleave_array_spec *spec, const cleave_view *in) {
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

cleave_status program_shape(const program_builder *b, cleave_array_spec *spec) {
    spec->ndim = 0;
    for (int k = 0; k < b->input_count; k++)
        CLEAVE_TRY(broadcast_with(spec, &b->inputs[k]));
    return CLEAVE_OK;
}
