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
    AS_FLOAT,    /* booleans and integers become the smallest float that holds them */
    AS_QUOTIENT, /* or float64 */
    AS_COUNT     /* int64, for times */
} type_rule;

/* Name, arity, operator, the kinds that it accepts, its type rule, and any outcomes. */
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
    X(not_equal, 2, OP_COMPARE, NUMBERS, AS_COMMON, IS_LESS | IS_GREATER | IS_UNORDERED)           \
    X(less, 2, OP_COMPARE, NUMBERS, AS_COMMON, IS_LESS)                                            \
    X(less_equal, 2, OP_COMPARE, NUMBERS, AS_COMMON, IS_LESS | IS_EQUAL)                           \
    X(greater, 2, OP_COMPARE, NUMBERS, AS_COMMON, IS_GREATER)                                      \
    X(greater_equal, 2, OP_COMPARE, NUMBERS, AS_COMMON, IS_GREATER | IS_EQUAL)                     \
    X(bitwise_and, 2, OP_AND, BITS, AS_COMMON, 0)                                                  \
    X(bitwise_or, 2, OP_OR, BITS, AS_COMMON, 0)                                                    \
    X(bitwise_xor, 2, OP_XOR, BITS, AS_COMMON, 0)                                                  \
    X(invert, 1, OP_XOR, BITS, AS_COMMON, 0)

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
