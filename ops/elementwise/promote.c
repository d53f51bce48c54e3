/* Resolves the types of an elementwise operation. */
#include "ops/elementwise/promote.h"

#include "core/error.h"
#include "core/float_mode.h"
#include "ops/base/scalar.h"

#include <inttypes.h>

static int kind_order(number_type type) {
    static const char order[] = "buifc";
    return (int)(strchr(order, (int)number_kind(type)) - order);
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

static number_type common_type(const formula *f, int count) {
    const formula_operand *a = &f->operands[FIRST], *b = &f->operands[SECOND];
    if (count == 1)
        return a->stored;
    if (a->arg > 0 && b->arg > 0)
        return promote_types(a->stored, b->stored);
    if (a->arg > 0 || (b->arg == 0 && a->stored < b->stored))
        return promote_with_scalar(a->stored, b->stored);
    return promote_with_scalar(b->stored, a->stored);
}

static unsigned kind_as_set(number_type type) {
    return type == NUMBER_BOOL       ? BOOLEANS
           : number_is_integer(type) ? INTEGERS
           : type < NUMBER_COMPLEX64 ? FLOATS
                                     : COMPLEXES;
}

static number_type working_type(type_rule rule, number_type common) {
    const bool is_whole = kind_as_set(common) & BITS;
    switch (rule) {
    case AS_NUMBER:
        return common == NUMBER_BOOL ? NUMBER_INT8 : common;
    case AS_FLOAT:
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

/* NumPy's arithmetic takes an integer scalar to a float by way of a double, and so rounds twice. */
static cleave_status convert_scalar(opcode op, cleave_view scalar, number_type type,
                                    number *value) {
    if (op != OP_COPY && op != OP_WHERE && type >= NUMBER_FLOAT16 &&
        number_is_integer(number_type_of(scalar.dtype))) {
        CLEAVE_TRY(scalar_convert(&scalar, NUMBER_FLOAT64, value));
        scalar = cleave_float(value->d);
    }
    return scalar_convert(&scalar, type, value);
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
    number_type common = common_type(f, count);
    if (!(function->accepts & kind_as_set(common)))
        return FAIL(CLEAVE_ERR_INVALID, "%s is not defined for %s", function->name,
                    cleave_dtype_name(number_dtype(common)));
    number_type working = f->op == OP_COPY && operands[FIRST].scalar
                              ? f->result
                              : working_type(function->rule, common);
    bool compares_integers = f->op == OP_COMPARE && f->operands[FIRST].stored < NUMBER_FLOAT16 &&
                             f->operands[SECOND].stored < NUMBER_FLOAT16;
    f->wide = number_wide(working);
    for (int k = 0; k < FORMULA_OPERANDS; k++) {
        formula_operand *operand = &f->operands[k];
        number_type type = k == THIRD          ? NUMBER_BOOL
                           : compares_integers ? number_wide(operand->stored)
                                               : working;
        operand->as = k == THIRD ? type : number_wide(type);
        if (k < count && operand->arg == 0)
            CLEAVE_TRY(convert_scalar(f->op, *operands[k].scalar, type, &operand->scalar));
    }
    if (f->op != OP_COPY)
        f->result = made_type(f->op, f->wide) == f->wide ? working : made_type(f->op, f->wide);
    f->out = f->result;
    if (f->op == OP_XOR && count == 1)
        f->operands[SECOND].scalar = number_convert(working, NUMBER_INT64, (number){.i = -1});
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
