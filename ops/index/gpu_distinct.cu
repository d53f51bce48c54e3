/* Numbering the runs of equal rows in a sorted chunk. Each block takes one stretch of it: first to
 * count the runs that start there, and then to write their part of the plan. */
#include "ops/index/rows.cuh"

namespace {

constexpr int MOST_STRETCHES = 1024;

__device__ bool starts_run(const sorted_chunk &c, uint32_t i) {
    return i < c.count && (i == 0 || c.rows[i - 1] != c.rows[i]);
}

/* Adds up the block's values: those before the thread's own, and all. Every thread must call it. */
__device__ uint32_t sum_before(uint32_t value, uint32_t &total) {
    __shared__ uint32_t of_warp[BLOCK / WARP];
    uint32_t through = value;
#pragma unroll
    for (int step = 1; step < WARP; step *= 2) {
        const uint32_t earlier = __shfl_up_sync(ALL_LANES, through, step);
        through += lane_id() >= step ? earlier : 0;
    }
    __syncthreads();
    if (lane_id() == WARP - 1)
        of_warp[threadIdx.x / WARP] = through;
    __syncthreads();
    total = 0;
#pragma unroll
    for (unsigned w = 0; w < BLOCK / WARP; w++) {
        through += w < threadIdx.x / WARP ? of_warp[w] : 0;
        total += of_warp[w];
    }
    return through - value;
}

__global__ void __launch_bounds__(BLOCK) count_runs(sorted_chunk c, uint32_t stretch) {
    uint32_t runs = 0, total;
    for (uint32_t at = threadIdx.x; at < stretch; at += BLOCK)
        runs += starts_run(c, blockIdx.x * stretch + at);
    sum_before(runs, total);
    if (threadIdx.x == 0)
        c.scratch[blockIdx.x] = total;
}

__global__ void __launch_bounds__(BLOCK)
    write_slots(sorted_chunk c, uint32_t stretch, bool scatters, bool folds) {
    uint32_t earlier = 0, runs, more;
    for (uint32_t b = threadIdx.x; b < blockIdx.x; b += BLOCK)
        earlier += c.scratch[b];
    sum_before(earlier, runs);
    for (uint32_t at = threadIdx.x; at < stretch; at += BLOCK, runs += more) {
        const uint32_t i = blockIdx.x * stretch + at;
        const bool is_head = starts_run(c, i);
        const uint32_t slot = runs + sum_before(is_head, more) + is_head - 1;
        if (i >= c.count)
            continue;
        if (is_head)
            c.offsets[slot] = c.rows[i];
        if (i + 1 == c.count)
            *c.slot_count = slot + 1;
        if (!scatters) {
            c.route[c.positions[i]] = slot;
        } else if (folds) {
            c.route[i] = c.positions[i];
            c.route[c.count + i] = slot;
        } else if (i + 1 == c.count || starts_run(c, i + 1)) {
            c.route[slot] = c.positions[i];
        }
    }
}

} // namespace

cleave_status number_runs(const cleave_call *call, const sorted_chunk &c) {
    const index_params &p = *static_cast<const index_params *>(call->params);
    const uint32_t stretch = uint32_t(round_up(
        max64(ceil_div(c.count, MOST_STRETCHES), min64(c.count, SORTED_IN_ONE_BLOCK)), BLOCK));
    const unsigned blocks = unsigned(ceil_div(c.count, stretch));
    CLEAVE_TRY(cleave_cuda_launch(call, count_runs, dim3(blocks - 1), dim3(BLOCK), c, stretch));
    return cleave_cuda_launch(call, write_slots, dim3(blocks), dim3(BLOCK), c, stretch, p.scatters,
                              rule_folds(p.fold));
}
