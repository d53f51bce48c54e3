/* Division by a number that the host knows, as a multiplication and a shift. A GPU has no integer
 * divider. */
#ifndef CLEAVE_OPS_BASE_DIVIDER_H
#define CLEAVE_OPS_BASE_DIVIDER_H

#include "core/base.h"

typedef struct divider {
    uint32_t divisor, multiplier, shift;
} divider;

/* For a divisor from 1 to 2^31. */
static inline divider divider_of(uint32_t divisor) {
    divider d = {divisor, 0, 31};
    while ((uint64_t)1 << (d.shift - 31) < divisor)
        d.shift++;
    d.multiplier = (uint32_t)((((uint64_t)1 << d.shift) + divisor - 1) / divisor);
    return d;
}

/* Exact for a dividend below 2^31. */
static inline CLEAVE_HOST_DEVICE uint32_t divide(uint32_t dividend, divider d) {
    return (uint32_t)((uint64_t)dividend * d.multiplier >> d.shift);
}

#endif
