/* What a CPU's inner loop works on: consecutive elements of one type. */
#ifndef CLEAVE_OPS_ELEMENTWISE_RUN_H
#define CLEAVE_OPS_ELEMENTWISE_RUN_H

#include "ops/elementwise/element.h"

/* The output may be one of the inputs. */
typedef struct run {
    char *out;
    const char *in[FORMULA_OPERANDS];
    int64_t count;
    unsigned outcomes;
} run;

#endif
