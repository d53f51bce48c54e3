/* The table of elementwise functions, which makes the public functions and serves fused
 * expressions. A row gives a function's operator and its rule for types. From there:
 *
 *   formula_resolve (promote.h)    settles the types, as a `formula`;
 *   run_plan_of (run_plan.h)       gives the formula's loop for the CPU;
 *   formula_evaluate (element.h)   computes one element of it on a GPU.
 *
 * The CPU must always go through the loop, whose maths library rounds in its own way. */
#ifndef CLEAVE_OPS_ELEMENTWISE_TABLE_H
#define CLEAVE_OPS_ELEMENTWISE_TABLE_H

#include "ops/elementwise/element.h"

/* Sets of the kinds of number. */
enum {
    BOOLEANS = 1,
    INTEGERS = 2,
    FLOATS = 4,
    COMPLEXES = 8,
    BITS = BOOLEANS | INTEGERS,
    REALS = BITS | FLOATS,
    NOT_BOOLEANS = INTEGERS | FLOATS | COMPLEXES,
    NUMBERS = REALS | COMPLEXES
};

/* The type to which NumPy converts the operands, from their common type. */
typedef enum type_rule {
    AS_COMMON,
    AS_NUMBER,   /* booleans become int8 */
    AS_ROUNDED,  /* or float16 */
    AS_FLOAT,    /* booleans and integers become the smallest float that holds them */
    AS_QUOTIENT, /* or float64 */
    AS_COUNT     /* int64, for times */
} type_rule;

#define IS_UNEQUAL (IS_LESS | IS_GREATER | IS_UNORDERED)

/* Name, arity, operator, the kinds that it accepts, its type rule, and the outcomes of a
 * comparison. Given one operand, a product or a comparison takes it twice, and an exclusive `or`
 * flips all its bits. A time is classified by comparing it with itself. */
#define EACH_REGULAR_FUNCTION(X)                                                                   \
    X(negative, 1, OP_NEGATIVE, NOT_BOOLEANS, AS_COMMON, 0)                                        \
    X(abs, 1, OP_ABS, NUMBERS, AS_COMMON, 0)                                                       \
    X(add, 2, OP_ADD, NUMBERS, AS_COMMON, 0)                                                       \
    X(subtract, 2, OP_SUBTRACT, NOT_BOOLEANS, AS_COMMON, 0)                                        \
    X(multiply, 2, OP_MULTIPLY, NUMBERS, AS_COMMON, 0)                                             \
    X(divide, 2, OP_DIVIDE, NUMBERS, AS_QUOTIENT, 0)                                               \
    X(floor_divide, 2, OP_FLOOR_DIVIDE, REALS, AS_NUMBER, 0)                                       \
    X(remainder, 2, OP_REMAINDER, REALS, AS_NUMBER, 0)                                             \
    X(sqrt, 1, OP_SQRT, NUMBERS, AS_FLOAT, 0)                                                      \
    X(minimum, 2, OP_MINIMUM, NUMBERS, AS_COMMON, 0)                                               \
    X(maximum, 2, OP_MAXIMUM, NUMBERS, AS_COMMON, 0)                                               \
    X(equal, 2, OP_COMPARE, NUMBERS, AS_COMMON, IS_EQUAL)                                          \
    X(not_equal, 2, OP_COMPARE, NUMBERS, AS_COMMON, IS_UNEQUAL)                                    \
    X(less, 2, OP_COMPARE, NUMBERS, AS_COMMON, IS_LESS)                                            \
    X(less_equal, 2, OP_COMPARE, NUMBERS, AS_COMMON, IS_LESS | IS_EQUAL)                           \
    X(greater, 2, OP_COMPARE, NUMBERS, AS_COMMON, IS_GREATER)                                      \
    X(greater_equal, 2, OP_COMPARE, NUMBERS, AS_COMMON, IS_GREATER | IS_EQUAL)                     \
    X(bitwise_and, 2, OP_AND, BITS, AS_COMMON, 0)                                                  \
    X(bitwise_or, 2, OP_OR, BITS, AS_COMMON, 0)                                                    \
    X(bitwise_xor, 2, OP_XOR, BITS, AS_COMMON, 0)                                                  \
    X(invert, 1, OP_XOR, BITS, AS_COMMON, 0)                                                       \
    X(bitwise_left_shift, 2, OP_SHIFT_LEFT, BITS, AS_NUMBER, 0)                                    \
    X(bitwise_right_shift, 2, OP_SHIFT_RIGHT, BITS, AS_NUMBER, 0)                                  \
    X(logical_and, 2, OP_LOGICAL_AND, NUMBERS, AS_COMMON, 0)                                       \
    X(logical_or, 2, OP_LOGICAL_OR, NUMBERS, AS_COMMON, 0)                                         \
    X(logical_xor, 2, OP_LOGICAL_XOR, NUMBERS, AS_COMMON, 0)                                       \
    X(logical_not, 1, OP_LOGICAL_XOR, NUMBERS, AS_COMMON, 0)                                       \
    X(isnan, 1, OP_COMPARE, NUMBERS, AS_COMMON, IS_UNEQUAL)                                        \
    X(isinf, 1, OP_ISINF, NUMBERS, AS_FLOAT, IS_LESS)                                              \
    X(isfinite, 1, OP_ISFINITE, NUMBERS, AS_FLOAT, IS_EQUAL)                                       \
    X(signbit, 1, OP_SIGNBIT, REALS, AS_FLOAT, 0)                                                  \
    X(positive, 1, OP_POSITIVE, NOT_BOOLEANS, AS_COMMON, 0)                                        \
    X(sign, 1, OP_SIGN, NOT_BOOLEANS, AS_COMMON, 0)                                                \
    X(square, 1, OP_MULTIPLY, NUMBERS, AS_NUMBER, 0)                                               \
    X(reciprocal, 1, OP_RECIPROCAL, NUMBERS, AS_NUMBER, 0)                                         \
    X(clip, 3, OP_CLIP, NUMBERS, AS_COMMON, 0)                                                     \
    X(ceil, 1, OP_CEIL, REALS, AS_COMMON, 0)                                                       \
    X(floor, 1, OP_FLOOR, REALS, AS_COMMON, 0)                                                     \
    X(trunc, 1, OP_TRUNC, REALS, AS_COMMON, 0)                                                     \
    X(round, 1, OP_ROUND, NUMBERS, AS_ROUNDED, 0)                                                  \
    X(real, 1, OP_REAL, NUMBERS, AS_COMMON, 0)                                                     \
    X(imag, 1, OP_IMAG, NUMBERS, AS_COMMON, 0)                                                     \
    X(conj, 1, OP_CONJ, NUMBERS, AS_NUMBER, 0)                                                     \
    X(copysign, 2, OP_COPYSIGN, REALS, AS_FLOAT, 0)                                                \
    X(nextafter, 2, OP_NEXTAFTER, REALS, AS_FLOAT, 0)                                              \
    X(exp, 1, OP_EXP, NUMBERS, AS_FLOAT, 0)                                                        \
    X(expm1, 1, OP_EXPM1, NUMBERS, AS_FLOAT, 0)                                                    \
    X(log, 1, OP_LOG, NUMBERS, AS_FLOAT, 0)                                                        \
    X(log1p, 1, OP_LOG1P, NUMBERS, AS_FLOAT, 0)                                                    \
    X(log2, 1, OP_LOG2, NUMBERS, AS_FLOAT, 0)                                                      \
    X(log10, 1, OP_LOG10, NUMBERS, AS_FLOAT, 0)                                                    \
    X(sin, 1, OP_SIN, NUMBERS, AS_FLOAT, 0)                                                        \
    X(cos, 1, OP_COS, NUMBERS, AS_FLOAT, 0)                                                        \
    X(tan, 1, OP_TAN, NUMBERS, AS_FLOAT, 0)                                                        \
    X(asin, 1, OP_ASIN, NUMBERS, AS_FLOAT, 0)                                                      \
    X(acos, 1, OP_ACOS, NUMBERS, AS_FLOAT, 0)                                                      \
    X(atan, 1, OP_ATAN, NUMBERS, AS_FLOAT, 0)                                                      \
    X(sinh, 1, OP_SINH, NUMBERS, AS_FLOAT, 0)                                                      \
    X(cosh, 1, OP_COSH, NUMBERS, AS_FLOAT, 0)                                                      \
    X(tanh, 1, OP_TANH, NUMBERS, AS_FLOAT, 0)                                                      \
    X(asinh, 1, OP_ASINH, NUMBERS, AS_FLOAT, 0)                                                    \
    X(acosh, 1, OP_ACOSH, NUMBERS, AS_FLOAT, 0)                                                    \
    X(atanh, 1, OP_ATANH, NUMBERS, AS_FLOAT, 0)                                                    \
    X(atan2, 2, OP_ATAN2, REALS, AS_FLOAT, 0)                                                      \
    X(hypot, 2, OP_HYPOT, REALS, AS_FLOAT, 0)                                                      \
    X(logaddexp, 2, OP_LOGADDEXP, REALS, AS_FLOAT, 0)

/* The public function of pow checks its exponents, and that of where reorders its arguments. */
#define EACH_FUNCTION(X)                                                                           \
    EACH_REGULAR_FUNCTION(X)                                                                       \
    X(pow, 2, OP_POW, NUMBERS, AS_NUMBER, 0)                                                       \
    X(where, 3, OP_WHERE, NUMBERS, AS_COMMON, 0)

typedef struct elementwise_function {
    const char *name;
    int arity;
    opcode op;
    unsigned accepts;
    type_rule rule;
    unsigned outcomes;
    number_type cast_to; /* for OP_COPY */
} elementwise_function;

enum {
#define X(name, ...) FUNCTION_##name,
    EACH_FUNCTION(X)
#undef X
    FUNCTION_COUNT
};

extern const elementwise_function elementwise_functions[FUNCTION_COUNT];

#define FUNCTION(name) (&elementwise_functions[FUNCTION_##name])

/* NULL if there is none. The name need not end in a zero. */
const elementwise_function *function_named(const char *name, size_t length);

static inline elementwise_function function_casting_to(number_type type) {
    const elementwise_function cast = {"cast", 1, OP_COPY, NUMBERS, AS_COMMON, 0, type};
    return cast;
}

/* Where a formula has the argument that callers write at `position`: a condition moves last. */
static inline int function_place(const elementwise_function *function, int position) {
    return function->op == OP_WHERE ? (position + THIRD) % FORMULA_OPERANDS : position;
}

#endif
