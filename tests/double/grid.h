/* What a kernel's threads ask of the double. */
#ifndef CLEAVE_TESTS_DOUBLE_GRID_H
#define CLEAVE_TESTS_DOUBLE_GRID_H

#include <cuda_runtime_api.h>

#include <cstdint>

/* One kernel runs at a time, so these can be plain variables. */
extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;

namespace cuda_double {

/* Enqueues a grid whose threads each call `thread` on one copy of the closure. */
cudaError_t launch(const cudaLaunchConfig_t *config, void (*thread)(void *), const void *closure,
                   size_t closure_size);

/* Waits for the block's other threads, and returns how many of all had `vote`. */
unsigned block_barrier(bool vote);

enum class warp_step {
    barrier,
    shuffle, /* the value of lane `source` */
    ballot,  /* the lanes whose value is not zero */
    match    /* the lanes with the same value */
};

/* Waits for the other lanes of `mask`. */
uint64_t warp_meet(warp_step step, unsigned mask, uint64_t value, unsigned source = 0);
unsigned lane_number();

} // namespace cuda_double

#endif
