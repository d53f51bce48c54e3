/* Submits a value that may need reductions: one at its end, or those that check its exponents. */
#ifndef CLEAVE_OPS_EXPRESSION_SUBMIT_H
#define CLEAVE_OPS_EXPRESSION_SUBMIT_H

#include "ops/elementwise/elementwise.h"
#include "ops/expression/syntax.h"

typedef struct evaluation {
    const cleave_kernel *kernel;
    program_builder builder;
    program_value value;
    const syntax *text; /* NULL for a single function */
} evaluation;

/* On the heap, since the caller's stack may be small. The caller builds the value, and frees the
 * evaluation. NULL without memory. */
evaluation *evaluation_create(const cleave_kernel *kernel, const syntax *text);

/* A whole operation. */
cleave_status evaluation_submit(const evaluation *e, cleave_view *out,
                                const cleave_options *options);

#endif
