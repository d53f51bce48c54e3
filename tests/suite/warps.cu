/* The kernels of the tests of warps. */
#include "tests/suite/warps.h"

#include <cleave/cuda.cuh>

namespace {

__global__ void report(warp_report *reports) {
    __shared__ int numbers[WARPS_THREADS], total;
    const unsigned all = ~0u;
    const int thread = int(threadIdx.y * blockDim.x + threadIdx.x), lane = thread % 32;
    warp_report &seen = reports[blockIdx.x * WARPS_THREADS + thread];

    numbers[thread] = thread;
    if (thread == 0)
        total = 0;
    __syncthreads();
    seen.mirrored = numbers[WARPS_THREADS - 1 - thread];
    atomicAdd(&total, thread);
    seen.multiples_of_three = __syncthreads_count(thread % 3 == 0);
    seen.total = total;

    seen.from_lane_five = __shfl_sync(all, thread, 32 + 5);
    seen.up = __shfl_up_sync(all, thread, 3, 8);
    seen.down = int64_t(__shfl_down_sync(all, double(thread), 7));
    seen.flipped = __shfl_xor_sync(all, thread, 9);
    seen.odd_lanes = __ballot_sync(all, lane % 2);
    seen.same_remainder = __match_any_sync(all, lane % 4);
    if (lane < 16)
        seen.low_votes_in_half = __ballot_sync(0x0000FFFFu, lane < 4);
    else
        seen.low_votes_in_half = __ballot_sync(0xFFFF0000u, lane < 20);
}

} // namespace

CUDA_VARIANT(report_warps) {
    return cleave_cuda_launch(call, report, dim3(WARPS_BLOCKS), dim3(WARPS_THREADS / 4, 4),
                              static_cast<warp_report *>(call->args[0].data));
}
