/* Kernels in which each warp works through one item by itself. */
#ifndef CLEAVE_OPS_INDEX_WARP_CUH
#define CLEAVE_OPS_INDEX_WARP_CUH

#include "core/base.h"

#include <cleave/cuda.cuh>

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xFFFFFFFFu;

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

/* Replaces each value by the sum of those before it, and returns the total. */
static inline __device__ uint32_t warp_exclusive_scan(uint32_t *values, int64_t count) {
    uint32_t total = 0;
    for (int64_t first = 0; first < count; first += WARP) {
        int64_t i = first + lane_id();
        uint32_t own = i < count ? values[i] : 0, sum = own;
        for (unsigned distance = 1; distance < WARP; distance *= 2) {
            uint32_t earlier = __shfl_up_sync(ALL_LANES, sum, distance);
            sum += unsigned(lane_id()) >= distance ? earlier : 0;
        }
        if (i < count)
            values[i] = total + sum - own;
        total += __shfl_sync(ALL_LANES, sum, WARP - 1);
    }
    return total;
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
