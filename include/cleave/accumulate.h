/* Arguments into which many tasks reduce at once. */
#ifndef CLEAVE_ACCUMULATE_H
#define CLEAVE_ACCUMULATE_H

#include <cleave/reduce.h>

/* The kernel gets a private, contiguous partial result with the view's shape, which starts as the
 * identity of `op`: CLEAVE_SUM, CLEAVE_PROD, CLEAVE_MIN, CLEAVE_MAX, CLEAVE_AND, CLEAVE_OR,
 * CLEAVE_XOR or a program's own (operator.h). The runtime then sets view = op(view, partial), in
 * the order of submission, so the bits do not depend on the devices. The tasks themselves run
 * concurrently. cleave_launch passes the view whole. A budget must hold the view twice, or four
 * times for a program's own operator. */
CLEAVE_API cleave_arg cleave_accumulate(cleave_view view, cleave_reduction op);

/* The same in any order, so floating-point results may round differently from run to run. A launch
 * over all of a runtime's GPUs combines on each, and then with one ncclAllReduce, where NCCL has
 * the operator. One that does not commute keeps its order. */
CLEAVE_API cleave_arg cleave_accumulate_any_order(cleave_view view, cleave_reduction op);

#endif
