/* The CPU's inner loops: one operator over consecutive elements of one type. */
#ifndef CLEAVE_OPS_ELEMENTWISE_RUNS_H
#define CLEAVE_OPS_ELEMENTWISE_RUNS_H

#include "ops/elementwise/run.h"

typedef void (*run_function)(const run *r);

/* What the loop for `type` takes as its third operand. */
ELEMENT_FUNCTION number_type third_type(opcode op, number_type type) {
    return op == OP_CLIP || op == OP_TIME_CLIP ? type : NUMBER_BOOL;
}

/* For the tables of loops. */
#define FOR_UNSIGNED(X, op) X(op, UINT8) X(op, UINT16) X(op, UINT32) X(op, UINT64)
#define FOR_SIGNED(X, op) X(op, INT8) X(op, INT16) X(op, INT32) X(op, INT64)
#define FOR_INTEGERS(X, op) FOR_UNSIGNED(X, op) FOR_SIGNED(X, op)
#define FOR_FLOATS(X, op) X(op, FLOAT32) X(op, FLOAT64)

/* The loop for operands of `type`, which makes made_type(op, type), or NULL. But for OP_COPY and
 * the logical ones, an operator has one for each wide type in which a formula can apply it. */
run_function run_for(opcode op, number_type type);

/* The same for a second operand whose elements are all equal, and runs that fit a block_storage.
 * NULL where that is no help. */
run_function run_by_constant_for(opcode op, number_type type);

#endif
