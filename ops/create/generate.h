/* Fills a view with a function of each element's position in C order. So the values depend on
 * neither the partitions nor the layout. */
#ifndef CLEAVE_OPS_CREATE_GENERATE_H
#define CLEAVE_OPS_CREATE_GENERATE_H

#include "ops/base/loop.h"
#include "ops/create/generator.h"

/* A task's parameters: the position of its first element, and what each axis adds. */
typedef struct generator_tile {
    generator values;
    int64_t first_position, position_strides[CLEAVE_MAX_DIMS];
} generator_tile;

/* Operand 0 is the buffer, and operand 1 the position. */
static inline void generator_nest(const cleave_call *call, loop_nest *nest) {
    const generator_tile *tile = (const generator_tile *)call->params;
    const int64_t *strides[LOOP_OPERANDS] = {call->args[0].strides, tile->position_strides};
    loop_init(nest, call->args[0].ndim, call->args[0].shape, strides);
}

/* A whole operation, which takes that set of keywords. */
cleave_status generate(cleave_view out, const generator *values, const cleave_options *options,
                       unsigned keywords);

CUDA_VARIANT(generate_cuda);

#endif
