/* Builds a program (program.h), with NumPy's rules for types. For (x - mean) ** 2:
 *
 *   program_builder b;
 *   program_value v[2], d;
 *   program p;
 *   program_begin(&b);
 *   CLEAVE_TRY(program_operand(&b, &x, "var", &v[0]));
 *   CLEAVE_TRY(program_operand(&b, &mean, "var", &v[1]));
 *   CLEAVE_TRY(program_apply(&b, FUNCTION(subtract), v, &d));
 *   CLEAVE_TRY(program_apply(&b, FUNCTION(multiply), (program_value[]){d, d}, &d));
 *   CLEAVE_TRY(program_finish(&b, &d, d.type, &p));
 *
 * A task then needs p and b.inputs, broadcast to one shape. A builder is plain data: it needs no
 * freeing, may be copied, and may be extended and finished any number of times. So whoever is given
 * a builder and a value can add steps of its own. */
#ifndef CLEAVE_OPS_ELEMENTWISE_PROGRAM_BUILDER_H
#define CLEAVE_OPS_ELEMENTWISE_PROGRAM_BUILDER_H

#include "ops/elementwise/program.h"
#include "ops/elementwise/table.h"

/* An input, a constant or the result of a step. It may be used any number of times. */
typedef struct program_value {
    number_type type;
    int place;              /* 0 for a constant */
    bool is_weak;           /* a constant that takes on the precision it meets, as a scalar does */
    bool has_no_dimensions; /* as all the arrays behind it */
    number constant;
} program_value;

typedef struct program_builder {
    int input_count;
    cleave_view inputs[PROGRAM_INPUTS]; /* inputs[0] is input 1 */
    /* Each step still has a register of its own, numbered by its word. */
    int length;
    program_word words[PROGRAM_WORDS];
} program_builder;

void program_begin(program_builder *b);

/* Takes a view of numbers or a scalar. Equal views become one input. `name` is for messages. */
cleave_status program_operand(program_builder *b, const cleave_view *view, const char *name,
                              program_value *value);

/* Adds a step, unless there is an equal one or all its operands are constants. They are in the
 * formula's order (function_place), and `result` may be one of them. Constants need no `b`. */
cleave_status program_apply(program_builder *b, const elementwise_function *function,
                            const program_value *operands, program_value *result);

/* Begins a builder, and applies one function to views or scalars. */
cleave_status program_of_function(program_builder *b, const elementwise_function *function,
                                  const cleave_view *operands, program_value *result);

/* NumPy's astype. */
cleave_status program_cast(program_builder *b, program_value *value, number_type type);

/* The program of the steps that `result` needs, which stores it as `out`. It has all the inputs. */
cleave_status program_finish(const program_builder *b, const program_value *result, number_type out,
                             program *p);

/* Sets the shape in `spec` to that to which the inputs broadcast. */
cleave_status program_shape(const program_builder *b, cleave_array_spec *spec);

/* Widens the shape in `spec` to what it and `in` broadcast to. */
cleave_status broadcast_with(cleave_array_spec *spec, const cleave_view *in);

#endif
