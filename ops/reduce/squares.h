/* The terms of norms and variances, as steps of a program. */
#ifndef CLEAVE_OPS_REDUCE_SQUARES_H
#define CLEAVE_OPS_REDUCE_SQUARES_H

#include "ops/elementwise/program_builder.h"

/* The type in which the mean of `type` is kept for a variance. */
static inline number_type mean_type_of(number_type type) {
    return type >= NUMBER_COMPLEX64 ? NUMBER_COMPLEX128 : NUMBER_FLOAT64;
}

/* Replaces `value` by its squared distance from `centre`, or from 0 if that is NULL, in float64. */
cleave_status program_square(program_builder *b, program_value *value, const program_value *centre);

/* That distance of input 1, of `type`, from input 2, its mean. It has no scalars. */
cleave_status program_of_deviations(program *p, number_type type);

#endif
