/* Writes a kernel's `streamed` arguments past the CPU's caches, and prefetches a stencil's inputs.
 */
#ifndef CLEAVE_OPS_KERNEL_STREAMED_H
#define CLEAVE_OPS_KERNEL_STREAMED_H

#include "ops/kernel/signature.h"

/* Whether the task can and should. If not, those arguments are written as any `out` is. */
bool streamed_is_worthwhile(const cleave_call *call, const cleave_signature_ *s);

/* Does what `loop` does with the box, a short stretch of a row at a time. */
void streamed_run(const cleave_signature_ *s, cleave_loop_ loop, const cleave_operand_ *operands,
                  const void *values, const cleave_box_ *box);

#endif
