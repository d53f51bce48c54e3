/* How far one rank's clock is from another's. */
#ifndef CLEAVE_SCHEDULER_TRACE_CLOCKS_H
#define CLEAVE_SCHEDULER_TRACE_CLOCKS_H

#include "core/base.h"

#define CLOCK_BARRIERS 8

/* A rank's clock before the first of several barriers, and after each. */
typedef struct clock_readings {
    int64_t times[CLOCK_BARRIERS + 1];
} clock_readings;

typedef struct clock_offset {
    int64_t nanoseconds, error;
} clock_offset;

/* What to add to `its` times to get those of `first`. There was a moment when both were inside each
 * barrier, which bounds that on both sides. Ranks of one machine share a clock, so if the bounds
 * allow 0, that is taken. */
static inline clock_offset clock_offset_between(const clock_readings *first,
                                                const clock_readings *its) {
    int64_t least = INT64_MIN, most = INT64_MAX;
    for (int i = 0; i < CLOCK_BARRIERS; i++) {
        least = max64(least, first->times[i] - its->times[i + 1]);
        most = min64(most, first->times[i + 1] - its->times[i]);
    }
    int64_t offset = least <= 0 && most >= 0 ? 0 : least + (most - least) / 2;
    return (clock_offset){offset, max64(max64(most - offset, offset - least), 0)};
}

#endif
