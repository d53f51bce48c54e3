/* Chooses a formula's loop. */
#include "ops/elementwise/run_plan.h"

#include "ops/elementwise/promote.h"

static bool compares_integers(const formula *f) {
    return (f->op == OP_COMPARE || f->op == OP_COMPARE_SIGNED_TO_UNSIGNED) &&
           f->wide < NUMBER_FLOAT16;
}

static bool holds(number_type type, const formula_operand *operand) {
    if (operand->arg > 0)
        return promote_types(type, operand->stored) == type;
    return operand->as == NUMBER_UINT64 && operand->scalar.i < 0
               ? type == NUMBER_UINT64
               : number_holds(type, operand->scalar.i);
}

/* NUMBER_NONE if one needs uint64 and the other a sign. */
static number_type narrowest_for_both(const formula *f) {
    for (number_type type = NUMBER_BOOL; type < NUMBER_FLOAT16; type++)
        if (holds(type, &f->operands[FIRST]) && holds(type, &f->operands[SECOND]))
            return type;
    return NUMBER_NONE;
}

run_plan run_plan_of(const formula *f) {
    /* The result's type holds the operands, and wraps or rounds as the wide type's result would. */
    bool is_narrowed = made_type(f->op, f->wide) == f->wide && run_for(f->op, f->result);
    number_type type = is_narrowed ? f->result : f->wide;
    opcode op = f->op;
    if (compares_integers(f)) {
        type = narrowest_for_both(f);
        op = type == NUMBER_NONE ? f->op : OP_COMPARE;
        type = type == NUMBER_NONE ? f->wide : type;
    }
    if (is_logical(op)) {
        op = op == OP_LOGICAL_AND ? OP_AND : op == OP_LOGICAL_OR ? OP_OR : OP_XOR;
        type = NUMBER_BOOL;
    }
    if (op == OP_COPY)
        type = f->operands[FIRST].arg > 0 ? f->operands[FIRST].stored : f->operands[FIRST].as;
    run_plan plan = {run_for(op, type), run_by_constant_for(op, type), f->outcomes,
                     .takes = {type, type, third_type(op, type)}, .makes = made_type(op, type)};
    for (int k = 0; k < FORMULA_OPERANDS; k++) {
        const formula_operand *operand = &f->operands[k];
        if (operand->arg == 0)
            number_store(plan.takes[k], &plan.scalars[k], number_wide(operand->as),
                         operand->scalar);
    }
    return plan;
}
