/* How a scatter folds a value into the element that is there already, on a CPU and on a GPU. */
#ifndef CLEAVE_OPS_INDEX_FOLD_H
#define CLEAVE_OPS_INDEX_FOLD_H

#include "ops/base/arithmetic.h"

#include <cleave/index.h>

typedef struct fold_rule {
    cleave_reduction op; /* CLEAVE_ASSIGN for a gather and a plain scatter, which need no type */
    number_type type;
} fold_rule;

ELEMENT_FUNCTION bool rule_folds(fold_rule rule) {
    return rule.op != CLEAVE_ASSIGN;
}

ELEMENT_FUNCTION bool is_extreme(cleave_reduction op) {
    return op == CLEAVE_MIN || op == CLEAVE_MAX;
}

ELEMENT_FUNCTION bool is_bitwise(cleave_reduction op) {
    return op == CLEAVE_AND || op == CLEAVE_OR || op == CLEAVE_XOR;
}

ELEMENT_FUNCTION bool has_only_bits(number_type type) {
    return type == NUMBER_BOOL || number_is_integer(type);
}

/* Whether neighbouring values may be folded together first, with the same bits in the end. */
ELEMENT_FUNCTION bool rule_is_associative(fold_rule rule) {
    return rule_folds(rule) && (has_only_bits(rule.type) || is_extreme(rule.op));
}

/* No complex number leaves an infinite one as it is in a product, so those cannot start afresh. */
ELEMENT_FUNCTION bool rule_has_identity(fold_rule rule) {
    return rule_folds(rule) &&
           (rule.op != CLEAVE_PROD || number_kind(rule.type) != CLEAVE_KIND_COMPLEX);
}

/* Whether a GPU has an atomic instruction for it, whose order cannot matter. */
ELEMENT_FUNCTION bool rule_is_atomic(fold_rule rule) {
    return rule_folds(rule) && rule.op != CLEAVE_PROD && number_is_integer(rule.type) &&
           number_size(rule.type) >= 4;
}

/* Stores the element that folding leaves any other as it is. For a sum that is minus zero. */
ELEMENT_FUNCTION void element_set_identity(fold_rule rule, void *to) {
    number n = number_zero();
    if (has_only_bits(rule.type)) {
        const bool is_signed = number_kind(rule.type) == CLEAVE_KIND_INT;
        const uint64_t lowest = (uint64_t)is_signed << (number_size(rule.type) * 8 - 1);
        n.u = rule.op == CLEAVE_MAX   ? lowest
              : rule.op == CLEAVE_MIN ? lowest - 1
              : rule.op == CLEAVE_AND ? UINT64_MAX
                                      : rule.op == CLEAVE_PROD;
        number_store(rule.type, to, NUMBER_UINT64, n);
        return;
    }
    if (is_extreme(rule.op))
        n.z.re = n.z.im = rule.op == CLEAVE_MIN ? (double)INFINITY : -(double)INFINITY;
    else if (rule.op == CLEAVE_SUM)
        n.z.re = n.z.im = -0.0;
    else
        n.z.re = 1;
    number_store(rule.type, to, NUMBER_COMPLEX128, n);
}

ELEMENT_FUNCTION number fold_numbers(cleave_reduction op, number_type wide, number a, number b) {
    switch (op) {
    case CLEAVE_SUM:
        return evaluate(OP_ADD, 0, wide, a, b, false);
    case CLEAVE_PROD:
        return evaluate(OP_MULTIPLY, 0, wide, a, b, false);
    case CLEAVE_MIN:
        return evaluate(OP_MINIMUM, 0, wide, a, b, false);
    case CLEAVE_MAX:
        return evaluate(OP_MAXIMUM, 0, wide, a, b, false);
    case CLEAVE_AND:
        return evaluate(OP_AND, 0, wide, a, b, false);
    case CLEAVE_OR:
        return evaluate(OP_OR, 0, wide, a, b, false);
    default:
        return evaluate(OP_XOR, 0, wide, a, b, false);
    }
}

/* *to = op(*to, *from), rounded or wrapped to the type. Adding booleans is `or`. */
ELEMENT_FUNCTION void element_fold(cleave_reduction op, number_type type, void *to,
                                   const void *from) {
    const number_type wide = number_wide(type);
    number_store(type, to, wide,
                 fold_numbers(op, wide, number_load(type, to), number_load(type, from)));
}

#endif
