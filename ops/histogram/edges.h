/* A histogram's edges, and the finder that kernels use in their place. Both are made on the host.
 */
#ifndef CLEAVE_OPS_HISTOGRAM_EDGES_H
#define CLEAVE_OPS_HISTOGRAM_EDGES_H

#include "ops/base/operation.h"
#include "ops/histogram/bins.h"

/* Makes a temporary with NumPy's edges for even bins, over `range` or else over the values. */
cleave_status edges_make_even(operation *op, cleave_view values, int64_t bins, const double *range,
                              cleave_view *edges);

/* Chooses p->domain, and makes a temporary finder. */
cleave_status edges_make_finder(operation *op, cleave_view edges, bin_params *p,
                                cleave_view *finder);

#endif
