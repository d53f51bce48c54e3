/* What the CPU and GPU variants of a kernel both take from a call. */
#ifndef CLEAVE_OPS_KERNEL_OPERANDS_H
#define CLEAVE_OPS_KERNEL_OPERANDS_H

#include "ops/kernel/signature.h"

/* Checks the call, since cleave_launch may have made it without the launcher. Then gives an operand
 * for each view, and the task's points. */
cleave_status operands_of_call(const cleave_call *call, const cleave_signature_ *s,
                               cleave_operand_ *operands, cleave_box_ *box);

/* Whether each view's elements follow one another along its last axis. */
bool operands_have_unit_strides(const cleave_call *call, const cleave_signature_ *s);

/* Whether no written view is also passed as another argument. */
bool operands_are_apart(const cleave_call *call, const cleave_signature_ *s);

bool box_is_empty(const cleave_box_ *box);

#endif
