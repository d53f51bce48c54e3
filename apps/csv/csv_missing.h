/* Cells that stand for a missing value. `more` has the user's words between commas, or is NULL. */
#ifndef CLEAVE_APP_CSV_MISSING_H
#define CLEAVE_APP_CSV_MISSING_H

#include <cleave/status.h>

/* Whether the `size` bytes of a trimmed cell are none, a usual word or one of `more`. */
bool csv_is_missing(const char *cell, size_t size, const char *more);

/* A word such as -999 stands for a number, however the file spells it. Those values become NaN. */
void csv_blank_out_numbers(double *values, size_t count, const char *more);

#endif
