/* The CPU's inner loops: one operator over consecutive elements of one type. */
#ifndef CLEAVE_OPS_ELEMENTWISE_RUNS_H
#define CLEAVE_OPS_ELEMENTWISE_RUNS_H

#include "ops/elementwise/element.h"

/* The output may be one of the inputs. */
typedef struct run {
    char *out;
    const char *in[FORMULA_OPERANDS];
    int64_t count;
    unsigned outcomes;
} run;

typedef void (*run_function)(const run *r);

/* For the tables of loops. */
#define FOR_UNSIGNED(X, op) X(op, UINT8) X(op, UINT16) X(op, UINT32) X(op, UINT64)
#define FOR_SIGNED(X, op) X(op, INT8) X(op, INT16) X(op, INT32) X(op, INT64)
#define FOR_INTEGERS(X, op) FOR_UNSIGNED(X, op) FOR_SIGNED(X, op)
#define FOR_FLOATS(X, op) X(op, FLOAT32) X(op, FLOAT64)

/* The loop for operands of `type`, which makes made_type(op, type), or NULL. An operator other than
 * OP_COPY has one for each wide type that it is defined for, and then also for each integer type.
 */
run_function run_for(opcode op, number_type type);

/* The same for a second operand whose elements are all equal, and runs that fit a block_storage.
 * NULL where that is no help. */
run_function run_by_constant_for(opcode op, number_type type);

#endif
