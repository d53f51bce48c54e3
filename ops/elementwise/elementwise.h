/* The common way in for the public elementwise functions. */
#ifndef CLEAVE_OPS_ELEMENTWISE_ELEMENTWISE_H
#define CLEAVE_OPS_ELEMENTWISE_ELEMENTWISE_H

#include "ops/base/operation.h"
#include "ops/elementwise/program_builder.h"
#include "ops/elementwise/program_cpu.h"
#include "ops/elementwise/program_gpu.h"

/* Each function has a kernel of its own, so that messages name it and placement times it. */
#define FORMULA_KERNEL(function)                                                                   \
    CLEAVE_KERNEL(.name = #function, .cpu = program_cpu, .cuda = IF_CUDA(program_cuda))

static inline bool output_is_new(const cleave_view *out) {
    return !out->array && out->status == CLEAVE_OK;
}

/* operation_begin for operands that may be scalars, and an output that may be new. */
cleave_status elementwise_begin(operation *op, const char *name, const cleave_view *out,
                                const cleave_view *operands, int count,
                                const cleave_options *options);

/* Creates a new *out, of the shape that the operands broadcast to. */
cleave_status elementwise_create_output(operation *op, cleave_view *out,
                                        const cleave_view *operands, int count,
                                        const cleave_dtype *dtype);

/* A whole operation, which computes a value of a program. */
cleave_status elementwise_program(const cleave_kernel *kernel, cleave_view *out,
                                  const program_builder *b, const program_value *result,
                                  const cleave_options *options);

/* The same for one function. The operands are in the formula's order. */
cleave_status elementwise(const cleave_kernel *kernel, const elementwise_function *function,
                          cleave_view *out, const cleave_view *operands,
                          const cleave_options *options);

#endif
