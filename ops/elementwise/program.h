/* A program computes one element from the same element of some inputs. It is plain data: a short
 * list of typed steps. A single elementwise call is a program of one step, a fused expression a
 * longer one, and a reduction may take one as its source.
 *
 *   program_builder.h   makes one from views, scalars and the table of functions;
 *   program_cpu.h       runs it on the CPU: as a kernel, or for a run of elements into a buffer;
 *   program_gpu.h       runs it on a GPU as a kernel, or writes its statements for NVRTC;
 *   program_gpu.cuh     computes one element inside a precompiled GPU kernel.
 *
 * Each step is a `formula` whose result is kept in its own type, so a program gives the same bits
 * as a call for each step would. Everywhere operand 0 is the output and k is input k, from 1. */
#ifndef CLEAVE_OPS_ELEMENTWISE_PROGRAM_H
#define CLEAVE_OPS_ELEMENTWISE_PROGRAM_H

#include "ops/base/loop.h"
#include "ops/elementwise/element.h"

/* With these, a program and its loop nest fit the 4 KiB of a GPU kernel's parameters. */
#define PROGRAM_INPUTS (LOOP_OPERANDS - 1)
#define PROGRAM_WORDS 100
#define PROGRAM_REGISTERS 32

/* Where a step has an operand or its result. Place k, from 1 to PROGRAM_INPUTS, is input k. */
enum {
    PLACE_OUTPUT = 0,
    PLACE_NONE = LOOP_OPERANDS, /* of an operand that the operator does not use; it reads as zero */
    PLACE_SCALAR,               /* and up: the words after the step */
    PLACE_REGISTER = PLACE_SCALAR + FORMULA_OPERANDS /* and up */
};

/* A formula in 16 bytes. A step never writes a register that it reads. */
typedef struct program_step {
    uint8_t op, outcomes, wide, result;
    uint8_t to;
    uint8_t length; /* in words, with its scalars */
    struct step_operand {
        uint8_t place, stored, as;
    } operands[FORMULA_OPERANDS];
    uint8_t unused;
} program_step;

typedef union program_word {
    any_element scalar;
    program_step step;
} program_word;

/* Only the first program_size bytes count. They hold no padding, so they may be a task's parameters
 * and be given to operation_note. */
typedef struct program {
    uint16_t length; /* in words */
    uint16_t input_count, register_count;
    uint16_t out; /* the number_type to which the last step's result is converted */
    program_word words[PROGRAM_WORDS];
} program;

ELEMENT_FUNCTION size_t program_size(const program *p) {
    return offsetof(program, words) + p->length * sizeof(program_word);
}

typedef const program_word *step_pointer;

#define EACH_STEP(word, p)                                                                         \
    for (step_pointer word = (p)->words; (word) < (p)->words + (p)->length;                        \
         (word) += (word)->step.length)

ELEMENT_FUNCTION bool place_is_input(int place) {
    return place >= 1 && place <= PROGRAM_INPUTS;
}

ELEMENT_FUNCTION bool place_is_scalar(int place) {
    return place >= PLACE_SCALAR && place < PLACE_REGISTER;
}

ELEMENT_FUNCTION const any_element *step_scalar(const program_word *word, int place) {
    return &word[1 + place - PLACE_SCALAR].scalar;
}

/* The type in which a step stores its result. */
ELEMENT_FUNCTION number_type step_out(const program *p, const program_step *step) {
    return (number_type)(step->to == PLACE_OUTPUT ? p->out : step->result);
}

#ifdef __cplusplus
extern "C" {
#endif

/* A step as a formula, whose `arg`s are places. */
formula step_formula(const program *p, const program_word *word);

/* The reverse, for a step that writes the output. Operands from `arity` on take no word if they are
 * zero. `words` needs room for 1 + FORMULA_OPERANDS. */
void step_encode(program_word *words, const formula *f, int arity);

/* The program of one step, whose inputs are the formula's arguments. */
void program_of_formula(program *p, const formula *f, int arity);

/* The walk over the output and the inputs, which all have one shape. */
void program_nest(const program *p, const cleave_buffer *operands, loop_nest *nest);

#ifdef __cplusplus
}
#endif

#endif
