/* Walks operands that lie in different orders, such as C's and Fortran's, each in its own. */
#ifndef CLEAVE_OPS_BASE_LOOP_ORDER_H
#define CLEAVE_OPS_BASE_LOOP_ORDER_H

#include "ops/base/loop.h"

/* All zero for one that is absent. Operand 0 is written, and the others are read. */
typedef struct loop_operand {
    char *data;
    int64_t item_size;
} loop_operand;

/* The walk follows the order in which most bytes lie. An operand that lies across it is *turned*:
 * it passes through a buffer in the second cache, a patch of the two innermost axes at a time. */
typedef struct loop_order {
    loop_nest nest;
    unsigned turned; /* a bit for each operand */
    int64_t patch_rows, patch_columns;
} loop_order;

void loop_order_choose(loop_order *order, const loop_nest *nest,
                       const loop_operand operands[LOOP_OPERANDS]);

typedef void (*nest_visitor)(const loop_nest *nest, const loop_operand operands[LOOP_OPERANDS],
                             void *context);

/* Visits nests that together do the work of `nest`, and whose operands all lie along their walk. */
void loop_in_memory_order(const loop_nest *nest, const loop_operand operands[LOOP_OPERANDS],
                          nest_visitor visit, void *context);

#endif
