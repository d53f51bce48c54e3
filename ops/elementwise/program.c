/* Turns formulas into the words of a program, and back. */
#include "ops/elementwise/program.h"

_Static_assert(sizeof(program_step) == sizeof(any_element), "a step fills its word");
_Static_assert(OP_COUNT <= UINT8_MAX && PLACE_REGISTER + PROGRAM_WORDS <= UINT8_MAX,
               "operators and places fit a byte");

formula step_formula(const program *p, const program_word *word) {
    const program_step *step = &word->step;
    formula f = {step->op, step->outcomes, step->wide, step->result, step_out(p, step)};
    for (int k = 0; k < FORMULA_OPERANDS; k++) {
        const struct step_operand from = step->operands[k];
        f.operands[k] = (formula_operand){0, from.stored, from.as};
        if (place_is_scalar(from.place))
            f.operands[k].scalar = number_load(from.as, step_scalar(word, from.place));
        else if (from.place != PLACE_NONE)
            f.operands[k].arg = from.place;
    }
    return f;
}

void step_encode(program_word *words, const formula *f, int arity) {
    static const program_word zero;
    program_step step = {(uint8_t)f->op,     (uint8_t)f->outcomes, (uint8_t)f->wide,
                         (uint8_t)f->result, PLACE_OUTPUT,         1};
    for (int k = 0; k < FORMULA_OPERANDS; k++) {
        const formula_operand *operand = &f->operands[k];
        struct step_operand *to = &step.operands[k];
        *to = (struct step_operand){(uint8_t)operand->arg, (uint8_t)operand->stored,
                                    (uint8_t)operand->as};
        if (operand->arg > 0)
            continue;
        program_word *scalar = memset(&words[step.length], 0, sizeof *words);
        number_store(operand->as, scalar, number_wide(operand->as), operand->scalar);
        to->stored = to->as;
        if (k >= arity && memcmp(&scalar->step, &zero.step, sizeof zero.step) == 0)
            to->place = PLACE_NONE;
        else
            to->place = (uint8_t)(PLACE_SCALAR - 1 + step.length++);
    }
    words->step = step;
}

void program_of_formula(program *p, const formula *f, int arity) {
    step_encode(p->words, f, arity);
    p->length = p->words->step.length;
    p->input_count = p->register_count = 0;
    p->out = (uint16_t)f->out;
    for (int k = 0; k < FORMULA_OPERANDS; k++)
        p->input_count = (uint16_t)max64(p->input_count, f->operands[k].arg);
}

void program_nest(const program *p, const cleave_buffer *operands, loop_nest *nest) {
    const int64_t *strides[LOOP_OPERANDS] = {0};
    for (int k = 0; k <= p->input_count; k++)
        strides[k] = operands[k].strides;
    loop_init(nest, operands->ndim, operands->shape, strides);
}
