/* Kernels in which each warp works through one item by itself. */
#ifndef CLEAVE_OPS_INDEX_WARP_CUH
#define CLEAVE_OPS_INDEX_WARP_CUH

#include "core/base.h"
#include "ops/base/gpu.cuh"

#include <cleave/cuda.cuh>

static inline __device__ int lane_id() {
    return int(threadIdx.x % WARP);
}

static inline __device__ int64_t warp_id() {
    return (int64_t(blockIdx.x) * blockDim.x + threadIdx.x) / WARP;
}

/* How many of a set of lanes come before this one. */
static inline __device__ unsigned lanes_before(unsigned lanes) {
    return unsigned(__popc(lanes & ((1u << lane_id()) - 1)));
}

/* The kernel returns early in warps whose id is `warps` or more. */
template <typename... Params, typename... Args>
cleave_status launch_warps(const cleave_call *call, void (*kernel)(Params...), int64_t warps,
                           Args... args) {
    const int64_t per_block = min64(max64(warps, 1), 4);
    return cleave_cuda_launch(call, kernel, dim3(unsigned(ceil_div(warps, per_block))),
                              dim3(unsigned(per_block * WARP)), args...);
}

#endif
