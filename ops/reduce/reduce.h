/* The reduction in which a fused expression may end. */
#ifndef CLEAVE_OPS_REDUCE_REDUCE_H
#define CLEAVE_OPS_REDUCE_REDUCE_H

#include "ops/elementwise/program_builder.h"
#include "ops/reduce/request.h"

/* cleave_reduce_axes of a value over the builder's inputs, which broadcast. The bits are those of
 * storing the value first. The caller has begun the operation with those inputs, and has noted its
 * program. Its options count, which may hold reduction_keywords(request.op). `name` is the value's,
 * for messages. A variance takes one more input and a few steps. */
cleave_status reduce_value(operation *op, cleave_view *out, const program_builder *b,
                           program_value value, const char *name, reduction_request request);

#endif
