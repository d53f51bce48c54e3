/* What the CPU makes of a program: a list of *passes*, each a loop or a conversion, that go over
 * one short *piece* of the elements after another. They read and write *slots*: the output, the
 * inputs, and buffers of a piece's length for the scalars and the intermediate results. */
#ifndef CLEAVE_OPS_ELEMENTWISE_PROGRAM_PASSES_H
#define CLEAVE_OPS_ELEMENTWISE_PROGRAM_PASSES_H

#include "ops/elementwise/program.h"
#include "ops/elementwise/runs.h"

/* The places of a program keep their numbers. The slots of its scalars follow these. */
enum {
    SLOT_OPERAND = PLACE_SCALAR,                    /* and up: a step's operands, once converted */
    SLOT_MADE = PLACE_REGISTER + PROGRAM_REGISTERS, /* what a loop makes, before it is converted */
    SLOT_ROUNDED,                                   /* and after the first of two conversions */
    SLOT_SCALAR,
    SLOT_COUNT = SLOT_SCALAR + PROGRAM_WORDS
};

typedef struct pass {
    run_function each, by_constant; /* both NULL for a conversion */
    uint8_t to, from[FORMULA_OPERANDS];
    uint8_t outcomes;
    uint8_t to_type, from_type; /* of a conversion */
    uint32_t first_uses;        /* the output and the inputs that no earlier pass touches */
} pass;

typedef struct pass_list {
    int count, scalar_count;
    /* The type of the output and of each input in memory, and in its slot. An input that is always
     * converted to the same type is converted as it is fetched. NUMBER_NONE if it is not used. */
    number_type stored[LOOP_OPERANDS], fetched[LOOP_OPERANDS];
    int64_t widest;       /* element */
    int64_t piece_length; /* at which the passes are fastest */
    bool is_used[SLOT_COUNT];
    struct slot_scalar {
        number_type type;
        any_element value;
    } scalars[PROGRAM_WORDS];
    pass passes[PROGRAM_WORDS * (FORMULA_OPERANDS + 2) + 1];
} pass_list;

void pass_list_make(pass_list *list, const program *p);

#endif
