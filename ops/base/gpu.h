/* What a kernel's cuda variant may ask about its GPU, with no CUDA call and no lock. */
#ifndef CLEAVE_OPS_BASE_GPU_H
#define CLEAVE_OPS_BASE_GPU_H

#include <cleave/task.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The multiprocessors of the GPU on which the task runs, for sizing grids. */
int gpu_sm_count(const cleave_call *call);

#ifdef __cplusplus
}
#endif

#endif
