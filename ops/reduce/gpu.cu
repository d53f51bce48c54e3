/* The GPU kernel that reads straight from memory, for long sequences and for any strides. A thread
 * is one lane of one block, and a thread block holds several blocks. */
#include "ops/base/gpu.h"
#include "ops/elementwise/program_gpu.h"
#include "ops/reduce/rules.cuh"
#include "ops/reduce/specialised.h"
#include "ops/reduce/tile.h"

#include <cleave/cuda.cuh>

namespace {

constexpr int MOST_THREADS = 512;

/* Calls take(element, position) for the lane's elements, in order. */
template <typename Element, typename Take>
__device__ void walk(const char *from, int64_t stride, int position, int end, Take take) {
    /* This many loads in flight for each thread cover the latency of memory. */
    constexpr int batch = is_indexed<Element> ? 2 : sizeof(Element) < 8 ? 16 : 8;
#pragma unroll 1
    for (; position + (batch - 1) * LANES < end; position += batch * LANES) {
        Element x[batch];
        for (int k = 0; k < batch; k++, from += stride)
            x[k] = *reinterpret_cast<const Element *>(from);
        for (int k = 0; k < batch; k++)
            take(x[k], position + k * LANES);
    }
#pragma unroll 1
    for (; position < end; position += LANES, from += stride)
        take(*reinterpret_cast<const Element *>(from), position);
}

template <typename Rule>
__device__ Rule run_lane(const reduce_job &job, sequence s, int64_t block, int lane, int length) {
    Rule state;
    state.start(lane);
    for (int position = lane; position < length;) {
        element_run run = job_run(&job, s, block * job.step.block + position);
        const int count = int(min64(run.count, length - position));
        Rule::with_reader(job, [&](auto reader) {
            using Reader = decltype(reader);
            walk<typename Reader::element>(
                run.first, LANES * job_stride(&job), position, position + count,
                [&](auto x, int at) { state.template take<Reader>(job, x, at); });
        });
        position += (count + LANES - 1) / LANES * LANES;
    }
    return state;
}

/* Threads that are neighbours in x read neighbours in memory: lanes of one block or, if the job
 * goes across, the same lane of several. Short sequences get no more lanes than they can use. */
template <typename Rule>
__global__ void __launch_bounds__(MOST_THREADS)
    reduce_blocks(const __grid_constant__ reduce_job job) {
    __shared__ Rule states[MOST_THREADS];
    const int lane = int(job.across ? threadIdx.y : threadIdx.x);
    const int lanes = int(job.across ? blockDim.y : blockDim.x);
    const int slot = int(job.across ? threadIdx.x : threadIdx.y);
    const int slots = int(job.across ? blockDim.x : blockDim.y);
    const int self = int(threadIdx.y * blockDim.x + threadIdx.x);
    const int next_lane = job.across ? slots : 1;
    const int64_t items = job.sequences * job.blocks;
    const int64_t period = job.across ? job.sequences : job.blocks;

    for (int64_t first = int64_t(blockIdx.x) * slots; first < items;
         first += int64_t(gridDim.x) * slots) {
        const int64_t item = min64(first + slot, items - 1);
        const int64_t slow = item / period, fast = item - slow * period;
        const int64_t block = job.across ? slow : fast;
        const sequence s = job_sequence(&job, job.across ? fast : slow);
        const int length = first + slot < items ? int(job_block_length(&job, block)) : 0;
        auto state = run_lane<Rule>(job, s, block, lane, length);
        for (int half = lanes / 2; half > 0; half /= 2) {
            if (lane >= half && lane < 2 * half)
                states[self] = state;
            __syncthreads();
            if (lane < half && lane + half < length)
                state.join(states[self + half * next_lane]);
        }
        if (lane == 0 && length > 0) {
            if constexpr (Rule::locates)
                store_extreme(&job, s, block, state.position());
            else
                state.store(job.step, s.out + block * job.out_block_stride);
        }
        __syncthreads();
    }
}

} // namespace

CUDA_VARIANT(reduce_cuda) {
    reduce_job job;
    describe_reduction(call, &job);
    /* A few tiles of many passes would leave most SMs idle. */
    if (tile_plan plan; tile_plan_make(&job, &call->args[0], &plan) &&
                        (plan.pass_rows == plan.longest || plan.tiles >= gpu_sm_count(call)))
        return reduce_tiles_cuda(call, job, plan);
    /* The kernel below works out each row's address anew, which is slow for short rows. */
    if (job.step.is_first && job.step.inner_axes && job.along.depth > 1) {
        const term_task task = {job.step, 1, 1, job.step.in_type, false, false, {}};
        const cleave_buffer operands[] = {call->args[1], call->args[0]};
        bool is_launched;
        if (cleave_status status = reduce_specialised(call, &task, operands, &is_launched);
            status != CLEAVE_OK || is_launched)
            return status;
    }
    unsigned lanes = 1;
    while (lanes < LANES && lanes < job.step.length)
        lanes *= 2;
    /* Going across, a wide thread block reads whole lines; otherwise small ones balance better. */
    const int64_t items = job.sequences * job.blocks;
    const unsigned slots =
        unsigned(min64(items, (job.across ? MOST_THREADS : MOST_THREADS / 4) / lanes));
    const auto launch = [&](auto rule) {
        return cleave_cuda_launch(call, reduce_blocks<decltype(rule)>,
                                  dim3(unsigned(min64(ceil_div(items, slots), 1 << 20))),
                                  job.across ? dim3(slots, lanes) : dim3(lanes, slots), job);
    };
    return job.step.by_index ? launch(locate_by_index_rule()) : with_rule(job, launch);
}

CUDA_VARIANT(reduce_terms_cuda) {
    const term_task *task = static_cast<const term_task *>(call->params);
    const cleave_buffer &buffer = call->args[1 + task->input_count];
    bool is_launched;
    if (cleave_status status = reduce_specialised(call, task, call->args, &is_launched);
        status != CLEAVE_OK || is_launched)
        return status;
    return stage_terms(call, static_cast<char *>(buffer.data), buffer.count, program_cuda,
                       reduce_cuda);
}
