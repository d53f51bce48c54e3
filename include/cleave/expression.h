/* Fused expressions: a whole formula in one pass over memory, without temporary arrays.
 *
 *   cleave_eval(&y, "where(a > 0, exp(-a) * b, 1)", CLEAVE_VARIABLES({"a", a}, {"b", b}), NULL);
 *
 * It is a built-in operation, and follows the conventions in copy.h and elementwise.h. */
#ifndef CLEAVE_EXPRESSION_H
#define CLEAVE_EXPRESSION_H

#include <cleave/scalar.h>
#include <cleave/task.h>

/* A name in an expression, and what it stands for. */
typedef struct cleave_variable {
    const char *name; /* ASCII letters, digits and underscores, not beginning with a digit */
    cleave_view view; /* of booleans or numbers, or a scalar */
} cleave_variable;

/* A list of variables, as the two arguments that a function takes for one. */
#define CLEAVE_VARIABLES(...) CLEAVE_DETAIL_LIST(cleave_variable, __VA_ARGS__)

/* Evaluates an expression in Python's syntax, with NumPy 2's meaning: numbers, variables, the
 * arithmetic, bitwise and comparison operators, the functions of elementwise.h, and casts such as
 * float32(a). The result has the same bits as a call for each operator and function would give.
 *
 * The outermost call may be a reduction, such as "sum(a * b)" or "max(abs(a - b), axis=(0, 2))",
 * whose keywords stand in the text. An existing output is then as for cleave_reduce.
 *
 * A mistake is CLEAVE_ERR_INVALID, and its message gives the position, from 1. Over 4,096 bytes, 32
 * levels of nesting, 16 different views, or 100 operations and constants is CLEAVE_ERR_UNSUPPORTED.
 * Variables that the expression does not name are ignored. No pointer is kept after the call. */
CLEAVE_API cleave_status cleave_eval(cleave_view *out, const char *expression,
                                     const cleave_variable *variables, int count,
                                     const cleave_options *options);

#endif
