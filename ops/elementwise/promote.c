/* Resolves the types of an elementwise operation. */
#include "ops/elementwise/promote.h"

#include "core/error.h"
#include "core/float_mode.h"
#include "ops/base/scalar.h"

#include <inttypes.h>

static int kind_order(number_type type) {
    if (type < NUMBER_FLOAT16)
        return type == NUMBER_BOOL ? 0 : number_kind(type) == CLEAVE_KIND_UINT ? 1 : 2;
    return type < NUMBER_COMPLEX64 ? 3 : 4;
}

bool can_receive(number_type to, number_type from) {
    return kind_order(to) >= kind_order(from);
}

static int64_t part_size(number_type type) {
    return type >= NUMBER_COMPLEX64 ? number_size(type) / 2 : number_size(type);
}

static bool casts_safely(number_type from, number_type to) {
    if (from == NUMBER_BOOL || !can_receive(to, from))
        return from == NUMBER_BOOL;
    if (!number_is_integer(from) && number_size(to) == 2) /* neither 16-bit float holds the other */
        return from == to;
    if (!number_is_integer(from) || number_kind(from) == number_kind(to))
        return part_size(to) >= part_size(from);
    /* By convention a double holds any integer. */
    return part_size(to) > part_size(from) || (!number_is_integer(to) && part_size(to) == 8);
}

number_type promote_types(number_type a, number_type b) {
    number_type type = NUMBER_BOOL;
    while (!casts_safely(a, type) || !casts_safely(b, type))
        type++;
    return type;
}

/* A scalar changes an array's type only if it is of a later kind, and then as little as it can. */
static number_type promote_with_scalar(number_type array, number_type scalar) {
    if (number_is_integer(scalar))
        return array == NUMBER_BOOL ? NUMBER_INT64 : array;
    if (scalar == NUMBER_COMPLEX128 && array >= NUMBER_FLOAT16)
        return promote_types(array, NUMBER_COMPLEX64);
    return can_receive(array, scalar) ? array : scalar;
}

static bool holds_arrays(number_type type, const operand_spec *operands, int count) {
    for (int k = 0; k < count; k++)
        if (!operands[k].scalar && !casts_safely(operands[k].type, type))
            return false;
    return true;
}

/* The first type from `least` on that holds all the arrays, or without any the least scalar's. */
static number_type type_for_arrays(const operand_spec *operands, int count, number_type least) {
    number_type least_scalar = NUMBER_NONE;
    for (int k = 0; k < count; k++) {
        if (!operands[k].scalar) {
            if (least < operands[k].type) /* no earlier one holds it */
                least = operands[k].type;
            while (!holds_arrays(least, operands, count))
                least++;
            return least;
        }
        least_scalar = operands[k].type < least_scalar ? operands[k].type : least_scalar;
    }
    return least_scalar;
}

static number_type common_type(const operand_spec *operands, int count) {
    number_type type = type_for_arrays(operands, count, NUMBER_BOOL);
    for (int k = 0; k < count; k++)
        if (operands[k].scalar)
            type = promote_with_scalar(type, operands[k].type);
    return type;
}

static unsigned kind_as_set(number_type type) {
    return type == NUMBER_BOOL       ? BOOLEANS
           : number_is_integer(type) ? INTEGERS
           : type < NUMBER_COMPLEX64 ? FLOATS
                                     : COMPLEXES;
}

static number_type working_type(type_rule rule, number_type common, const operand_spec *operands,
                                int count) {
    const bool is_whole = kind_as_set(common) & BITS;
    switch (rule) {
    case AS_NUMBER:
        return common == NUMBER_BOOL ? NUMBER_INT8 : common;
    case AS_ROUNDED:
        return common == NUMBER_BOOL ? NUMBER_FLOAT16 : common;
    case AS_FLOAT: /* float16 holds both int8 and uint8, though not their common type */
        if (is_whole && !operands[FIRST].scalar && !operands[count - 1].scalar)
            return type_for_arrays(operands, count, NUMBER_FLOAT16);
        return is_whole ? promote_types(common, NUMBER_FLOAT16) : common;
    case AS_QUOTIENT:
        return is_whole ? NUMBER_FLOAT64 : common;
    case AS_COUNT:
        return NUMBER_INT64;
    default:
        return common;
    }
}

/* Each integer keeps its own wide type, so that no pair is rounded or refused. */
static void compare_integers_exactly(formula *f) {
    formula_operand *a = &f->operands[FIRST], *b = &f->operands[SECOND];
    f->wide = a->as == b->as ? a->as : NUMBER_UINT64;
    if (a->as == b->as)
        return;
    f->op = OP_COMPARE_SIGNED_TO_UNSIGNED;
    if (a->as == NUMBER_INT64)
        return;
    formula_operand first = *a;
    *a = *b;
    *b = first;
    f->outcomes = (f->outcomes & (IS_EQUAL | IS_UNORDERED)) |
                  (f->outcomes & IS_LESS ? IS_GREATER : 0u) |
                  (f->outcomes & IS_GREATER ? IS_LESS : 0u);
}

static cleave_status settle_scalar_exponent(formula *f) {
    formula_operand *exponent = &f->operands[SECOND];
    if (f->wide == NUMBER_INT64 && exponent->scalar.i < 0)
        return FAIL(CLEAVE_ERR_INVALID, "an integer cannot be raised to the power %" PRId64,
                    exponent->scalar.i);
    /* A square is the same as a product, which runs at the speed of memory. */
    if (f->wide < NUMBER_COMPLEX64 && number_to_double(f->wide, exponent->scalar) == 2) {
        f->op = OP_MULTIPLY;
        *exponent = f->operands[FIRST];
    }
    return CLEAVE_OK;
}

/* An integer bound of clip that lies beyond the type's range, on its own side, moves to its end. */
static cleave_view within_range(cleave_view bound, bool is_upper, number_type type) {
    const number_type own = number_type_of(bound.dtype);
    number given;
    if (!number_is_integer(type) || scalar_convert(&bound, own, &given) != CLEAVE_OK)
        return bound;
    const bool is_signed = number_kind(type) == CLEAVE_KIND_INT;
    const bool is_negative = own == NUMBER_INT64 && given.i < 0;
    const uint64_t most = UINT64_MAX >> (64 - 8 * number_size(type) + is_signed);
    if (is_upper)
        return !is_negative && given.u > most ? cleave_uint(most) : bound;
    return is_negative ? cleave_int(max64(given.i, is_signed ? ~(int64_t)most : 0)) : bound;
}

/* NumPy's arithmetic takes an integer scalar to a float by way of a double, and so rounds twice. */
static cleave_status convert_scalar(opcode op, int place, cleave_view scalar, number_type type,
                                    number *value) {
    if (is_logical(op)) {
        CLEAVE_TRY(scalar_convert(&scalar, NUMBER_BOOL, value));
        scalar = cleave_bool(value->i != 0);
    } else if (op == OP_CLIP && place != FIRST) {
        scalar = within_range(scalar, place == THIRD, type);
    }
    if (op != OP_COPY && op != OP_WHERE && type >= NUMBER_FLOAT16 &&
        number_is_integer(number_type_of(scalar.dtype))) {
        CLEAVE_TRY(scalar_convert(&scalar, NUMBER_FLOAT64, value));
        scalar = cleave_float(value->d);
    }
    return scalar_convert(&scalar, type, value);
}

/* Supplies the second operand of a function that has one, and whose operator takes two. */
static void add_second_operand(formula *f, number_type working) {
    if (f->op == OP_MULTIPLY || f->op == OP_COMPARE || f->op == OP_TIME_COMPARE)
        f->operands[SECOND] = f->operands[FIRST];
    else if (f->op == OP_XOR || f->op == OP_LOGICAL_XOR)
        f->operands[SECOND].scalar = number_convert(working, NUMBER_INT64, (number){.i = -1});
}

static bool changes_nothing(opcode op, number_type type) {
    if (op == OP_CONJ || op == OP_REAL)
        return type < NUMBER_COMPLEX64;
    return (op == OP_CEIL || op == OP_FLOOR || op == OP_TRUNC || op == OP_ROUND) &&
           type < NUMBER_FLOAT16;
}

cleave_status operand_spec_of(operand_spec *spec, const cleave_view *operand, const char *name) {
    *spec = (operand_spec){.scalar = view_is_scalar(operand) ? operand : NULL,
                           .has_no_dimensions = operand->ndim == 0};
    return operand_type(operand, name, &spec->type);
}

cleave_status formula_resolve(formula *f, const elementwise_function *function,
                              const operand_spec *operands) {
    USE_STANDARD_FLOAT_MODE();
    const int count = function->arity;
    *f = (formula){.op = function->op, .outcomes = function->outcomes, .result = function->cast_to};
    for (int k = 0, arrays = 0; k < count; k++) {
        f->operands[k].stored = operands[k].type;
        f->operands[k].arg = operands[k].scalar ? 0 : ++arrays;
    }
    const int promoted = f->op == OP_WHERE ? THIRD : count;
    const number_type common = common_type(operands, promoted);
    if (!(function->accepts & kind_as_set(common)))
        return FAIL(CLEAVE_ERR_INVALID, "%s is not defined for %s", function->name,
                    cleave_dtype_name(number_dtype(common)));
    number_type working = f->op == OP_COPY && operands[FIRST].scalar
                              ? f->result
                              : working_type(function->rule, common, operands, promoted);
    const bool compares_integers = f->op == OP_COMPARE && operands[FIRST].type < NUMBER_FLOAT16 &&
                                   operands[count - 1].type < NUMBER_FLOAT16;
    f->wide = number_wide(working);
    for (int k = 0; k < FORMULA_OPERANDS; k++) {
        formula_operand *operand = &f->operands[k];
        const bool is_condition = k == THIRD && k >= promoted;
        number_type type = is_condition        ? NUMBER_BOOL
                           : compares_integers ? number_wide(operand->stored)
                                               : working;
        operand->as = is_condition ? type : number_wide(type);
        if (k < count && operand->arg == 0)
            CLEAVE_TRY(convert_scalar(f->op, k, *operands[k].scalar, type, &operand->scalar));
    }
    if (f->op != OP_COPY)
        f->result = made_type(f->op, f->wide) == f->wide ? working : made_type(f->op, f->wide);
    f->out = f->result;
    if (count == 1)
        add_second_operand(f, working);
    if (changes_nothing(f->op, working))
        f->op = OP_POSITIVE;
    if (compares_integers)
        compare_integers_exactly(f);
    if (f->op == OP_POW && f->operands[SECOND].arg == 0)
        CLEAVE_TRY(settle_scalar_exponent(f));
    if (f->op == OP_POW && operands[SECOND].has_no_dimensions &&
        (working == NUMBER_FLOAT32 || working == NUMBER_FLOAT64))
        f->op = OP_POW_OR_SQRT;
    return CLEAVE_OK;
}

cleave_status formula_resolve_views(formula *f, const elementwise_function *function,
                                    const cleave_view *operands) {
    operand_spec specs[FORMULA_OPERANDS] = {0};
    for (int k = 0; k < function->arity; k++)
        CLEAVE_TRY(operand_spec_of(&specs[k], &operands[k], function->name));
    return formula_resolve(f, function, specs);
}
