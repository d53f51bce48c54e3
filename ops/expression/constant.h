/* What Python's operators make of numbers alone. The results are weak, and integers do not wrap. */
#ifndef CLEAVE_OPS_EXPRESSION_CONSTANT_H
#define CLEAVE_OPS_EXPRESSION_CONSTANT_H

#include "ops/elementwise/program_builder.h"

/* Wide enough for what lies on the way to a constant such as 2**64 - 1. */
__extension__ typedef __int128 long_integer;

/* A value of an expression. A weak integer or boolean is also in `whole`, and only there if it
 * `is_too_long` for 64 bits. */
typedef struct term {
    program_value value;
    long_integer whole;
    bool is_too_long;
} term;

term term_of(program_value value);
term weak_term(number_type type, number constant);
term integer_term(long_integer whole);

/* For weak operands. Leaves the result in the first. */
cleave_status constant_operate(const elementwise_function *function, term *operands);

#endif
