/* What all the ways of creating an array share. */
#ifndef CLEAVE_RUNTIME_CREATION_H
#define CLEAVE_RUNTIME_CREATION_H

#include "scheduler/graph/array.h"

/* Makes an array from a spec that has been through options_read, with its final partition and in
 * the thread's scope. The caller registers it. */
cleave_status array_prepare(cleave_runtime *rt, const cleave_array_spec *spec, cleave_view *array);

/* cleave_array_create_like without padding, for the library's arrays and operations' outputs,
 * which must be contiguous. */
cleave_status array_create_dense_like(cleave_view like, const cleave_dtype *dtype,
                                      cleave_view *array);

#endif
