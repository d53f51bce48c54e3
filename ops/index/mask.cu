/* The GPU kernels that count a mask and list its positions. */
#include "ops/index/mask.h"
#include "ops/index/warp.cuh"

namespace {

/* A warp to each strip. With `positions` it lists them after those of the earlier strips. */
__global__ void walk_strips(const uint8_t *mask, int64_t length, uint32_t *counts, int64_t strips,
                            int64_t *positions, int64_t origin) {
    const int64_t strip = warp_id();
    if (strip >= strips)
        return;
    uint32_t found = 0;
    for (int64_t earlier = lane_id(); positions && earlier < strip; earlier += WARP)
        found += counts[earlier];
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        found += __shfl_xor_sync(ALL_LANES, found, distance);
    const int64_t end = even_cut(length, strips, strip + 1);
    for (int64_t first = even_cut(length, strips, strip); first < end; first += WARP) {
        const int64_t i = first + lane_id();
        const bool is_set = i < end && mask[i] != 0;
        const unsigned set = __ballot_sync(ALL_LANES, is_set);
        if (positions && is_set)
            positions[found + lanes_before(set)] = origin + i;
        found += uint32_t(__popc(set));
    }
    if (!positions && lane_id() == 0)
        counts[strip] = found;
}

cleave_status launch(const cleave_call *call, void *positions, int64_t origin) {
    const cleave_buffer &counts = call->args[MASK_COUNTS], &chunk = call->args[MASK_CHUNK];
    return launch_warps(call, walk_strips, counts.count, static_cast<const uint8_t *>(chunk.data),
                        chunk.count, static_cast<uint32_t *>(counts.data), counts.count,
                        static_cast<int64_t *>(positions), origin);
}

} // namespace

CUDA_VARIANT(mask_count_cuda) {
    return launch(call, nullptr, 0);
}

CUDA_VARIANT(mask_list_cuda) {
    return launch(call, call->args[MASK_POSITIONS].data,
                  *static_cast<const int64_t *>(call->params));
}
