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

static bool is_defined(opcode op, number_type type) {
    switch (op) {
    case OP_NEGATIVE:
    case OP_SUBTRACT:
        return type != NUMBER_BOOL;
    case OP_FLOOR_DIVIDE:
    case OP_REMAINDER:
        return type < NUMBER_COMPLEX64;
    case OP_AND:
    case OP_OR:
    case OP_XOR:
        return type < NUMBER_FLOAT16;
    default:
        return true;
    }
}

/* The type to which NumPy converts the operands. */
static number_type working_type(opcode op, number_type common) {
    switch (op) {
    case OP_SQRT:
        return common < NUMBER_FLOAT16 ? promote_types(common, NUMBER_FLOAT16) : common;
    case OP_DIVIDE:
        return common < NUMBER_FLOAT16 ? NUMBER_FLOAT64 : common;
    case OP_FLOOR_DIVIDE:
    case OP_REMAINDER:
    case OP_POW:
        return common == NUMBER_BOOL ? NUMBER_INT8 : common;
    default:
        return is_for_times(op) ? NUMBER_INT64 : common;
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

cleave_status formula_resolve(formula *f, const char *name, const cleave_view *operands,
                              int count) {
    USE_STANDARD_FLOAT_MODE();
    for (int k = 0, arrays = 0; k < count; k++) {
        CLEAVE_TRY(operand_type(&operands[k], name, &f->operands[k].stored));
        f->operands[k].arg = view_is_scalar(&operands[k]) ? 0 : ++arrays;
    }
    number_type common = common_type(f, count);
    if (!is_defined(f->op, common))
        return FAIL(CLEAVE_ERR_INVALID, "%s is not defined for %s", name,
                    cleave_dtype_name(number_dtype(common)));
    number_type working =
        f->op == OP_COPY && f->operands[FIRST].arg == 0 ? f->result : working_type(f->op, common);
    bool compares_integers = f->op == OP_COMPARE && f->operands[FIRST].stored < NUMBER_FLOAT16 &&
                             f->operands[SECOND].stored < NUMBER_FLOAT16;
    f->wide = number_wide(working);
    for (int k = 0; k < FORMULA_OPERANDS; k++) {
        formula_operand *operand = &f->operands[k];
        number_type type = k == CONDITION      ? NUMBER_BOOL
                           : compares_integers ? number_wide(operand->stored)
                                               : working;
        operand->as = k == CONDITION ? type : number_wide(type);
        if (k < count && operand->arg == 0)
            CLEAVE_TRY(convert_scalar(f->op, operands[k], type, &operand->scalar));
    }
    if (f->op != OP_COPY)
        f->result = made_type(f->op, f->wide) == f->wide ? working : made_type(f->op, f->wide);
    if (compares_integers)
        compare_integers_exactly(f);
    if (f->op == OP_POW && f->operands[SECOND].arg == 0)
        CLEAVE_TRY(settle_scalar_exponent(f));
    if (f->op == OP_POW && operands[SECOND].ndim == 0 &&
        (working == NUMBER_FLOAT32 || working == NUMBER_FLOAT64))
        f->op = OP_POW_OR_SQRT;
    return CLEAVE_OK;
}
