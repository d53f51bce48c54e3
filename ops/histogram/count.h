/* The tasks that count values into bins, or add up their weights there. */
#ifndef CLEAVE_OPS_HISTOGRAM_COUNT_H
#define CLEAVE_OPS_HISTOGRAM_COUNT_H

#include "ops/base/operation.h"
#include "ops/histogram/bins.h"

typedef struct counting {
    bin_params params;
    cleave_view values;
    cleave_view finder;  /* if there are edges */
    cleave_view weights; /* of the values' shape, or zeroed */
} counting;

/* Fills `out`, which has an element for each bin. Without edges a value must have a bin. */
cleave_status count_into_bins(operation *op, const counting *c, cleave_view out);

#endif
