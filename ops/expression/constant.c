/* Operators on constants. Whatever is not special to Python's numbers goes to the builder. */
#include "ops/expression/constant.h"

#include "core/error.h"
#include "core/float_mode.h"

/* Results stay below 2 to this power, which keeps negation and division from overflowing. */
#define MOST_BITS 126

static bool is_whole(const term *t) {
    return t->value.type <= NUMBER_INT64;
}

term term_of(program_value value) {
    return (term){value, value.type == NUMBER_UINT64 ? (long_integer)value.constant.u
                                                     : (long_integer)value.constant.i};
}

term weak_term(number_type type, number constant) {
    return term_of((program_value){type, 0, true, true, constant});
}

term integer_term(long_integer whole) {
    term t =
        weak_term(whole > INT64_MAX ? NUMBER_UINT64 : NUMBER_INT64, (number){.u = (uint64_t)whole});
    t.is_too_long = t.whole != whole;
    t.whole = whole;
    return t;
}

static term real_term(const term *t) {
    return is_whole(t) ? weak_term(NUMBER_FLOAT64, (number){.d = (double)t->whole}) : *t;
}

static bool raise_exactly(long_integer base, long_integer exponent, long_integer *power) {
    *power = 1;
    for (; exponent > 0; exponent >>= 1)
        if ((exponent & 1 && __builtin_mul_overflow(*power, base, power)) ||
            (exponent > 1 && __builtin_mul_overflow(base, base, &base)))
            return false;
    return true;
}

/* As for arrays, a division by zero gives zero. */
static long_integer divide_down(bool wants_remainder, long_integer a, long_integer b) {
    if (b == 0)
        return 0;
    const long_integer quotient = a / b - (a % b != 0 && (a < 0) != (b < 0));
    return wants_remainder ? a - quotient * b : quotient;
}

/* False if it overflows. */
static bool operate_exactly(const elementwise_function *function, long_integer a, long_integer b,
                            long_integer *n) {
    if (function == FUNCTION(multiply))
        return !__builtin_mul_overflow(a, b, n);
    if (function == FUNCTION(pow))
        return raise_exactly(a, b, n);
    if (function->op == OP_SHIFT_LEFT)
        return raise_exactly(2, a == 0 ? 0 : b, n) && !__builtin_mul_overflow(a, *n, n);
    *n = function == FUNCTION(negative)       ? -a
         : function == FUNCTION(invert)       ? ~a
         : function == FUNCTION(add)          ? a + b
         : function == FUNCTION(subtract)     ? a - b
         : function == FUNCTION(bitwise_and)  ? a & b
         : function == FUNCTION(bitwise_or)   ? a | b
         : function == FUNCTION(bitwise_xor)  ? a ^ b
         : function == FUNCTION(floor_divide) ? divide_down(false, a, b)
         : function == FUNCTION(remainder)    ? divide_down(true, a, b)
         : function->op == OP_SHIFT_RIGHT     ? a >> (b < MOST_BITS ? b : MOST_BITS)
                                              : a;
    return true;
}

static cleave_status operate_on_integers(const elementwise_function *function, term *a,
                                         const term *b) {
    const long_integer bound = (long_integer)1 << MOST_BITS;
    long_integer n;
    if ((function->op == OP_SHIFT_LEFT || function->op == OP_SHIFT_RIGHT) && b->whole < 0)
        return FAIL(CLEAVE_ERR_INVALID, "a number cannot be shifted by a negative count");
    if (!operate_exactly(function, a->whole, b->whole, &n) || n >= bound || n <= -bound)
        return FAIL(CLEAVE_ERR_INVALID, "the integer is too large; write it as a float");
    const bool stays_boolean =
        a->value.type == NUMBER_BOOL && b->value.type == NUMBER_BOOL && function->arity == 2 &&
        (function->op == OP_AND || function->op == OP_OR || function->op == OP_XOR);
    *a = stays_boolean ? weak_term(NUMBER_BOOL, (number){.i = (int64_t)n}) : integer_term(n);
    return CLEAVE_OK;
}

cleave_status constant_operate(const elementwise_function *function, term *operands) {
    USE_STANDARD_FLOAT_MODE();
    term *a = operands, *b = operands + function->arity - 1;
    const bool are_whole = is_whole(a) && is_whole(b);
    if (are_whole && function->op == OP_COMPARE) {
        const bool holds = outcome_counts(function->outcomes, (a->whole < b->whole),
                                          a->whole == b->whole, (a->whole > b->whole));
        *a = weak_term(NUMBER_BOOL, (number){.i = holds});
        return CLEAVE_OK;
    }
    if (are_whole && function != FUNCTION(divide) && (function != FUNCTION(pow) || b->whole >= 0))
        return operate_on_integers(function, a, b);
    program_value values[] = {real_term(a).value, real_term(b).value};
    if (function == FUNCTION(pow) && values[0].type == NUMBER_FLOAT64 &&
        values[1].type == NUMBER_FLOAT64) /* the C library's, so that 10 ** -3 is 0.001 */
        values->constant.d = pow(values[0].constant.d, values[1].constant.d);
    else
        CLEAVE_TRY(program_apply(NULL, function, values, values));
    *a = weak_term(values->type, values->constant);
    return CLEAVE_OK;
}
