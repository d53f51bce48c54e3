/* Times as text. */
#ifndef CLEAVE_APP_REDUCE_TIME_TEXT_H
#define CLEAVE_APP_REDUCE_TIME_TEXT_H

#include "app.h"

/* As NumPy's str does: "2020-01-31T12:00", "90 seconds" or "NaT". */
void print_time(app *a, const cleave_dtype *dtype, int64_t count);

#endif
