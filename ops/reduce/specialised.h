/* The GPU kernel that NVRTC compiles for one program, rule and kind of layout. Only a build with
 * CUDA has it. */
#ifndef CLEAVE_OPS_REDUCE_SPECIALISED_H
#define CLEAVE_OPS_REDUCE_SPECIALISED_H

#include "ops/reduce/term_task.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Enqueues one kernel for a first level, unless the task is small, has too many axes or there is no
 * compiler. `operands` are the values and the inputs. It may first block for a compilation. */
cleave_status reduce_specialised(const cleave_call *call, const term_task *params,
                                 const cleave_buffer *operands, bool *is_launched);

#ifdef __cplusplus
}
#endif

#endif
