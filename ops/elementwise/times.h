/* Elementwise operations on datetimes and time spans. They are formulas on int64, before and after
 * which the units are converted. */
#ifndef CLEAVE_OPS_ELEMENTWISE_TIMES_H
#define CLEAVE_OPS_ELEMENTWISE_TIMES_H

#include "ops/elementwise/elementwise.h"

/* As `elementwise`, where the operands may be times too. They need not have been checked. */
cleave_status elementwise_with_times(const cleave_kernel *kernel,
                                     const elementwise_function *function, cleave_view *out,
                                     const cleave_view *operands, const cleave_options *options);

/* A cast to or from a time. An existing *out is of `dtype`. */
cleave_status cast_with_times(cleave_view *out, cleave_view in, const cleave_dtype *dtype,
                              const cleave_options *options);

#endif
