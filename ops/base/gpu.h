/* What a kernel's cuda variant may ask about its GPU, with no CUDA call and no lock. */
#ifndef CLEAVE_OPS_BASE_GPU_H
#define CLEAVE_OPS_BASE_GPU_H

#include <cleave/task.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The multiprocessors of the GPU on which the task runs, for sizing grids. */
int gpu_sm_count(const cleave_call *call);

/* The most shared memory that a thread block there may be allowed. */
int gpu_shared_bytes(const cleave_call *call);

/* In a task that spans GPUs: makes the GPU of one argument current, and gives a call with which to
 * launch there. Such a launch may use every argument that lies on a peer. */
cleave_status gpu_call_beside(const cleave_call *call, int arg, cleave_call *there);

#ifdef __cplusplus
}
#endif

#endif
