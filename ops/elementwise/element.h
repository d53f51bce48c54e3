/* An elementwise task as plain data, and what it does to one element.
 *
 * Operands are converted to one of six wide types, in which the operator works, and its result is
 * converted to the output's type. That defines the results, which the CPU gets from narrower loops.
 */
#ifndef CLEAVE_OPS_ELEMENTWISE_ELEMENT_H
#define CLEAVE_OPS_ELEMENTWISE_ELEMENT_H

#include "ops/base/arithmetic.h"

/* The operands' places. An operator that has no use for one gets a scalar zero there. */
enum {
    FIRST,
    SECOND,
    THIRD, /* the condition of where, or the upper bound of clip */
    FORMULA_OPERANDS
};

typedef struct formula_operand {
    int arg;            /* which of the task's arguments, or 0 for a scalar */
    number_type stored; /* the argument's type */
    number_type as;     /* what the operator takes: a wide type, or NUMBER_BOOL for a condition */
    number scalar;      /* already of that type */
} formula_operand;

typedef struct formula {
    opcode op;
    unsigned outcomes;  /* for comparisons */
    number_type wide;   /* in which it is computed */
    number_type result; /* to which that is rounded or wrapped first */
    number_type out;
    formula_operand operands[FORMULA_OPERANDS];
} formula;

/* formula_operand.as for the place `k`, as far as it decides how an element is loaded. */
ELEMENT_FUNCTION number_type formula_takes(opcode op, number_type wide, int k) {
    return k == THIRD && op == OP_WHERE ? NUMBER_BOOL : wide;
}

/* An operand's element, as the operator takes it. */
ELEMENT_FUNCTION number formula_load(number_type as, number_type stored, const void *element) {
    if (stored == as)
        return number_load(as, element);
    number n = number_load(stored, element);
    return number_wide(stored) == as ? n : number_convert(as, number_wide(stored), n);
}

/* As `evaluate`, which does not know how narrow the result and so the operands are. */
ELEMENT_FUNCTION number formula_evaluate(opcode op, unsigned outcomes, number_type wide,
                                         number_type result, number a, number b, number c) {
    if ((op != OP_FLOOR_DIVIDE && op != OP_REMAINDER) || wide != NUMBER_INT64 ||
        number_size(result) > 2)
        return evaluate(op, outcomes, wide, a, b, c.i != 0);
    number n = number_zero();
    n.i = small_integer_divide(op == OP_REMAINDER, (int32_t)a.i, (int32_t)b.i);
    return n;
}

/* Stores what the operator has made, which is of type `made`. */
ELEMENT_FUNCTION void formula_store(number_type out, void *element, number_type result,
                                    number_type made, number n) {
    if (result == out)
        number_store(out, element, number_wide(made), n);
    else
        number_store(out, element, number_wide(result),
                     number_convert(result, number_wide(made), n));
}

#endif
