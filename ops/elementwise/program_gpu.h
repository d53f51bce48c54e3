/* Runs a program (program.h) on a GPU. Only a build with CUDA has these functions. */
#ifndef CLEAVE_OPS_ELEMENTWISE_PROGRAM_GPU_H
#define CLEAVE_OPS_ELEMENTWISE_PROGRAM_GPU_H

#include "ops/elementwise/program.h"

#include <stdio.h>

/* The kernel whose parameters are a program, and whose arguments are its output and its inputs.
 * Another kernel may call it with a call of its own making, such as one that fills its scratch. */
CUDA_VARIANT(program_cuda);

#ifdef __cplusplus
extern "C" {
#endif

/* Writes statements for NVRTC that set elements[0] from elements[k], which are any_elements. They
 * need "ops/elementwise/element.h", and the program's words as an array of any_element, which the
 * text `words` names. They depend on no scalar's value, so one kernel serves all. */
void program_write_statements(FILE *source, const program *p, const char *words);

#ifdef __cplusplus
}
#endif

#endif
