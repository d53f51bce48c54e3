/* An elementwise task as plain data, and what it does to one element.
 *
 * Operands are converted to one of six wide types, in which the operator works, and its result is
 * converted to the output's type. That defines the results, which the CPU gets from narrower loops.
 */
#ifndef CLEAVE_OPS_ELEMENTWISE_ELEMENT_H
#define CLEAVE_OPS_ELEMENTWISE_ELEMENT_H

#include "ops/elementwise/elementary.h"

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

/* The neighbour of `a` towards `b` among the floats of a type. Their bits count up from zero. */
ELEMENT_FUNCTION number next_after(number_type wide, number_type type, number a, number b) {
    const double from = number_to_double(wide, a), to = number_to_double(wide, b);
    if (!(from < to || from > to))
        return from != from ? a : b;
    const int step = from == 0 || (from < to) == (from > 0) ? 1 : -1;
    number n = number_zero();
    if (wide == NUMBER_FLOAT64) {
        n.d =
            double_of_bits(bits_of_double(from == 0 ? copysign(from, to) : from) + (uint64_t)step);
        return n;
    }
    const float start = from == 0 ? copysignf(a.f, b.f) : a.f;
    n.f = type == NUMBER_FLOAT16    ? float_from_half((uint16_t)(half_from_float(start) + step))
          : type == NUMBER_BFLOAT16 ? float_from_bfloat((uint16_t)(bfloat_from_float(start) + step))
                                    : float_of_bits(bits_of_float(start) + (uint32_t)step);
    return n;
}

/* A number that ties with a bound stays. As the least int64, NaT wins as the upper bound. */
ELEMENT_FUNCTION number clip_between(opcode op, number_type wide, number a, number low,
                                     number high) {
    number n = number_zero();
    if (wide == NUMBER_FLOAT32)
        n.f = real_clipf(a.f, low.f, high.f);
    else if (wide == NUMBER_FLOAT64)
        n.d = real_clip(a.d, low.d, high.d);
    else if (wide == NUMBER_COMPLEX64)
        n.c = complex_clipf(a.c, low.c, high.c);
    else if (wide == NUMBER_COMPLEX128)
        n.z = complex_clip(a.z, low.z, high.z);
    else if (op == OP_TIME_CLIP && (a.i == NAT || low.i == NAT))
        n.i = NAT;
    else
        n.u = integer_clip(wide == NUMBER_INT64, a.u, low.u, high.u);
    return n;
}

/* As `evaluate`, for every operator. `result` tells how narrow the operands are. */
ELEMENT_FUNCTION number formula_evaluate(opcode op, unsigned outcomes, number_type wide,
                                         number_type result, number a, number b, number c) {
    if (wide >= NUMBER_FLOAT32 &&
        (is_elementary(op) || (op == OP_SIGN && wide >= NUMBER_COMPLEX64)))
        return evaluate_elementary(op, wide, a, b);
    if (op == OP_NEXTAFTER && (wide == NUMBER_FLOAT32 || wide == NUMBER_FLOAT64))
        return next_after(wide, result, a, b);
    if (op == OP_CLIP || op == OP_TIME_CLIP)
        return clip_between(op, wide, a, b, c);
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
