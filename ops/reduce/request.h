/* Checks what a caller asks of a reduction, and settles its types and its order. */
#ifndef CLEAVE_OPS_REDUCE_REQUEST_H
#define CLEAVE_OPS_REDUCE_REQUEST_H

#include "ops/operator/operator.h"
#include "ops/reduce/level.h"

typedef struct reduction_request {
    cleave_reduction op;
    const int *axes; /* as cleave_reduce_axes takes them */
    int axis_count;
    const cleave_dtype *result;  /* of a sum or mean, in place of NumPy's; or NULL */
    const defined_operator *own; /* what `op` stands for, if the caller can take that; or NULL */
} reduction_request;

/* The set that operation_begin_taking needs for `op`. */
unsigned reduction_keywords(cleave_reduction op);

/* Of `in` only the dtype and shape matter, and `name` is for messages. The operation gives the
 * options. On success reduction_free is due. */
cleave_status reduction_init(reduction *r, const operation *op, const cleave_view *in,
                             const char *name, reduction_request request);
void reduction_free(reduction *r);

/* The first pass of a variance of `dtype`: means that are not rounded. It needs no freeing. */
reduction reduction_of_means(const reduction *r, const cleave_dtype *dtype);

/* Whether each sequence is one block along axes, so that a task can find its mean. */
bool reduction_can_centre_in_tasks(const reduction *r);

#endif
