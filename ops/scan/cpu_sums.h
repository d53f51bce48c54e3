/* Sums of real numbers along one sequence, with a run in each lane of a CPU's vectors. */
#ifndef CLEAVE_OPS_SCAN_CPU_SUMS_H
#define CLEAVE_OPS_SCAN_CPU_SUMS_H

#include "ops/scan/order.h"

#define SHORTEST_VECTOR_SUM ((int64_t)4 * SCAN_RUN)

/* As scan_loops.along, for float32 or float64 and from a multiple of the length above. Returns how
 * many elements it has taken. It leaves a short rest, and results that might be NaN, to the caller.
 */
int64_t sum_in_vectors(number_type type, scan_state *s, int64_t position, const void *x, void *y,
                       int64_t count);

#endif
