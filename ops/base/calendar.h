/* Between days and months since 1970 in the Gregorian calendar, on the CPU and on a GPU.
 *
 * It repeats after a cycle of 400 years. Here one begins on 1 March 2000, so that each leap day
 * ends its year. Counts that pass 64 bits wrap. */
#ifndef CLEAVE_OPS_BASE_CALENDAR_H
#define CLEAVE_OPS_BASE_CALENDAR_H

#include "ops/base/number.h"

enum {
    CYCLE_MONTHS = 4800,
    CYCLE_DAYS = 146097,
    CYCLE_FIRST_MONTH = 362,
    CYCLE_FIRST_DAY = 11017
};

/* From March on, every five months have 153 days. */
ELEMENT_FUNCTION uint32_t cycle_days_before(uint32_t month) {
    uint32_t year = month / 12;
    return 365 * year + year / 4 - year / 100 + year / 400 + (153 * (month % 12) + 2) / 5;
}

ELEMENT_FUNCTION uint64_t whole_cycles(uint64_t count, int64_t length) {
    return (uint64_t)((int64_t)count / length - ((int64_t)count % length < 0));
}

/* The month's first day. */
ELEMENT_FUNCTION uint64_t days_from_months(uint64_t months) {
    uint64_t since = months - CYCLE_FIRST_MONTH, cycles = whole_cycles(since, CYCLE_MONTHS);
    return CYCLE_FIRST_DAY + cycles * CYCLE_DAYS +
           cycle_days_before((uint32_t)(since - cycles * CYCLE_MONTHS));
}

ELEMENT_FUNCTION uint64_t months_from_days(uint64_t days) {
    uint64_t since = days - CYCLE_FIRST_DAY, cycles = whole_cycles(since, CYCLE_DAYS);
    uint32_t day = (uint32_t)(since - cycles * CYCLE_DAYS);
    /* Months of the mean length are off by days, so the nearest start of one decides. */
    uint32_t nearest = (day + 15) * CYCLE_MONTHS / CYCLE_DAYS;
    return CYCLE_FIRST_MONTH + cycles * CYCLE_MONTHS + nearest - (day < cycle_days_before(nearest));
}

#endif
